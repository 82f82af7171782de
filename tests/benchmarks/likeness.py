"""The cpu preset's kept takes, judged by models that did not choose them, on speech that the job never had.

Each voice is cloned from its first 45 s with default settings, and compared with its last 20 s. Every voice
speaks other lines. Beside it stands Kokoro with nothing learnt and the filter alone, from one take.
docs/figures.md has the command and the results. It resumes if stopped.
"""

import json
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import regex
import torch
import typer

import besttake
from besttake.audio.encode import from_bytes, to_bytes
from besttake.judges.registry import quality_spec, recogniser_spec, speaker_spec
from besttake.metrics.error_rates import count_errors
from besttake.models.weights import Files, load
from besttake.store.database import open_finished
from besttake.text.readers.files import read_text
from besttake.voices.recordings import find_voices, load_voice
from besttake_cli.display.terminal import prepare_process

CLONED_S, UNSEEN_S = 45, 20
TUNING_LINES = 30  # The engine's constants were chosen on these.
FILTER_ALONE = {
    "takes": 1,
    "extra_takes": 0,
    "audition": 0,
    "engines": {"kokoro": {"learning_steps": 0, "strength": 1}},
}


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


def each_voice(data, language, only, lines_each):
    """Its name, the voice, its own lines, and the speech that no job is given."""
    lines = plain_lines(data / "lines", language)
    for index, (name, path) in enumerate(find_voices([data / "voices"]).items()):
        if not only or name in only:
            voice, own = load_voice(path), [lines[(index + 10 * at) % len(lines)] for at in range(lines_each)]
            yield name, voice, own, piece(voice, voice.recording.seconds - UNSEEN_S, UNSEEN_S)


def clone(session, voice, lines, language, folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "voice.wav").write_bytes(to_bytes(piece(voice, 0, CLONED_S), "WAV"))
    summary = session.render(
        lines=lines,
        language=language,
        voices=folder / "voice.wav",
        out=folder / "run",
        preset="cpu",
        replace=True,
        **settings,
    )
    with open_finished(folder / "run", read_only=True) as store:
        variant = store.lines.line(store.lines.entries()[0]).kept[0].order.variant
    return [from_bytes((summary.out / path).read_bytes()) for path in summary.paths], variant


def candidates(folder):
    """For each line of a run whose lines are one chunk each, its usable takes in the order of the search."""
    with open_finished(folder / "run", read_only=True) as store:
        return [
            [
                store.takes.joined(each.takes, [])
                for each in sorted(line.candidates, key=lambda each: each.number)
            ]
            for line in map(store.lines.line, store.lines.entries())
        ]


def main(
    data: Annotated[
        Path, typer.Argument(help="Holds voices/, and lines/en.txt, fr.txt and zh.txt in parallel.")
    ],
    language: str,
    second_speaker_model: Annotated[str, typer.Option(help="As for --speaker.")] = "campplus",
    only: Annotated[list[str] | None, typer.Option(help="A voice's name. Repeatable.")] = None,
    lines_each: int = 3,
    takes: int | None = None,
    audition: int | None = None,
    out: Path = Path("outputs/likeness"),
):
    prepare_process()
    speakers = {
        "ge2e": load(speaker_spec("ge2e")),
        "second_speaker": load(speaker_spec(second_speaker_model)),
    }
    raters = {"distill_mos": load(quality_spec("distill-mos")), "dnsmos": load(quality_spec("dnsmos"))}
    recogniser = Wav2Vec2() if language == "en" else load(recogniser_spec("whisper-base", language))
    budget = {name: value for name, value in (("takes", takes), ("audition", audition)) if value is not None}

    def measure(clips, unseen, lines=()):
        figures = {}
        for name, judge in speakers.items():
            figures[name] = fmean(np.array(judge.embed(clips)) @ judge.embed([unseen])[0])
        figures |= {name: fmean(rater.predict_mos(clips)) for name, rater in raters.items()}
        errors = [
            count_errors(line, recogniser.transcribe([clip], language)[0], language)
            for line, clip in zip(lines, clips, strict=False)
        ]
        counts = {
            "errors": sum(each.char_errors for each in errors),
            "chars": sum(each.chars for each in errors),
        }
        return {name: round(value, 3) for name, value in figures.items()} | counts

    with besttake.Session() as session:
        for name, voice, lines, unseen in each_voice(data, language, only, lines_each):
            row = {"voice": name}
            for method, settings in (("filter alone", FILTER_ALONE), ("default", budget)):
                clips, variant = clone(
                    session, voice, lines, language, out / language / name / method, settings
                )
                row[method] = measure(clips, unseen, lines) | {"variant": variant}
            firsts = [takes[0] for takes in candidates(out / language / name / "default")]
            row["first take"] = measure(firsts, unseen, lines)
            # The ceiling: the speaker, in clips as long as the takes.
            real = [piece(voice, at * CLONED_S / lines_each, clip.seconds) for at, clip in enumerate(clips)]
            print(json.dumps(row | {"real": measure(real, unseen)}), flush=True)


if __name__ == "__main__":
    typer.run(main)
