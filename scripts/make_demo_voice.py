"""Make the demo's and the doctor's voice. It is synthetic: Piper's en_US-ljspeech-medium reads it.

    uv run python scripts/make_demo_voice.py

That voice was trained on the LJ Speech data set, which is in the public domain.
"""

import json
from pathlib import Path

import espeakng_loader
import numpy as np
import onnxruntime
import soundfile
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper

from besttake.audio.edit import join, trim_and_level
from besttake.audio.sound import Audio
from besttake.doctor import trial
from besttake.models.weights import Files

MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
OUT = Path(__file__).parents[1] / "manifests" / "demo" / "synthetic-piper.ogg"
SENTENCES = (
    "This recording was made by a speech synthesiser, and nobody ever stood at a microphone to read it.",
    "The ferry leaves the harbour at six, while the town is still asleep.",
    "A few passengers gather on the upper deck, holding paper cups of coffee against the cold.",
    "Beyond the lighthouse the water turns from green to a deep, unbroken blue.",
    "The captain has made this voyage for thirty years, and she still enjoys watching the weather change.",
    "By noon the island appears, a thin yellow line with a church at one end.",
    "Children rush along the quay to catch the ropes, shouting to each other with obvious pleasure.",
    "Then the engines stop, and for a moment you can hear nothing but the gulls.",
    "In the evening, the same boat carries the mail, the fish and the visitors home again.",
)


def main() -> None:
    folder = Files("rhasspy/piper-voices", [MODEL, f"{MODEL}.json"]).fetch().folder
    config = json.loads((folder / f"{MODEL}.json").read_bytes())
    session = onnxruntime.InferenceSession(folder / MODEL)
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    # The voice is American, but was trained on the phonemes of espeak-ng's British default.
    espeak = EspeakBackend("en-gb", preserve_punctuation=True, with_stress=True)
    scales = np.array(
        [config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")], "f4"
    )

    sentences = []
    for phonemes in espeak.phonemize(list(SENTENCES), strip=True):
        # Piper wants a start mark, a pad after every symbol, and an end mark.
        ids = [config["phoneme_id_map"][symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        inputs = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": scales}
        sentences.append(
            trim_and_level(Audio(session.run(None, inputs)[0].ravel(), config["audio"]["sample_rate"]))
        )

    write(OUT, sentences)
    write(trial.VOICE, sentences[:2])


def write(path: Path, sentences: list[Audio]) -> None:
    voice = join(sentences, [0.5] * (len(sentences) - 1)).at_rate(24_000)
    with soundfile.SoundFile(path, "w", voice.rate, 1, subtype="OPUS", compression_level=0.87) as file:
        file.comment = "Synthetic speech, made with Piper's en_US-ljspeech-medium voice."
        file.write(voice.samples)
    print(f"{path}: {voice.seconds:.1f} s")


if __name__ == "__main__":
    main()
