"""Reads the tables in `cases/`, and makes up awkward text."""

import json
import random
from pathlib import Path

CASES = Path(__file__).parent / "cases"
LANGUAGES = ["en", "fr", "de", "zh", "ar", "hi", "eu"]

_PIECES = (
    "the in May chapter Henry am der Uhr Mai le h er e th s km m ft kg Euro million Dr. Mr M. St. No. etc. "
    "p.m. IV I X THE DOOR FBI don't 年 个 第 万 天气 الساعة د. و كم बजे में वीं "
    "डॉ. Rs. $ € £ % ° °C & + = - – / : "
    ". , ! ? … 。 ， ؟ । “ ” ( ) ' * # ^ ~ x ² ½ ٣ ५ ５ 👍🏽 a@b.com \u00a0 \u200b \u0301"
)


def json_rows(name):
    return [json.loads(line) for line in (CASES / name).read_text(encoding="utf-8").splitlines()]


def text_rows(name):
    rows, language = [], ""
    for line in (CASES / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            language = line.strip("[]")
        else:
            rows.append((language, *line.split(" ¦ ")))
    return rows


def awkward_texts(seed, count, longest=10):
    """Numbers, symbols and the words that rules look for, in any order, with and without spaces."""
    chance, pieces = random.Random(seed), _PIECES.split(" ")

    def piece():
        if chance.random() < 0.6:
            return chance.choice(pieces)
        digits = chance.choice([1, 1, 1, 2, 2, 2, 3, 4, 4, 7, 13, 20])
        return chance.choice([str(chance.randrange(10**digits)), str(chance.randrange(2100)), "0", "00", "1"])

    for _ in range(count):
        yield "".join(piece() + chance.choice(["", " "]) for _ in range(chance.randint(1, longest))).strip()
