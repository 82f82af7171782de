import zlib
from itertools import cycle, islice
from pathlib import Path

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from besttake import limits
from besttake.books.parse.pdf.page import Word
from besttake.books.parse.pdf.rows import make_rows
from besttake.text.document import Omission
from tests.books.reading import book_at, text_of, titles_of

WORDS = "the old mill stood by a slow river where nobody came until late in autumn when rain fell".split()
FULL = "It was a long way from the mill to the town, and the road went"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Pdf:
    """Rows are counted from the top of the text, 12 points apart."""

    def __init__(self, **options):
        self.canvas = Canvas("book.pdf", pagesize=(500, 700), **options)

    def put(self, text, row, x=50, size=10, font="Courier", mode=0):
        self.canvas.setFont(font, size)
        self.canvas.drawString(x, 600 - 12 * row, text, mode=mode)
        return self

    def rows(self, texts, first=0, **look):
        for row, text in enumerate(texts, first):
            self.put(text, row, **look)
        return self

    def picture(self):
        self.canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 500, 700)
        return self

    def bookmark(self, title, level=0, row=0):
        self.canvas.bookmarkPage(title, fit="XYZ", top=612 - 12 * row)
        self.canvas.addOutlineEntry(title, title, level)
        return self

    def turn(self):
        self.canvas.showPage()
        return self

    def save(self):
        self.canvas.save()
        return Path("book.pdf")


def prose(page, count=6):
    """Full rows that differ from page to page."""
    starts = range(page * 5, page * 5 + count)
    return [" ".join(islice(cycle(WORDS), start, start + 16))[:62].strip() for start in starts]


def test_a_browsers_time_and_address_round_a_single_page_are_not_spoken():
    pdf = Pdf().put("1/4/27, 4:26 PM", -6, size=7).put("The Mill", -6, x=230, size=7).rows(prose(0))
    pdf.put("https://example.org/mill", 47, size=7).put("1/1", 47, x=440, size=7)
    assert text_of(book_at(pdf.turn().save())) == " ".join(prose(0))


def test_running_heads_and_page_numbers_are_listed_and_not_spoken():
    pdf, numbers = Pdf(), ["i", "ii", "iii", *map(str, range(1, 12))]
    for page, number in enumerate(numbers):
        head = "THE MILL" if page % 2 else ("Rain", "Sun", "Snow", "Wind")[page // 4]
        pdf.put(head, -3, x=200).rows(prose(page)).put(number, 44, x=240).turn()
    book = book_at(pdf.save())
    assert text_of(book) == " ".join(row for page in range(14) for row in prose(page))
    assert book.omissions[Omission.PAGE_NUMBER] == numbers
    assert len(book.omissions[Omission.RUNNING_HEAD]) == 14


@pytest.mark.parametrize(
    ("form", "size"), [("Sonnet {}", 10), ("Sonnet {}", 16), ("{}", 16), ("Chapter {}", 10)]
)
def test_headings_that_count_up_with_the_pages_are_spoken(form, size):
    pdf = Pdf()
    for page in range(8):
        pdf.put(form.format(page + 1), -3, size=size).rows([*prose(page), "so it was."]).put(
            str(page + 5), 44
        ).turn()
    rows = text_of(book_at(pdf.save())).split("\n")
    assert rows[::2] == [form.format(page + 1) for page in range(8)]


def test_a_refrain_that_opens_two_pages_is_spoken():
    pdf = Pdf()
    for page in range(6):
        pdf.rows(["Never again." if page in (2, 3) else prose(page + 9)[0], *prose(page)]).turn()
    assert text_of(book_at(pdf.save())).count("Never again.") == 2


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("beauti-", "ful", "beautiful"),
        ("well-", "known", "well-known"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("Quee-", "queg", "Queequeg"),
        ("some-", "thing", "something"),
        ("pre-", "and", "pre- and"),
        ("1914-", "18", "1914-18"),
    ],
)
@pytest.mark.parametrize("crosses_page", [False, True])
def test_only_a_real_hyphen_is_kept(end, start, joined, crosses_page):
    pdf = Pdf().put(f"{FULL} {end}", 0)
    (pdf.turn() if crosses_page else pdf).put(f"{start} things were there.", 1 - crosses_page)
    assert text_of(book_at(pdf.save())) == f"{FULL} {joined} things were there."


def test_the_book_s_own_spelling_decides_a_hyphen():
    pdf = Pdf().rows([f"{FULL} to-", "morrow, as he had said: to-morrow."])
    assert text_of(book_at(pdf.save())).count("to-morrow") == 2


def test_paragraphs_show_by_an_indent_or_a_space():
    last = "on for miles and miles, until it came at last to the open sea."
    pdf = Pdf().rows([FULL, last]).put(FULL[:-5], 2, x=74).put(last, 3).rows([FULL, last], 5)
    assert text_of(book_at(pdf.save())).split("\n") == [f"{each} {last}" for each in (FULL, FULL[:-5], FULL)]


@pytest.mark.parametrize(("rest", "whole"), [("lice went", "Alice went"), ("long time", "A long time")])
def test_a_drop_capital_joins_its_row(rest, whole):
    pdf = Pdf().put("A", 1, size=28).rows([f"{rest} {FULL[12:]}", prose(0)[0]], x=70).rows(prose(1), 2)
    assert text_of(book_at(pdf.save())).startswith(whole)


@pytest.mark.parametrize("order", ["by column", "right first", "by row"])
def test_two_columns_are_read_one_after_the_other(order):
    texts = [row[:30].strip() for row in prose(0, 12)]
    places = list(range(12))
    places = {"by column": places, "right first": places[6:] + places[:6]}.get(order) or sorted(
        places, key=lambda at: at % 6
    )
    pdf = Pdf()
    for at in places:
        pdf.put(texts[at], at % 6, x=50 + 200 * (at // 6))
    assert text_of(book_at(pdf.save())) == " ".join(texts)


def test_a_footnote_is_left_out_of_the_sentence_that_it_interrupts():
    pdf = Pdf().rows([*prose(0), FULL]).put("1", 5.7, x=50 + 6 * len(FULL), size=6)
    path = pdf.put("1 It is paved now.", 40, size=8).turn().put("down to the sea.", 0).save()
    book = book_at(path)
    assert text_of(book).endswith(f"{FULL} down to the sea.")
    assert book.omissions == {Omission.NOTE_MARKER: ["1"], Omission.NOTE: ["1 It is paved now."]}
    assert text_of(book_at(path, notes=True)).endswith("sea.\n1 It is paved now.")


def test_small_print_with_no_marker_is_spoken():
    pdf = Pdf().rows(prose(0)).put("3 men came to the door.", 8, size=8)
    assert text_of(book_at(pdf.save())).endswith("3 men came to the door.")


def test_only_the_entries_of_a_contents_page_are_left_out():
    entries = ["Rain . . . . . . 1", "Sun . . . . . . 12", "Snow . . . . . . 30"]
    pdf = Pdf().put("May 3, 1901", 0).rows(prose(0), 2).put("Contents", 10).rows(entries, 12)
    assert book_at(pdf.save()).omissions == {Omission.CONTENTS: ["Contents", *entries]}


def test_chapters_come_from_the_outline_s_top_level():
    pdf = Pdf().bookmark("Rain").put("Rain", 0).rows(prose(0), 2).bookmark("Drops", 1, 9).put("Drops", 9)
    book = book_at(pdf.bookmark("Sun", row=12).put("Sun", 12).rows(prose(1), 14).save())
    assert titles_of(book) == ["Rain", "Sun"]
    assert book.chapters[1].text == "Sun\n" + " ".join(prose(1))


@pytest.mark.parametrize(
    ("titles", "look"),
    [
        (["Rain", "Sun"], {"size": 16}),
        (["Rain", "Sun"], {"font": "Courier-Bold"}),
        (["Chapter 1", "Chapter 2"], {}),
    ],
)
def test_chapters_come_from_headings_if_the_outline_is_of_no_use(titles, look):
    pdf = Pdf()
    for page, title in enumerate(titles):
        pdf.bookmark(f"Page {page + 1}").put(title, 0, **look).rows(prose(page), 2).turn()
    assert titles_of(book_at(pdf.save())) == titles


@pytest.mark.parametrize(("stated", "title"), [("The Mill", "The Mill"), ("Microsoft Word - x.doc", "book")])
def test_a_title_that_a_program_set_is_not_used(stated, title):
    pdf = Pdf().rows(prose(0))
    pdf.canvas.setTitle(stated)
    book = book_at(pdf.save().rename("book.txt"))
    assert (book.title, book.author) == (title, "")


def test_chinese_rows_join_with_no_space():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    rows = ["雨已经下了三天三夜，村里没有一个人愿意", "出门去看一看河边的那座老磨坊。"]
    assert text_of(book_at(Pdf().rows(rows, font="STSong-Light").save())) == "".join(rows)


@pytest.mark.parametrize(
    ("shown", "read"), [("םולש (1948) םלוע", "עולם (1948) שלום"), ("םולש abc d םלוע", "עולם abc d שלום")]
)
def test_right_to_left_glyphs_are_read_by_where_they_stand(shown, read):
    glyphs = [Word(each, 5 * at, 5 * at + 5, 0, 10, False, False, 0) for at, each in enumerate(shown)]
    assert [row.text for row in make_rows(glyphs, 0, True)] == [read]


def test_ligatures_are_spelt_out():
    assert make_rows([Word("ﬁnal", 0, 20, 0, 10, False, False, 0)], 0, False)[0].text == "final"


def test_a_reader_s_comment_is_listed():
    pdf = Pdf().rows(prose(0))
    pdf.canvas.textAnnotation("Check this.")
    assert book_at(pdf.save()).omissions == {Omission.COMMENT: ["Check this."]}


def test_a_watermark_is_left_out():
    pdf = Pdf().rows(prose(0))
    pdf.canvas.rotate(45)
    book = book_at(pdf.put("DRAFT", 40, x=300, size=60).save())
    assert (text_of(book), book.omissions) == (" ".join(prose(0)), {Omission.SIDEWAYS: ["DRAFT"]})


def test_a_scan_s_ocr_layer_is_read_and_its_pages_with_none_are_named():
    book = book_at(Pdf().picture().rows(prose(0), mode=3).turn().picture().turn().picture().save())
    assert text_of(book) == " ".join(prose(0))
    assert book.omissions[Omission.PICTURE_PAGE] == ["page 2", "page 3"]
    assert "pages 2-3" in book.notices[0]


@pytest.mark.parametrize("stamp", ["", "Digitized by the library"])
def test_a_scan_is_refused(cli, stamp):
    pdf = Pdf()
    for _ in range(4):
        pdf.picture().put(stamp, 45).turn()
    cli("book", pdf.save(), "--dry-run").assert_refused("book.pdf", "scan", "pages 1-4", "OCR")


def write_by_hand(stream, font=b"/Subtype/Type1/BaseFont/Courier"):
    packed = zlib.compress(stream)
    Path("book.pdf").write_bytes(
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Type/Font"
        + font
        + b">>>>>>>>endobj\n"
        + b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n" % len(packed)
        + packed
        + b"\nendstream endobj\ntrailer<</Root 1 0 R>>"
    )
    return "book.pdf"


def test_text_with_no_unicode_map_is_refused(cli):
    font = b"/Subtype/Type0/Encoding/Identity-H/DescendantFonts[<</Subtype/CIDFontType2/BaseFont/X/DW 400>>]"
    glyphs = "".join(f"{ord(each) - 29:04x}" for each in FULL * 3).encode()
    path = write_by_hand(b"BT /F 5 Tf 10 500 Td <" + glyphs + b"> Tj ET", font)
    cli("book", path, "--dry-run").assert_refused("garbled", "OCR")


def test_only_a_password_that_is_needed_to_open_it_is_refused(cli):
    assert text_of(book_at(Pdf(encrypt="").put("Yes.", 0).save())) == "Yes."
    cli("book", Pdf(encrypt="word").put("Yes.", 0).save(), "--dry-run").assert_refused("password")


@pytest.mark.parametrize("length", [0, 200])
def test_a_file_that_is_cut_short_is_refused(cli, length):
    path = Pdf().rows(prose(0)).save()
    path.write_bytes(path.read_bytes()[:length])
    cli("book", path, "--dry-run").assert_refused("damaged")


@pytest.mark.parametrize(
    "limit", ["PDF_BYTES", "PDF_PAGES", "PDF_PAGE_CHARS", "PDF_STREAM_BYTES", "BOOK_CHARS"]
)
def test_each_limit_is_kept(cli, monkeypatch, limit):
    path = write_by_hand(b"BT /F 10 Tf 10 500 Td (Yes.) Tj ET")
    assert text_of(book_at(path)) == "Yes."
    monkeypatch.setattr(limits, limit, 0)
    cli("book", path, "--dry-run").assert_refused("book.pdf", " 0 ")
