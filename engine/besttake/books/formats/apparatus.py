"""Tell a page's story from its apparatus: notes, page numbers and lists of contents."""

from collections.abc import Callable
from dataclasses import dataclass, field

import regex
from bs4.element import NavigableString, Tag

from besttake.books.draft import Omission

BLOCKS = frozenset(
    (
        "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main nav ol p pre section "
        "summary table tr ul"
    ).split()
)
Target = tuple[str, str]
"""A file of the book, and an id in it."""

_TYPES = {
    **dict.fromkeys(("footnote footnotes endnote endnotes rearnote rearnotes note").split(), Omission.NOTE),
    **dict.fromkeys(("noteref backlink referrer").split(), Omission.NOTE_MARKER),
    **dict.fromkeys(("toc toc-brief landmarks page-list pagelist loi lot index").split(), Omission.CONTENTS),
}
# A bare "note" is not among these, since in a novel it is as likely to be one left on the kitchen table.
_NOTE_CLASS = regex.compile(r"(?i)(mso|sd|_id)?(foot|end|rear)[-_]?note|noteref|fnanchor|fnref|fn$")
_NUMBER_CLASS = regex.compile(r"(?i)(page|pg|line|l)[-_]?(num(ber)?|no|break)$|folio$")
_NUMBER = regex.compile(r"(?i)\W*(?:\p{L}{1,6}\.?\s*)?(?:\d{1,5}|\b[ivxlc]{1,8})\W*")
_MARKER = regex.compile(r"[\[({]?(?P<sign>\d{1,4}|[*†‡§]{1,4}|[a-zA-Z]|[ivx]{2,5})[\])}]?")
_HIDDEN = regex.compile(r"(?i)display\s*:\s*none")
_LONGEST_SIGN = 24


@dataclass
class Apparatus:
    """One serves a whole book, since a note may be files away from its marker."""

    notes: dict[Target, str] = field(default_factory=dict)
    """What the markers met so far lead to, and each one's sign."""

    def omission(
        self, tag: Tag, before: str, file: str, resolve: Callable[[str], Target | None]
    ) -> Omission | None:
        """`before` is the end of the paragraph so far."""
        types = words(tag, "epub:type") + [
            role.removeprefix("doc-") for role in words(tag, "role") if role != "note"
        ]
        classes = words(tag, "class")
        if typed := next((_TYPES[name] for name in types if name in _TYPES), None):
            if typed is Omission.NOTE_MARKER and (target := resolve(str(tag.get("href", "")))):
                self._expect(target, tag)
            return typed
        if tag.name == "nav":
            return Omission.CONTENTS
        is_numbering = "pagebreak" in types or any(map(_NUMBER_CLASS.match, classes))
        # A converter may have wrapped a whole page in such a tag.
        if is_numbering and _NUMBER.fullmatch(_short_text(tag)):
            return Omission.PAGE_NUMBER
        if self._is_marker(tag, before, resolve):
            return Omission.NOTE_MARKER
        if any(map(_NOTE_CLASS.match, classes)) and tag.name != "body":
            return Omission.NOTE_MARKER if _MARKER.fullmatch(_short_text(tag)) else Omission.NOTE
        if tag.name in BLOCKS and self._is_note(tag, file):
            return Omission.NOTE
        if tag.has_attr("hidden") or _HIDDEN.search(str(tag.get("style", ""))):
            return Omission.HIDDEN
        return None

    def _is_marker(self, tag: Tag, before: str, resolve: Callable[[str], Target | None]) -> bool:
        if tag.name not in ("a", "sup") or not before.strip("[( \n"):
            return False
        if not (match := _MARKER.fullmatch(_short_text(tag))):
            return False
        link = tag if tag.name == "a" else tag.find("a")
        target = resolve(str(link.get("href", ""))) if isinstance(link, Tag) else None
        if not (target and target[1]):
            # A power follows a number or a short symbol, and an ordinal's ending is made of letters.
            is_after_prose = regex.search(r"(?:\p{L}{4}|[.,;:!?”’\"])\s?$", before)
            return tag.name == "sup" and not match["sign"].isalpha() and bool(is_after_prose)
        # In "see chapter 7", the link stands as a word.
        is_set_apart = match[0] != match["sign"] or not match["sign"].isalnum() or not before[-1].isspace()
        if is_marker := bool(is_set_apart or tag.name == "sup" or tag.find("sup")):
            self._expect(target, tag)
        return is_marker

    def _expect(self, target: Target, marker: Tag) -> None:
        self.notes[target] = _short_text(marker).strip("[](){}")

    def _is_note(self, tag: Tag, file: str) -> bool:
        """A note is what a marker leads to, if it is set aside or opens with the marker's sign."""
        if tag.name == "aside" and _NOTE_CLASS.match(str(tag.get("id", ""))):
            return True
        if not self.notes or tag.name not in ("aside", "li", "p", "div", "dd"):
            return False
        ids = anchors(tag)
        for child in tag.descendants:
            if (
                isinstance(child, Tag)
                and child.name in BLOCKS
                and not any((file, each) in self.notes for each in ids)
            ):
                return False
            if isinstance(child, NavigableString) and (opening := child.strip(" \n\t[({")):
                signs = [self.notes[file, each] for each in ids if (file, each) in self.notes]
                return any(
                    tag.name in ("aside", "li") or regex.match(rf"{regex.escape(sign)}(?!\w)", opening)
                    for sign in signs
                )
            ids += anchors(child) if isinstance(child, Tag) else []
        return False


def anchors(tag: Tag) -> list[str]:
    return [str(tag[name]) for name in ("id", "xml:id", "name") if tag.has_attr(name)]


def words(tag: Tag, attribute: str) -> list[str]:
    """Less any prefix, as in `z3998:verse`."""
    return [word.rpartition(":")[2] for word in " ".join(tag.get_attribute_list(attribute)).lower().split()]


def _short_text(tag: Tag) -> str:
    """Empty if the tag holds more than a marker or a number could."""
    text = ""
    for piece in tag.stripped_strings:
        if len(text := text + piece) > _LONGEST_SIGN:
            return ""
    return text
