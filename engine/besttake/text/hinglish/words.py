"""Choose each Roman word's Devanagari, by the lists and by the words around it."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile

import regex

from besttake.text.hinglish.lexicon import Spellings, by_sound, inflected, verb_forms, word_list
from besttake.text.hinglish.model import guess

_ROMAN = r"\p{Latin}[\p{Latin}\u0300-\u036f]*(?:'\p{Latin}+)?"
_TOKEN = regex.compile(rf"({_ROMAN}|[\p{{Devanagari}}&&[\p{{L}}\p{{M}}]]+|[.!?।॥,;:])", regex.V1)
_IS_ROMAN = regex.compile(_ROMAN).match
_STOPS = frozenset(".!?।॥")
_MARKS = _STOPS | frozenset(",;:")
REACH = 5
LONGEST_ACRONYM = 5

# How much a word says that its neighbours are English. Hindi borrows nouns freely, and grammar hardly.
_HINDI, _LOAN, _ENGLISH = -1.0, 0.15, 1.0
_USUALLY_ENGLISH = frozenset(
    {"the", "is", "in", "are", "he", "or", "a", "i", "u", "bad", "age", "has", "logo"}
)
_LIGHT_VERB = regex.compile(r"(?:kar|kr|kiy|kij|hua|hot|कर|किय|कीज)")
"""What follows an English verb in Hindi, as in `use karo`."""
_SAYING = regex.compile(
    r"(?:kaha|kehta|kehti|kehte|bola|boli|bolo|bol|bataya|batao|socha|suna|dekha|laga|lagta|pata|pucha|poocha|"
    r"matlab|hai|h|hain|hoon|hu|hun|tha|thi|nahi|nahin|nhi|dena|do|ho|है|था|कहा)$"
)
_PRONOUNS = frozenset({"ne", "usne", "maine", "tumne", "aapne", "humne", "unhone", "kisne", "tune", "isne"})
_ENGLISH_PAIRS = regex.compile(
    r"(?:call|text|help|trust|excuse) me|to do|main (?:road|gate|door|market|point|reason|problem|issue)"
)
"""English pairs whose neighbours do not show it."""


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
    word = _plain(typed)
    if not word:
        return (typed,)
    before = list(
        takewhile(lambda token: token not in _STOPS, reversed(tokens[max(0, index - REACH) : index]))
    )
    after = list(takewhile(lambda token: token not in _STOPS, tokens[index + 1 : index + 1 + REACH]))
    is_english = _is_english(word, before, after)
    listed = _listed(word, is_english, is_name=typed.istitle() and bool(before))
    if listed and not is_english:
        listed = (*_by_neighbours(word, before, after), *listed)

    is_shouted = any(len(token) > 1 and token.isupper() and _lean(token) for token in before[:1] + after[:1])
    is_initial = (
        len(word) == 1
        and not (word in "ai" and is_english)
        and (bool(before) or word not in "ahkm" or (bool(after) and len(after[0]) == 1))
    )
    is_acronym = 1 < len(word) <= (2 if listed else LONGEST_ACRONYM) and word != "ok" and not is_shouted
    if (typed.isupper() and (is_initial or is_acronym)) or not (listed or regex.search("[aeiouy]", word)):
        listed = (_letter_by_letter(word), *listed)
    spellings = (
        listed or (not is_english and len(word) > 3 and by_sound(word)) or guess(word.replace("'", ""))
    )
    return tuple(dict.fromkeys(spellings))


def _listed(word: str, is_english: bool, is_name: bool) -> Spellings:
    """Every list's spellings, the likeliest first. The others are right too, when a transcript is scored."""
    order = ["english", "loans", "hindi"] if is_english else ["hindi", "loans"]
    order.insert(0 if is_name else len(order), "names")
    lists = [*map(word_list, order), verb_forms(), word_list("english"), word_list("letters")]
    for form in _unstretched(word):
        if found := tuple(chain.from_iterable(each.get(form, ()) for each in lists)) or inflected(form):
            return found
    return ()


def _by_neighbours(word: str, before: Sequence[str], after: Sequence[str]) -> Spellings:
    """The few Hindi words that are typed alike and cannot be told apart alone."""
    previous = before[0].lower() if before and before[0] not in _MARKS else None
    if word in ("me", "mein", "m") and previous in (
        None,
        "aur",
        "lekin",
        "par",
        "to",
        "toh",
        "ki",
        "haan",
        "yaar",
    ):
        return ("मैं",)
    if word == "ki" and previous and _SAYING.match(previous) and after:
        return ("कि",)
    if word == "kaha" and (_PRONOUNS & {token.lower() for token in before} or after[:1] in (["ki"], ["tha"])):
        return ("कहा",)
    if (
        word in ("dal", "daal", "badal")
        and after
        and regex.match(r"(?:d[eio]|ga?y|r[a]?h|ja)", after[0].lower())
    ):
        return word_list("hindi")[word][1:]
    return ()


def _is_english(word: str, before: Sequence[str], after: Sequence[str]) -> bool:
    pairs = [f"{token} {word}" for token in before[:1]] + [f"{word} {token}" for token in after[:1]]
    if any(_ENGLISH_PAIRS.fullmatch(pair.lower()) for pair in pairs):
        return True
    if word == "use" and after and _LIGHT_VERB.match(after[0].lower()):
        return True
    if word == "hi" and not before:
        return True
    sides = ([token for token in side if token not in _MARKS] for side in (before, after))
    evidence = sum(_lean(token) / distance for side in sides for distance, token in enumerate(side, 1))
    return evidence + (0.2 if word in _USUALLY_ENGLISH else -0.2) > 0


def _lean(token: str) -> float:
    if not _IS_ROMAN(token):
        return 0.0 if token in _MARKS else _HINDI
    word = _plain(token)
    if word in word_list("hindi"):
        is_both = word in word_list("english") or word in word_list("loans")
        return _LOAN * (word in _USUALLY_ENGLISH) if is_both else _HINDI
    if word in word_list("english"):
        return _ENGLISH
    if word in word_list("loans") or word in word_list("names"):
        return _LOAN * (word in word_list("loans"))
    return _HINDI if word in verb_forms() else _LOAN * bool(inflected(word))


def _letter_by_letter(word: str) -> str:
    return " ".join(word_list("letters")[letter][0] for letter in word if letter != "'")


def _plain(typed: str) -> str:
    return regex.sub(r"[^a-z']", "", unicodedata.normalize("NFKD", typed.casefold())).strip("'")


def _unstretched(word: str) -> Iterator[str]:
    """`yaaaar` is `yaar`, and `pleaseee` is `please`."""
    yield word
    if regex.search(r"(.)\1\1", word):
        yield from (regex.sub(r"(.)\1{2,}", kept, word) for kept in (r"\1\1", r"\1"))
