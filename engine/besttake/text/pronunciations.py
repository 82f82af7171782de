"""Put a lexicon's phonemes into spoken text. Until an engine asks for them, their words stay plain."""

from collections.abc import Iterable

from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.lines import Line
from besttake.text.phoneme_marks import mark
from besttake.text.spoken import spoken_form


class Pronunciations:
    """The entries with phonemes that occur in some lines."""

    def __init__(self, lines: Iterable[Line], language: str) -> None:
        entries = sorted({entry for line in lines for entry in line.lexicon.entries if entry.phonemes})
        # By the time that an engine gets it, "R2-D2" is in words.
        in_words = (LexiconEntry(spoken_form(each.written, language), each.spoken) for each in entries)
        self._lexicon = Lexicon((*entries, *in_words))

    def marked(self, spoken: str) -> str:
        for start, end, entry in reversed([*self._lexicon.matches(spoken)]):
            spoken = spoken[:start] + mark(spoken[start:end], entry.phonemes) + spoken[end:]
        return spoken
