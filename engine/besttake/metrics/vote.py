"""Combine several ASR models' transcripts of one take, by the median."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from besttake.metrics.error_rates import NO_ERRORS, ErrorCounts, count_errors
from besttake.metrics.phoneme_errors import PhonemeErrors, phoneme_errors
from besttake.text.lexicon import NO_LEXICON, Lexicon


@dataclass(frozen=True)
class Vote:
    middle: tuple[str, ...]
    """The transcript with the median CER or, of an even number, the middle two with the better first."""
    errors: ErrorCounts
    """Summed over `middle`, so that the rates are their mean."""

    @classmethod
    def of(cls, text: str, middle: Sequence[str], language: str, lexicon: Lexicon) -> "Vote":
        counts = (count_errors(text, each, language, lexicon) for each in middle)
        return cls(tuple(middle), sum(counts, NO_ERRORS))

    @property
    def transcript(self) -> str:
        return self.middle[0]


def vote(text: str, transcripts: Sequence[str], language: str, lexicon: Lexicon = NO_LEXICON) -> Vote:
    """Pick the median transcript by CER.

    A minority of ASR models cannot move it, whether they hallucinate or correct a real mistake.
    """

    def badness(transcript: str) -> tuple[int, int, str]:
        errors = count_errors(text, transcript, language, lexicon)
        return errors.char_errors, errors.word_errors, transcript

    ranked = sorted(transcripts, key=badness)
    return Vote.of(text, ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1], language, lexicon)


def vote_by_phonemes(
    text: str, transcripts: Sequence[str], language: str, lexicon: Lexicon = NO_LEXICON
) -> PhonemeErrors:
    """The median phoneme-aware rate, which need not be that of the transcript with the median CER."""
    found = [phoneme_errors(text, each, language, lexicon) for each in transcripts]
    return PhonemeErrors(
        median(each.rate for each in found), majority([each.phonemes_added for each in found])
    )


def majority(findings: Sequence[bool]) -> bool:
    return 2 * sum(findings) > len(findings)
