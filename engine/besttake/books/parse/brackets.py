"""Tell a note's marker in plain text from an index or a number that only stands in square brackets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from besttake.books.parse.draft import Block, Kind, Omission

_SIGN = r"[1-9]\d{0,3}|[A-Z]"
_MARKER = regex.compile(
    rf"(?<=(?P<before>[^\s\]]{{1,2}}+)(?:\[\w{{1,4}}\]){{0,9}})(?P<gap>\p{{Zs}}?)\[(?P<sign>{_SIGN})\]"
)
_NOTE = regex.compile(rf"\[(?P<sign>{_SIGN})\]\s*(?P<initial>\S)|\[(?i:footnote) (?P<sign>{_SIGN})\b")
_AFTER_PROSE = regex.compile(r"""[.,;:!?…”’"»。，；：！？\p{Han}]$""")
_AFTER_WORD = regex.compile(r"\w\w|.?[)_*']")


def mark_notes(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with each marker taken out into one of its own, and its note marked."""
    notes = {at: note for at, block in enumerate(blocks) if (note := _NOTE.match(block.text))}
    last_places = {note["sign"]: at for at, note in notes.items()}
    met: set[str] = set()

    def is_marker(match: regex.Match[str], at: int) -> bool:
        sign, place = match["sign"], last_places.get(match["sign"], -1)
        counts_on = sign.isdigit() and str(int(sign) - 1) in met
        if match["gap"]:
            # It stands as a word would, so only a note that is in its turn shows it to be none.
            is_in_turn = sign == "1" or counts_on or (sign.isdigit() and str(int(sign) - 1) in last_places)
            return place > at and is_in_turn and not (notes[place]["initial"] or "").islower()
        if _AFTER_PROSE.search(match["before"]):
            return True
        return bool(_AFTER_WORD.fullmatch(match["before"])) and (place > at or counts_on)

    for at, block in enumerate(blocks):
        if block.is_read and at in notes and notes[at]["sign"] in met:
            block = replace(block, omission=Omission.NOTE)
        kept, start = "", 0
        for match in _MARKER.finditer(block.text) if block.is_read else ():
            if is_marker(match, at):
                met.add(match["sign"])
                kept, start = kept + block.text[start : match.start()], match.end()
                yield Block(Kind.PARAGRAPH, match[0].strip(), omission=Omission.NOTE_MARKER)
        yield replace(block, text=kept + block.text[start:])
