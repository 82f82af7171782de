"""Decide which HTML tags are not spoken: footnotes, page numbers, contents, captions and fallbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import regex
from bs4.element import NavigableString, Tag

from besttake.text.document import Omission
from besttake.text.html.detection import BLOCK_TAGS
from besttake.text.html.maths import local_name
from besttake.text.layout import named_level

Target = tuple[str, str]
"""A file of the book, and an id in it."""

_DISPLAY_NONE = regex.compile(r"(?i)display\s*:\s*none")
_TYPES = {
    **dict.fromkeys(("footnote footnotes endnote endnotes rearnote rearnotes note").split(), Omission.NOTE),
    **dict.fromkeys(("noteref backlink referrer").split(), Omission.NOTE_MARKER),
    **dict.fromkeys(("toc toc-brief landmarks page-list pagelist loi lot index").split(), Omission.CONTENTS),
}
# A bare "note" is not among these, since in a novel it is as likely to be one left on the kitchen table.
_NOTE_CLASS = regex.compile(
    r"(?!(has|no|with(out)?)[-_])(\w+-|mso|sd|_id)?((foot|end|rear|side)[-_]?note|noteref|fnanchor|fnref)|fn$"
)
_NOTES_ID = regex.compile(r"(?i)(foot|end)notes\d*")
_NUMBER_CLASS = regex.compile(r"(page|pg|line|l)[-_]?(num(ber)?|no)$|folio$|(tei-)?pb$")
_NUMBER = regex.compile(r"(?i)\W*(?:(?:p|pg|page|s|seite|l)\.?\s*)?(?:\d{1,5}(?:\W\d{1,5})?|[ivxlc]{1,8})\W*")
_BRACKETS = "[](){}〔〕【】（）"
_MARKER = regex.compile(
    r"[\[({〔【（]?(?P<label>注?\d{1,4}|[*†‡§]{1,4}|[①-⑳]|[a-zA-Z]|[ivx]{2,5})[\])}〕】）]?"
)
_CITATIONS = regex.compile(r"\[?\d{1,3}(?:\s?[,–-]\s?\d{1,3})+\]?")
_AFTER_PROSE = regex.compile(r"""(?:\p{L}{4}|[.,;:!?”’"。，；：！？])\s?$""")
_AFTER_UNIT = regex.compile(r"(?i)(?:m[eè]t(?:re|er|ro)|foot|feet|inche?|yard|mile|second|米)s?$")
_AFTER_YEAR = regex.compile(r"(?<![\d.,])(?:1\d|20)\d\d$")
_MAX_MARKER_CHARS = 24
_MAX_MARKER_NODES, _MAX_NOTE_TAGS = 20, 30


_BY_NAME = {
    **dict.fromkeys(("s", "del", "strike"), Omission.STRUCK),
    **dict.fromkeys(("canvas", "audio", "video", "object", "iframe", "noscript"), Omission.FALLBACK),
    "rt": Omission.RUBY,
}
_STRUCK_CLASS = regex.compile(r"strike(-?(through|out))?|line-?through")
_STRUCK_STYLE = regex.compile(r"(?i)text-decoration(-line)?\s*:[^;]*line-through")
# A table is read, and its caption says what it is.
_CAPTION_CLASS = regex.compile(
    r"(?!(has|no|with(out)?)[-_]|ta?ble?)[\w-]*?(caption|l[ée]gende|bildunterschrift|didascalia)s?([-_\d].*)?"
)
_MAX_CAPTION_CHARS = 1_500


@dataclass
class NoteFinder:
    """Finds notes, their markers and page numbers. One serves a whole book: a note may be in another file."""

    notes: dict[Target, str] = field(default_factory=dict)
    """The targets of the markers seen so far, with each marker's label, such as `7` or `*`."""
    last_number: int = 0
    """The number of the last marker that was a superscript with no link."""

    def omission(
        self, tag: Tag, before: str, file: str, resolve: Callable[[str], Target | None]
    ) -> Omission | None:
        """Why the tag is omitted, or None. `before` is the end of the paragraph so far."""
        types = attribute_words(tag, "epub:type") + [
            role.removeprefix("doc-") for role in attribute_words(tag, "role") if role != "note"
        ]
        classes = attribute_words(tag, "class")
        if typed := next((_TYPES[name] for name in types if name in _TYPES), None):
            if typed is Omission.NOTE_MARKER and (target := resolve(str(tag.get("href", "")))):
                self._expect(target, tag)
            return typed
        if tag.name == "nav":
            return Omission.CONTENTS
        # On a block, a class such as "page-break" only asks for a new page before it.
        is_break = "pagebreak" in types or (
            tag.name not in BLOCK_TAGS and {"pagebreak", "page-break"} & {*classes}
        )
        is_numbering = is_break or any(map(_NUMBER_CLASS.match, classes))
        # A converter may have wrapped a whole page in such a tag.
        if is_numbering and _NUMBER.fullmatch(_short_text(tag)):
            return Omission.PAGE_NUMBER
        if self._is_marker(tag, before, resolve):
            return Omission.NOTE_MARKER
        if any(map(_NOTE_CLASS.match, classes)) and tag.name != "body":
            return Omission.NOTE_MARKER if _MARKER.fullmatch(_short_text(tag)) else Omission.NOTE
        if tag.name in BLOCK_TAGS and self._is_note(tag, file):
            return Omission.NOTE
        return Omission.HIDDEN if is_hidden(tag) else None

    def _is_marker(self, tag: Tag, before: str, resolve: Callable[[str], Target | None]) -> bool:
        if tag.name not in ("a", "sup") or not before.strip("[( \n"):
            return False
        text = _short_text(tag)
        if tag.name == "sup" and _CITATIONS.fullmatch(text) and not tag.find("a"):
            return bool(_AFTER_PROSE.search(before))
        if not (match := _MARKER.fullmatch(text)):
            return False
        link = tag if tag.name == "a" else tag.find("a")
        target = resolve(str(link.get("href", ""))) if isinstance(link, Tag) else None
        if not (target and target[1]):
            return tag.name == "sup" and self._is_unlinked_marker(match["label"], before)
        # In "see chapter 7" and "see (2)", the link stands as a word.
        is_set_apart = not (before[-1].isspace() and regex.fullmatch(r"\(?[0-9a-zA-Z]+\)?", match[0]))
        is_superscript = tag.name == "sup" or tag.find("sup") or (tag.parent and tag.parent.name == "sup")
        if is_marker := bool(is_set_apart or is_superscript):
            self._expect(target, tag)
        return is_marker

    def is_raised_marker(self, text: str, before: str) -> bool:
        """Whether raised text with no link, as in a PDF, is a marker or a list of them."""
        if _CITATIONS.fullmatch(text):
            return bool(_AFTER_PROSE.search(before))
        match = _MARKER.fullmatch(text)
        return bool(match and self._is_unlinked_marker(match["label"], before))

    def _is_unlinked_marker(self, label: str, before: str) -> bool:
        """Whether a superscript is a marker, and not a power or an ordinal's ending."""
        if not label.isdecimal():
            return not label.isalpha() and bool(_AFTER_PROSE.search(before))
        # Markers count up, which settles the cases that could be either.
        is_next = int(label) == self.last_number + 1
        if _AFTER_YEAR.search(before) or (label in ("2", "3") and _AFTER_UNIT.search(before)):
            is_marker = is_next
        else:
            is_marker = bool(_AFTER_PROSE.search(before))
        self.last_number = int(label) if is_marker else self.last_number
        return is_marker

    def _expect(self, target: Target, marker: Tag) -> None:
        self.notes[target] = _short_text(marker).strip(_BRACKETS)

    def _is_note(self, tag: Tag, file: str) -> bool:
        """Whether a marker links to the tag, and it is an aside or opens with the marker's label."""
        if _NOTES_ID.fullmatch(str(tag.get("id", ""))):
            return True
        if not self.notes or tag.name not in ("aside", "li", "p", "div", "dd"):
            return False
        ids = anchors(tag)
        if (before := tag.find_previous_sibling()) and before.name == "a" and not before.get_text():
            ids += anchors(before)
        for child in islice(tag.descendants, _MAX_MARKER_NODES):
            if isinstance(child, NavigableString) and (opening := child.strip(f" \n\t{_BRACKETS}")):
                labels = [self.notes[file, each] for each in ids if (file, each) in self.notes]
                opens_with_label = any(
                    regex.match(rf"{regex.escape(label)}(?!(?<=[0-9a-zA-Z])[0-9a-zA-Z])", opening)
                    for label in labels
                )
                # What holds several notes may hold more besides, so each of those is judged alone.
                return (
                    bool(labels)
                    and (opens_with_label or tag.name in ("aside", "li"))
                    and self._count_notes(tag, file) < 2
                )
            ids += anchors(child) if isinstance(child, Tag) else []
        return False

    def _count_notes(self, tag: Tag, file: str) -> int:
        """How many notes are inside the tag. A long run of paragraphs counts as several."""
        inner = tag.find_all(limit=_MAX_NOTE_TAGS)
        notes = sum((file, each) in self.notes for child in inner for each in anchors(child))
        return notes + 2 * (tag.name == "div" and len(inner) == _MAX_NOTE_TAGS)


def is_hidden(tag: Tag) -> bool:
    return tag.has_attr("hidden") or bool(_DISPLAY_NONE.search(str(tag.get("style", ""))))


def anchors(tag: Tag) -> list[str]:
    return [str(tag[name]) for name in ("id", "xml:id", "name") if tag.has_attr(name)]


def attribute_words(tag: Tag, attribute: str) -> list[str]:
    """The words of an attribute such as `class`, without any prefix: `z3998:verse` gives `verse`."""
    return [word.rpartition(":")[2] for word in " ".join(tag.get_attribute_list(attribute)).lower().split()]


def _short_text(tag: Tag) -> str:
    """The tag's text, or nothing if it is longer than a marker or a number could be."""
    text = ""
    for piece in tag.stripped_strings:
        if len(text := text + piece) > _MAX_MARKER_CHARS:
            return ""
    return text


def tag_omission(tag: Tag) -> Omission | None:
    """Why the tag's text would mislead if it were spoken where it stands, or None."""
    if omission := _BY_NAME.get(tag.name):
        return omission
    if is_spare_branch(tag):
        return Omission.FALLBACK
    classes = attribute_words(tag, "class")
    if any(map(_STRUCK_CLASS.fullmatch, classes)) or _STRUCK_STYLE.search(str(tag.get("style", ""))):
        return Omission.STRUCK
    is_named_caption = tag.name == "figcaption" or any(map(_CAPTION_CLASS.fullmatch, classes))
    return Omission.CAPTION if is_named_caption and _is_of_a_picture(tag) else None


def is_spare_branch(tag: Tag) -> bool:
    """Whether the tag is one of a `switch`'s alternatives that a reading system would not show."""
    if not (tag.parent and local_name(tag.parent) == "switch"):
        return False

    def fitness(branch: Tag) -> tuple[bool, bool, bool]:
        has_math = bool(branch.find(lambda inner: local_name(inner) == "math"))
        is_foreign = local_name(branch) == "case" and not has_math
        return not is_foreign, bool(branch.get_text().strip()), has_math

    return tag is not max(tag.parent.find_all(recursive=False), key=fitness)


def _is_of_a_picture(caption: Tag) -> bool:
    """Whether a caption is a picture's. The same markup serves for a quotation's source or a title."""
    if regex.fullmatch("h[1-6]|caption|body", caption.name):
        return False
    figure = caption.parent if caption.parent and caption.parent.name == "figure" else None
    if figure and figure.find(["blockquote", "table", "pre"]):
        return False
    text = " ".join(caption.get_text().split())
    return caption.name == "figcaption" or (len(text) <= _MAX_CAPTION_CHARS and not named_level(text))
