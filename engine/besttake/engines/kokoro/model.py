"""The bare Kokoro model: phonemes and a style vector in, speech out."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from besttake.audio.sound import Audio

RATE = 24_000
MAX_PHONEMES = 510

Style = NDArray[np.float32]
"""256 numbers: the first half sets the timbre and accent, the second the pitch and rhythm."""


class KokoroModel:
    def __init__(self, weights: Path, tokenizer: Path, threads: int = 0) -> None:
        """With `threads` at 0, it uses every core."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It holds on to a second set of buffers, and saves no time.
        # Idle threads would otherwise spin on the cores that the judges need between takes.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._ids: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]

    def synthesise(self, phonemes: str, style: Style, speed: float = 1.0) -> Audio:
        """The same input always gives the same samples."""
        ids = [self._ids[symbol] for symbol in phonemes if symbol in self._ids]
        if len(ids) > MAX_PHONEMES:
            # A chunk is far shorter than this unless espeak-ng spells it out letter by letter.
            middle = len(phonemes) // 2
            cut = phonemes.rfind(" ", middle // 2, middle) + 1 or middle
            halves = [
                self.synthesise(half, style, speed).samples for half in (phonemes[:cut], phonemes[cut:])
            ]
            return Audio(np.concatenate(halves), RATE)
        inputs = {
            "input_ids": np.array([[0, *ids, 0]], np.int64),
            "style": style[None].astype(np.float32),
            "speed": np.array([speed], np.float32),
        }
        return Audio(self._session.run(None, inputs)[0].ravel(), RATE)
