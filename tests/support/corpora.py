"""Small manifests of made-up recordings."""

import json
from pathlib import Path

import soundfile

from tests.support.stand_ins import RATE, babble


def write_manifest(path, lengths_s, text="Boat {}.", **cells):
    path = Path(path)
    (path.parent / "audio").mkdir(parents=True, exist_ok=True)
    rows = []
    for index, seconds in enumerate(lengths_s):
        file = f"audio/{path.stem}-{index}.wav"
        soundfile.write(path.parent / file, babble(seconds, 150 + 40 * (index % 3), seed=index), RATE)
        rows.append(
            {"audio_filepath": file, "text": text.format(index), "duration": seconds, "speaker": index % 3}
            | cells
        )
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path
