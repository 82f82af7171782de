"""F5's entry: its keys, and the choice of a checkpoint for a language."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

import regex

from besttake.engines.adapted import read_card
from besttake.engines.f5.checkpoints import (
    LANGUAGES,
    PRETRAINED,
    PUBLISHED,
    VOCODER,
    VOCODER_FILES,
    Checkpoint,
)
from besttake.engines.f5.options import Options
from besttake.engines.f5.tokens import read_vocabulary
from besttake.engines.f5.training import F5Job
from besttake.engines.f5.transcripts import readable
from besttake.engines.protocol import Engine
from besttake.engines.spec import EngineSpec
from besttake.errors import InputError, LanguageError
from besttake.models.weights import Files, Weights, check_source
from besttake.text.languages import language_code
from besttake.text.spoken import spoken_form


@dataclass(frozen=True)
class F5Spec(EngineSpec):
    language: str = field(compare=False)
    """Languages that have one checkpoint share one loaded model."""
    options: Options
    """Less those that `checkpoint` and `vocoder` have settled."""
    checkpoint: Checkpoint
    vocoder: str
    is_hindi: bool
    """Such checkpoints have never been trained on Roman letters, which a slice's transcript may hold."""

    options_type = Options
    training = F5Job
    pretrained = PRETRAINED
    languages = LANGUAGES
    packages = ("f5-tts",)
    gpu_batch = 32
    max_slice_s = 12.0  # Where its makers clip one.

    @classmethod
    def configure(cls, name: str, language: str, options: Options) -> Self:
        checkpoint = _choose_checkpoint(language_code(language), options)
        facts = {"vocab", "version", "pinyin", "lowercase", "kana", "ema"}
        overrides = options.model_dump(include=facts, exclude_none=True)
        checkpoint = replace(checkpoint, **overrides)
        check_source(checkpoint.source, (checkpoint.weights, checkpoint.vocab))
        has_vocoder = all(Path(checkpoint.source, name).is_file() for name in VOCODER_FILES)
        vocoder = options.vocoder or (checkpoint.source if has_vocoder else VOCODER)
        check_source(vocoder, VOCODER_FILES)
        rest = options.model_copy(update=dict.fromkeys(("model", "weights", "vocoder", *overrides)))
        return cls(name, language, rest, checkpoint, vocoder, is_hindi=language == "hi")

    @property
    def needs_transcript(self) -> bool:
        return True

    @property
    def max_chunk_s(self) -> float:
        # F5 was trained on at most 30 s, which must hold the slice and a slow reader's take.
        return 12.0 * min(self.options.speed, 1.0)

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return {
            # One revision of a hub repository can hold several checkpoints.
            "weights": self.checkpoint.weights,
            "vocab": self.checkpoint.vocab,
            "version": self.checkpoint.version,
            "pinyin": self.checkpoint.pinyin,
            "ema": self.checkpoint.ema,
            "steps": self.options.steps,
            "guidance": self.options.guidance,
            "speed": self.options.speed,
            "precision": self.options.precision,
            **self.checkpoint.respelling,
        }

    @property
    def files(self) -> Sequence[Files]:
        source, names = self.checkpoint.source, (self.checkpoint.vocab, self.checkpoint.weights)
        # A file that no row lists may be newer than the pinned commit.
        is_listed = any(names == (row.vocab, row.weights) for row in PUBLISHED)
        model = Files(source, names, revision=self.files_at(source).revision if is_listed else None)
        return model, replace(self.files_at(self.vocoder), required=VOCODER_FILES)

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        return read_vocabulary(weights[0], self.checkpoint).missing(spoken)

    def prepare_transcript(self, transcript: str, language: str, weights: Sequence[Weights]) -> str:
        trained_on = {self.language, *self.checkpoint.languages}
        transcript = readable(transcript, language, read_vocabulary(weights[0], self.checkpoint), trained_on)
        # IndicF5 has no Roman letters in its other languages either, but it reads Devanagari in all of them.
        if "hi" in trained_on and not self.is_hindi:
            return regex.sub(
                r"\p{Latin}+(?:['’ ]\p{Latin}+)*", lambda run: spoken_form(run[0], "hi"), transcript
            )
        return transcript

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        # f5_tts imports its whole training stack, whose deprecation notices are nothing a user can act on.
        with warnings.catch_warnings(action="ignore"):
            from besttake.engines.f5.engine import F5Engine

            return F5Engine(self.name, self.checkpoint, self.options, self.is_hindi, weights, device)


def _choose_checkpoint(language: str, options: Options) -> Checkpoint:
    source = options.model or _default_source(language)
    if Path(source).is_file():
        raise InputError(f"{source}: the f5 model is a file. Give the folder that holds it and vocab.txt.")
    check_source(source)
    rows = [row for row in PUBLISHED if row.source.lower() == source.lower()]
    if rows and not Path(source).is_dir():
        return _published(rows, options.weights)
    weights = options.weights or _only_weights(source)
    checkpoint = Checkpoint(source, weights, _vocab_beside(weights), pinyin=language != "ja")
    card = read_card(source)
    if card and card.engine == "f5":
        return replace(checkpoint, languages=tuple(card.languages), **card.options)
    return checkpoint


def _default_source(language: str) -> str:
    for row in PUBLISHED:
        if language in row.languages:
            return row.source
    raise LanguageError(
        f"f5 has no checkpoint for {language!r}, only for {', '.join(LANGUAGES)}. "
        "Name your own with --engine f5:FOLDER, or choose another engine."
    )


def _published(rows: Sequence[Checkpoint], weights: str | None) -> Checkpoint:
    if weights is None:
        return rows[0]
    for row in rows:
        if PurePosixPath(row.weights).parent == PurePosixPath(weights).parent:
            return replace(row, weights=weights)
    return replace(rows[0], weights=weights, vocab=_vocab_beside(weights))


def _only_weights(source: str) -> str:
    way_out = "Set weights to the file's name under [engines.f5] in a job file."
    if not Path(source).is_dir():
        raise InputError(f"{source} is neither a folder nor an f5 checkpoint that besttake knows. {way_out}")
    names = sorted(path.name for path in Path(source).glob("[!.]*") if path.suffix in (".safetensors", ".pt"))
    if len(names) != 1:
        found = f"several weights files ({', '.join(names)})" if names else "no .safetensors or .pt file"
        raise InputError(f"{source}: the model folder holds {found}. {way_out}")
    return names[0]


def _vocab_beside(weights: str) -> str:
    return str(PurePosixPath(weights).with_name("vocab.txt"))
