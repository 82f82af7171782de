"""Turn Word's paragraphs, tables, text boxes and notes into blocks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import regex

from besttake.books.parse.word.numbering import Numbering
from besttake.books.parse.word.package import Element, W, name_of, number
from besttake.books.parse.word.runs import Paragraph, RunReader
from besttake.books.parse.word.styles import Styles, heading_level, is_on
from besttake.text.document import Block, BlockKind, Omission
from besttake.text.html.omissions import NoteFinder
from besttake.text.layout import cell_separator, named_level

_CONTENTS_STYLE = regex.compile(r"(toc|index) ?\d|table of figures")
_TABLE_CAPTION = regex.compile(r"(?i)tab|表|табл|جدول")
_MAX_HEADING_CHARS = 300
_DEFAULT_HALF_POINTS = 20


class BodyReader:
    def __init__(
        self, styles: Styles, numbering: Numbering, notes: Mapping[tuple[str, str], Element]
    ) -> None:
        self._styles, self._numbering, self._notes = styles, numbering, dict(notes)
        self._finder = NoteFinder()
        self._note_counts: Counter[str] = Counter()
        self.titles: list[str] = []
        """The paragraphs in the style Title."""
        self.sizes: Counter[int] = Counter()
        self.languages: Counter[str] = Counter()
        """Like `sizes`, the number of characters that have each."""
        self.looks: list[tuple[Block, int, bool]] = []
        """Each paragraph outside tables and lists, its size, and whether it is bold or centred."""

    def read(self, story: Element, is_main: bool = False) -> list[Block]:
        """A story is the main text, a note, a comment, a header or a text box."""
        runs = RunReader(self._styles)
        items = list(self._items(story, runs))
        blocks: list[Block] = []
        for at, item in enumerate(items):
            if isinstance(item, Paragraph):
                near = (each for each in items[max(0, at - 1) : at + 2] if isinstance(each, Paragraph))
                is_by_picture = name_of(story) == "txbxContent" or any(each.has_picture for each in near)
                blocks += self._paragraph(item, is_by_picture, is_main)
            else:
                blocks += [item] if isinstance(item, Block) else self._row(item)
        return blocks

    def omit(self, story: Element, omission: Omission) -> list[Block]:
        blocks = (block for block in self.read(story) if block.text)
        return [
            Block(BlockKind.PARAGRAPH, block.text, omission=block.omission or omission) for block in blocks
        ]

    def _items(self, parent: Element, runs: RunReader) -> Iterator[Paragraph | list[Paragraph] | Block]:
        """Paragraphs, and the rows of tables as lists. A row with a longer cell is only a layout."""
        unfinished: Paragraph | None = None
        for element in parent:
            name = name_of(element)
            if name == "p":
                paragraph = runs.read(element)
                if unfinished:
                    paragraph.runs[:0], paragraph.notes[:0] = unfinished.runs, unfinished.notes
                    paragraph.text_boxes[:0] = unfinished.text_boxes
                is_deleted = element.find(f"{W}pPr/{W}rPr/{W}del") is not None
                has_next = element.getnext() is not None and element.getnext().tag == W + "p"
                unfinished = (
                    paragraph if has_next and (is_deleted or is_on(paragraph.format, "dropCap")) else None
                )
                yield from () if unfinished else (paragraph,)
            elif name == "tr":
                cells = [list(self._items(cell, runs)) for cell in element]
                inner = [item for cell in cells for item in cell]
                paragraphs = [item for item in inner if isinstance(item, Paragraph)]
                is_simple = all(len(cell) < 2 for cell in cells) and len(paragraphs) == len(inner) > 1
                yield from [paragraphs] if is_simple else inner
            elif name == "altChunk":
                yield Block(BlockKind.PARAGRAPH, "A file inserted whole", omission=Omission.EMBEDDED)
            elif name == "AlternateContent" and len(element):
                yield from self._items(element[0], runs)
            elif not name.endswith("Pr"):
                yield from self._items(element, runs)

    def _row(self, cells: list[Paragraph]) -> list[Block]:
        blocks = [block for cell in cells for block in self._paragraph(cell, False, False)]
        text = ""
        for block in (block for block in blocks if block.is_read):
            text += (cell_separator(text) if text else "") + block.text
        return [Block(BlockKind.PARAGRAPH, text)] * bool(text) + [each for each in blocks if each.omission]

    def _paragraph(self, paragraph: Paragraph, is_by_picture: bool, is_main: bool) -> list[Block]:
        whole, omitted = paragraph.text(self._finder)
        rows = (regex.sub(r"[ \t]+", " ", row).strip() for row in whole.split("\n"))
        text, style = "\n".join(filter(None, rows)), paragraph.format.get("name", "")
        level = heading_level(paragraph.format) if is_main and len(text) <= _MAX_HEADING_CHARS else 0
        label = self._numbering.next_label(paragraph.format) if text or (level and not omitted) else ""
        stop = "." if text and label[-1:].isalnum() else ""
        block = Block(BlockKind.PARAGRAPH, f"{label}{stop} {text}".strip())
        if level:
            block = replace(block, kind=BlockKind.HEADING, level=level, text=" ".join(block.text.split()))
        if _CONTENTS_STYLE.fullmatch(style) and text[-1:].isdigit():
            block.omission = Omission.CONTENTS
        elif "caption" in style and is_by_picture and not (_TABLE_CAPTION.match(text) or named_level(text)):
            block.omission = Omission.CAPTION
        elif style == "title" and is_main:
            self.titles += [" ".join(text.split())] * bool(text)
        self._measure(paragraph, block, is_main and (not label or bool(named_level(label))))
        blocks = [block] * bool(block.text) + omitted
        for kind, note_id in paragraph.notes:
            self._note_counts[kind] += 1
            blocks.append(
                Block(BlockKind.PARAGRAPH, str(self._note_counts[kind]), omission=Omission.NOTE_MARKER)
            )
            if (note := self._notes.pop((kind, note_id), None)) is not None:
                blocks += self.omit(note, Omission.NOTE)
        return blocks + [block for box in paragraph.text_boxes for block in self.read(box)]

    def _measure(self, paragraph: Paragraph, block: Block, may_be_heading: bool) -> None:
        runs = [run for run in paragraph.runs if not run.omission and run.text.strip()]
        sizes = [number(run.format.get("sz")) or _DEFAULT_HALF_POINTS for run in runs]
        for run, size in zip(runs, sizes, strict=True):
            self.sizes[size] += len(run.text)
            self.languages[run.format.get("lang", "")] += len(run.text)
        block.is_link = sum(len(run.text) for run in runs if run.is_link) > len(block.text) / 2
        if runs and may_be_heading:
            is_bold = all(is_on(run.format, "b") for run in runs)
            self.looks.append((block, min(sizes), is_bold or paragraph.format.get("jc") == "center"))
