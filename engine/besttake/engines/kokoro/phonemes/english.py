"""English sentences in phonemes, with the weak forms and stress that misaki gave Kokoro's training data."""

from collections.abc import Iterator

import regex

from besttake.engines.kokoro.phonemes.english_words import is_listed, readings_of, with_s
from besttake.engines.kokoro.phonemes.heteronyms import Sentence, choose_reading
from besttake.engines.kokoro.phonemes.ipa import VOWELS, from_ipa
from besttake.engines.kokoro.phonemes.tagger import likeliest
from besttake.text.phoneme_marks import MARK, without_marks

_WORD = r"[\p{L}\p{M}\p{N}]+(?:'\p{L}+)*"
_TOKEN = regex.compile(
    rf"(?P<token>{MARK.pattern}(?:'(?:s|d|ll|re|ve)\b)?|(?:\p{{L}}\.){{2,}}(?!\p{{L}})|\p{{L}}(?:\.\p{{L}}\b)+"
    rf"|'?{_WORD}(?:-{_WORD})*'?|\.\.\.|\S)(?P<space>\s*)"
)
_PAUSES = frozenset([*";:,.!?—…", "..."])
_ENDS = frozenset(".!?")
_KEPT = _PAUSES | frozenset('"“”()')
_BRACKETS = str.maketrans("[]{}«»’", "()()“”'")
_CONTRACTIONS = {"'d": "əd", "'ll": "ᵊl", "'re": "əɹ", "'ve": "əv"}
_FIRST_VOWEL = regex.compile(f"(?=[{VOWELS}])")
_OPENING_QUOTE = regex.compile(r'(?<![^\s(])"(?=\S)')
# Kokoro 1.0 has these symbols for the flap and the glottal stop.
_AS_TRAINED = str.maketrans("ɾʔ", "Tt")

_Token = tuple[str, str]
"""A word or a punctuation mark, and the space after it."""


def english_phonemes(spoken: str) -> str:
    pieces: list[str] = []
    for tokens in _sentences(spoken):
        sentence = Sentence([without_marks(token).translate(_BRACKETS) for token, _ in tokens])
        said: list[str] = []
        following = ""
        # From the right, since a weak form depends on the sound after it.
        for index, (token, space) in reversed(list(enumerate(tokens))):
            word = sentence.words[index]
            if mark := MARK.match(token):
                phonemes = _given(mark[2], token[mark.end() :])
            elif any(map(str.isalnum, word)):
                phonemes = _word(sentence, index, following)
            else:
                said.append((word if word in _KEPT else "" if word == "'" else " ") + space)
                following = "" if word in _PAUSES else following
                continue
            said.append(phonemes + space)
            following = phonemes.lstrip("ˈˌ")[:1]
        pieces += reversed(said)
    return _OPENING_QUOTE.sub("“", "".join(pieces)).replace('"', "”").translate(_AS_TRAINED)


def _sentences(spoken: str) -> Iterator[list[_Token]]:
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(spoken.replace("’", "'")):
        tokens += _split(match["token"], match["space"])
        if match["token"] in _ENDS:
            yield tokens
            tokens = []
    # The full stop of "U.S." may be the sentence's too.
    if tokens and tokens[-1][0][-1] == "." and tokens[-1][0][0].isalpha():
        tokens[-1:] = [(tokens[-1][0], ""), (".", "")]
    if tokens:
        yield tokens


def _split(token: str, space: str) -> list[_Token]:
    """Hyphens and quotation marks become tokens, unless the dictionary has the word with them."""
    if MARK.match(token) or not regex.search(r"^'.|.'$|.-", token) or is_listed(token):
        return [(token, space)]
    *first, last = filter(None, regex.split(r"(^'|'$)" if token != token.strip("'") else "(-)", token))
    return [*(each for part in first for each in _split(part, "")), *_split(last, space)]


def _given(ipa: str, ending: str) -> str:
    phonemes = from_ipa(ipa, "en")
    return with_s(phonemes) if phonemes and ending == "'s" else phonemes + _CONTRACTIONS.get(ending, "")


def _word(sentence: Sentence, index: int, following: str) -> str:
    """`following` is the next sound, or empty before a pause."""
    word = sentence.words[index]
    if weak := _function_word(sentence, index, following):
        return weak
    readings = readings_of(word)
    if not following and "None" in readings:
        phonemes = readings["None"]
    else:
        phonemes = choose_reading(readings, sentence, index) if readings else ""
    if word.isupper() and "ˈ" not in phonemes:
        return _FIRST_VOWEL.sub("ˈ", phonemes.replace("ˌ", ""), 1)
    if not word.islower() and not {"ˈ", "ˌ"} & set(phonemes):
        return _FIRST_VOWEL.sub("ˌ", phonemes, 1)
    return phonemes


def _function_word(sentence: Sentence, index: int, following: str) -> str | None:
    word, before_vowel = sentence.words[index], bool(following) and following in VOWELS
    match word:
        case "a" | "A":
            return sentence.by_rule_with_case(word, index) or "ɐ"
        case "an" | "An":
            return "ɐn"
        case "am" if following:
            return "ɐm"
        case "I" if following:
            return "ˌI"
        case "the" | "The":
            return "ði" if before_vowel else "ðə"
        case "to" | "To":
            return "tʊ" if before_vowel else "tə" if following else "tu"
        case "in" | "In":
            return "ɪn" if following and likeliest(sentence.tags[index]) == "IN" else "ˈɪn"
    return None
