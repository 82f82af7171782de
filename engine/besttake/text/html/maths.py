"""Write superscripts, subscripts and MathML in the plain notation that text normalisation reads."""

import unicodedata

import regex
from bs4.element import Tag

_SUPERSCRIPTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_TERM = regex.compile(r"[-+]?(?:\d+(?:[.,]\d+)?|\p{L}+)|\([^()]*\)")
# Raised letters also end ordinals and abbreviations, as in 2nd, 2e, 1o, Mme and no.
_LETTERED_POWER = regex.compile(
    r"(?:\d\^(?![adeo])\p{L}|\)\^\p{L}+|"
    r"(?<!\p{L})(?:(?![nfrv]\^os?$|y\^[et]$)\p{Ll}\^\p{L}{1,3}|[A-Z]\^[Tkn]))$"
)
_ROWS = ("math", "mrow", "mstyle", "mpadded", "msqrt")
_SCRIPTS = {"msup": "^", "msub": "_", "msubsup": "_^"}
_INVISIBLE_OPERATOR = regex.compile(r"[\u2061-\u2064]")
_MAX_DEPTH = 30


class _NoNotation(Exception):
    """The formula's meaning is in its layout, as a matrix's is."""


def superscript(before: str, text: str, after: str) -> str:
    """The plain notation for a superscript. `before` and `after` are the text on either side."""
    if text.isdigit() and after.startswith(("/", "⁄")) and not before[-1:].isalpha():
        return f" {text}" if before[-1:].isdigit() else text  # A fraction's numerator.
    if regex.fullmatch(r"[-−–+]?\d+|\d*[-−–+]", text):
        return text.translate(_SUPERSCRIPTS)
    if text.isalpha():
        is_power = bool(_LETTERED_POWER.search(f"{before}^{text}"))
    else:
        is_power = bool(regex.search(r"[\w)]$", before) and regex.search(r"\d|[-−–+/=]\s*\p{L}", text))
    return _script("^", text) if is_power else text


def subscript(before: str, text: str, after: str) -> str:
    # Nothing is lost by writing H2O, where x with i below it would become the word "xi".
    is_plain = text.isdigit() and before[-1:].isalpha() and not after[:1].isdigit()
    if is_plain or not regex.search(r"[\w)]$", before) or not any(map(str.isalnum, text)):
        return text
    return _script("_", text) + " " * after[:1].isalnum()


def formula(math: Tag) -> str | None:
    """A MathML formula's notation, or else its `alttext` if that is in words, or else None."""
    try:
        return " ".join(_notation(math, 0).split())
    except _NoNotation:
        described = str(math.get("alttext", ""))
        is_in_words = len(described.split()) > 2 and not regex.search(
            r"[\\{}\[\]^_]|not available", described
        )
        return described if is_in_words else None


def local_name(tag: Tag) -> str:
    """The tag's name without its namespace prefix."""
    return tag.name.rpartition(":")[2]


def _notation(tag: Tag, depth: int) -> str:
    name, children = local_name(tag), tag.find_all(recursive=False)
    if name in ("mspace", "mphantom"):
        return ""
    if name in ("mi", "mn", "mo", "mtext", "ms") or (name == "math" and not children):
        text = _INVISIBLE_OPERATOR.sub("", tag.get_text()).strip()
        if name == "mi":
            return unicodedata.normalize("NFKC", text)  # An italic x has a code of its own.
        return "−" if text == "-" else text
    if depth > _MAX_DEPTH:
        raise _NoNotation
    parts = [_notation(child, depth + 1) for child in children[: 1 if name == "semantics" else None]]
    if name in (*_ROWS, "semantics"):
        row = regex.sub(
            r"(?<=[(\[]|(?:^|[(=] ?)−) | (?=[)\],.!])|(?<=\p{L}) (?=\()", "", " ".join(filter(None, parts))
        )
        return f"√{_grouped(row)}" if name == "msqrt" else row
    if name == "mfenced":
        return f"{tag.get('open', '(')}{', '.join(parts)}{tag.get('close', ')')}"
    # With no line between them, the two are a binomial coefficient.
    if name == "mfrac" and len(parts) == 2 and not regex.fullmatch(r"0\D*", str(tag.get("linethickness"))):
        # Between letters, a typed slash would be taken for that of "and/or".
        return ("/" if all(map(str.isdecimal, parts)) else "\N{DIVISION SLASH}").join(map(_grouped, parts))
    if name == "mroot" and len(parts) == 2:
        return f"{_grouped(parts[0])}^(1/{_grouped(parts[1])})"
    # On a sum or an integral, they are limits and not powers.
    if name in _SCRIPTS and len(parts) == len(_SCRIPTS[name]) + 1 and regex.search(r"[\w)]$", parts[0]):
        base = parts[0] if local_name(children[0]) == "msub" else _grouped(parts[0])
        return base + "".join(map(_script, _SCRIPTS[name], parts[1:]))
    raise _NoNotation


def _script(sign: str, text: str) -> str:
    if regex.fullmatch(r"[′″'°∘]+", text):
        return text.replace("∘", "°")
    return sign + _grouped(regex.sub(r"^[−–]\s*", "-", text))


def _grouped(text: str) -> str:
    return text if _TERM.fullmatch(text) else f"({text})"
