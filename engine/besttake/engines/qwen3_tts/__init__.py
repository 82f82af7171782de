"""Qwen3-TTS, by Alibaba's Qwen team, with a decode loop of our own. Only `spec` and `config` are light."""
