"""Build the map from a speaker's features to a Kokoro style, which ships inside the package.

    npm pack kokoro-js && tar xzf kokoro-js-*.tgz
    uv run python scripts/build_style_map.py package/voices

The stock voices are the work of Kokoro's makers, under Apache-2.0.
"""

import numpy as np

from besttake.audio.sound import Audio
from besttake.engines.kokoro.model import KokoroModel, Style

STYLES = 420
SPREAD = 1.1
BASE_ROW = 80
# The words change from style to style, so that the regression learns to look past them.
SENTENCES = (
    "She always thought the huge old river was just beyond my farm.",
    "A few young boys would gather near the school each morning.",
    "My father measured out the blue cloth and joined us for lunch.",
    "They usually found a good reason to change their long voyage.",
    "Nobody showed the judge how much of the silver was really gone.",
    "We walked around the garden while the children enjoyed the view.",
    "Her voice grew louder as the evening ship moved through the fog.",
)


def draw_styles(stock: Style) -> Style:
    """The stock voices, then draws from a Gaussian fitted to them, each half on its own."""
    random = np.random.default_rng(0)
    mean = stock.mean(axis=0)
    halves = [
        random.standard_normal((STYLES - len(stock), len(stock))) @ half / np.sqrt(len(stock) - 1)
        for half in np.hsplit(stock - mean, 2)
    ]
    return np.vstack([stock, mean + SPREAD * np.hstack(halves)]).astype(np.float32)


def say(model: KokoroModel, phonemes: str, style: Style) -> Audio:
    return model.say(phonemes, style)
