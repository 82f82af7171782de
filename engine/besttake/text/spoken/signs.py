"""Tells the signs that only decorate a text from those whose loss would change what it says."""

import regex

from besttake.text.spoken.rule import LETTER, Rule

_MEANINGFUL_PICTURES = r"©✓-✘✅❌❎☐-☒♀♂♭-♯➔-➾⬅-⬇\p{Block=Arrows}"
_ORNAMENTS = (
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\p{Me}\p{Sk}\p{Block=Box_Drawing}"
    r"\p{Block=Block_Elements}\p{Block=Geometric_Shapes}\p{Block=Dingbats}\p{Block=Miscellaneous_Symbols}"
    rf"*_•†‡¶۞۩]&&[\p{{S}}\p{{Me}}\p{{P}}]--[\^{_MEANINGFUL_PICTURES}]"
)
# U+FFFD stays, so that a check before synthesis can tell that the text is damaged.
_SIGN = regex.compile(r"(?V1)[[\p{S}%‰‱§&@#_\\′″⁰¹²³⁴-⁹]--[\ufffc\ufffd]]")
# Without number rules an amount reaches the engine as it is written, and is scored so.
_OF_AMOUNT = regex.compile(r"[%‰°−\p{Sc}\p{No}]")

# Signs that are layout here, though they have a word elsewhere: rules, quotes, bullets, tags and smileys.
LAYOUT_RULE = Rule(
    r"([=+~<>^|])\1{2,}+|<<|>>|\^[_.-]?\^|^[>→⇒➔-➾]++(?= ?[^\d\s\p{Sc}.])"
    r"|<(?=/?\p{L}[^<>\s]*+>)(?<!\b\p{L}<)|>(?<=</?\p{L}[^<>\s]*>)(?<!\b\p{L}<[^<>]*>)",
    lambda place: ("",),
)
ORNAMENT_RULE = Rule(
    rf"[{_ORNAMENTS}]++|#++(?!\d)(?<!\b\p{{Lu}}#)|\\(?!{LETTER})|(?<![^ ])\|(?![^ ])"
    r"|(?<=[\p{L}\p{P}])~++(?!\w)|^~++(?!\d)|(?<= )~$",
    lambda place: ("",),
)


def without_signs(words: str, keep_amounts: bool) -> tuple[str, str]:
    """The words without the signs that no rule has read, and those signs."""
    signs = [sign for sign in _SIGN.findall(words) if not (keep_amounts and _OF_AMOUNT.match(sign))]
    return words.translate(dict.fromkeys(map(ord, signs), " ")), "".join(signs)
