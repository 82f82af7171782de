"""The only place where the search, the workers and the store meet."""
