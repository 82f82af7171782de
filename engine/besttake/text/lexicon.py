"""Say a word otherwise than it is written, wherever it stands."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex

from besttake.text.folding import UNSPACED

_TOKEN = regex.compile(rf"(?V1){UNSPACED.pattern}\p{{M}}*|\d+(?:[.,:]\d+)+|[\w--{UNSPACED.pattern}--_]+|\S")
_SPACED = regex.compile(rf"(?V1)[\p{{L}}\p{{N}}--{UNSPACED.pattern}]")
_NEGATION = regex.compile(r"(?i)['’]t\b")  # "don" is not a word of "don't".
_PLAIN = str.maketrans("’ʼ‐‑", "''--", "\u00ad")


class LexiconEntry(NamedTuple):
    written: str
    spoken: str


@dataclass(frozen=True)
class Lexicon:
    """Whole words and phrases. An entry in lower case matches any case; another, itself and its capitals."""

    entries: tuple[LexiconEntry, ...] = ()

    def matches(self, text: str) -> Iterator[tuple[int, int, LexiconEntry]]:
        """From the left, and the longest first. What an entry puts in is never matched again."""
        found = list(_TOKEN.finditer(text)) if self.entries else []
        tokens, done = tuple(_plain(match[0]) for match in found), 0
        for index, token in enumerate(tokens):
            for wanted, entry in self._by_first_token.get(token.casefold(), ()) if index >= done else ():
                last = index + len(wanted) - 1
                if _is_same(wanted, tokens[index : last + 1]) and not _NEGATION.match(
                    text, found[last].end()
                ):
                    yield found[index].start(), found[last].end(), entry
                    done = last + 1
                    break

    def inner_offsets(self, text: str) -> set[int]:
        """The offsets at which a cut would part an entry."""
        return {at for start, end, _ in self.matches(text) for at in range(start + 1, end)}

    def within(self, text: str) -> "Lexicon":
        """The entries that this text uses. No other has any bearing on its takes or their verdicts."""
        return Lexicon(tuple(dict.fromkeys(entry for _, _, entry in self.matches(text))))

    def respell(self, text: str) -> str:
        pieces, done = [], 0
        for start, end, entry in self.matches(text):
            # An entry may begin or end with a mark, which was all that parted it from the next word.
            gaps = [
                " " * bool(_SPACED.match(char)) for char in (text[start - 1 : start], text[end : end + 1])
            ]
            pieces += [text[done:start], entry.spoken.join(gaps)]
            done = end
        return "".join([*pieces, text[done:]])

    def respell_transcript(self, heard: str) -> str:
        """A recogniser may well spell a word as the text does, and has then heard it right."""
        return self._for_transcripts.respell(heard) if self.entries else heard

    @cached_property
    def _for_transcripts(self) -> "Lexicon":
        already = (LexiconEntry(entry.spoken.lower(), entry.spoken) for entry in self.entries)
        return Lexicon(
            (*already, *(LexiconEntry(entry.written.lower(), entry.spoken) for entry in self.entries))
        )

    @cached_property
    def _by_first_token(self) -> dict[str, list[tuple[tuple[str, ...], LexiconEntry]]]:
        index: dict[str, list[tuple[tuple[str, ...], LexiconEntry]]] = {}
        tokenised = [(tuple(map(_plain, _TOKEN.findall(entry.written))), entry) for entry in self.entries]
        for wanted, entry in sorted(tokenised, key=lambda each: (-len(each[0]), each[1].written.islower())):
            if wanted:
                index.setdefault(wanted[0].casefold(), []).append((wanted, entry))
        return index


NO_LEXICON = Lexicon()


def _plain(token: str) -> str:
    return unicodedata.normalize("NFC", token.translate(_PLAIN))


def _is_same(wanted: tuple[str, ...], found: tuple[str, ...]) -> bool:
    entry, text = " ".join(wanted), " ".join(found)
    return text.casefold() == entry.casefold() if entry.islower() else text in (entry, entry.upper())
