"""What any model needs in order to load and run fast."""
