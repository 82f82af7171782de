"""Turns written text into the words that are spoken."""

from besttake.text.languages import CODES
from besttake.text.spoken.tidy import tidy


def has_number_rules(language: str) -> bool:
    return language in CODES


def readings(text: str, language: str) -> list[tuple[str, ...]]:
    return [(tidy(text),)]


def spoken_form(text: str, language: str) -> str:
    return tidy(text)
