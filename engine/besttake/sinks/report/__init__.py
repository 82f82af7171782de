"""A run's report: the page, and the code that fills it."""
