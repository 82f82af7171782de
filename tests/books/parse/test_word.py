import zipfile
from pathlib import Path

import pytest

from besttake import limits
from besttake.text.document import Omission
from tests.books.reading import book_at, text_of, titles_of

NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
PROSE = "The rain had not stopped for three days, and nobody went out."


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if content.startswith('<') else run(content)}</w:p>"


def styled(content, style):
    return p(content, f'<w:pStyle w:val="{style}"/>')


def style(style_id, name, inner=""):
    return f'<w:style w:type="paragraph" w:styleId="{style_id}"><w:name w:val="{name}"/>{inner}</w:style>'


def field(step, code=""):
    return f'<w:r><w:fldChar w:fldCharType="{step}"/><w:instrText>{code}</w:instrText></w:r>'


def write_word(body, name="book.docx", namespace=NAMESPACE, prologue="", **parts):
    def relationships(targets):
        rows = (f'<Relationship Type="r/{kind}" Target="{target}"/>' for kind, target in targets.items())
        return f"<Relationships>{''.join(rows)}</Relationships>"

    def part(inner):
        return f'<w:part xmlns:w="{namespace}" xmlns:x="urn:other">{inner}</w:part>'

    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relationships({"officeDocument": "word/document.xml"}))
        targets = {kind.replace("_", "-"): f"{kind}.xml" for kind in parts} | {"image": "../NULL"}
        archive.writestr("word/_rels/document.xml.rels", relationships(targets))
        archive.writestr("word/document.xml", prologue + part(f"<w:body>{body}</w:body>"))
        for kind, inner in parts.items():
            archive.writestr(f"word/{kind}.xml", part(inner))
    return Path(name)


@pytest.mark.parametrize(
    "styles",
    [
        style("s", "heading 1"),
        style("s", "Überschrift 1"),
        style("s", "Mine", '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>'),
        style("base", "heading 1", '<w:basedOn w:val="s"/>')
        + style("s", "Mine", '<w:basedOn w:val="base"/>'),
    ],
)
def test_chapters_come_from_heading_styles_and_outline_levels(styles):
    body = styled("Rain", "s") + p(PROSE) + styled("Sun", "s") + p(PROSE)
    assert titles_of(book_at(write_word(body, styles=styles))) == ["Rain", "Sun"]


@pytest.mark.parametrize(
    ("rows", "titles"),
    [
        ((["Chapter 1", "Rain"], ["Chapter 2", "Sun"]), ["Chapter 1. Rain", "Chapter 2. Sun"]),
        ((["The Rain"], ["The Sun"]), ["The Rain", "The Sun"]),
        ((["1"], ["2"]), ["1", "2"]),
    ],
)
@pytest.mark.parametrize(
    "look", [lambda text: p(run(text, "<w:b/>")), lambda text: p(text, '<w:jc w:val="center"/>')]
)
def test_a_manuscript_with_no_styles_has_chapters(rows, titles, look):
    body = "".join("".join(map(look, heading)) + p(PROSE) * 3 for heading in rows)
    assert titles_of(book_at(write_word(body))) == titles


def test_word_s_own_numbers_are_spoken():
    levels = {"1": ("upperRoman", "Chapter %1"), "2": ("decimal", "%1."), "3": ("bullet", "o")}
    numbering = "".join(
        f'<w:abstractNum w:abstractNumId="{key}"><w:lvl w:ilvl="0"><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl></w:abstractNum>'
        f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>'
        for key, (form, text) in levels.items()
    )
    items = [("Rain", 1), ("Eggs", 2), ("Milk", 2), ("Tea", 3), ("Sun", 1)]
    body = "".join(p(text, f'<w:numPr><w:numId w:val="{key}"/></w:numPr>') for text, key in items)
    book = book_at(write_word(body, numbering=numbering))
    assert text_of(book) == "Chapter 1. Rain\n1. Eggs\n2. Milk\nTea\nChapter 2. Sun"


def test_changes_are_accepted_and_all_that_is_not_spoken_is_listed():
    changed = "<w:del><w:r><w:delText>cold </w:delText></w:r></w:del>" + f"<w:ins>{run('warm ')}</w:ins>"
    body = p(run("It was ") + changed + run("secretly ", "<w:vanish/>"), "<w:rPr><w:del/></w:rPr>")
    body += p(run("today.", '<w:vanish w:val="0"/>'))
    book = book_at(write_word(body, header=p("My novel"), comments=f"<w:comment>{p('Cut?')}</w:comment>"))
    assert text_of(book) == "It was warm today."
    assert book.omissions == {
        Omission.STRUCK: ["cold"],
        Omission.HIDDEN: ["secretly"],
        Omission.RUNNING_HEAD: ["My novel"],
        Omission.COMMENT: ["Cut?"],
    }


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_notes_are_read_only_if_asked(kind):
    body = p(run("It rained.") + f'<w:r><w:{kind}Reference w:id="2"/></w:r>') + p("It stopped.")
    path = write_word(body, **{f"{kind}s": f'<w:{kind} w:id="2">{p("In May.")}</w:{kind}>'})
    assert text_of(book_at(path)) == "It rained.\nIt stopped."
    assert text_of(book_at(path, notes=True)) == "It rained.\nIn May.\nIt stopped."


def test_a_contents_field_is_left_out_unless_it_never_ends():
    entries = p(field("begin", " TOC \\o") + field("separate") + run("Rain 1")) + p("Sun 2")
    book = book_at(write_word(entries + p(field("end") + run(PROSE))))
    assert (text_of(book), book.omissions[Omission.CONTENTS]) == (PROSE, ["Rain 1", "Sun 2"])
    assert PROSE in text_of(book_at(write_word(entries + p(PROSE))))


def test_boxes_tables_drop_capitals_and_equations_are_read_once():
    box = f"<w:txbxContent>{p('In a box.')}</w:txbxContent>"
    both = (
        f"<x:AlternateContent><x:Choice>{box}</x:Choice><x:Fallback>{box}</x:Fallback></x:AlternateContent>"
    )
    table = f"<w:tbl><w:tr><w:tc>{p('Tea')}</w:tc><w:tc>{p('Two')}</w:tc></w:tr></w:tbl>"
    half = "<x:oMath><x:f><x:num><x:r><x:t>1</x:t></x:r></x:num>"
    half += "<x:den><x:r><x:t>2</x:t></x:r></x:den></x:f></x:oMath>"
    body = p("O", '<w:framePr w:dropCap="drop"/>') + p(run("nce.") + f"<w:r>{both}</w:r>") + table
    assert text_of(book_at(write_word(body + p(run("Add ") + half)))) == "Once.\nIn a box.\nTea, Two\nAdd 1/2"


def test_only_a_picture_s_caption_is_left_out():
    body = p("<w:r><w:drawing><x:blip/></w:drawing></w:r>") + styled("The mill", "c") + p(PROSE)
    book = book_at(write_word(body + styled("Prices", "c"), styles=style("c", "caption")))
    assert (text_of(book), book.omissions) == (f"{PROSE}\nPrices", {Omission.CAPTION: ["The mill"]})


@pytest.mark.parametrize(
    ("title", "author", "expected"),
    [("The Mill", "Ann Lee", ("The Mill", "Ann Lee")), ("Document1", "Microsoft Office User", ("book", ""))],
)
def test_properties_are_used_unless_a_program_set_them(title, author, expected):
    stated = f"<x:title>{title}</x:title><x:creator>{author}</x:creator><x:language>en-GB</x:language>"
    book = book_at(write_word(p(PROSE), core_properties=stated))
    assert (book.title, book.author) == expected


def test_the_word_processor_s_default_language_gives_way_to_the_text_s():
    french = p(run("La pluie tombait sur la ville, et personne ne sortait plus.", '<w:lang w:val="en-US"/>'))
    book = book_at(write_word(french * 120))
    assert (book.language, book.language_error) == ("fr", None)


@pytest.mark.parametrize("name", ["book.doc", "book.zip", "book.pdf", "book"])
def test_the_content_decides_the_format(name):
    strict = "http://purl.oclc.org/ooxml/wordprocessingml/main"
    assert text_of(book_at(write_word(p(PROSE), name, strict))) == PROSE


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        (b"PK\x03\x04" + bytes(60), "not a Word file"),
        (b"{\\rtf1 Hello}", ".rtf books"),
        (b"<!DOCTYPE html><p>Sign in", "failed download"),
    ],
)
def test_what_is_not_a_docx_is_named(cli, content, words):
    Path("book.docx").write_bytes(content)
    cli("book", "book.docx", "--dry-run").assert_refused("book.docx", words)


def test_broken_xml_and_entities_are_refused(cli):
    cli("book", write_word("<w:p>"), "--dry-run").assert_refused("damaged")
    Path("other.txt").write_text("Private.")
    path = write_word(p("&e;"), prologue='<!DOCTYPE d [<!ENTITY e SYSTEM "other.txt">]>')
    cli("book", path, "--dry-run").assert_refused("DOCTYPE")


@pytest.mark.parametrize("limit", ["WORD_BYTES", "WORD_TAGS"])
def test_a_file_that_unpacks_to_too_much_is_refused(cli, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2_000)
    cli("book", write_word(p(PROSE) * 500), "--dry-run").assert_refused("unpacks to more than")
