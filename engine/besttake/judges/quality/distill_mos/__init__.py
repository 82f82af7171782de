"""Distill-MOS (Stahl and Gamper, 2025): small, quick on a CPU, and under the MIT licence."""
