"""Anyone's submission: open, verify, pack and score it."""
