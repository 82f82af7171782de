"""Language codes."""

import re

from besttake.errors import InputError


def language_code(written: str) -> str:
    """`FR`, `fr-CA` and `fr_FR` are all `fr`."""
    if match := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", written.strip().lower()):
        return match[1]
    raise InputError(f"{written!r} is not a language code. Give one such as en, fr, de, zh, ar or hi.")
