import pytest

from besttake import limits
from besttake.text.document import Omission
from tests.books.reading import book_at, text_of, titles_of

PROSE = "The rain had not stopped for three days, and nobody went out."


@pytest.fixture
def saved(tmp_path):
    def write(markup, encoding="utf-8", name="book.html"):
        (tmp_path / name).write_bytes(markup.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "“Déjà vu.”"),
        ("iso-8859-1", "utf-8", "“Déjà vu.”"),
        ("utf-8", "utf-16", "“Déjà vu.”"),
        ("gb2312", "gbk", "朱镕基来了。"),
    ],
)
def test_a_page_is_decoded_as_it_was_saved(saved, declared, encoding, text):
    assert text_of(book_at(saved(f'<html><meta charset="{declared}"><p>{text}', encoding))) == text


def test_an_undeclared_code_page_has_to_be_named(saved, cli):
    path = saved("<html><p>Déjà vu, again and again.", "cp1252")
    cli("book", path, "--dry-run").assert_refused("--encoding")
    assert text_of(book_at(path, "cp1252")) == "Déjà vu, again and again."


def test_a_gutenberg_book_has_its_title_author_and_chapters(saved):
    head = "<title>The Project Gutenberg eBook of The Mill, by Ann Lee</title><style>p {}</style>"
    body = (
        "<p>*** START OF THE PROJECT GUTENBERG EBOOK THE MILL ***"
        + f"<h2>Rain</h2><p>{PROSE}<h2>Sun</h2><p>{PROSE}"
    )
    book = book_at(saved(f'<!DOCTYPE html><html lang="en-GB">{head}<body>{body}', name="download.txt"))
    assert (book.title, book.author, titles_of(book)) == ("The Mill", "Ann Lee", ["Rain", "Sun"])


def test_the_site_around_a_page_is_left_out(saved):
    story = f'<main><h1>Rain</h1><p>{PROSE}</p><div class="share-tools">Share</div></main>'
    page = f'<title>Rain | Daily</title><script src="a.js">go()</script><div>Sign in</div>{story}<p>Legal'
    book = book_at(saved(page))
    assert (book.title, text_of(book)) == ("Rain", f"Rain\n{PROSE}")
    assert sorted(book.omissions[Omission.SITE]) == ["Legal", "Share", "Sign in"]


def test_a_book_s_own_sidebars_and_articles_are_read(saved):
    page = f'<article><p>{PROSE}</article><div class="sidebar">Tea.</div><article><p>Yes.</article>'
    assert text_of(book_at(saved(page))) == f"{PROSE}\nTea.\nYes."


def test_unclosed_paragraphs_and_text_after_the_end_are_read(saved):
    page = "<html><body>" + "<p>Yes." * (limits.NESTING + 1) + "</body></html><p>No."
    assert text_of(book_at(saved(page))).split() == ["Yes."] * (limits.NESTING + 1) + ["No."]


def test_a_repeated_title_does_not_hide_the_chapters(saved):
    chapters = "".join(f"<h2>{title}</h2>" + f"<p>{PROSE}</p>" * 3 for title in ("Rain", "Sun", "Snow"))
    book = book_at(saved(f"<h1>Mill</h1><p>By Ann</p><h1>The Mill</h1><p>1901</p>{chapters}"))
    assert titles_of(book)[-3:] == ["Rain", "Sun", "Snow"]


def test_no_other_file_is_read(saved):
    saved("<p>Private.", name="other.html")
    assert text_of(book_at(saved(f'<p>{PROSE}</p><iframe src="other.html"></iframe>'))) == PROSE


def test_an_empty_or_huge_page_is_refused(saved, cli, monkeypatch):
    cli("book", saved(""), "--dry-run").assert_refused("no text")
    cli("book", saved("<div>" * 3_000 + PROSE), "--dry-run").assert_refused("nest over")
    monkeypatch.setattr(limits, "HTML_TAGS", 10)
    cli("book", saved("<p>Yes." * 11), "--dry-run").assert_refused("10 tags")
