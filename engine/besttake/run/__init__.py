"""Carry out a plan: answer the search's requests from the store or the workers, and write the results."""
