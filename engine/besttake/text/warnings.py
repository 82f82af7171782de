"""What a user should hear about a line before a night is spent on it."""

from collections.abc import Iterator, Sequence

from besttake.text.chunks import Chunk, signs_left_out
from besttake.text.lines import Line
from besttake.text.spoken import has_number_rules


def line_warnings(line: Line, chunks: Sequence[Chunk], language: str) -> Iterator[str]:
    if not any(chunk.spoken for chunk in chunks):
        yield f"{line.place}: there is nothing to say in {line.text[:40]!r}, so the line will have no file."
        return
    if signs := signs_left_out(chunks):
        yield (
            f"{line.place}: no word for {' '.join(signs)} in {language}, so it is left out and the line is "
            "flagged. Write it in words, or add it to the lexicon."
        )
    if not has_number_rules(language) and any(char.isdigit() for chunk in chunks for char in chunk.text):
        yield f"{line.place}: no number rules for {language}, so digits reach the engine as they are."
