"""The results table of a system paper, as Markdown, LaTeX and HTML."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from pylatexenc.latexencode import unicode_to_latex

from besttake.metrics.paired import SIGNIFICANT
from besttake.submission.score.plan import LanguageTask
from besttake.submission.score.scorer import Scores


class Column(NamedTuple):
    title: str
    digits: int
    scale: int = 1
    is_lower_better: bool = False

    def format(self, value: float, sign: str = "") -> str:
        return f"{value * self.scale:{sign}.{self.digits}f}"


COLUMNS: Mapping[str, Column] = {
    "cer": Column("CER (%)", 1, 100, is_lower_better=True),
    "wer": Column("WER (%)", 1, 100, is_lower_better=True),
    "similarity": Column("Similarity", 3),
    "quality": Column("Quality", 2),
    "prosody": Column("Prosody", 3),
    "mcd": Column("MCD", 2, is_lower_better=True),
    "f0_rmse_hz": Column("F0 RMSE (Hz)", 1, is_lower_better=True),
}
_LABELS = 2
"""The columns before the figures."""


class Cell(NamedTuple):
    text: str
    is_best: bool = False
    differs: bool = False


@dataclass(frozen=True)
class PaperTable:
    header: Sequence[str]
    groups: Sequence[Sequence[Sequence[Cell]]]
    """The rows of each language."""
    caption: str

    @classmethod
    def of(cls, results: Sequence[Scores]) -> Self:
        columns = _columns(results)
        header = [f"{each.title} {'↓' if each.is_lower_better else '↑'}" for each in columns.values()]
        tasks = {each.entry.task.language: each.entry.task for each in results}
        groups = [[each for each in results if each.entry.task is task] for task in tasks.values()]
        rows = [[_row(each, group, columns) for each in group] for group in groups]
        return cls(["Language", "System", *header], rows, _caption(results, list(tasks.values())))

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", text)

        rule = ["---"] * _LABELS + ["---:"] * (len(self.header) - _LABELS)
        rows = [self.header, rule, *(row for group in self._cells(escape, "**{}**", "†") for row in group)]
        rows[0] = list(map(escape, self.header))
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{escape(self.caption)}\n"

    def latex(self) -> str:
        """It needs the booktabs package."""

        def escape(text: str) -> str:
            # In LaTeX's default font, a bar would come out as a dash.
            escaped = unicode_to_latex(text, unknown_char_warning=False)
            return str(escaped).replace("|", r"\textbar{}")

        def line(cells: Sequence[str]) -> str:
            return f"{' & '.join(cells)} \\\\"

        header = [escape(each[:-1]) + _ARROWS[each[-1]] for each in self.header[_LABELS:]]
        groups = self._cells(escape, r"\textbf{{{}}}", r"$^\dagger$")
        return "\n".join(
            [
                r"\begin{table*}[t]",
                r"\centering",
                rf"\begin{{tabular}}{{{'l' * _LABELS}{'r' * len(header)}}}",
                r"\toprule",
                line([*self.header[:_LABELS], *header]),
                *(row for group in groups for row in (r"\midrule", *map(line, group))),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\caption{{{escape(self.caption)}}}",
                "\\end{table*}\n",
            ]
        )

    def html(self) -> str:
        head = "".join(f"<th>{html.escape(each)}</th>" for each in self.header)
        rows = (row for group in self._cells(html.escape, "<b>{}</b>", "†") for row in group)
        body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
        return f'<table><tr>{head}</tr>{body}</table><p class="key">{html.escape(self.caption)}</p>'

    def _cells(self, escape: Callable[[str], str], bold: str, mark: str) -> list[list[list[str]]]:
        def show(cell: Cell) -> str:
            return (bold if cell.is_best else "{}").format(escape(cell.text)) + mark * cell.differs

        return [[list(map(show, row)) for row in group] for group in self.groups]


_ARROWS = {"↓": r"$\downarrow$", "↑": r"$\uparrow$"}


def _columns(results: Sequence[Scores]) -> dict[str, Column]:
    """With several speaker judges, each has a column, since their combination is on no published scale."""
    columns: dict[str, Column] = {}
    judges = results[0].entry.task.specs.speakers
    for name, column in COLUMNS.items():
        if name == "similarity" and len(judges) > 1:
            columns |= {f"{name}_{each}": column._replace(title=f"Similarity, {each}") for each in judges}
        else:
            columns[name] = column
    return {name: column for name, column in columns.items() if any(name in each.overall for each in results)}


def _row(scores: Scores, group: Sequence[Scores], columns: Mapping[str, Column]) -> list[Cell]:
    cells = [Cell(scores.entry.task.language), Cell(scores.entry.system)]
    for name, column in columns.items():
        if name not in scores.overall:
            cells.append(Cell("-"))
            continue
        shown = [column.format(each.overall[name].value) for each in group if name in each.overall]
        text, best = column.format(scores.overall[name].value), min if column.is_lower_better else max
        difference = (scores.difference or {}).get(name)
        is_best = len(set(shown)) > 1 and text == best(shown, key=float)
        cells.append(Cell(text, is_best, bool(difference and difference.is_significant)))
    return cells


def _caption(results: Sequence[Scores], tasks: Sequence[LanguageTask]) -> str:
    specs, recipe = tasks[0].specs, tasks[0].recipe
    files = "; ".join(
        f"{task.language}: {len(task.expected):,} files, transcribed by {', '.join(task.specs.recognisers)}"
        for task in tasks
    )
    scale = f"means over files, by the recipe of {recipe.name}" if recipe else "besttake's, over all the text"
    quality = f", and quality is predicted by {specs.quality.name}" if specs.quality else ""
    sentences = [
        f"{files}. Error rates are {scale}.",
        f"Similarity is the cosine by {', '.join(specs.speakers)}{quality}. Prosody is besttake's measure.",
    ]
    if len(results) > len(tasks):
        sentences.append(
            "The best is in bold. † marks a difference from the language's first system "
            f"at p < {SIGNIFICANT}, by a paired bootstrap over lines and voices."
        )
    sentences += [
        f"{each.entry.system} lacks {each.missing:,} of the {each.entry.task.language} files."
        for each in results
        if each.missing
    ]
    return " ".join(sentences)
