"""Brings a text and its transcript to two lists of words that differ only where the sound does."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain

import regex
from rapidfuzz.distance import Levenshtein

from besttake.text.folding import UNSPACED, fold_words
from besttake.text.lexicon import NO_LEXICON, Lexicon
from besttake.text.spoken import spoken_form, spoken_variants

Words = tuple[str, ...]
_Choices = tuple[tuple[Words, ...], ...]  # for each stretch of a text, every right way to say it


Runs = list[str]
"""A text in pieces, of which every second one differs. The first may be empty."""
_WRITTEN_WORD = regex.compile(
    rf"(?V1){UNSPACED.pattern}\p{{M}}*|\w(?:[\w'’.,:--{UNSPACED.pattern}]*[\w--{UNSPACED.pattern}])?"
)


@lru_cache(maxsize=256)
def matched_words(text: str, heard: str, language: str) -> tuple[Words, Words]:
    """The words of each side, with numbers and the like read in the way that the other side has them."""
    text_choices, heard_choices = _choices(text, language), _choices(heard, language)
    heard_words = tuple(chain.from_iterable(choice[0] for choice in heard_choices))
    text_words = _nearest(text_choices, heard_words)
    heard_words = _nearest(heard_choices, text_words)
    return text_words, _respace(heard_words, text_words)


@lru_cache(maxsize=1024)
def _choices(text: str, language: str) -> _Choices:
    return tuple(
        tuple(dict.fromkeys(fold_words(way, language) for way in reading))
        for reading in spoken_variants(text, language)
    )


def _nearest(choices: _Choices, other: Words) -> Words:
    """Picks a reading for each stretch in turn, keeping the spoken one unless another is closer."""
    picked = [choice[0] for choice in choices]
    letters = ["".join(words) for words in picked]
    target = "".join(other)
    distance = Levenshtein.distance("".join(letters), target, score_hint=8)
    for index, choice in enumerate(choices):
        if not distance:
            break
        # A reading that the other side lacks could only make a wrong number look less wrong.
        for words in (words for words in choice[1:] if "".join(words) in target):
            trial = "".join([*letters[:index], *words, *letters[index + 1 :]])
            if (closer := Levenshtein.distance(trial, target, score_cutoff=distance)) < distance:
                distance, picked[index], letters[index] = closer, words, "".join(words)
    return tuple(chain.from_iterable(picked))


def word_edges(words: Sequence[str]) -> list[int]:
    """Where the words start and end once the spaces are gone."""
    return [0, *accumulate(map(len, words))]


def _respace(heard: Words, text: Words) -> Words:
    """Spaces `heard` like `text` wherever whole words have the same letters: `good byes`, `goodbyes`."""
    heard_index = {edge: index for index, edge in enumerate(word_edges(heard))}
    text_index = {edge: index for index, edge in enumerate(word_edges(text))}
    words: list[str] = []
    done = 0
    for block in Levenshtein.opcodes("".join(heard), "".join(text)).as_matching_blocks():
        shared = [
            (heard_index[block.a + step], text_index[block.b + step])
            for step in range(block.size + 1)
            if block.a + step in heard_index and block.b + step in text_index
        ]
        if len(shared) < 2:
            continue
        (heard_start, text_start), (heard_end, text_end) = shared[0], shared[-1]
        # Digits run together make another number.
        if not any(word[-1].isdigit() for word in heard[heard_start:heard_end]):
            words += heard[done:heard_start] + text[text_start:text_end]
            done = heard_end
    return (*words, *heard[done:])


def differences(text: str, heard: str, language: str, lexicon: Lexicon = NO_LEXICON) -> tuple[Runs, Runs]:
    """Just what the error rates count: `21` does not differ from `twenty-one`."""
    said, found = matched_words(lexicon.respell(text), lexicon.respell_transcript(heard), language)
    edits = [edit for edit in Levenshtein.opcodes(said, found) if edit.tag != "equal"]
    return (
        _runs(text, said, [(edit.src_start, edit.src_end) for edit in edits], language),
        _runs(heard, found, [(edit.dest_start, edit.dest_end) for edit in edits], language),
    )


def _runs(written: str, compared: Words, wrong: list[tuple[int, int]], language: str) -> Runs:
    """The words that were compared are traced back to the written ones by their letters."""
    if not (wrong := [(start, end) for start, end in wrong if start < end]):
        return [written]
    words = list(_WRITTEN_WORD.finditer(written))
    letters = ["".join(fold_words(spoken_form(word[0], language), language)) for word in words]
    sources: list[int] = []
    for step in Levenshtein.opcodes("".join(compared), "".join(letters)):
        share = (step.dest_end - step.dest_start) / max(1, step.src_end - step.src_start)
        sources += [step.dest_start + int(share * at) for at in range(step.src_end - step.src_start)]
    compared_edges, edges = word_edges(compared), word_edges(letters)
    marked: set[int] = set()
    for start, end in wrong:
        first, last = sources[compared_edges[start]], sources[compared_edges[end] - 1]
        marked.update(range(bisect_right(edges, first) - 1, bisect_left(edges, last + 1)))
    cuts = [0]
    for index in sorted(marked & set(range(len(words)))):
        if index - 1 in marked:
            cuts[-1] = words[index].end()
        else:
            cuts += words[index].span()
    return [written[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
