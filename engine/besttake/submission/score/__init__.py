"""Measure anyone's submission, with the judges and tables of a run."""
