"""Rules that choose a reading by the words round it, where no dictionary or tagger can."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import regex


@cache
def load_table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def reading_in_context(table: str, word: str, text: str, tags: str) -> str | None:
    """That of the first rule that fits. In both `text` and `tags`, `_` stands for the word."""
    for reading, in_text, in_tags in _rules(table, word):
        if in_text.search(text) and in_tags.search(tags):
            return reading
    return None


@cache
def _rules(table: str, word: str) -> list[tuple[str, regex.Pattern[str], regex.Pattern[str]]]:
    loaded = load_table(table)

    def compiled(pattern: str) -> regex.Pattern[str]:
        return regex.compile(regex.sub(r"<([a-z]+)>", lambda name: f"(?:{loaded['sets'][name[1]]})", pattern))

    rules = loaded["rules"].get(word, ())
    return [(reading, compiled(text), compiled("".join(tags))) for reading, text, *tags in rules]
