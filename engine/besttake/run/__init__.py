"""Carry out a plan: answer the search's queries from the store or the workers, and write the results."""
