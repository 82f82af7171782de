"""Build the map from a speaker's features to a Kokoro style, which ships inside the package.

    npm pack kokoro-js && tar xzf kokoro-js-*.tgz
    uv run python scripts/build_style_map.py package/voices

The stock voices are the work of Kokoro's makers, under Apache-2.0.
"""

from itertools import cycle
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from tqdm import tqdm

from besttake.audio.sound import Audio
from besttake.engines.kokoro.model import MAX_PHONEMES, RATE, KokoroModel, Style
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.spec import STYLE_MAP, TOKENIZER_FILE, WEIGHTS_FILE, KokoroSpec, Options
from besttake.engines.kokoro.style_map import ACCENTS, LENGTHS, StyleMap, speaker_features
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.keys import content_key
from besttake.models.weights import fetch, load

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


def accents(stock: Style, names: list[str]) -> Style:
    """A stock voice's name starts with its language's letter."""
    natives = [stock[[name[0] == language[0] for name in names]].mean(axis=0) for language in ACCENTS]
    offsets = np.array(natives) - stock.mean(axis=0)
    offsets[:, offsets.shape[1] // 2 :] = 0  # The second half would bring their pitch, and no clearer words.
    return offsets


def main(
    voices: Annotated[Path, typer.Argument(help="The folder of stock voices, a .bin file each.")],
    cache: Annotated[Path, typer.Option(help="Keeps the speech, so that a second fit is quick.")] = Path(
        "outputs/style-map"
    ),
) -> None:
    # A stock voice is a style for each count of phonemes.
    files = sorted(voices.glob("*.bin"))
    stock = np.stack([np.fromfile(file, "<f4").reshape(MAX_PHONEMES, -1) for file in files])
    drift = stock.mean(axis=0) - stock.mean(axis=0)[BASE_ROW]
    styles = draw_styles(stock[:, BASE_ROW])
    folder = fetch(KokoroSpec.configure("kokoro", "en", Options()))[0].folder
    model, encoder = (
        KokoroModel(folder / WEIGHTS_FILE, folder / TOKENIZER_FILE),
        load(Ge2eSpec.configure("ge2e")),
    )

    cache.mkdir(parents=True, exist_ok=True)
    features = []
    for style, sentence in zip(tqdm(styles), cycle(SENTENCES), strict=False):
        phonemes = to_phonemes(sentence, "en")
        path = cache / f"{content_key(phonemes, style.tolist())}.npy"
        if not path.exists():
            np.save(path, model.synthesise(phonemes, style + drift[len(phonemes) - 1]).samples)
        features.append(speaker_features(Audio(np.load(path), RATE), encoder))
    offsets = accents(stock[:, BASE_ROW], [file.name for file in files])
    StyleMap.fit(np.array(features), styles, drift[LENGTHS - 1], offsets).save(STYLE_MAP)


if __name__ == "__main__":
    typer.run(main)
