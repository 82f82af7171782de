"""A page that plays the systems side by side. It has no script, and its audio is copied beside it."""

import csv
import io
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from html import escape

from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.keys import content_key
from besttake.results.rows import LineRow
from besttake.sinks.report.page import static_page
from besttake.sinks.tables import as_cell
from besttake.store.layout import REPORT
from besttake.store.outputs import Outputs
from besttake.submission.files import SubmittedFile, match_files, read_audio
from besttake.submission.score.paper_table import COLUMNS, PaperTable
from besttake.submission.score.plan import BLIND_KEY, LanguageTask, ScorePlan
from besttake.submission.score.scorer import Scores
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import Voice

AUDIO_FOLDER = "audio/"


def audio_names(plan: ScorePlan) -> Iterator[str]:
    """Every file that the page may need."""
    for task in plan.tasks:
        systems = sum(entry.task is task for entry in plan.entries)
        for item, name in enumerate(_chosen(task, plan), 1):
            yield _voice_name(task.expected[name][1])
            yield from (_clip_name(task, item, position) for position in range(1, systems + 1))


def write_listening_page(
    plan: ScorePlan, results: Sequence[Scores], table: PaperTable, outputs: Outputs
) -> None:
    page = _Page(plan, outputs)
    for task in plan.tasks:
        page.add_language(task, [each for each in results if each.entry.task is task])
    if plan.options.is_blind:
        top = "<p>The systems are unnamed, and in a new order for each line.</p>"
        key = io.StringIO()
        rows = [("language", "item", "position", "system", "file"), *page.key]
        csv.writer(key).writerows(map(as_cell, row) for row in rows)
        outputs.write(BLIND_KEY, key.getvalue().encode(errors="replace"))
    else:
        top = f'<div class="totals">{table.html()}</div>'
    outputs.write(
        REPORT, static_page("Systems side by side", top + "\n".join(page.cards)).encode(errors="replace")
    )


class _Page:
    def __init__(self, plan: ScorePlan, outputs: Outputs) -> None:
        self._plan, self._outputs = plan, outputs
        self._voices: set[Voice] = set()
        self.cards: list[str] = []
        self.key: list[tuple[str, int, int, str, str]] = []

    def add_language(self, task: LanguageTask, systems: Sequence[Scores]) -> None:
        with ExitStack() as stack:
            opened = (stack.enter_context(task.open(each.entry.submission)) for each in systems)
            files = [{name: file for file, name, _ in match_files(each, task.expected)} for each in opened]
            for item, name in enumerate(_chosen(task, self._plan), 1):
                self._add_card(task, item, name, list(zip(systems, files, strict=True)))

    def _add_card(
        self,
        task: LanguageTask,
        item: int,
        name: str,
        systems: list[tuple[Scores, Mapping[str | None, SubmittedFile]]],
    ) -> None:
        (line, voice), is_blind = task.expected[name], self._plan.options.is_blind
        if is_blind:
            random.Random(content_key("order", self._plan.job.seed, name)).shuffle(systems)
        players = [_player("The voice", self._voice(voice), "")]
        for position, (scores, files) in enumerate(systems, 1):
            self.key.append((task.language, item, position, scores.entry.system, name))
            path = _clip_name(task, item, position)
            audio = read_audio(files[name]) if name in files else None
            if isinstance(audio, Audio):
                # Encoded anew, so that no tag in the file gives its system away.
                self._outputs.write(path, to_bytes(audio, "FLAC"))
            label, figures = (
                (str(position), "") if is_blind else (scores.entry.system, _figures(scores.lines[name]))
            )
            players.append(_player(label, path if isinstance(audio, Audio) else None, figures))
        self.cards.append(
            f'<article><div class="about"><b>{task.language} item {item}</b>'
            f"<bdi>line {line.number}, {escape(voice.name)}</bdi></div>"
            f'<p class="text" lang="{task.language}" dir="auto">{escape(line.text)}</p>'
            f"{''.join(players)}</article>"
        )

    def _voice(self, voice: Voice) -> str:
        if voice not in self._voices:
            self._voices.add(voice)
            crop = draw_crops(voice, self._plan.job.seed).selection[0]
            self._outputs.write(_voice_name(voice), to_bytes(crop.audio, "FLAC", comment=None))
        return _voice_name(voice)


def _chosen(task: LanguageTask, plan: ScorePlan) -> list[str]:
    """A random sample, in the files' own order, which no system's scores can bias."""
    names = list(task.expected)
    chosen = random.Random(plan.job.seed).sample(range(len(names)), min(len(names), plan.options.listen))
    return [names[index] for index in sorted(chosen)]


def _clip_name(task: LanguageTask, item: int, position: int) -> str:
    return f"{AUDIO_FOLDER}{task.language}-{item:03}-{position}.flac"


def _voice_name(voice: Voice) -> str:
    return f"{AUDIO_FOLDER}voice-{voice.key[:12]}.flac"


def _player(label: str, path: str | None, figures: str) -> str:
    audio = f'<audio controls preload="none" src="{path}"></audio>' if path else "<span>No usable file</span>"
    return f'<div class="take"><bdi class="role">{escape(label)}</bdi>{audio}{figures}</div>'


def _figures(row: LineRow) -> str:
    values = ((column, getattr(row, name, None)) for name, column in COLUMNS.items())
    figures = " · ".join(
        f"{column.title} {column.format(value)}" for column, value in values if value is not None
    )
    transcript = f'<p class="transcript" dir="auto">{escape(row.heard)}</p>' if row.cer else ""
    return f'<span class="figures">{figures}</span>{transcript}'
