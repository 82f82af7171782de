"""Mono sound in memory, and what is done to it between a file and a model."""
