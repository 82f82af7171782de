"""Where models are loaded and called. Workers return bytes and never see the store."""
