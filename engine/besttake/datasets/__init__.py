"""Training sets: read, distilled, sampled and written."""
