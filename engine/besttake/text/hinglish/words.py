"""Choose each Roman word's Devanagari, by the lists, the words around it and the transliterator."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

import regex

from besttake.text.hinglish.devanagari import comparable
from besttake.text.hinglish.lexicon import (
    Spellings,
    compound,
    inflected,
    spelling_variant,
    split_auxiliary,
    verb_forms,
    word_list,
)
from besttake.text.hinglish.transliterate import CANDIDATES, transliterate

_ROMAN = r"\p{Latin}[\p{Latin}\u0300-\u036f]*(?:'\p{Latin}+)?"
_TOKEN = regex.compile(rf"({_ROMAN}|[\p{{Devanagari}}&&[\p{{L}}\p{{M}}]]+|[.!?।॥,;:])", regex.V1)
_IS_ROMAN = regex.compile(_ROMAN).match
_SENTENCE_ENDS = frozenset(".!?।॥")
_PUNCTUATION = _SENTENCE_ENDS | frozenset(",;:")
CONTEXT_WORDS = 5
"""On each side of a word."""
LONGEST_ACRONYM = 5

# How much a word says that its neighbours are English. Hindi borrows nouns freely, and grammar hardly.
_HINDI, _LOAN, _ENGLISH = -1.0, 0.15, 1.0
_USUALLY_ENGLISH = frozenset(
    {"the", "is", "in", "are", "he", "or", "a", "i", "u", "bad", "age", "has", "had", "logo"}
)
_LIGHT_VERB = regex.compile(r"(?:kar|kr|kiy|kij|hua|hot|कर|किय|कीज)")
"""What follows an English verb in Hindi, as in `use karo`."""
_HONORIFICS = frozenset({"ji", "bhaiya", "didi"})
"""As much at home in an English sentence as in a Hindi one."""
_ENGLISH_PHRASES = regex.compile(
    r"(?:call|text|help|trust|excuse|ping) me|to do list|(?:what|how) to do"
    r"|main (?:road|gate|door|market|point|reason|problem|issue)"
)
"""English phrases whose neighbours do not show it."""

_BE = r"(?:hai|h|hain|ho|hu|hoon|tha|thi|the|है|हैं|था|थी)"
_GIVE = r"(?:do|d[eiu]|diy[ae]|de[nt][aei]|deg[ai]|denge|dung[ai])"
_TAKE = r"(?:lo|l[eiu]|liy[ae]|le[nt][aei]|leg[ai]|lenge|lung[ai])"
_POSSESSIVE = r"(?:mera|tera|apna|hamara|tumhara|aapka|uska|iska|unka|ka)"
_HOMOGRAPHS = [
    (frozenset(typed.split()), spoken, rf"(?<!\S)(?:{context})(?!\S)")
    for typed, spoken, context in (
        ("me mein mei m", "मैं", r"(?:^|[,;:] |(?:aur|lekin|par|toh?|ki|haan|yaar|bhai|ok|sorry) )_"),
        ("me mein mei m", "मैं", rf"(?:ab|abhi|agar|jab|phir|fir|kyun?ki|isliye|warna|nahi|nhi|{_BE}) _"),
        ("me mein mei m", "मैं", r"(?:aaj|kal) _ (?!hi )\S+"),
        ("main mai", "में", r"(?:baad|bad|baa?re|sach|der|raa?ste|ghar|kamre|dil|dimaa?g|beech|ghante) _"),
        ("main mai", "में", r"[^\s,;:]+ _ (?:hai|h|hain)"),
        ("ki", "कि", r"(?:kaha|keht[aei]|bol[aio]?|bata(?:ya|o)|socha|suna|dekha|lagt?a|कहा) _ \S+"),
        ("ki", "कि", rf"(?:pata|pucha|poocha|matlab|nahin?|nhi|dena|do|hun|{_BE}) _ (?!{_BE}\b)\S+"),
        ("kaha", "कहाँ", r"_ (?:se|pe|tak|rakh[aie]|dekha)|(?:tu|tum|aap|wo|woh)(?: \S+)? (?<!ne )_"),
        ("kaha", "कहा", r"(?:us|is|mai|me|tum?|aa?p|hum|unho|kis)?ne (?:\S+ )*_|_ (?:ki|tha)"),
        ("wahi", "वहीं", r"_ (?:pe|par|se|pad[aie]|ruko?|milte|milo)"),
        ("yahi", "यहीं", r"_ (?:pe|par|se|pad[aie]|ruko?|milte|milo)"),
        ("kam", "काम", rf"(?:ek|koi|kya|za?ruri|{_POSSESSIVE}) _|_ (?:pe|par|ka|ki|ke)"),
        ("bacha", "बच्चा", rf"(?:chh?ota|{_POSSESSIVE}) _"),
        ("karan", "कारण", r"(?:ke|is|kis|koi) _(?! (?:ko|ne|k[aei])\b)"),
        ("udhar", "उधार", rf"(?:paise|paisa|rupaye) _|_ (?:{_GIVE}|liya|liye|chah?iye)"),
        ("dal daal", "डाल", rf"_ (?:{_GIVE}|ra?h[aei]|sakt[aei]|ke(?! saa?th| liye)|kar|lo)"),
        ("badal", "बदल", rf"_ (?:{_GIVE}|{_TAKE}|ga?y?[aei]|ra?h[aei]|ja\S*|sakt[aei]|chuk[aei]|ke|kar)"),
        ("nikal", "निकाल", rf"_ (?:{_GIVE}|liy[ae]|lena)"),
        ("mar", "मार", rf"_ (?:{_GIVE}|ke)"),
        ("sikha", "सिखा", rf"_ (?:{_GIVE}|ra?h[aei]|sakt[aei])"),
    )
]
"""Hindi words that are typed alike, and the words around (`_` is the word) that tell them apart."""


def in_devanagari(stretches: Sequence[Sequence[str]]) -> list[Spellings]:
    """Each stretch of a text is a list of ways to say it. One that holds Roman words is split around them."""
    if not any(regex.search(_ROMAN, way) for ways in stretches for way in ways):
        return [tuple(ways) for ways in stretches]
    pieces: list[list[str]] = [_TOKEN.split(ways[0]) if len(ways) == 1 else [] for ways in stretches]
    tokens = [token for each in pieces for token in each[1::2]]
    spelt = (_spell(tokens, index) if _IS_ROMAN(token) else (token,) for index, token in enumerate(tokens))
    result: list[Spellings] = []
    for ways, each in zip(stretches, pieces, strict=True):
        result += [next(spelt) if index % 2 else (piece,) for index, piece in enumerate(each) if piece]
        if not each:
            result.append(tuple("".join(word[0] for word in in_devanagari([[way]])) for way in ways))
    return result


def _spell(tokens: Sequence[str], index: int) -> Spellings:
    typed = tokens[index]
    word = _normalise(typed)
    if not word:
        return (typed,)
    before = _within_sentence(tokens[max(0, index - CONTEXT_WORDS) : index][::-1])
    after = _within_sentence(tokens[index + 1 : index + 1 + CONTEXT_WORDS])
    is_english = _is_english(word, before, after)
    listed = _look_up(word, is_english, is_name=typed.istitle() and bool(before))
    if listed and not is_english:
        listed = (*_disambiguate(word, before, after), *listed)

    is_among_capitals = any(
        len(token) > 1 and token.isupper() and _english_evidence(token) for token in before[:1] + after[:1]
    )
    is_initial = (
        len(word) == 1
        and not (word in "ai" and is_english)
        and (bool(before) or word not in "ahkm" or (bool(after) and len(after[0]) == 1))
    )
    is_acronym = (
        1 < len(word) <= (2 if listed else LONGEST_ACRONYM) and word != "ok" and not is_among_capitals
    )
    if (typed.isupper() and (is_initial or is_acronym)) or not (listed or regex.search("[aeiouy]", word)):
        listed = (_spell_out(word), *listed)
    if not listed and not is_english and len(word) > 3:
        listed = _with_variant(word) or split_auxiliary(word)
    # A capitalised word in an English sentence may well be an Indian name.
    in_english = is_english and not typed.istitle()
    return tuple(dict.fromkeys(listed or compound(word) or transliterate(word.replace("'", ""), in_english)))


def _within_sentence(tokens: Sequence[str]) -> list[str]:
    return [*takewhile(lambda token: token not in _SENTENCE_ENDS, tokens)]


def _look_up(word: str, is_english: bool, is_name: bool) -> Spellings:
    """Every list's spellings, the likeliest first. The others are right too, when a transcript is scored."""
    order = ["english", "loans", "hindi"] if is_english else ["hindi", "loans"]
    order.insert(0 if is_name else len(order), "names")
    lists = [*map(word_list, order), verb_forms(), word_list("english"), word_list("letters")]
    for form in _without_elongation(word):
        if found := tuple(chain.from_iterable(each.get(form, ()) for each in lists)) or inflected(form):
            return found
    return ()


def _with_variant(word: str) -> Spellings:
    """The listed word that this is another way to type, if the letters fit it, and then the other candidates.

    The phonetic key alone ignores length, and would take `jaali` for `jali`.
    """
    if not (variant := spelling_variant(word)):
        return ()
    candidates = transliterate(word.replace("'", ""), False)
    others = tuple(each for each in candidates if comparable(each) != comparable(variant[0]))
    return candidates if others == candidates else (*variant, *others)[:CANDIDATES]


def _disambiguate(word: str, before: Sequence[str], after: Sequence[str]) -> Spellings:
    context = " ".join([*reversed(before), "_", *after]).lower()
    found = (
        spoken for typed, spoken, pattern in _HOMOGRAPHS if word in typed and regex.search(pattern, context)
    )
    return tuple(islice(found, 1))


def _is_english(word: str, before: Sequence[str], after: Sequence[str]) -> bool:
    phrases = (
        " ".join([*reversed(before[:left]), word, *after[:right]]).lower()
        for left in range(3)
        for right in range(3 - left)
    )
    if any(map(_ENGLISH_PHRASES.fullmatch, phrases)):
        return True
    if word == "use" and after and _LIGHT_VERB.match(after[0].lower()):
        return True
    if word == "hi" and not before:
        return True
    sides = ([token for token in side if token not in _PUNCTUATION] for side in (before, after))
    evidence = sum(
        _english_evidence(token) / distance for side in sides for distance, token in enumerate(side, 1)
    )
    return evidence + (0.2 if word in _USUALLY_ENGLISH else -0.2) > 0


def _english_evidence(token: str) -> float:
    if not _IS_ROMAN(token):
        return 0.0 if token in _PUNCTUATION else _HINDI
    word = _normalise(token)
    if word in _HONORIFICS:
        return 0.0
    if word in word_list("hindi"):
        is_both = word in word_list("english") or word in word_list("loans")
        return _LOAN * (word in _USUALLY_ENGLISH) if is_both else _HINDI
    if word in word_list("english"):
        return _ENGLISH
    if word in word_list("loans") or word in word_list("names"):
        return _LOAN * (word in word_list("loans"))
    return _HINDI if word in verb_forms() else _LOAN * bool(inflected(word))


def _spell_out(word: str) -> str:
    return " ".join(word_list("letters")[letter][0] for letter in word if letter != "'")


def _normalise(typed: str) -> str:
    return regex.sub(r"[^a-z']", "", unicodedata.normalize("NFKD", typed.casefold())).strip("'")


def _without_elongation(word: str) -> Iterator[str]:
    """`yaaaar` is `yaar`, and `pleaseee` is `please`."""
    yield word
    if regex.search(r"(.)\1\1", word):
        yield from (regex.sub(r"(.)\1{2,}", kept, word) for kept in (r"\1\1", r"\1"))
