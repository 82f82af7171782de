"""Training sets: distil one from runs, sample one from manifests, and read and write them."""
