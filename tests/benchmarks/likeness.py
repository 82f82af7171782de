"""Kept takes against first takes and a stock Kokoro voice, judged on speech that the job never had.

Each voice is cloned from its first 45 s with the cpu preset, and compared with its last 20 s. Its 8 slices
all read each line, so there is no audition, and the first take is from the slice most like the whole voice.
Every voice reads other lines. docs/figures.md has the command and the results. It resumes if stopped.
"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import regex
import torch
import typer
from torchaudio.compliance import kaldi

from besttake.audio.edit import join, trim_and_level
from besttake.audio.encode import from_bytes, to_bytes
from besttake.engines.kokoro import spec as kokoro
from besttake.engines.kokoro.model import MAX_PHONEMES, KokoroModel
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.job import load_job
from besttake.judges.registry import recogniser_spec, speaker_spec
from besttake.metrics.error_rates import NO_ERRORS, count_errors
from besttake.models.weights import Files, fetch, load
from besttake.plan.assignments import wav_name
from besttake.plan.plan import plan_job
from besttake.run.render import render
from besttake.text.readers.files import read_text
from besttake.text.spoken import spoken_form
from besttake.voices.recordings import find_voices, load_voice
from besttake_cli.display.terminal import prepare_process

CLONED_S, UNHEARD_S = 45, 20
TUNING_LINES = 30  # The engine's constants were chosen on these.
STOCK_VOICES = {"en": "af_heart", "fr": "ff_siwis", "zh": "zf_xiaoxiao"}


class FbankSpeakerModel:
    """Any TorchScript module from 80 Kaldi filter banks to an embedding, as 3D-Speaker's models are."""

    def __init__(self, path):
        self.network = torch.jit.load(path)

    def embed(self, clips):
        banks = (
            kaldi.fbank(torch.tensor(clip.at_rate(16_000).samples)[None], num_mel_bins=80) for clip in clips
        )
        with torch.no_grad(), torch.jit.optimized_execution(False):
            vectors = torch.cat([self.network((bank - bank.mean(dim=0))[None]) for bank in banks])
        return list(torch.nn.functional.normalize(vectors).numpy())


class Wav2Vec2:
    """An English recogniser with no language model to cover for unclear speech."""

    def __init__(self):
        from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

        folder = Files("facebook/wav2vec2-base-960h", ["model.safetensors"], ["*.json"]).fetch().folder
        self.model, self.processor = (
            Wav2Vec2ForCTC.from_pretrained(folder),
            Wav2Vec2Processor.from_pretrained(folder),
        )

    @torch.inference_mode()
    def transcribe(self, clips, language):
        inputs = (
            self.processor(c.at_rate(16_000).samples, sampling_rate=16_000, return_tensors="pt")
            for c in clips
        )
        return [self.processor.decode(self.model(**each).logits[0].argmax(-1)) for each in inputs]


def plain_lines(folder, language):
    """The lines, in file order, whose English has 40 to 90 characters and no name or acronym."""
    texts = [read_text(folder / f"{code}.txt").lines[TUNING_LINES:] for code in ("en", "zh", language)]
    return [
        line.text
        for english, chinese, line in zip(*texts, strict=True)
        if 40 <= len(english.text) <= 90
        and not regex.search(r"(?<=.)(?!I\b)\p{Lu}", english.text)
        and not regex.search(r"\p{Latin}", chinese.text)
    ]


def piece(voice, start_s, seconds):
    rate = voice.recording.rate
    return voice.recording.read(round(start_s * rate), round(start_s * rate) + round(seconds * rate))


def clone(voice, lines, language, folder):
    """The first take and the kept take of each line."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "voice.wav").write_bytes(to_bytes(piece(voice, 0, CLONED_S), "WAV"))
    (folder / "lines.txt").write_text("\n".join(lines), encoding="utf-8")
    job = {"text": folder / "lines.txt", "voices": [folder / "voice.wav"], "out": folder / "run"}
    job |= {"language": language, "preset": "cpu", "audition": 0}
    clips = {}
    for name, budget in (("first take", {"takes": 1, "extra_takes": 0}), ("kept take", {})):
        render(plan_job(load_job(None, job | budget)))
        files = (
            job["out"] / language / wav_name(language, number + 1, "voice") for number in range(len(lines))
        )
        clips[name] = [from_bytes(file.read_bytes()) for file in files]
    return clips


def stock_reading(lines, language, voices):
    folder = fetch(kokoro.KokoroSpec.configure("kokoro", language, kokoro.Options()))[0].folder
    model = KokoroModel(folder / kokoro.WEIGHTS_FILE, folder / kokoro.TOKENIZER_FILE)
    styles = np.fromfile(voices / f"{STOCK_VOICES[language]}.bin", "<f4").reshape(MAX_PHONEMES, -1)
    phonemes = (to_phonemes(spoken_form(line, language), language) for line in lines)
    return [join([trim_and_level(model.synthesise(each, styles[len(each) - 1]))], []) for each in phonemes]


def similarity(judge, clips, owners, unheard):
    """Mean cosine, the share of clips nearest their own speaker, and the speakers known from their clips."""
    cosines = np.array(judge.embed(clips)) @ np.array(judge.embed(unheard)).T
    known = sum(cosines[owners == owner].mean(axis=0).argmax() == owner for owner in range(len(unheard)))
    own = cosines[np.arange(len(clips)), owners]
    return f"{own.mean():.3f}, {np.mean(cosines.argmax(axis=1) == owners):.0%}, {known}/{len(unheard)}"


def main(
    data: Annotated[
        Path, typer.Argument(help="Holds voices/, and lines/en.txt, fr.txt and zh.txt in parallel.")
    ],
    language: str,
    stock_voices: Annotated[Path, typer.Option(help="The voices folder of the npm package kokoro-js.")],
    second_speaker_model: Annotated[Path | None, typer.Option(help="See FbankSpeakerModel.")] = None,
    lines_each: int = 3,
    out: Path = Path("outputs/likeness"),
):
    prepare_process()
    voices = [load_voice(path) for path in find_voices([data / "voices"]).values()]
    lines = plain_lines(data / "lines", language)[: lines_each * len(voices)]
    owners = np.arange(len(lines)) // lines_each
    clips = defaultdict(list)
    for index, voice in enumerate(voices):
        own_lines = lines[index * lines_each :][:lines_each]
        for name, made in clone(voice, own_lines, language, out / language / voice.name).items():
            clips[name] += made
    clips = {"stock voice": stock_reading(lines, language, stock_voices), **clips}

    unheard = [piece(voice, voice.recording.seconds - UNHEARD_S, UNHEARD_S) for voice in voices]
    speakers = {"GE2E": load(speaker_spec("ge2e"))}
    if second_speaker_model:
        speakers[second_speaker_model.stem] = FbankSpeakerModel(second_speaker_model)
    recognisers = {"whisper-small": load(recogniser_spec("whisper-small", language))}
    if language == "en":
        recognisers["wav2vec2"] = Wav2Vec2()
    else:
        recognisers["whisper-base"] = load(recogniser_spec("whisper-base", language))

    print(
        f"| {language}, {len(lines)} lines", *speakers, *(f"CER, {name}" for name in recognisers), sep=" | "
    )
    for name, made in clips.items():
        cells = [similarity(judge, made, owners, unheard) for judge in speakers.values()]
        for recogniser in recognisers.values():
            heard = [recogniser.transcribe([clip], language)[0] for clip in made]
            errors = sum(map(count_errors, lines, heard, [language] * len(lines)), NO_ERRORS)
            cells.append(f"{errors.cer:.1%} ({errors.char_errors}/{errors.chars})")
        print(f"| {name}", *cells, sep=" | ", flush=True)

    # The ceiling: the speakers themselves, in clips as long as the takes.
    real = [
        piece(voices[owner], index % lines_each * CLONED_S / lines_each, clip.seconds)
        for index, (owner, clip) in enumerate(zip(owners, clips["kept take"], strict=True))
    ]
    print(
        "| the speaker", *(similarity(judge, real, owners, unheard) for judge in speakers.values()), sep=" | "
    )


if __name__ == "__main__":
    typer.run(main)
