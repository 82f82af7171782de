"""The speaker encoder of Resemblyzer: small, quick on a CPU, and under Apache-2.0."""
