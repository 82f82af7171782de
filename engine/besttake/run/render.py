"""Carry out a plan, and write its output folder."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, replace

from besttake.audio.encode import to_bytes
from besttake.books.binding import Binder, Bound
from besttake.plan import Plan
from besttake.results import SpokenLine, Summary
from besttake.reviews import RunReview, VoiceReview
from besttake.run.events import LineFinished, OnEvent
from besttake.run.production import Production, open_production
from besttake.run.record import write_record
from besttake.run.saved_job import save_job
from besttake.run.spool import Spool
from besttake.store.outputs import STORE
from besttake.store.review import write_review
from besttake.store.wishes import Wish
from besttake.text.lines import STDIN
from besttake.writers.report import REPORT, stage_report
from besttake.writers.tables import Tables


def render(
    plan: Plan, on_event: OnEvent = lambda event: None, wishes: Mapping[str, Wish] | None = None
) -> Summary:
    """Only the takes that the folder's store does not hold are made. `wishes` are added to it first."""
    with open_production(plan, on_event) as production:
        outputs, tally = production.outputs, production.tally
        outputs.claim(plan.outputs, plan.inputs)
        if wishes:
            production.wishes.add(wishes)
        voices: dict[tuple[str, str], VoiceReview] = {}
        with closing(Spool(outputs.scratch, by_number=bool(plan.book))) as spool:

            def on_line(line: SpokenLine) -> None:
                _write_line(production, line)
                spool.add(line)

            production.read_lines(
                on_line, lambda review: voices.update({(review.language, review.voice): review})
            )
            with tally.timing("write"):
                summary = _write_folder(production, spool, [voices[names] for names in sorted(voices)])
        outputs.remove_stale()
        summary = replace(summary, seconds=tally.seconds)
        write_record(plan, production.models, summary, tally.stage_seconds, outputs)
    return summary


def _write_line(production: Production, line: SpokenLine) -> None:
    review, row = line.review, line.result.row
    event = LineFinished(review.language, review.voice, review.line, review.text, review.flags)
    if review.file and line.speech:
        with production.tally.timing("write"):
            audio = production.store.joined(line.speech.takes, review.pauses_s)
            production.outputs.write(review.file, to_bytes(audio.at_rate(production.plan.rate), "WAV"))
        event = replace(event, path=production.outputs.folder / review.file)
    if row:
        figures = "heard", "cer", "wer", "similarity", "score", "seconds"
        event = replace(event, **{name: getattr(row, name) for name in figures})
    production.tally.tell(event)


def _write_folder(production: Production, spool: Spool, voices: list[VoiceReview]) -> Summary:
    plan, outputs, tally = production.plan, production.outputs, production.tally
    bound = Bound()
    if plan.book:
        binder = Binder(plan.book, plan.job.pauses, plan.rate, production.store, outputs)
        bound = binder.bind(spool, tally.begin, tally.warn)
    tally.begin("writing the tables and the report")
    engines = {language: each.engines for language, each in production.models.items()}
    paths = list(bound.paths)
    with closing(Tables(outputs.scratch, engines, plan.tables)) as tables:
        for line in spool:
            result, file = line.result, line.review.file
            if result.row and not file:
                result = replace(result, row=replace(result.row, file=bound.files[result.row.line]))
            tables.add(result)
            paths += filter(None, [file])
        tables.write(bound.chapters)
        for name, staged in tables.finish().items():
            outputs.place(name, staged)
    texts = [path.name for path in plan.job.texts().values() if path and path != STDIN]
    title = plan.book.title if plan.book else ", ".join(texts) or "Lines"
    run = RunReview(title, *save_job(plan), plan.lines_key, tuple(voices), tuple(map(asdict, tables.voices)))
    write_review(plan.job.out / STORE, run, (line.review for line in spool))
    outputs.place(REPORT, stage_report(outputs))
    return Summary(
        out=plan.job.out,
        paths=paths,
        chapters=bound.chapters,
        voices=tables.voices,
        engines=tables.engines,
        flagged=tables.flagged,
        takes_made=tally.takes_made,
        takes_reused=tally.takes_reused,
        transcripts_made=tally.transcripts_made,
        seconds=tally.seconds,
    )
