"""Speech synthesisers, behind the one protocol in `protocol`."""
