"""The besttake command. It parses and prints; the library does the rest."""
