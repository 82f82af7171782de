"""The names of a SpeechBrain speaker model's files."""

CONFIG_FILE = "hyperparams.yaml"
WEIGHTS_FILE = "embedding_model.ckpt"
