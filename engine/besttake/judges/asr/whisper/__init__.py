"""OpenAI's Whisper, with a batched greedy decoder of our own."""
