import re
import zipfile
from pathlib import Path

import pytest

from besttake import limits
from tests.books.epubs import page, write_epub


@pytest.fixture
def chapters(cli):
    def read(path, *flags):
        outcome = cli("book", path, "--dry-run", "--json", *flags)
        assert outcome.status == 0, outcome.err
        return [(each["title"], each["text"]) for each in outcome.objects]

    return read


@pytest.fixture
def text_of(chapters):
    return lambda body, *flags: "\n".join(text for _, text in chapters(write_epub({"a.xhtml": body}), *flags))


def test_every_file_of_the_spine_is_read_whatever_its_name(chapters):
    pages = {
        "a.xhtml": "<p>One.</p>",
        "chapter9.xhtml": "<p>Two.</p>",
        "q é.xhtml": "<p>Three&nbsp;more.</p>",
    }
    assert chapters(write_epub(pages)) == [("The Mill", "One.\nTwo.\nThree\xa0more.")]


@pytest.mark.parametrize("version", [2, 3])
def test_chapters_follow_the_contents_page_and_not_the_files(chapters, version):
    pages = {
        "a.xhtml": '<p>One.</p><p id="two">Two.</p>',
        "b.xhtml": "<p>Three.</p>",
        "c.xhtml": "<p>Still.</p>",
    }
    contents = [("A &amp; B", "a.xhtml"), ("Second", "a.xhtml#two"), ("Third", "b.xhtml")]
    assert chapters(write_epub(pages, contents, version)) == [
        ("A & B", "One."),
        ("Second", "Two."),
        ("Third", "Three.\nStill."),
    ]


@pytest.mark.parametrize("version", [2, 3])
def test_nested_entries_read_nothing_twice(chapters, version):
    pages = {"a.xhtml": '<h1>Part</h1><h2 id="x">First</h2><p>One.</p>', "b.xhtml": "<p>Two.</p>"}
    contents = [("Part I", "a.xhtml", ("1", "a.xhtml#x")), ("Part II", "b.xhtml", ("2", "b.xhtml"))]
    assert chapters(write_epub(pages, contents, version)) == [
        ("Part I", "Part"),
        ("1", "First\nOne."),
        ("2", "Two."),
    ]


def test_the_spine_sets_the_order_and_a_repeated_file_is_read_once(chapters):
    pages = {f"{n}.xhtml": f"<p>Page {n}.</p>" for n in (10, 2, 1)}
    contents = [(str(n), f"{n}.xhtml") for n in (2, 10, 1)]
    book = write_epub(pages, contents, spine=["1.xhtml", "2.xhtml", "10.xhtml", "2.xhtml"])
    assert chapters(book) == [("1", "Page 1."), ("2", "Page 2."), ("10", "Page 10.")]


def test_careless_links_still_find_their_chapters(chapters):
    pages = {
        "a.xhtml": "<p>Zero.</p><p>End.<a id='x'/></p><p>One.</p><h2>Two</h2><p id='y'>Late.</p>",
        "b.xhtml": "<p>Three.</p>",
    }
    contents = [("1", "A.XHTML#x"), ("2", "./a.xhtml#y"), ("3", "b.xhtml#gone"), ("Lost", "c.xhtml")]
    assert chapters(write_epub(pages, contents)) == [
        ("The Mill", "Zero.\nEnd."),
        ("1", "One."),
        ("2", "Two\nLate."),
        ("3", "Three."),
    ]


def test_without_a_contents_page_the_headings_part_it(chapters):
    book = write_epub({"a.xhtml": "<h2>The Mill</h2><p>Rain fell.</p><h2>The Ford</h2><p>It rose.</p>"})
    assert chapters(book) == [("The Mill", "The Mill\nRain fell."), ("The Ford", "The Ford\nIt rose.")]


@pytest.mark.parametrize(
    ("marker", "note"),
    [
        (
            '<a epub:type="noteref" href="#n">7</a>',
            '<aside epub:type="footnote" id="n"><p>In 1847.</p></aside>',
        ),
        ('<a role="doc-noteref" href="#n">7</a>', '<div role="doc-footnote" id="n">In 1847.</div>'),
        ('<sup><a href="#n">7</a></sup>', '<p id="n">7. In 1847.</p>'),
        ('<a href="#n"><sup>7</sup></a>', '<h3>Notes</h3><ol><li id="n"><p>In 1847.</p></li></ol>'),
        ('<a href="#n" id="r">7</a>', '<p><a id="n" href="#r">[7]</a> In 1847.</p>'),
        (' [<a href="#n">7</a>]', '<aside id="n"><p>In 1847.</p></aside>'),
        ('<a class="fnanchor" href="#n">[7]</a>', '<div class="footnote"><p>In 1847.</p></div>'),
        ('<a href="#n">①</a>', '<p id="n">①In 1847.</p>'),
        ('<a href="#n">[注3]</a>', '<ol class="duokan-footnote-content"><li id="n">In 1847.</li></ol>'),
        ('<sup><a href="#n">7</a></sup>', '<a id="n"></a><p><a>7</a> In 1847.</p>'),
        ('<sup><a href="#n">[7]</a></sup>', '<div><p><a id="n">[7]</a> Lost.</p><p>In 1847.</p></div>'),
        ("", '<div id="endnotes1"><p>In 1847.</p></div>'),
        ("<sup>7</sup>", '<p class="footnote">In 1847.</p>'),
    ],
)
def test_a_note_and_its_marker_are_left_out_and_counted(cli, text_of, marker, note):
    body = f"<p>It sank.{marker} We swam.</p>{note}<p>Then it rained.</p>"
    assert text_of(body) == "It sank. We swam.\nThen it rained."
    assert re.search(r"Left out: notes \([12], .*", cli("book", "mill.epub", "--dry-run").out)
    assert "In 1847." in text_of(body, "--notes")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ('<p>It <span epub:type="pagebreak" title="9">9</span>sank.</p>', "It sank."),
        ('<p>It sa<span class="pagenum">[Pg xii]</span>nk.</p>', "It sank."),
        ('<div class="pagebreak"><p>A whole page.</p></div>', "A whole page."),
        ('<div class="note"><p>Gone fishing.</p></div><aside><p>A box.</p></aside>', "Gone fishing.\nA box."),
        (
            '<p>See chapter <a href="#c">7</a> now.</p><p id="c">7 men came.</p>',
            "See chapter 7 now.\n7 men came.",
        ),
        ("<p>The 1<sup>st</sup> is 3 m<sup>2</sup>.</p>", "The 1st is 3 m²."),
        (
            "<p><span>C</span>all <i>me</i>,<br/>Tom.</p><div>One</div><div>Two</div>",
            "Call me, Tom.\nOne\nTwo",
        ),
        ('<p><img alt="A" src="a.png"/>lice ran.<img alt="A rabbit" src="r.png"/></p>', "Alice ran."),
        ("<p><ruby>漢<rt>kan</rt></ruby>字。</p><script>x</script><style>p{}</style><!-- y -->", "漢字。"),
        ('<p hidden="">No.</p><p style="display: none">No.</p><p>Ye&#173;s.</p>', "Yes."),
        ("<ol><li>Stir.</li><li>Bake.</li></ol>", "1. Stir.\n2. Bake."),
        (
            '<ol start="4"><li><p>Mix.</p><ul><li>Egg.</li></ul></li><li value="9">Eat.</li></ol>',
            "4. Mix.\nEgg.\n9. Eat.",
        ),
        (
            "<table><tr><th>Ship</th><th>Tons</th></tr><tr><td>Ann</td><td>90</td></tr></table>",
            "Ship, Tons\nAnn, 90",
        ),
        ("<p>Go home.</p><p>* * *</p><p>Stay here.</p>", "Go home.\nStay here."),
        (
            '<h2>Contents</h2><p><a href="#a">One</a></p><p><a href="#b">Two</a></p><p id="a">Rain.</p>',
            "Rain.",
        ),
        ('<p>See <a href="#s">(2)</a>.</p><ul><li id="s">Bake.</li></ul>', "See (2).\nBake."),
        ('<p class="page-break">III</p><p class="has-footnote">Part 2</p>', "III\nPart 2"),
        ('<p>It <span class="pagenum">[pg 12-13]</span>sank.</p>', "It sank."),
        ('<h2>One<span style="display:block">The Mill</span></h2>', "One The Mill"),
        (
            "<p>“Contents?”</p><p>Yes.</p><p>No.</p><p>Why?</p><p>Yes.</p><p>No.</p>",
            "“Contents?”\nYes.\nNo.\nWhy?\nYes.\nNo.",
        ),
        ("<p>" + "<b>" * 1_500 + "Deep.", "Deep."),
    ],
)
def test_markup_reads_as_a_browser_shows_it(text_of, body, text):
    assert text_of(body) == text


def test_a_note_in_a_later_file_is_found_and_a_page_outside_the_order_is_listed(cli, chapters):
    pages = {
        "a.xhtml": '<p>It sank.<a href="n.xhtml#n1">1</a></p>',
        "n.xhtml": '<p id="n1"><a href="a.xhtml">1</a> In 1847.</p>',
        "key.xhtml": "<p>The answers.</p>",
    }
    assert chapters(write_epub(pages, aside=["key.xhtml"])) == [("The Mill", "It sank.")]
    assert (
        'reading order (1, in 2 words), such as "The answers."' in cli("book", "mill.epub", "--dry-run").out
    )


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("listed", [[], [("1", "a.xhtml"), ("2", "b.xhtml")]])
def test_a_contents_page_takes_nothing_of_a_story_that_repeats_itself(chapters, is_linked, listed):
    story = '<p><a href="toc.xhtml">Chapter {}</a></p><h3>Anna</h3><p>“No.”</p><p>He swam.</p><p>“What?”</p>'
    entry = '<p><a href="a.xhtml">Chapter {}</a></p>' if is_linked else "<p>Chapter {}</p>"
    contents = "<h1>Contents</h1>" + entry.format(1) + entry.format(2)
    book = write_epub({"toc.xhtml": contents, "a.xhtml": story.format(1), "b.xhtml": story.format(2)}, listed)
    whole = "\n".join(text for _, text in chapters(book))
    assert whole == "\n".join(f"Chapter {number}\nAnna\n“No.”\nHe swam.\n“What?”" for number in (1, 2))


def test_a_contents_page_of_only_cover_and_start_gives_way_to_the_headings(chapters):
    pages = {"c.xhtml": "", "a.xhtml": "<h2>Chapter 1</h2><p>Rain.</p><h2>Chapter 2</h2><p>Sun.</p>"}
    book = write_epub(pages, [("Cover", "c.xhtml"), ("Start", "a.xhtml")])
    assert [title for title, _ in chapters(book)] == ["Chapter 1", "Chapter 2"]


def test_an_unpacked_book_reads_the_same(chapters):
    zipfile.ZipFile(write_epub({"a.xhtml": "<p>One.</p>"})).extractall("folder.epub")
    assert chapters("folder.epub") == chapters("mill.epub")


def encryption(file):
    return (
        f'<encryption><enc:EncryptedData><enc:CipherReference URI="{file}"/></enc:EncryptedData></encryption>'
    )


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"META-INF/encryption.xml": encryption("OPS/a.xhtml"), "META-INF/rights.xml": ""}, ["DRM (Adobe)"]),
        ({"rights.xml": "", "OPS/a.xhtml": bytes(range(1, 200))}, ["DRM (Kobo)"]),
        ({"OPS/a.xhtml": None}, ["OPS/a.xhtml is missing"]),
        ({"META-INF/container.xml": None}, ["not a whole EPUB"]),
        ({"OPS/a.xhtml": page('<img src="scan.png"/>')}, ["no text", "OCR"]),
        ({"OPS/a.xhtml": page(" " * 5_000)}, ["unpacks to more"]),
    ],
)
def test_a_book_that_cannot_be_read_is_refused_with_the_reason(cli, monkeypatch, more, words):
    monkeypatch.setattr(limits, "PAGE_BYTES", 4_000)
    cli("book", write_epub({"a.xhtml": "<p>One.</p>"}, more=more), "--dry-run").assert_refused(
        "mill.epub", *words
    )


def test_scrambled_fonts_are_not_drm(chapters):
    more = {"META-INF/encryption.xml": encryption("OPS/font.otf"), "META-INF/rights.xml": ""}
    assert chapters(write_epub({"a.xhtml": "<p>One.</p>"}, more=more)) == [("The Mill", "One.")]


@pytest.mark.parametrize(
    ("name", "words"), [("cut.epub", "not an EPUB"), ("a.pdf", "Convert"), ("a.acsm", "DRM")]
)
def test_other_files_are_named_for_what_they_are(cli, name, words):
    Path(name).write_bytes(write_epub({"a.xhtml": "<p>One.</p>"}).read_bytes()[:300])
    cli("book", name, "--dry-run").assert_refused(name, words)


def test_a_stated_language_that_the_text_belies_is_not_spoken_all_night(project):
    french = (
        "<p>La pluie tombait sur la ville depuis trois jours, et personne ne sortait plus de chez soi.</p>"
    )
    book = write_epub({"a.xhtml": french * 80}, language="en-US")
    project.cli("book", book, "--voice", "voices").assert_refused(
        "states that it is in en", "looks like fr", "--language"
    )
    assert "(fr)" in project.book(book, "--dry-run", "--language", "fr").out


@pytest.mark.parametrize(
    ("ranges", "chosen"), [("2", "2"), ("1-2,4", "124"), ("3-", "34"), ("-2", "12"), ("4, 1 – 2", "124")]
)
def test_chapters_can_be_chosen(chapters, ranges, chosen):
    book = write_epub({"a.xhtml": "".join(f"<h2>{n}</h2><p>Text.</p>" for n in "1234")})
    assert "".join(title for title, _ in chapters(book, f"--chapters={ranges}")) == chosen


@pytest.mark.parametrize("ranges", ["0", "5", "3-1", "two", "-", ""])
def test_a_range_that_the_book_lacks_is_refused(cli, ranges):
    book = write_epub({"a.xhtml": "".join(f"<h2>{n}</h2><p>Text.</p>" for n in "1234")})
    cli("book", book, "--dry-run", f"--chapters={ranges}").assert_refused("--chapters")


@pytest.mark.parametrize(
    ("name", "count", "present", "absent"),
    [
        ("moby-dick", 140, "Chapter 1. Loomings.\nCall me Ishmael.", "Brief Contents"),
        ("wasteland", 6, "into the Hofgarten, And drank coffee", "Weston"),
        ("sous-le-vent", 2, "où les fruits seraient gros et juteux, où le vent serait chaud", "ps00"),
        ("regime-anticancer-arabic", 1, "ما هو السرطان؟", "لمزيد من المعلومات"),
        ("alice-epub2", 15, "Alice was beginning to get very tired", "Gutenberg"),
    ],
)
def test_real_books(chapters, real_speech, name, count, present, absent):
    found = chapters(real_speech / "books" / f"{name}.epub")
    whole = "\n".join(text for _, text in found)
    assert (len(found), whole.count(present), whole.count(absent)) == (count, 1, 0)


def test_every_word_of_moby_dick_is_read_once_and_in_order(chapters, real_speech):
    path = real_speech / "books" / "moby-dick.epub"
    pages = (
        zipfile.ZipFile(path).read(f"OPS/chapter_{number:03}.xhtml").decode() for number in range(1, 137)
    )
    source = re.sub(
        r"<[^>]*>|&#?\w+;", "", "".join(each.partition("<body")[2].partition(">")[2] for each in pages)
    )
    read = "".join(text for _, text in chapters(path, "--chapters", "4-139"))
    assert re.sub(r"\W", "", read) == re.sub(r"\W", "", source)
