"""OmniVoice, by the k2-fsa team."""
