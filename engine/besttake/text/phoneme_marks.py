"""A word with its phonemes, for an engine that reads them: `[Kokoro](/kˈOkəɹO/)`."""

import regex

MARK = regex.compile(r"\[([^\[\]]+)\]\(/([^/]+)/\)")


def mark(words: str, phonemes: str) -> str:
    return f"[{words}](/{phonemes}/)"


def without_marks(spoken: str) -> str:
    return MARK.sub(r"\1", spoken)
