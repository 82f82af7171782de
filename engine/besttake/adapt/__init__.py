"""From runs and recordings to a training set, and from that to an adapted engine."""
