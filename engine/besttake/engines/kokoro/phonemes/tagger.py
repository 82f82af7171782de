"""English parts of speech, in the Penn Treebank's tags, from gruut's conditional random field."""

import string
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from threading import Lock
from typing import Any

import regex

TagProbabilities = dict[str, float]

_CLITIC = regex.compile(r"(?i)(?<=\w)(?=(?:n't|'(?:s|d|m|ll|re|ve))$)")
_REACH = 2
_LOCK = Lock()


def tag(words: Sequence[str]) -> list[TagProbabilities]:
    """For each word or punctuation mark of one sentence. A contraction has the tags of its first part."""
    tokens: list[str] = []
    starts = []
    for word in words:
        starts.append(len(tokens))
        tokens += _CLITIC.split(word)
    with _LOCK:  # The tagger holds the sentence.
        tagger = _tagger()
        tagger.set([_features(tokens, index) for index in range(len(tokens))])
        labels = tagger.labels()
        return [{label: tagger.marginal(label, start) for label in labels} for start in starts]


def likeliest(tags: TagProbabilities) -> str:
    return max(tags, key=tags.__getitem__)


def _features(tokens: Sequence[str], index: int) -> dict[str, str | float]:
    """Under the names that the model was trained with."""
    features: dict[str, str | float] = {"BOS": index == 0, "EOS": index == len(tokens) - 1}
    for at in range(max(0, index - _REACH), min(len(tokens), index + _REACH + 1)):
        token, prefix = tokens[at], f"{at - index:+}:" if at != index else ""
        own: dict[str, str | float] = {
            "bias": 1,
            "word": b64encode(token.encode()).decode(),
            "len(word)": len(token),
            "word.ispunctuation": token in string.punctuation,
            "word.isdigit()": token.isdigit(),
        }
        for size in (2, 3):
            own |= {f"word[:{size}]": token[:size], f"word[-{size}:]": token[-size:]}
        features |= {prefix + name: value for name, value in own.items()}
    return features


@cache
def _tagger() -> Any:
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(files("gruut_lang_en") / "pos" / "model.crf"))
    return tagger
