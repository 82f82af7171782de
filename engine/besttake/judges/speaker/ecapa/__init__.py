"""SpeechBrain's ECAPA-TDNN, trained on VoxCeleb, or any other of its speaker models."""
