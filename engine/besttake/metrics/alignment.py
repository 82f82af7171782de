"""Normalise a text and its transcript into comparable words, and find where the two differ."""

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
_FoldedVariants = tuple[tuple[Words, ...], ...]  # for each segment, its variants' words


Runs = list[str]
"""A text in pieces that alternate between matching and differing. The first matches, and may be empty."""
_WRITTEN_WORD = regex.compile(
    rf"(?V1){UNSPACED.pattern}\p{{M}}*|\w(?:[\w'’.,:--{UNSPACED.pattern}]*[\w--{UNSPACED.pattern}])?"
)


@lru_cache(maxsize=256)
def matched_words(text: str, transcript: str, language: str) -> tuple[Words, Words]:
    """The words of each side, with numbers and the like in the variant that is closest to the other side."""
    text_variants, transcript_variants = (
        _folded_variants(text, language),
        _folded_variants(transcript, language),
    )
    transcript_words = tuple(chain.from_iterable(variants[0] for variants in transcript_variants))
    text_words = _nearest(text_variants, transcript_words)
    transcript_words = _nearest(transcript_variants, text_words)
    return text_words, _respace(transcript_words, text_words)


@lru_cache(maxsize=1024)
def _folded_variants(text: str, language: str) -> _FoldedVariants:
    return tuple(
        tuple(dict.fromkeys(fold_words(variant, language) for variant in variants))
        for variants in spoken_variants(text, language)
    )


def _nearest(segments: _FoldedVariants, other: Words) -> Words:
    """Pick a variant for each segment in turn: the spoken one, unless another is closer to `other`."""
    picked = [variants[0] for variants in segments]
    letters = ["".join(words) for words in picked]
    target = "".join(other)
    distance = Levenshtein.distance("".join(letters), target, score_hint=8)
    for index, variants in enumerate(segments):
        if not distance:
            break
        # A variant that the other side lacks could only make a wrong number look less wrong.
        for words in (words for words in variants[1:] if "".join(words) in target):
            trial = "".join([*letters[:index], *words, *letters[index + 1 :]])
            if (closer := Levenshtein.distance(trial, target, score_cutoff=distance)) < distance:
                distance, picked[index], letters[index] = closer, words, "".join(words)
    return tuple(chain.from_iterable(picked))


def word_edges(words: Sequence[str]) -> list[int]:
    """Where the words start and end once the spaces are gone."""
    return [0, *accumulate(map(len, words))]


def _respace(transcript: Words, text: Words) -> Words:
    """Space the transcript like the text where the letters are the same: `good byes`, `goodbyes`."""
    transcript_index = {edge: index for index, edge in enumerate(word_edges(transcript))}
    text_index = {edge: index for index, edge in enumerate(word_edges(text))}
    words: list[str] = []
    done = 0
    for block in Levenshtein.opcodes("".join(transcript), "".join(text)).as_matching_blocks():
        shared = [
            (transcript_index[block.a + step], text_index[block.b + step])
            for step in range(block.size + 1)
            if block.a + step in transcript_index and block.b + step in text_index
        ]
        if len(shared) < 2:
            continue
        (transcript_start, text_start), (transcript_end, text_end) = shared[0], shared[-1]
        # Digits run together make another number.
        if not any(word[-1].isdigit() for word in transcript[transcript_start:transcript_end]):
            words += transcript[done:transcript_start] + text[text_start:text_end]
            done = transcript_end
    return (*words, *transcript[done:])


def differences(
    text: str, transcript: str, language: str, lexicon: Lexicon = NO_LEXICON
) -> tuple[Runs, Runs]:
    """The text and the transcript, split for highlighting their errors.

    Only what the error rates count is an error: `21` does not differ from `twenty-one`.
    """
    text_words, transcript_words = matched_words(
        lexicon.respell(text), lexicon.respell_transcript(transcript), language
    )
    edits = [edit for edit in Levenshtein.opcodes(text_words, transcript_words) if edit.tag != "equal"]
    return (
        _runs(text, text_words, [(edit.src_start, edit.src_end) for edit in edits], language),
        _runs(transcript, transcript_words, [(edit.dest_start, edit.dest_end) for edit in edits], language),
    )


def _runs(written: str, compared: Words, wrong: list[tuple[int, int]], language: str) -> Runs:
    """Split `written` at the `wrong` spans of `compared`, tracing its words back by their letters."""
    if not (wrong := [(start, end) for start, end in wrong if start < end]):
        return [written]
    words = list(_WRITTEN_WORD.finditer(written))
    letters = ["".join(fold_words(spoken_form(word[0], language), language)) for word in words]
    sources: list[int] = []
    for step in Levenshtein.opcodes("".join(compared), "".join(letters)):
        share = (step.dest_end - step.dest_start) / max(1, step.src_end - step.src_start)
        sources += [step.dest_start + int(share * at) for at in range(step.src_end - step.src_start)]
    compared_edges, edges = word_edges(compared), word_edges(letters)
    differing: set[int] = set()
    for start, end in wrong:
        first, last = sources[compared_edges[start]], sources[compared_edges[end] - 1]
        differing.update(range(bisect_right(edges, first) - 1, bisect_left(edges, last + 1)))
    cuts = [0]
    for index in sorted(differing & set(range(len(words)))):
        if index - 1 in differing:
            cuts[-1] = words[index].end()
        else:
            cuts += words[index].span()
    return [written[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
