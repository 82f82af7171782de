"""The shape of one pass through Distill-MOS."""

WINDOW_SAMPLES = 122_880
"""7.68 s."""
PASS_WINDOWS = 8
"""On a card. Each takes about 65 MB of activations."""
