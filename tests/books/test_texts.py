"""Books in plain text and Markdown."""

import textwrap

import pytest

from besttake.books.book import Break
from besttake.books.reading import read_book
from besttake.job import load_job
from tests.books.epubs import picture

RAIN = (
    "Rain fell on the mill for three days and three nights, and the river rose until Dr. Vale could no "
    "longer cross it. Nobody in the village had seen a well-built bridge go so quickly."
)


@pytest.fixture
def read(tmp_path):
    def call(text, name="book.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_book(load_job(None, {"book": tmp_path / name}))

    return call


def outline(book):
    return [(chapter.title, chapter.text) for chapter in book.chapters]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\r\r", "\n"])
@pytest.mark.parametrize(
    "titles",
    [
        ("Chapter 1", "Chapter 2"),
        ("CHAPTER I. THE MILL.", "CHAPTER II. THE FORD."),
        ("Chapter One: The Mill", "Epilogue"),
        ("第一章 磨坊", "第二章 渡口"),
        ("第一回 梦幻识通灵，风尘怀闺秀", "番外 一"),
        ("Chapter 25 “Hello”", "Ch. 26 (Anna)"),
        ("1984", "1985"),
        ("I", "II"),
        ("1", "2"),
        ("THE MILL", "THE FORD"),
        ("The Mill", "The Ford"),
    ],
)
def test_plain_text_with_two_headings_has_two_chapters(read, titles, gap):
    book = read(gap.join([titles[0], RAIN, "It sank.", titles[1], "We swam."]))
    assert outline(book) == [
        (titles[0], f"{titles[0]}\n{RAIN}\nIt sank."),
        (titles[1], f"{titles[1]}\nWe swam."),
    ]


@pytest.mark.parametrize("width", [40, 60, 72])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_wrapped_text_reads_as_unwrapped_text_does(read, width, encoding):
    paragraphs = ["Chapter 1", RAIN, RAIN, "Chapter 2", RAIN]
    wrapped = "\n\n".join(textwrap.fill(each, width) for each in paragraphs)
    assert outline(read(wrapped, encoding=encoding)) == outline(read("\n".join(paragraphs)))


def test_prose_is_not_taken_for_a_heading(read):
    rows = [
        "Chapter 3 explains why it failed.",
        "Part one of the plan was simple.",
        "No.",
        "1984",
        "It was over.",
    ]
    assert [chapter.text for chapter in read("\n\n".join([*rows[:3], RAIN])).chapters] == [
        "\n".join([*rows[:3], RAIN])
    ]
    assert "1984" in "".join(chapter.text for chapter in read("\n\n".join(rows)).chapters)


def test_a_gutenberg_text_loses_its_wrapping_contents_pages_and_notes(read):
    book = read(
        "The Project Gutenberg eBook of The Mill\n\nTitle: The Mill\n\nAuthor: Anon\n\n"
        "*** START OF THE PROJECT GUTENBERG EBOOK THE MILL ***\n\nContents\n\n"
        " CHAPTER I.   Rain\n CHAPTER II.  The Ford\n\n"
        f"CHAPTER I.\nRain\n\n{textwrap.fill(RAIN, 70)}\n\n[Illustration: A mill.]\n\n"
        "CHAPTER II.\nThe Ford\n\nIt sank.[1] We [Pg 12]swam.\n\n[Footnote 1: In 1847.]\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK THE MILL ***\n\nPlease donate.\n"
    )
    assert (book.title, book.author) == ("The Mill", "Anon")
    assert outline(book) == [
        ("CHAPTER I. Rain", f"CHAPTER I. Rain\n{RAIN}"),
        ("CHAPTER II. The Ford", "CHAPTER II. The Ford\nIt sank. We swam."),
    ]


def test_page_numbers_do_not_part_a_sentence(read):
    text = (
        "It rained on the mill for three days, and the river rose until\n\n11\n\n"
        "nobody could cross.\n\n12\n\nWe swam."
    )
    assert outline(read(text)) == [
        (
            "book",
            "It rained on the mill for three days, and the river rose until nobody could cross.\nWe swam.",
        )
    ]


def test_markdown(read, tmp_path):
    (tmp_path / "art.png").write_bytes(picture())
    book = read(
        "---\ntitle: 1984\nauthor: [Anon, Ibid]\nlang: fr-CA\ncover: art.png\n---\n"
        "- [One](#one)\n- [Two](#two)\n- [Three](#three)\n\n"
        "## The *Mill*\n\nIt **sank**.[^a] See [the map](http://example.org).\n"
        "![A map](m.png)\n\n### Later\n\n1. Stir.\n1. Bake.\n\n<!-- draft -->\n\n"
        "The Ford\n--------\n\nWe swam &amp; lived.\n\n[^a]: In 1847.\n",
        "book.md",
    )
    assert (book.title, book.author, book.language, book.remarks) == ("1984", "Anon, Ibid", "fr", [])
    assert outline(book) == [
        ("The Mill", "The Mill\nIt sank. See the map.\nLater\n1. Stir.\n2. Bake."),
        ("The Ford", "The Ford\nWe swam & lived."),
    ]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("1\n\nIt sank.\n\n2\n\n“But I—”\n\n3\n\nHe swam.", ["1", "2", "3"]),
        ("Prologue\n\nRain.\n\nPart One\n\n1\n\nSun.\n\n2\n\nFog.", ["Prologue", "Part One", "1", "2"]),
        ("He counted.\n\n1\n\n2\n\n3\n\nBook two. That was the one.\n\nThe end came.", ["book"]),
        ("第二回合开始了！\n\n他走了。\n\n第一节课是数学。\n\nالباب مغلق!", ["book"]),
        (
            "Contents\n\nChapter 1 ........ 1\nChapter 2 ........ 9\n\n"
            "CHAPTER ONE\n\nRain.\n\nCHAPTER TWO\n\nSun.",
            ["CHAPTER ONE", "CHAPTER TWO"],
        ),
    ],
)
def test_plain_chapters(read, text, titles):
    book = read(text)
    assert [chapter.title for chapter in book.chapters] == titles
    assert "page and line numbers" not in book.omissions


def test_lettered_notes(read):
    book = read("It was dark.[A] We swam.\n\nFOOTNOTES:\n\n[A] In 1847.\n\n[B] is the right answer.")
    assert book.chapters[0].text == "It was dark. We swam.\n[B] is the right answer."


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        (
            "# Mill\n\nBy me.\n\n## Rain\n\nA.\n\n## Sun\n\nB.\n\n# Thanks\n\nC.",
            ["Mill", "Rain", "Sun", "Thanks"],
        ),
        ("# Part One\n\nA.\n\n## X\n\nB.\n\n# Part Two\n\n## Y\n\nC.", ["Part One", "X", "Part Two", "Y"]),
        ("# Chapter 1\n\n## X\n\nA.\n\n## Y\n\nB.\n\n# Chapter 2\n\n## Z\n\nC.", ["Chapter 1", "Chapter 2"]),
        ("**Chapter 1**\n\nRain.\n\n**Chapter 2**\n\nSun.", ["Chapter 1", "Chapter 2"]),
        ("#One {#one .x}\n\n::: poem\nRain.\n:::\n\n\\newpage\n\n# Two {-}\n\nSun.", ["One", "Two"]),
    ],
)
def test_markdown_chapters(read, text, titles):
    chapters = read(text, "book.md").chapters
    assert [chapter.title for chapter in chapters] == titles
    assert not any(word in chapter.text for chapter in chapters for word in ("poem", "newpage"))


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        (
            "<Run now> the cat thought. <i>Now</i>, <I am hungry>.",
            "<Run now> the cat thought. Now, <I am hungry>.",
        ),
        ("<style is everything> he said.\n\nHe left.", "<style is everything> he said.\nHe left."),
        ("[Tom]: Run!\n\nSee [it][a].\n\n[a]: http://example.org", "[Tom]: Run!\nSee it."),
        ("---\nShe said: come home.\n\n---\n\nWe did.", "She said: come home.\nWe did."),
    ],
)
def test_markdown_loses_no_text_that_only_looks_like_markup(read, text, read_as):
    assert "\n".join(chapter.text for chapter in read(text, "book.md").chapters) == read_as


def test_a_lone_top_heading_is_the_title(read):
    book = read("# The Mill\n\n## One\n\nRain.\n\n## Two\n\nSun.", "book.md")
    assert (book.title, [chapter.title for chapter in book.chapters]) == (
        "The Mill",
        ["The Mill", "One", "Two"],
    )


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Stir. Bake.", "en"),
        ("La pluie tombait sur la ville depuis trois jours.", "fr"),
        ("明天下雨。我们回家。", "zh"),
        ("ذهب الولد إلى المدرسة", "ar"),
    ],
)
def test_a_book_that_states_no_language_has_it_found_and_reported(read, text, language):
    book = read(text)
    assert book.language == language
    assert f"looks like {language}" in book.remarks[0]


def test_lines_are_sentences_each_with_its_break(read):
    (chapter,) = read(
        "# I. The Mill\n\nDr. Vale came. He left.\n\n1. Stir well. Wait.\n\n***\n\nEnd.", "b.md"
    ).chapters
    assert [(line.text, break_) for line, break_ in zip(chapter.lines, chapter.breaks, strict=True)] == [
        ("I. The Mill", Break.HEADING),
        ("Dr. Vale came.", Break.SENTENCE),
        ("He left.", Break.PARAGRAPH),
        ("1. Stir well.", Break.SENTENCE),
        ("Wait.", Break.SCENE),
        ("End.", Break.PARAGRAPH),
    ]
    assert chapter.lines[0].lexicon.respell("I. The Mill") == "1. The Mill"


def test_tags_give_passages_to_other_voices_until_closed_or_the_chapter_ends(read):
    book = read(
        "# A\n\nHe said, “[voice:bo]Go. Now,[/voice]” and left.\n\n[Voice: cy] Hm.\n\nSo.\n\n# B\n\nEnd.",
        "b.md",
    )
    assert [(line.text, line.voice) for chapter in book.chapters for line in chapter.lines] == [
        ("A", None),
        ("He said,", None),
        ("“Go.", "bo"),
        ("Now,”", "bo"),
        ("and left.", None),
        ("Hm.", "cy"),
        ("So.", "cy"),
        ("B", None),
        ("End.", None),
    ]
