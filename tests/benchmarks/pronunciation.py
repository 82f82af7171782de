"""Accuracy of Kokoro's phonemes on public sets of English heteronyms and Chinese polyphones.

pronunciation.py en WikipediaHomographData/data
pronunciation.py zh g2pM/data
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import regex
import rjieba
from misaki.espeak import EspeakFallback
from pypinyin import Style, lazy_pinyin
from rapidfuzz.distance.Levenshtein import distance, normalized_distance

from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.phonemes.chinese import pinyin
from besttake.engines.kokoro.phonemes.ipa import from_ipa

ALIKE = str.maketrans("ᵊᵻɐɜʌT", "əəəəət", "ˌ")


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def broad(phonemes):
    return regex.sub("(?<!ˈ)ɪ", "ə", phonemes.translate(ALIKE))


def is_right(convert, row, readings):
    """Whether the word is nearer to its labelled reading than to any other."""
    before = row["sentence"].encode()[: int(row["start"])].decode(errors="ignore")
    said, at = (
        regex.findall(r'[^\s,.;:!?"()“”—]+', broad(convert(each))) for each in (row["sentence"], before)
    )
    near = said[max(0, len(at) - 1) : len(at) + 2] or said
    word = min(near, key=lambda word: min(normalized_distance(word, each) for each in readings.values()))
    labelled = distance(word, readings[row["wordid"]])
    return all(labelled < distance(word, each) for name, each in readings.items() if name != row["wordid"])


def english(folder):
    readings = defaultdict(dict)
    for row in rows(folder / "wordids.tsv"):
        readings[row["homograph"]][row["wordid"]] = broad(from_ipa(row["pronunciation"], "en"))
    cases = [row for path in sorted((folder / "eval").glob("*.tsv")) for row in rows(path)]
    espeak = EspeakFallback(british=False)
    for name, convert in {
        "espeak-ng": lambda text: espeak(SimpleNamespace(text=text))[0] or "",
        "besttake": lambda text: to_phonemes(text, "en"),
    }.items():
        yield name, [is_right(convert, row, readings[row["homograph"]]) for row in cases]


def by_pypinyin(text):
    style = {"style": Style.TONE3, "neutral_tone_with_five": True, "errors": list}
    return [syllable for word in rjieba.cut(text) for syllable in lazy_pinyin(word, **style)]


def chinese(folder):
    texts, labels = ((folder / f"test.{end}").read_text("utf-8").splitlines() for end in ("sent", "lb"))
    for name, convert in {"pypinyin": by_pypinyin, "besttake": pinyin}.items():
        said = (convert(text.replace("▁", ""))[text.index("▁")] for text in texts)
        yield name, [each == label.replace("u:", "v") for each, label in zip(said, labels, strict=True)]


if __name__ == "__main__":
    for name, results in {"en": english, "zh": chinese}[sys.argv[1]](Path(sys.argv[2])):
        print(f"{name}: {sum(results) / len(results):.1%} of {len(results)}")
