"""F5-TTS, a flow-matching model that continues a slice's mel spectrogram, made in padded batches."""
