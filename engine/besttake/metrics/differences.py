"""Find the words, as written, in which a text and its transcript differ."""

from bisect import bisect_left, bisect_right

import regex
from rapidfuzz.distance import Levenshtein

from besttake.metrics.matching import Words, matched_words, word_edges
from besttake.text.folding import UNSPACED, fold_words
from besttake.text.lexicon import NO_LEXICON, Lexicon
from besttake.text.spoken import spoken_form

Runs = list[str]
"""A text in pieces, of which every second one differs. The first may be empty."""

_WORD = regex.compile(
    rf"(?V1){UNSPACED.pattern}\p{{M}}*|\w(?:[\w'’.,:--{UNSPACED.pattern}]*[\w--{UNSPACED.pattern}])?"
)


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
    words = list(_WORD.finditer(written))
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
