"""Engines whose packages conflict with ours: each has its own environment, and runs in a child process."""
