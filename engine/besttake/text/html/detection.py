"""Tell a web page, and other markup, from plain text without loading a parser."""

import regex

from besttake.errors import InputError
from besttake.text.readers.files import TextFile

BLOCK_TAGS = frozenset(
    (
        "address article aside blockquote body caption center dd details div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main nav ol p pre section "
        "summary table tr ul"
    ).split()
)
_PROLOGUE = r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_PAGE = regex.compile(rf"{_PROLOGUE}<(?:!doctype\s+html|html|head|meta|{'|'.join(sorted(BLOCK_TAGS))})[\s>]")
_XML = regex.compile(r"(?i)\s*<(\?xml|!doctype|speak[\s>]|tt[\s>]|sami>|lexicon[\s>])")


def is_page(file: TextFile, suffix: str) -> bool:
    return suffix in (".html", ".htm", ".xhtml") or bool(_PAGE.match(file.content))


def refuse_xml(file: TextFile) -> None:
    if _XML.match(file.content):
        raise InputError(f"{file.name}: this is XML or SSML, whose tags are not read. Save it as plain text.")
