"""Gather the text of one paragraph from its runs, apart from what is hidden, deleted or only a marker."""

from dataclasses import dataclass, field
from itertools import groupby

from besttake.books.parse.word.equations import equation_notation
from besttake.books.parse.word.package import Element, W, name_of
from besttake.books.parse.word.styles import Format, Styles, is_on
from besttake.text.document import Block, BlockKind, Omission
from besttake.text.html.maths import subscript, superscript
from besttake.text.html.omissions import NoteFinder

_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "sym": " "}
_WRAPPERS = {"del": Omission.STRUCK, "moveFrom": Omission.STRUCK, "rt": Omission.RUBY}
_OBJECTS = {"chart": "A chart", "relIds": "A SmartArt diagram", "OLEObject": "An embedded object"}
_FIELDS = {"TOC": Omission.CONTENTS, "INDEX": Omission.CONTENTS, "NOTEREF": Omission.NOTE_MARKER}


@dataclass
class Run:
    text: str
    format: Format
    omission: Omission | None = None
    is_link: bool = False


@dataclass
class Paragraph:
    format: Format
    runs: list[Run] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """The kind and id of each note that it refers to."""
    text_boxes: list[Element] = field(default_factory=list)
    has_picture: bool = False

    def text(self, finder: NoteFinder) -> tuple[str, list[Block]]:
        """What is spoken, and what is omitted."""
        spoken, omitted = "", []
        groups = groupby(self.runs, lambda run: (run.omission, run.format.get("vertAlign")))
        pieces = [(*key, "".join(run.text for run in runs)) for key, runs in groups]
        for at, (omission, position, text) in enumerate(pieces):
            bare, before = text.strip(), spoken[-20:]
            if not omission and position == "superscript" and finder.is_raised_marker(bare, before):
                omission = Omission.NOTE_MARKER
            if omission:
                omitted += [Block(BlockKind.PARAGRAPH, " ".join(text.split()), omission=omission)] * bool(
                    bare
                )
                spoken += " " * (omission is Omission.NOTE_MARKER and text[-1:].isspace())
            elif bare and position in ("superscript", "subscript"):
                after = pieces[at + 1][2][:1] if at + 1 < len(pieces) else ""
                script = superscript if position == "superscript" else subscript
                spoken += text.replace(bare, script(before, bare, after))
            else:
                spoken += text
        return spoken, omitted


@dataclass
class _Field:
    first_run: int
    code: str = ""


class RunReader:
    """One serves a whole story, since a field such as the table of contents spans paragraphs."""

    def __init__(self, styles: Styles) -> None:
        self._styles = styles
        self._fields: list[_Field] = []
        self._runs: list[Run] = []

    def read(self, element: Element) -> Paragraph:
        paragraph = Paragraph(self._styles.of_paragraph(element))
        self._visit(element, paragraph, Run("", paragraph.format))
        return paragraph

    def _visit(self, parent: Element, paragraph: Paragraph, outer: Run) -> None:
        for element in parent:
            name = name_of(element)
            if name in ("t", "delText"):
                self._add(paragraph, element.text or "", outer)
            elif name == "r":
                format_ = self._styles.of_run(element, paragraph.format)
                self._visit(
                    element, paragraph, Run("", format_, outer.omission or _hidden(format_), outer.is_link)
                )
            elif name.endswith("Pr") and name != "docPr":
                continue
            elif name in _CHARACTERS:
                self._add(paragraph, _CHARACTERS[name], outer)
            elif name == "fldChar":
                self._step_field(element.get(W + "fldCharType", ""))
            elif name == "instrText" and self._fields:
                self._fields[-1].code += element.text or ""
            elif name in ("footnoteReference", "endnoteReference") and not outer.omission:
                paragraph.notes.append((name.removesuffix("Reference"), element.get(W + "id", "")))
                if element.get(W + "customMarkFollows") in ("1", "true", "on"):
                    outer = Run("", outer.format, Omission.NOTE_MARKER)
            elif name == "oMath":
                notation = equation_notation(element)
                text = " ".join(element.itertext()) if notation is None else notation
                omission = outer.omission or (Omission.FORMULA if notation is None else None)
                self._add(paragraph, text, Run("", outer.format, omission))
            elif name == "txbxContent" and not outer.omission:
                paragraph.text_boxes.append(element)
            elif name == "AlternateContent":
                # Its branches hold the same thing for different programs.
                self._visit(max(element, key=_has_text, default=element), paragraph, outer)
            else:
                self._visit_wrapper(name, element, paragraph, outer)

    def _visit_wrapper(self, name: str, element: Element, paragraph: Paragraph, outer: Run) -> None:
        paragraph.has_picture |= name in ("blip", "imagedata", "chart")
        if name == "docPr" and (description := element.get("descr")):
            self._add(paragraph, description, Run("", {}, Omission.DESCRIPTION))
        if name in _OBJECTS:
            self._add(paragraph, _OBJECTS[name], Run("", {}, Omission.PICTURE))
        omission = _WRAPPERS.get(name) or _field_omission(element.get(W + "instr", ""))
        is_link = outer.is_link or (name == "hyperlink" and W + "anchor" in element.attrib)
        self._visit(element, paragraph, Run("", outer.format, outer.omission or omission, is_link))

    def _add(self, paragraph: Paragraph, text: str, like: Run) -> None:
        paragraph.runs.append(Run(text, like.format, like.omission, like.is_link))
        self._runs.append(paragraph.runs[-1])

    def _step_field(self, step: str) -> None:
        """A field is judged at its end, so that one which never ends cannot take the book with it."""
        if step == "begin":
            self._fields.append(_Field(len(self._runs)))
        elif step == "end" and self._fields:
            ended = self._fields.pop()
            for run in self._runs[ended.first_run :] if (omission := _field_omission(ended.code)) else ():
                run.omission = omission


def _has_text(branch: Element) -> bool:
    return next(branch.iter(W + "t"), None) is not None


def _field_omission(code: str) -> Omission | None:
    return _FIELDS.get("".join(code.upper().split()[:1]))


def _hidden(format_: Format) -> Omission | None:
    if is_on(format_, "vanish"):
        return Omission.HIDDEN
    return Omission.STRUCK if is_on(format_, "strike") or is_on(format_, "dstrike") else None
