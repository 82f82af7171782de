"""WER and CER of a transcript against a text, and checks for a lost ending or added words."""

from bisect import bisect_left
from dataclasses import dataclass

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from besttake.metrics.alignment import Words, matched_words, word_edges
from besttake.text.folding import UNSPACED
from besttake.text.lexicon import NO_LEXICON, Lexicon

WELL_MATCHED_CER = 0.3
"""Above this, a transcript is too unlike its text for its ends to be judged."""
_SEARCH_WORDS = 3  # how far from the first guess the edge of a match is sought


@dataclass(frozen=True)
class ErrorCounts:
    """Edits and lengths. Spaces are not characters, and in an unspaced script a character is a word."""

    word_errors: int
    words: int
    char_errors: int
    chars: int

    @property
    def cer(self) -> float:
        """Can exceed 1. For an empty text it is 0 if the transcript is empty too, and otherwise 1."""
        return _rate(self.char_errors, self.chars)

    @property
    def wer(self) -> float:
        return _rate(self.word_errors, self.words)

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(
            self.word_errors + other.word_errors,
            self.words + other.words,
            self.char_errors + other.char_errors,
            self.chars + other.chars,
        )


NO_ERRORS = ErrorCounts(0, 0, 0, 0)


@dataclass(frozen=True)
class EdgeErrors:
    ending_lost: bool  # the take stops before the text does
    words_added: bool  # the take says more, before the text or after it


def count_errors(text: str, transcript: str, language: str, lexicon: Lexicon = NO_LEXICON) -> ErrorCounts:
    """Count the edits after normalising both sides alike. Either may be in written or spoken form."""
    text_words, transcript_words = matched_words(
        lexicon.respell(text), lexicon.respell_transcript(transcript), language
    )
    return count_edits(text_words, transcript_words)


def count_edits(text_words: Words, transcript_words: Words) -> ErrorCounts:
    """The edit distances of words that are already normalised."""
    letters = "".join(text_words)
    return ErrorCounts(
        word_errors=Levenshtein.distance(text_words, transcript_words),
        words=len(text_words),
        char_errors=Levenshtein.distance(letters, "".join(transcript_words)),
        chars=len(letters),
    )


def edge_errors(text: str, transcript: str, language: str) -> EdgeErrors:
    """Find what an error rate understates: a take that is cut short, or has extra words at an end."""
    text_words, transcript_words = matched_words(text, transcript, language)
    skipped, lost = _overhangs(text_words, transcript_words)
    # One word, such as a recogniser makes up from noise, is no match for the start of a long text.
    starts_well = len(skipped) <= 1 and (len(transcript_words) > 1 or len(text_words) <= 3)
    return EdgeErrors(
        ending_lost=starts_well and _at_least(lost, words=1),
        words_added=any(_at_least(extra, words=2) for extra in _overhangs(transcript_words, text_words)),
    )


def _rate(errors: int, length: int) -> float:
    return errors / length if length else float(errors > 0)


def _at_least(found: Words, words: int) -> bool:
    """Whether there are that many words. An unspaced script needs one more, as each character counts."""
    return len(found) >= words + all(UNSPACED.match(word) for word in found)


def _overhangs(whole: Words, part: Words) -> tuple[Words, Words]:
    """The words of `whole` before and after the stretch that `part` matches; none if it matches badly."""
    letters, sought = "".join(whole), "".join(part)
    guess = fuzz.partial_ratio_alignment(sought, letters) if 0 < len(sought) < len(letters) else None
    if guess is None:
        return (), ()
    edges = word_edges(whole)

    def near(offset: int) -> range:
        index = bisect_left(edges, offset)
        return range(max(index - _SEARCH_WORDS, 0), min(index + _SEARCH_WORDS + 1, len(edges)))

    def distance(start: int, end: int) -> int:
        return Levenshtein.distance(sought, letters[edges[start] : edges[end]], score_hint=8)

    starts, ends = {0, *near(guess.dest_start)}, {len(whole), *near(guess.dest_end)}
    spans = [(start, end) for start in starts for end in ends if start < end]
    start, end = min(spans, key=lambda span: (distance(*span), span[0] - span[1], span[0]))
    if distance(start, end) > WELL_MATCHED_CER * len(sought):
        return (), ()
    before = _unmatched(whole[:start][::-1], whole[start:end][::-1], part[::-1])[::-1]
    return before, _unmatched(whole[end:], whole[start:end], part)


def _unmatched(rest: Words, matched: Words, part: Words) -> Words:
    """The words of `rest`, which follows `matched`, that have nothing at the end of `part` in their place."""
    if not rest or part[-1] == matched[-1]:
        return rest
    # The two end alike, so the gap is further in; or digits stand for an unknown number of words.
    if part[-1] == rest[-1] or part[-1][-1].isdigit():
        return ()
    misspelt = Levenshtein.normalized_similarity(part[-1], matched[-1]) >= 0.5
    if misspelt and len(part[-1]) <= len(matched[-1]):
        return rest
    # A wrong ending may be spelt as any number of words, so allow it one more, of at least its length.
    return rest[max(1, bisect_left(word_edges(rest), len(part[-1]) - len(matched[-1]))) :]
