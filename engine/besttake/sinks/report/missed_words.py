"""The report's list of the words that the recogniser keeps missing."""

from besttake.metrics.missed_words import MissedWord, MissedWords
from besttake.results.lines import FinishedLine
from besttake.text.written_words import blank_entries

TRANSCRIPTS_SHOWN = 3


class MissedWordList:
    def __init__(self) -> None:
        self._words = MissedWords()

    def add(self, index: int, line: FinishedLine) -> None:
        """`index` is its place among the page's lines. A pinned take is approved, whatever was heard."""
        if (kept := line.winner) and kept.heard is not None:
            transcript = kept.heard if kept.cer and not line.is_pinned else None
            self._words.add(index, line.text, transcript, line.language, line.lexicon)

    def content(self) -> dict[str, object]:
        """As `page.js` reads it."""
        words = self._words.most_missed()
        entries = [
            (each.word, f"missed {each.heard.total()} of {each.spellings.total()}, heard as {_heard(each)}")
            for each in words
        ]
        rows = [
            {
                "word": each.word,
                "language": each.language,
                "missed": each.heard.total(),
                "said": each.spellings.total(),
                "heard": _heard(each),
                "lines": each.lines,
            }
            for each in words
        ]
        return {"words": rows, "lexicon": "".join(f"{row}\n" for row in blank_entries(entries))}


def _heard(word: MissedWord) -> str:
    # A recogniser's loop can be thousands of letters long.
    commonest = [
        (heard[:40] or "(nothing)") + f" ×{count}" * (count > 1)
        for heard, count in word.heard.most_common(TRANSCRIPTS_SHOWN)
    ]
    return ", ".join(commonest + ["…"] * (len(word.heard) > TRANSCRIPTS_SHOWN))
