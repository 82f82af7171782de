"""Rewrite Word's equations as MathML, which `maths.formula` turns into notation that can be spoken."""

from html import escape

import regex

from besttake.books.parse.word.package import Element, name_of
from besttake.text.html.maths import formula
from besttake.text.html.reader import parse

_MATHML = {"f": "mfrac", "sSup": "msup", "sSub": "msub", "sSubSup": "msubsup"}
_GROUPS = ("oMath", "e", "num", "den", "sup", "sub", "deg", "r", "func", "fName", "box", "ins")


def equation_notation(equation: Element) -> str | None:
    """None for one that cannot be spoken, such as a matrix."""
    return formula(parse(f"<math>{_mathml(equation)}</math>", "An equation").find_all("math")[0])


def _mathml(element: Element) -> str:
    name = name_of(element)
    if name.endswith("Pr") or name.startswith("bookmark") or name == "del":
        return ""
    if name == "t":
        tokens = regex.findall(r"(\d+(?:\.\d+)?)|(\p{L}+)|(\S)", element.text or "")
        tagged = (each for token in tokens for each in zip(("mn", "mi", "mo"), token, strict=True))
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in tagged if text)
    inner = list(filter(None, map(_mathml, element)))
    if name == "rad":
        has_degree = len(inner) > 1 and inner[0] != "<mrow></mrow>"
        return (
            f"<mroot>{inner[1]}{inner[0]}</mroot>" if has_degree else f"<msqrt>{''.join(inner[-1:])}</msqrt>"
        )
    if name == "d":
        return f"<mrow><mo>(</mo>{'<mo>,</mo>'.join(inner)}<mo>)</mo></mrow>"
    tag = "mrow" if name in _GROUPS else _MATHML.get(name, "mtable")
    return f"<{tag}>{''.join(inner)}</{tag}>"
