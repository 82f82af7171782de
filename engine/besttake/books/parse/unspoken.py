"""Know the tags whose text would mislead if it were read where it stands."""

import regex
from bs4.element import Tag

from besttake.books.parse.draft import Omission
from besttake.books.parse.headings import named_level
from besttake.books.parse.maths import local_name
from besttake.books.parse.notes import words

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
_LONGEST_CAPTION = 1_500


def unspoken(tag: Tag) -> Omission | None:
    if omission := _BY_NAME.get(tag.name):
        return omission
    if is_spare_branch(tag):
        return Omission.FALLBACK
    classes = words(tag, "class")
    if any(map(_STRUCK_CLASS.fullmatch, classes)) or _STRUCK_STYLE.search(str(tag.get("style", ""))):
        return Omission.STRUCK
    is_named_caption = tag.name == "figcaption" or any(map(_CAPTION_CLASS.fullmatch, classes))
    return Omission.CAPTION if is_named_caption and _is_of_a_picture(tag) else None


def is_spare_branch(tag: Tag) -> bool:
    """A `switch` holds the same thing in several forms, of which one is shown."""
    if not (tag.parent and local_name(tag.parent) == "switch"):
        return False

    def fitness(branch: Tag) -> tuple[bool, bool, bool]:
        has_math = bool(branch.find(lambda inner: local_name(inner) == "math"))
        is_foreign = local_name(branch) == "case" and not has_math
        return not is_foreign, bool(branch.get_text().strip()), has_math

    return tag is not max(tag.parent.find_all(recursive=False), key=fitness)


def _is_of_a_picture(caption: Tag) -> bool:
    """The same markup serves for a quotation's source, and in some books for a chapter's title."""
    if regex.fullmatch("h[1-6]|caption|body", caption.name):
        return False
    figure = caption.parent if caption.parent and caption.parent.name == "figure" else None
    if figure and figure.find(["blockquote", "table", "pre"]):
        return False
    text = " ".join(caption.get_text().split())
    return caption.name == "figcaption" or (len(text) <= _LONGEST_CAPTION and not named_level(text))
