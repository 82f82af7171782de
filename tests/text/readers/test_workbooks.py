import re
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest

from besttake import limits
from besttake.errors import InputError
from besttake.text.readers.lexicon_file import read_lexicon
from besttake.text.readers.manifests import read_lines


def save(path, hidden=(), **sheets):
    """A cell is a value, or a value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, *number_format = cell if isinstance(cell, tuple) else (cell,)
                made = sheet.cell(row, column, value)
                made.number_format = "".join(number_format) or made.number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("cell", "language", "text"),
    [
        (1984.0, "en", "1984"),
        (0.1 + 0.2, "en", "0.3"),
        (1.234, "de", "1,234"),
        ((0.125, "0%"), "en", "13%"),
        ((7, "000"), "en", "007"),
        ((-1234.5, '"$"#,##0.00_);\\("$"#,##0.00\\)'), "en", "-$1234.50"),
        ((3.5, "#,##0.00\\ [$€-40C]"), "fr", "3,50 €"),
        ((5, '_("$"* #,##0.00_);_(@_)'), "en", "$5.00"),
        (date(2024, 3, 1), "en", "March 1, 2024"),
        (date(2024, 3, 1), "fr", "1 mars 2024"),
        ((date(2024, 3, 1), "mmm-yy"), "en", "March 2024"),
        (datetime(2024, 3, 1, 14, 5), "zh", "2024年3月1日 14:05"),
        ((time(14, 5), "h:mm AM/PM"), "en", "2:05 PM"),
        ("One_x000D_\ntwo", "en", "One two"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(tmp_path, cell, language, text):
    (line,) = read_lines(save(tmp_path / "t.xlsx", Lines=[["id", "text"], [12, cell]]), language=language)
    assert (line.id, line.text) == ("12", text)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["text"], ['="Go"&"."']], r"t.xlsx\[Lines\]:A2: it holds a formula with no saved result"),
        ([["text"], ["#REF!"]], "A2: it holds the error #REF!"),
        ([["text"], [(0.5, "# ?/?")]], "A2: it holds a number in the format"),
        ([["id", "text"], ["a", "Go."], ["b"]], r"\[Lines\]:3: it has no text"),
        ([["Go."], ["Stay."]], "no visible sheet has a column headed text"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_lines(save(tmp_path / "t.xlsx", Lines=rows))


def test_a_formula_gives_its_saved_result_whatever_size_the_sheet_states(tmp_path):
    path = save(tmp_path / "made.xlsx", Lines=[["text"], ["=6*7"], ["Go."]])
    with zipfile.ZipFile(path) as made, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as saved:
        for name in made.namelist():
            part = re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>42</v>", made.read(name))
            saved.writestr(name, part.replace(b"A1:A3", b"A1:A1"))
    assert [line.text for line in read_lines(tmp_path / "t.xlsx")] == ["42", "Go."]


def test_every_visible_sheet_with_a_header_is_read_and_the_rest_are_named(cli):
    save(
        "t.xlsx",
        hidden=["Old"],
        Notes=[["Read me."]],
        One=[["My lines"], [], [None, "Text", "Length"], [None, "Go.", "=LEN(B4)"], [], [None, "Stay."]],
        Old=[["text"], ["No."]],
        Two=[["text"], ["Wait."]],
    )
    outcome = cli("text", "t.xlsx", "--language", "en", "--json")
    assert [line["text"] for line in outcome.objects] == ["Go.", "Stay.", "Wait."]
    for words in ("sheets One, Two are read", "not read: Notes, Old.", "not used: length."):
        assert words in outcome.err


@pytest.mark.parametrize("header", [[], [["My words"], ["Word", "Say", "Notes"]]])
def test_a_lexicon_may_be_a_workbook(tmp_path, header):
    path = save(tmp_path / "w.xlsx", Words=[*header, ["XP", "experience"], [], [747, "seven four seven"]])
    assert read_lexicon(path).entries == (("XP", "experience"), ("747", "seven four seven"))


@pytest.mark.parametrize("limit", ["WORKBOOK_BYTES", "SHEET_CELLS"])
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="over the limit"):
        read_lines(save(tmp_path / "t.xlsx", Lines=[["text"], ["Go."], ["Stay."]]))


def test_a_workbook_that_is_cut_short_is_refused(cli):
    path = save(Path("t.xlsx"), Lines=[["text"], ["Go."]])
    path.write_bytes(path.read_bytes()[:-30])
    cli("text", path, "--language", "en").assert_refused("t.xlsx", "damaged")
