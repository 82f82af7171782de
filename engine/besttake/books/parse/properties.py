"""Keep a Word or PDF file's properties only where a person, and not a program, seems to have set them."""

from collections.abc import Sequence

import regex

from besttake.text.document import Block
from besttake.text.languages.detection import SAMPLE_CHARS, is_implausible, rank_languages

_DEFAULT_TITLE = regex.compile(
    r"(?i)microsoft (office )?\w+ - .*|.*\.(docx?|pdf|rtf|odt|txt|indd|qx[dp]|dvi|tex|e?ps|x?html?|fm|tiff?)"
    r"|(untitled|unbenannt|sans (titre|nom)|sin título|(word )?do[ck]ument[oe]?|layout|无标题)"
    r"( document)?[\s-]*\d*|title|unknown|\(?(anonymous|none|unspecified)\)?"
    r"|about:blank|([a-z]:\\|\w+://|/).*|\W*|[a-z0-9-]*_[a-z0-9_-]*"
)
_DEFAULT_AUTHOR = regex.compile(
    r"(?i)((microsoft )?(office|windows) )?(user|utilisateur|benutzer|usuario|用户)\s*\d*|admin(istrat\w+)?"
    r"|\[.*\]|office-?\d*|owner|author|unknown|\(?anonymous\)?|un-named|python-docx|apache poi"
    r"|pc|hp|dell|lenovo|\W*"
)


def real_title(stated: str) -> str:
    title = " ".join(stated.split())
    return "" if _DEFAULT_TITLE.fullmatch(title) else title


def real_authors(stated: str) -> list[str]:
    names = (" ".join(name.split()) for name in stated.split(";"))
    return [name for name in names if not _DEFAULT_AUTHOR.fullmatch(name)]


def real_language(stated: str, blocks: Sequence[Block]) -> str:
    """Nothing if the text contradicts it, since a word processor states its own language by default."""
    text = " ".join(block.text for block in blocks if block.is_read)
    if not regex.fullmatch(r"[a-zA-Z]{2}([-_].*)?", stated):
        return ""
    if len(text) < SAMPLE_CHARS // 10:
        return stated
    return "" if is_implausible(stated[:2].lower(), rank_languages(text)) else stated
