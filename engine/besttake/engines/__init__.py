"""Speech synthesisers: a module or package for each, reached by name through `registry`."""
