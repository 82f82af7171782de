"""Fine-tune an engine on a training set."""
