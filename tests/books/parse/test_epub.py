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


def test_without_a_contents_page_the_headings_split_it(chapters):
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


@pytest.fixture
def left_out(cli):
    def read(path="mill.epub"):
        rows = cli("book", path, "--dry-run", "--json", "--left-out").objects
        return [(row["left_out"], row["text"]) for row in rows if "chapter" not in row]

    return read


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("10<sup>-6</sup> or 10<sup>&minus;12</sup> or 10<sup>–<i>3</i></sup>", "10⁻⁶ or 10⁻¹² or 10⁻³"),
        (
            "2<sup>n</sup>, e<sup>ix</sup>, 2<sup><i>n</i>+1</sup>, 9<sup>0.5</sup>",
            "2^n, e^ix, 2^(n+1), 9^0.5",
        ),
        (
            "2<sup>nd</sup>, 2<sup>e</sup>, M<sup>me</sup>, n<sup>o</sup>, XX<sup>e</sup>",
            "2nd, 2e, Mme, no, XXe",
        ),
        ('10<span class="superscript">6</span>, 2<span style="vertical-align: super">8</span>', "10⁶, 2⁸"),
        ("x<sub>i</sub>, H<sub>2</sub>O, 101<sub>2</sub>, log<sub>2</sub>8", "x_i, H2O, 101_2, log_2 8"),
        ("3<sup>1</sup>/<sub>2</sub> cups", "3 1/2 cups"),
        ("ten metres<sup>2</sup> of it", "ten metres² of it"),
        (
            "In 1847<sup>1</sup> he ran miles<sup>2</sup>, as shown<sup>3,5</sup>.",
            "In 1847 he ran miles, as shown.",
        ),
        ('So.<sup><a href="#a">1</a>, <a href="#b">2</a></sup> Yes.', "So. Yes."),
    ],
)
def test_superscripts_and_subscripts_keep_their_meaning(text_of, written, text):
    assert text_of(f"<p>{written}</p>") == text


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", "3/4"),
        ("<m:math><m:msup><m:mn>2</m:mn> <m:mn>8</m:mn></m:msup></m:math>", "2^8"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2 1/2"),
        ("2<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2 1/2"),
        ("<math><msup><mn>10</mn><mrow><mo>−</mo><mn>6</mn></mrow></msup></math>", "10^-6"),
        ("<math><msqrt><mn>2</mn></msqrt><mo>&lt;</mo><msub><mi>𝑥</mi><mi>i</mi></msub></math>", "√2 < x_i"),
        ("<math><mfrac><mrow><mi>a</mi><mo>-</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a − 1)∕2"),
        ("<math><mi>f</mi><mo>&#x2061;</mo><mfenced><mi>x</mi></mfenced></math>", "f(x)"),
        ("<math><semantics><mn>5</mn><annotation-xml><cn>5</cn></annotation-xml></semantics></math>", "5"),
        ('<math alttext="a unit matrix"><mtable><mtr><mtd>1</mtd></mtr></mtable></math>', "a unit matrix"),
    ],
)
def test_mathml_is_read_by_its_structure(text_of, written, text):
    assert text_of(f"<p>It is {written} now.</p>") == f"It is {text} now."


FALLBACK, PICTURE_PAGE = "fallbacks for other content", "pages that are only a picture, or blank"


@pytest.mark.parametrize(
    ("written", "text", "omission"),
    [
        ('<p class="caption">A mill.</p>', "", ("captions", "A mill.")),
        ('<div class="imageCaption"><p>A</p><p>mill.</p></div>', "", ("captions", "A mill.")),
        ('<figure><img src="a"/><figcaption>A mill.</figcaption></figure>', "", ("captions", "A mill.")),
        ("<figure><blockquote>Go.</blockquote><figcaption>Ann</figcaption></figure>", "Go.\nAnn\n", None),
        ('<p class="caption">Chapter 2</p><p class="has-caption">Go.</p>', "Chapter 2\nGo.\n", None),
        ('<p><img src="a" alt="A mill"/></p>', "", ("pictures' descriptions", "A mill")),
        ("<svg><desc>A mill</desc></svg>", "", ("pictures' descriptions", "A mill")),
        ("<canvas><p>No canvas.</p></canvas>", "", (FALLBACK, "No canvas.")),
        ("<video>No video.</video>", "", (FALLBACK, "No video.")),
        ('<object data="a.svg">No plug-in.</object>', "", (FALLBACK, "No plug-in.")),
        ("<switch><p>One.</p><p>Other.</p></switch>", "One.\n", (FALLBACK, "Other.")),
        ("<switch><case>C H</case><default><p>Gas.</p></default></switch>", "Gas.\n", (FALLBACK, "C H")),
        (
            "<epub:switch><epub:case><math><mn>2</mn></math></epub:case>"
            "<epub:default>Two</epub:default></epub:switch>",
            "2\n",
            (FALLBACK, "Two"),
        ),
        (
            "<svg><switch><foreignObject><p>One.</p></foreignObject><text>Other.</text></switch></svg>",
            "One.\n",
            (FALLBACK, "Other."),
        ),
        ("<p>Pay <del>ten</del> <ins>five</ins>.</p>", "Pay five.\n", ("struck-out passages", "ten")),
        ('<p style="text-decoration: line-through">No.</p>', "", ("struck-out passages", "No.")),
        ("<p><ruby>Go<rp>(</rp><rt>goh</rt><rp>)</rp></ruby>.</p>", "Go.\n", ("ruby readings", "goh")),
        (
            '<math><mfrac linethickness="0"><mn>5</mn><mn>2</mn></mfrac></math>',
            "",
            ("formulas that cannot be said", "5 2"),
        ),
    ],
)
def test_what_would_mislead_is_left_out_and_listed(text_of, left_out, written, text, omission):
    assert text_of(f"<p>It sank.</p>{written}<p>We swam.</p>") == f"It sank.\n{text}We swam."
    assert left_out() == ([omission] if omission else [])


def test_pages_that_are_pictures_or_outside_the_spine_are_listed(left_out):
    pages = {
        "a.xhtml": "<p>One.</p>",
        "b.xhtml": '<img src="art.png"/>',
        "c.xhtml": '<svg><image href="art.png"/></svg>',
        "d.xhtml": "<p>Stray.</p>",
    }
    assert left_out(write_epub(pages, spine=["a.xhtml", "b.xhtml", "c.xhtml", "art"])) == [
        *((PICTURE_PAGE, f"OPS/{name}") for name in ("b.xhtml", "c.xhtml", "art.png")),
        ("passages outside the reading order", "Stray."),
    ]


def test_all_that_is_left_out_is_printed_only_when_asked_for(cli):
    note = "A long note. " * 20 + "Its end."
    book = write_epub({"a.xhtml": f'<p>One.</p><p class="footnote">First.</p><p class="footnote">{note}</p>'})
    assert f"Notes:\n  First.\n  {note}\n" in cli("book", book, "--dry-run", "--left-out").out
    assert "Its end." not in cli("book", book, "--dry-run").out
    cli("book", book, "--left-out").assert_refused("--dry-run")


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


@pytest.mark.parametrize("start", ["Commencer la lecture", "开始阅读"])
@pytest.mark.parametrize(
    ("front", "titles"),
    [([], ["The Mill"]), ([("Page de titre", "t.xhtml")], ["Page de titre"])],
)
@pytest.mark.parametrize(
    ("tag", "headings"), [("h2", ["La pluie", "Le gué"]), ("p", ["I", "II"]), ("h1", ["雨"])]
)
def test_an_entry_that_only_says_start_gives_way_in_any_language(
    chapters, start, front, titles, tag, headings
):
    story = "".join(f"<{tag}>{each}</{tag}><p>It rained all day.</p>" for each in headings)
    book = write_epub({"t.xhtml": "<p>By Anon.</p>", "a.xhtml": story}, [*front, (start, "a.xhtml")])
    assert [title for title, _ in chapters(book)] == titles + headings


@pytest.mark.parametrize("title", ["The Ford", "Chapter 2"])
def test_a_long_chapter_is_not_split_at_its_subheadings(chapters, title):
    long = "<h1>The Ford</h1><h2>Dawn</h2><p>It rained.</p><h2>Dusk</h2><p>It rose.</p>"
    book = write_epub(
        {"a.xhtml": "<p>One.</p>", "b.xhtml": long}, [("Preface", "a.xhtml"), (title, "b.xhtml")]
    )
    assert [each for each, _ in chapters(book)] == ["Preface", title]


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
    ("name", "words"), [("cut.epub", "not an EPUB"), ("a.mobi", "Convert"), ("a.acsm", "DRM")]
)
def test_other_files_are_named_for_what_they_are(cli, name, words):
    Path(name).write_bytes(write_epub({"a.xhtml": "<p>One.</p>"}).read_bytes()[:300])
    cli("book", name, "--dry-run").assert_refused(name, words)


def test_a_stated_language_that_the_text_contradicts_is_refused(project):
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
        pytest.param(
            "moby-dick",
            140,
            "Chapter 1. Loomings.\nCall me Ishmael.",
            "Brief Contents",
            marks=pytest.mark.slow,
        ),
        ("wasteland", 6, "into the Hofgarten, And drank coffee", "Weston"),
        ("sous-le-vent", 2, "où les fruits seraient gros et juteux, où le vent serait chaud", "ps00"),
        ("regime-anticancer-arabic", 7, "ما هو السرطان؟", "لمزيد من المعلومات"),
        ("alice-epub2", 14, "Alice was beginning to get very tired", "Gutenberg"),
    ],
)
def test_real_books(chapters, real_speech, name, count, present, absent):
    found = chapters(real_speech / "books" / f"{name}.epub")
    whole = "\n".join(text for _, text in found)
    assert (len(found), whole.count(present), whole.count(absent)) == (count, 1, 0)


@pytest.mark.slow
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
