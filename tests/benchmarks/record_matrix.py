"""Speak every sentence from every slice of some voices, once, for replay_search.py to try policies on.

It uses the cpu preset's engine and speaker model, and resumes if stopped. Only cosines are written out.
"""

from pathlib import Path

import numpy as np
import regex
import typer
from joblib import Parallel, delayed

from besttake.audio.edit import join, trim_and_level
from besttake.engines.kokoro.spec import Options
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import engine_spec
from besttake.judges.registry import speaker_spec
from besttake.keys import content_key, seed_from
from besttake.models.weights import load
from besttake.search.prior import slice_penalty
from besttake.search.sentences import SENTENCES
from besttake.text.readers.files import read_text
from besttake.text.spoken import spoken_form
from besttake.voices.crops import draw_crops, excerpt
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, clipped_share, cut_slices

MATRICES = Path(__file__).with_name("matrices")
CROP_SEEDS = range(4)


def plain_lines(text):
    """Those with no name, acronym or number, in file order, but the short and so cheap ones first."""
    lines = (line.text for line in read_text(text).lines if 35 <= len(line.text) <= 80)
    plain = (line for line in lines if not regex.search(r"(?<=.)(?!I\b)\p{Lu}|\d", line))
    return sorted(plain, key=lambda line: len(line) > 62)


def record_column(path, sentence, slicing, work):
    """The embedding of the sentence's take from each slice."""
    cached = work / f"{path.stem}-{content_key(sentence, slicing.hop_s)[:8]}.npy"
    if not cached.exists():
        engine, judge, voice = (
            load(engine_spec("kokoro", "en", {"kokoro": Options(learning_steps=0)})),
            load(speaker_spec("ge2e")),
            load_voice(path),
        )
        whole, spoken = Reference(voice.key, excerpt(voice)), spoken_form(sentence, "en")
        requests = [
            Request(spoken, seed_from(content_key(each.key, spoken)), Reference(each.key, each.audio), whole)
            for each in cut_slices(voice, slicing)
        ]
        np.save(cached, judge.embed([join([trim_and_level(take)], []) for take in engine.speak(requests)]))
    return np.load(cached)


def write_matrix(path, columns, slicing, out):
    judge, voice = load(speaker_spec("ge2e")), load_voice(path)
    slices, crops = cut_slices(voice, slicing), [draw_crops(voice, seed) for seed in CROP_SEEDS]

    def embed(windows):
        return np.array(judge.embed([window.audio for window in windows]))

    def similarities(sets):
        """Crop seeds × sentences × slices."""
        return np.array([np.array(columns) @ embed(windows).mean(axis=0) for windows in sets])

    embeddings = embed(slices)
    np.savez_compressed(
        out / path.stem,
        audition=SENTENCES["en"],
        between_slices=embeddings @ embeddings.T,
        handicaps=[slice_penalty(each.speech_s, clipped_share(each)) for each in slices],
        selection=similarities(each.selection for each in crops),
        heldout=similarities(each.heldout for each in crops),
    )


def main(
    text: Path,
    voices: list[Path],
    lines_each: int = 6,
    hop_s: float = Slicing().hop_s,
    work: Path = Path("outputs/matrix"),
    out: Path = MATRICES,
):
    lines, slicing = plain_lines(text), Slicing(hop_s=hop_s)
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    for index, voice in enumerate(voices):
        sentences = [*SENTENCES["en"], *lines[index :: len(voices)][:lines_each]]
        columns = Parallel(n_jobs=-1)(
            delayed(record_column)(voice, sentence, slicing, work) for sentence in sentences
        )
        write_matrix(voice, columns, slicing, out)


if __name__ == "__main__":
    typer.run(main)
