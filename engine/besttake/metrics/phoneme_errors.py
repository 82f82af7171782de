"""Compare a transcript with its text by sound, since a take cannot be blamed for a recogniser's spelling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import regex
from rapidfuzz.distance import Levenshtein

from besttake.metrics.alignment import Words, matched_words
from besttake.metrics.error_rates import ErrorCounts
from besttake.text.folding import fold_words
from besttake.text.lexicon import NO_LEXICON, Lexicon
from besttake.text.phonemes import Phonemes, word_phonemes

SHORT_LETTERS = 16
"""In a text up to this long, a wrong word is much of what is said, though it be only one letter off."""
_WELL_MATCHED_CER = 0.3
_EDGE_WORDS = 2
"""The most extra words that are sought at an end. Longer runs show in the letters."""
_UNWRITTEN_ENDINGS = frozenset({"ar", "fa"})
"""A word may end in a vowel that the text leaves out, and that a recogniser spells."""
_WITH_APOSTROPHE = regex.compile(r"\p{L}+(?:'\p{L}+)+")


@dataclass(frozen=True)
class PhonemeErrors:
    rate: float
    """The CER with homophones forgiven. In a short text, at least the mean of that and the like WER."""
    phonemes_added: bool
    """The take says the text, and something more before it or after it."""


@dataclass(frozen=True)
class _Side:
    """The text or the transcript."""

    words: Words
    written: str
    language: str

    def sounds(self, span: range) -> list[Phonemes]:
        """Of each word. One that was folded into several, as "you're" is, has its sounds on the first."""
        words = list(self.words)
        for token in _WITH_APOSTROPHE.findall(self.written.replace("’", "'").lower()):
            folded = fold_words(token, self.language)
            for at in range(span.start, span.stop - len(folded) + 1):
                if folded and self.words[at : at + len(folded)] == folded:
                    words[at : at + len(folded)] = [token, *[""] * (len(folded) - 1)]
        return [word_phonemes(words, at, self.language) if words[at] else () for at in span]

    def letters(self, span: range) -> str:
        return "".join(self.words[span.start : span.stop])


def phoneme_errors(text: str, heard: str, language: str, lexicon: Lexicon = NO_LEXICON) -> PhonemeErrors:
    """Only the words whose letters differ are phonemised."""
    written = lexicon.respell(text), lexicon.respell_transcript(heard)
    text_words, heard_words = matched_words(*written, language)
    if text_words == heard_words:
        return PhonemeErrors(0.0, phonemes_added=False)
    said = _Side(text_words, written[0], language)
    found = _without_homophones(said, _Side(heard_words, written[1], language))
    errors = _count(said.words, found.words)
    is_short = errors.chars <= SHORT_LETTERS
    rate = max(errors.cer, (errors.cer + errors.wer) / 2) if is_short else errors.cer
    return PhonemeErrors(rate, _has_added_sounds(said, found))


def _count(said: Words, found: Words) -> ErrorCounts:
    letters = "".join(said)
    return ErrorCounts(
        Levenshtein.distance(said, found),
        len(said),
        Levenshtein.distance(letters, "".join(found)),
        len(letters),
    )


def _differences(said: Words, found: Words) -> Iterator[tuple[range, range]]:
    """The stretches of each that lie between the words that they share."""
    for is_equal, group in groupby(Levenshtein.opcodes(said, found), lambda edit: edit.tag == "equal"):
        if not is_equal:
            edits = list(group)
            yield range(edits[0].src_start, edits[-1].src_end), range(edits[0].dest_start, edits[-1].dest_end)


def _without_homophones(said: _Side, found: _Side) -> _Side:
    """The transcript, spelt as the text is wherever the two sound the same."""
    words = list(found.words)
    # From the end, so that a change of length moves nothing that is still to come.
    for ours, theirs in reversed(list(_differences(said.words, found.words))):
        if not (ours and theirs):
            continue
        wanted, got = said.sounds(ours), found.sounds(theirs)
        if _joined(wanted) == _joined(got):
            words[theirs.start : theirs.stop] = said.words[ours.start : ours.stop]
            continue
        for block in Levenshtein.opcodes(wanted, got).as_matching_blocks():
            for step in range(block.size):
                words[theirs[block.b + step]] = said.words[ours[block.a + step]]
    return _Side(tuple(words), found.written, found.language)


def _has_added_sounds(said: _Side, found: _Side) -> bool:
    differences = list(_differences(said.words, found.words))
    if not differences or not said.words:
        return False
    (first, first_heard), (last, last_heard) = differences[0], differences[-1]
    # An extra word that repeats the outermost one is aligned inside it, so the edges reach further in.
    before = after = 0
    if first.start <= _EDGE_WORDS:
        before = _extra_letters(said, found, range(first.stop), range(first_heard.stop), inwards=1)
    if len(said.words) - last.stop <= _EDGE_WORDS:
        ours, theirs = range(last.start, len(said.words)), range(last_heard.start, len(found.words))
        after = _extra_letters(said, found, ours, theirs, inwards=-1)
    if not (before or after):
        return False
    letters = "".join(found.words)
    rest = letters[before : len(letters) - after]
    return _count(said.words, (rest,)).cer <= _WELL_MATCHED_CER


def _extra_letters(said: _Side, found: _Side, ours: range, theirs: range, inwards: int) -> int:
    """How many letters at one end of the transcript stand for sounds that the text has no place for."""
    wanted = _joined(said.sounds(ours))[::inwards]
    got = [sounds[::inwards] for sounds in found.sounds(theirs)[::inwards]]
    whole, spelling = _joined(got), found.words[theirs.start : theirs.stop][::inwards]
    distance = Levenshtein.distance(wanted, whole)
    for count in range(min(len(got), _EDGE_WORDS), 0, -1):
        left = Levenshtein.distance(wanted, _joined(got[count:]))
        # A part of a word that the recogniser has split does match some of its sounds.
        if left + len(_joined(got[:count])) == distance and 2 * left <= len(wanted) and distance > left:
            return sum(map(len, spelling[:count]))
    if inwards < 0 and said.language in _UNWRITTEN_ENDINGS:
        return 0
    # A sound that is run into the outermost word: "me's" for "me".
    word, longer = said.letters(ours)[::inwards], found.letters(theirs)[::inwards]
    is_extended = len(ours) == len(theirs) and longer.endswith(word) and len(whole) > len(wanted)
    return len(longer) - len(word) if is_extended and distance == len(whole) - len(wanted) else 0


def _joined(words: Sequence[Phonemes]) -> Phonemes:
    return tuple(chain.from_iterable(words))
