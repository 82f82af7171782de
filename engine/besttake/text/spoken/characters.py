"""Normalise Unicode before the rules run, and drop the symbols that are left after them.

Decoration, such as emoji and bullets, is dropped silently. A symbol with a meaning is reported.
"""

import unicodedata

import regex

from besttake.text.spoken.rule import LETTER, Rule

# A terminal's control sequences (colours, cursor moves), its strings (links, titles) and its character sets.
_ESCAPE = regex.compile(r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]|\x1b\][^\x07\x1b]*+(?:\x07|\x1b\\)|\x1b[()][0B]")
# The joiners of Persian and Indic words go too: they shape letters but are silent.
_INVISIBLE = regex.compile(r"(?V1)[[\p{Cf}\p{Cc}\p{Cs}\p{Co}\p{Default_Ignorable_Code_Point}\ufffc]--\s]")
_STRAY_DIACRITIC = regex.compile(r"(?<![\p{L}\p{M}])\p{M}+")
_COMPATIBLE = regex.compile(
    r"[\ufb00-\ufdff\ufe70-\ufefc０-９Ａ-Ｚａ-ｚ％＄＆＋－．／＝＠＃＜＞￠￡￥￦℃ℂℕℚℝℤℓϵϕϑϱ℉Ⅰ-Ⅿ"
    r"₀-₉①-⑳ᵉʳˢᵗʰᵈⁿᵐ\u3380-\u33df\U0001d400-\U0001d7ff]+"
)
# NFKC would lower these units' powers into plain digits.
_POWERED_UNITS = str.maketrans(
    dict(zip("㎟㎠㎡㎢㎣㎤㎥㎦", "mm² cm² m² km² mm³ cm³ m³ km³".split(), strict=True))
)
# It would do the same to the n of 2ⁿ and the i of xᵢ, which unlike the end of 2ⁿᵈ are maths.
_EXPONENT = regex.compile(r"(?<=[\d)]|\b\p{L})(?=[⁻⁰¹²³⁴-⁹]*[ⁿⁱᵏˣᵀ](?![ᵈᵉ]))[⁺⁻⁰¹²³⁴-⁹ⁿⁱᵏˣᵀ]++")
_SUBSCRIPT = regex.compile(r"[ᵢⱼₐ-ₜ][ᵢⱼₐ-ₜ₀-₉₊₋]*")
_SMALL_CAPITALS = str.maketrans("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnoprstuvwyz")
_FOREIGN_DIGIT = regex.compile(r"(?V1)[\d--[0-9]]")
_THOUSANDS_GAP = regex.compile(r"(?<=(?<!\d)\d{1,3})[\u2009\u202f](?=\d{3}(?!\d))")
_PLAIN = str.maketrans("’‘ʼ‛´`‐‑⁄٪µ～〜∆⩽≦⩾≧⟶", "''''''--/%μ~~Δ≤≤≥≥→", "ـ")


_MEANINGFUL_PICTURES = r"©✓-✘✅❌❎☐-☒♀♂♭-♯➔-➾⬅-⬇\p{Block=Arrows}"
_ORNAMENTS = (
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\p{Me}\p{Sk}\p{Block=Box_Drawing}"
    r"\p{Block=Block_Elements}\p{Block=Geometric_Shapes}\p{Block=Dingbats}\p{Block=Miscellaneous_Symbols}"
    rf"*_•†‡¶۞۩]&&[\p{{S}}\p{{Me}}\p{{P}}]--[\^{_MEANINGFUL_PICTURES}]"
)
# U+FFFD stays, so that a check before synthesis can tell that the text is damaged.
_SIGN = regex.compile(r"(?V1)[[\p{S}%‰‱§&@#_\\′″⁰¹²³⁴-⁹]--[\ufffc\ufffd]]")
# Without number rules an amount reaches the engine as it is written, and is scored so.
_AMOUNT_SIGN = regex.compile(r"[%‰°−\p{Sc}\p{No}]")
# Signs that are layout here, though they have a word elsewhere: rules, quotes, bullets, tags and smileys.
LAYOUT_RULE = Rule(
    r"([=+~<>^|])\1{2,}+|<<|>>|\^[_.-]?\^|^[>→⇒➔-➾]++(?= ?[^\d\s\p{Sc}.])"
    r"|<(?=/?\p{L}[^<>\s]*+>)(?<!\b\p{L}<)|>(?<=</?\p{L}[^<>\s]*>)(?<!\b\p{L}<[^<>]*>)",
    lambda match: ("",),
)
ORNAMENT_RULE = Rule(
    rf"[{_ORNAMENTS}]++|#++(?!\d)(?<!\b\p{{Lu}}#)|\\(?!{LETTER})|(?<![^ ])\|(?![^ ])"
    r"|(?<=[\p{L}\p{P}])~++(?!\w)|^~++(?!\d)|(?<= )~$",
    lambda match: ("",),
)


def drop_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def _compatible(match: regex.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def normalise_unicode(text: str) -> str:
    """The text in NFC, with plain apostrophes, digits and spaces, and nothing invisible."""
    text = _THOUSANDS_GAP.sub("", _INVISIBLE.sub("", drop_escapes(text)))
    text = _EXPONENT.sub(lambda match: "^T" if match[0] == "ᵀ" else f"^({_compatible(match)})", text)
    text = _SUBSCRIPT.sub(lambda match: f"_{_compatible(match)}", text)
    text = _COMPATIBLE.sub(_compatible, text.translate(_POWERED_UNITS))
    text = _FOREIGN_DIGIT.sub(lambda match: str(unicodedata.digit(match[0], "")), text)
    text = unicodedata.normalize("NFC", text.translate(_PLAIN).translate(_SMALL_CAPITALS))
    return " ".join(_STRAY_DIACRITIC.sub("", text).split())


def without_signs(words: str, keep_amounts: bool) -> tuple[str, str]:
    """The words without the signs that no rule has read, and those signs."""
    signs = [sign for sign in _SIGN.findall(words) if not (keep_amounts and _AMOUNT_SIGN.match(sign))]
    return words.translate(dict.fromkeys(map(ord, signs), " ")), "".join(signs)
