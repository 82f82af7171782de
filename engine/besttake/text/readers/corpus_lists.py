"""Read the lists of speech corpora, LJSpeech's and seed-tts-eval's, which have no header."""

from collections.abc import Iterator, Mapping, Sequence

import regex

from besttake.errors import InputError
from besttake.text.folding import UNSPACED
from besttake.text.readers.files import TextFile
from besttake.text.readers.tables import Record

_SEED_TTS_COLUMNS = {
    2: ("id", "text"),
    3: ("id", "text", "voice"),
    4: ("id", "", "voice", "text"),
    5: ("id", "", "voice", "text", ""),
}
_LJSPEECH_COLUMNS = {2: ("id", "text"), 3: ("id", "written", "text")}
_ADD_A_HEADER = "Give the file a header such as id|text|voice."
# In ASCII, since Hindi is often typed with a bar for its full stop.
_PIPED = regex.compile(r"[\w./\\-]+\|[^ ]", regex.ASCII)
_NUMBERED = regex.compile(r'"?(?=[\w./\\-]*[\d_])(?=[\w./\\-]*[A-Za-z])[\w./\\-]+"? *\|', regex.ASCII)
_TABBED = regex.compile(r"(?=\S*\d)(?=\S*[\p{L}_])[\w./\\-]+\t")
_RECORDING_THIRD = regex.compile(r"(?i)([^|]*\|){2}[^|]*\.(wav|flac|mp3)(\||$)")
_AUDIO_FILE = regex.compile(r"(?i)(?:.*[/\\])?([^/\\]+)\.(?:wav|flac|mp3|ogg)")
_WORD = regex.compile(rf"(?V1){UNSPACED.pattern}|[[\p{{L}}\p{{M}}]--{UNSPACED.pattern}]+")
_HEADING = regex.compile(r"(?i)transcript(ion)?|sentence|normali[sz]ed.\w+")


def corpus_records(file: TextFile, suffix: str) -> Iterator[Record] | None:
    """The file's records, or None if it is not such a list.

    A list is recognised by the id that starts its rows, whatever its suffix.
    """
    rows = [row for row in file.rows if row]
    is_named = suffix in (".csv", ".lst") and "|" in rows[0]
    # One row with a bar in it could be a line to speak, such as `yes|no`.
    is_distinctive = len(rows) > 1 or regex.search(r"^[^|]*[\d_]|\|.* ", rows[0])
    is_piped = is_distinctive and 2 * sum(bool(_PIPED.match(row)) for row in rows) > len(rows)
    if is_named or is_piped or 3 * sum(bool(_NUMBERED.match(row)) for row in rows) >= len(rows):
        if suffix == ".lst" or _RECORDING_THIRD.match(rows[0]):
            return _fields(file, "|", _SEED_TTS_COLUMNS, "id|prompt text|prompt recording|text")
        return _ljspeech(file, "|")
    return _ljspeech(file, "\t") if all(map(_TABBED.match, rows)) else None


def _fields(
    file: TextFile, delimiter: str, columns: Mapping[int, Sequence[str]], form: str
) -> Iterator[tuple[str, dict[str, str]]]:
    for number, row in enumerate(file.rows, 1):
        cells, place = [cell.strip() for cell in row.split(delimiter)], f"{file.name}:{number}"
        if len(cells) > max(columns) and not any(cells[max(columns) :]):
            del cells[max(columns) :]
        if len(cells) > 1 and all(regex.fullmatch(r'".*"', cell) for cell in cells):
            cells = [cell[1:-1].replace('""', '"') for cell in cells]
        if row and len(cells) not in columns:
            raise InputError(f"{place}: not of the form {form}. No field can hold a | or a line break.")
        if any(cells):
            record = {name: cell for name, cell in zip(columns[len(cells)], cells, strict=True) if name}
            if recording := _AUDIO_FILE.fullmatch(record["id"]):
                record["id"] = recording[1]
            elif regex.search(r"\w \w+ \w|[\p{L}\p{N}]\p{STerm}$", record["id"]):
                raise InputError(f"{place}: its first field is not an id. {_ADD_A_HEADER}")
            yield place, record


def _ljspeech(file: TextFile, delimiter: str) -> Iterator[Record]:
    """Read `id|text|normalised text`, checking the third field: other corpora put the speaker there."""
    rows = list(_fields(file, delimiter, _LJSPEECH_COLUMNS, "id|text|normalised text"))
    checks = {
        place: _is_normalised(row["written"], row["text"])
        for place, row in rows
        if row.get("written") and row["text"]
    }
    mismatched = [place for place, is_normalised in checks.items() if not is_normalised]
    if rows and _HEADING.fullmatch(rows[0][1]["text"]):
        raise InputError(f"{rows[0][0]}: no column is headed text. {_ADD_A_HEADER}")
    if 10 * len(mismatched) > len(checks):
        raise InputError(f"{mismatched[0]}: its third field is not its text in words. {_ADD_A_HEADER}")
    for place, row in rows:
        text = row["text"] if checks.get(place, True) else ""
        yield place, {"id": row["id"], "text": text or row.get("written")}


def _is_normalised(written: str, spoken: str) -> bool:
    """Whether most of the words are still there, if only spelt out: `Mr` as `Mister`, `FBI` as `F B I`."""
    words, spoken_words = (_WORD.findall(text.casefold()) for text in (written, spoken))
    if len(spoken) < len(written) / 2 or len(spoken_words) < len(words) * 2 / 3:
        return False
    if regex.search(r"\p{Latin}", written) and regex.fullmatch(r"\P{Latin}*", spoken):
        # Hinglish, in the Devanagari that it is spoken from.
        return len(spoken_words) >= len(words) and bool(regex.search(r"\p{Devanagari}", spoken))
    whole, initials = set(spoken_words), "".join(word[0] for word in spoken_words)
    # A unit or an ending beside a number changes past recognition.
    words = _WORD.findall(regex.sub(r"(?<=\d ?)[a-z]{1,3}\b", "", written.casefold()))
    kept = sum(
        word in whole
        or (len(word) > 1 and (word in initials or any(_abbreviates(word, each) for each in spoken_words)))
        for word in words
    )
    return 2 * kept > len(words) or not words


def _abbreviates(short: str, word: str) -> bool:
    letters = iter(word)
    return short[0] == word[0] and all(letter in letters for letter in short)
