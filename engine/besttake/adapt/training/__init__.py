"""What runs in the training processes. It imports only what an engine's own environment also has."""
