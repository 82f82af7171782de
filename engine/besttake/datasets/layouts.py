"""A distilled set in the layouts of LJSpeech and Kaldi, as file names and their text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from besttake.datasets.clips import TrainingClip
from besttake.datasets.writer import Splits

LAYOUTS = ("ljspeech", "kaldi")
LJSPEECH_RATE = 22_050


def ljspeech_audio(clip: TrainingClip) -> str:
    return f"ljspeech/wavs/{clip.audio.name}"


def ljspeech_files(splits: Splits) -> Iterator[tuple[str, str]]:
    """Its format has no splits, so `metadata.csv` has only the training clips."""
    for split, clips in splits.items():
        rows = ((clip.audio.stem, clip.text, clip.extra["normalized_text"]) for clip in clips)
        # The format has no way to escape its separator.
        table = "".join("|".join(_one_line(cell.replace("|", " ")) for cell in row) + "\n" for row in rows)
        yield f"ljspeech/metadata{'' if split == 'train' else f'_{split}'}.csv", table


def kaldi_files(splits: Splits) -> Iterator[tuple[str, str]]:
    """Sorted, with each name starting with its speaker's, as Kaldi requires."""
    for split, clips in splits.items():
        by_name = dict(sorted((clip.audio.stem, clip) for clip in clips))
        by_speaker = defaultdict(list)
        for name in by_name:
            by_speaker[name.partition("-")[0]].append(name)
        tables: dict[str, Sequence[tuple[str, str]]] = {
            "wav.scp": [(name, clip.audio.as_posix()) for name, clip in by_name.items()],
            "text": [(name, _one_line(clip.extra["normalized_text"])) for name, clip in by_name.items()],
            "utt2dur": [(name, f"{clip.seconds:.3f}") for name, clip in by_name.items()],
            "utt2spk": [(name, speaker) for speaker, names in by_speaker.items() for name in names],
            "spk2utt": [(speaker, " ".join(names)) for speaker, names in by_speaker.items()],
        }
        for file, rows in tables.items():
            yield f"kaldi/{split}/{file}", "".join(f"{key} {value}\n" for key, value in rows)


def _one_line(text: str) -> str:
    return " ".join(text.split())
