"""Texts of the size of a shared task's, for benchmarks that must run with no data at hand."""

import random

from besttake.text.duration import spoken_seconds

_WORDS = {
    "en": "the model we trained speech and a result shows that every voice in this talk was better",
    "fr": "le modèle que nous avons donne une voix plus claire dans cette étude pour chaque phrase",
}


def write_talk(path, language="en", lines=99, lengths_s=(3, 13)):
    """Lines of words in no order, whose lengths are spread evenly between the two."""
    draw, words, rows = random.Random(language), _WORDS[language].split(), []
    for _ in range(lines):
        row, seconds = [], draw.uniform(*lengths_s)
        while spoken_seconds(" ".join(row)) < seconds:
            row.append(draw.choice(words))
        rows.append(f"{' '.join(row).capitalize()}.\n")
    path.write_text("".join(rows), encoding="utf-8")
    return path
