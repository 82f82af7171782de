"""Recognisers: models that transcribe a clip, so that an error rate measures intelligibility."""
