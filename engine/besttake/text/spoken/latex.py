"""Rewrites inline LaTeX in the plain notation that the rules for maths read."""

from functools import cache

import regex

# Pandoc's rule, which leaves `$5 or $10` to be money, as is a number with words after it.
# Chinese has no spaces to go by.
_BODY = r"(?>[^$\\\p{Han}]|\\text\{[^{}$]*\}|\\.){1,200}?"
FORMULA = regex.compile(
    rf"\$\$(?P<body>{_BODY})\$\$|\\\((?P<body>{_BODY})\\\)|\\\[(?P<body>{_BODY})\\\]"
    rf"|(?<![\p{{Latin}}\d\\$])\$(?![\s$,;:)]|\d[^$\\]*\s\p{{L}}{{2,}}\s|\.\s)"
    rf"(?P<body>{_BODY})(?<![\s\\]|\b(?:US|CA|HK|AU|NZ))\$(?!\d)"
)
_ARGUMENT = r"\s*(?:\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|(\\[A-Za-z]+|[^\s{}]))"
_STYLE = r"\\(?:math[a-z]+|text[a-z]*|operatorname|boldsymbol|bm|mbox|emph)"
_LAYOUT = regex.compile(r"\\(?:left|right|[Bb]igg?[lr]?|q?quad|displaystyle|limits)(?![A-Za-z])|\\[,;:! ]|~")
_BESIDE_SIGN = regex.compile(r" (?=\p{Sm})|(?<=\p{Sm}) ")
_SYMBOLS = {"ne": "≠", "neq": "≠", "sqrt": "√", "mid": "|", "top": "T", "ast": "*", "star": "*", "prime": "′"}
_ACCENTS = {"widehat": "hat", "overline": "bar", "widetilde": "tilde"}


def without_latex(text: str, space: str) -> str:
    """`space` is what the language puts between words."""
    return FORMULA.sub(lambda formula: _BESIDE_SIGN.sub(space, _plain(formula["body"])), text)


def _plain(formula: str) -> str:
    """The formula in plain notation.

    A command with no symbol keeps its backslash, so that the line is flagged unless the language has a word
    for it.
    """
    text = _LAYOUT.sub(" ", formula).replace("{,}", ",")
    text = regex.sub(r"(?:\\\||\\lVert|\|\|)(.+?)(?:\\\||\\rVert|\|\|)", r"\\norm {\1}", text)
    text = regex.sub(r"\^\s*(?:\\prime|\{\\prime\})", "′", text)
    text = regex.sub(r"\^\s*(?:\\circ|\{\\circ\})\s*", "°", text)
    for pattern, rewrite in (
        (_STYLE + _ARGUMENT, "{{{0}}}".format),
        (rf"\\(?:[dt]?frac){_ARGUMENT}{_ARGUMENT}", _fraction),
        (rf"(\\(?:sum|prod|int))_{_ARGUMENT}\^{_ARGUMENT}", r"{0} \from {1} → {2} \of ".format),
        (rf"(\\(?:sum|prod|int))_{_ARGUMENT}", r"{0} \across {1} \of ".format),
        (rf"\\((?:wide)?(?:hat|tilde)|bar|overline){_ARGUMENT}", _accented),
        (rf"\^(?!\(){_ARGUMENT}", "^({0})".format),
        (rf"_(?!\(){_ARGUMENT}", "_({0})".format),
    ):
        count = 1
        while count:  # an argument may hold the same command
            text, count = regex.subn(
                pattern,
                lambda match, rewrite=rewrite: rewrite(
                    *(part for part in match.groups() if part is not None)
                ),
                text,
            )
    text = regex.sub(r"\\([A-Za-z]+)", lambda command: f" {_symbol(command[1])} ", text)
    text = regex.sub(r"\\?[{}]|\\(?=[%&#_$|])", "", text)
    text = regex.sub(r"(?!(?<=\p{Latin}{2})-\p{Latin}|(?<=\de)-\d)-", "−", text)
    text = regex.sub(r"(?<!\d)/|/(?!\d)", " ∕ ", text).replace("'", "′")
    text = regex.sub(r"(?<=[\w)])\s*([−<>=+])\s*", r" \1 ", text)
    text = regex.sub(r"(?<=\()\s+|\s+(?=[)^_,%])|(?<=\p{Greek})\s+(?=\()", "", text)
    return " ".join(regex.sub(r"([\^_])\((−?\d+|\p{L}+|\*)\)(?![\w.])", r"\1\2", text).split())


def _fraction(top: str, bottom: str) -> str:
    return f" {top}/{bottom} " if (top + bottom).isdigit() else f" {{{top}}} ∕ {{{bottom}}} "


def _accented(accent: str, letter: str) -> str:
    return f"{letter} \\with{_ACCENTS.get(accent, accent)} "


@cache
def _symbol(command: str) -> str:
    from pylatexenc.latex2text import get_default_latex_context_db

    known = get_default_latex_context_db().get_macro_spec(command)
    symbol = _SYMBOLS.get(command) or getattr(known, "simplify_repl", None)
    is_symbol = isinstance(symbol, str) and symbol and "%" not in symbol
    return str(symbol) if is_symbol else "\\" + command
