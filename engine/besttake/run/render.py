"""Carry out a plan, and write its output folder."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, replace

from besttake.audio.encode import to_bytes
from besttake.books.binding import Binder, Bound
from besttake.plan import Plan
from besttake.results import SpokenLine, Summary
from besttake.reviews import RunReview, VoiceReview
from besttake.run.context import Run, open_run
from besttake.run.events import LineFinished, OnEvent
from besttake.run.record import write_record
from besttake.run.saved_job import save_job
from besttake.run.scheduler import speak_lines
from besttake.run.session import Session
from besttake.run.spool import Spool
from besttake.store.outputs import STORE
from besttake.store.review import write_review
from besttake.store.wishes import Wish
from besttake.text.lines import STDIN
from besttake.writers.report import REPORT, stage_report
from besttake.writers.tables import Tables


def render(
    plan: Plan,
    on_event: OnEvent = lambda event: None,
    wishes: Mapping[str, Wish] | None = None,
    session: Session | None = None,
) -> Summary:
    """Only the takes that the folder's store does not hold are made. `wishes` are added to it first."""
    with open_run(plan, on_event) as run:
        outputs, tally = run.outputs, run.tally
        outputs.claim(plan.outputs, plan.inputs)
        if wishes:
            run.wishes.add(wishes)
        voices: dict[tuple[str, str], VoiceReview] = {}
        with closing(Spool(outputs.scratch, by_number=bool(plan.book))) as spool:

            def on_line(line: SpokenLine) -> None:
                _write_line(run, line)
                spool.add(line)

            def on_voice(review: VoiceReview) -> None:
                voices[review.language, review.voice] = review

            most_takes = sum(wish.readings for wish in wishes.values()) if wishes else None
            speak_lines(run, session, on_line, on_voice, most_takes)
            with tally.timing("write"):
                summary = _write_folder(run, spool, [voices[names] for names in sorted(voices)])
        outputs.remove_stale()
        summary = replace(summary, seconds=tally.seconds)
        write_record(plan, run.models, summary, tally, outputs)
    return summary


def _write_line(run: Run, line: SpokenLine) -> None:
    review, row = line.review, line.result.row
    event = LineFinished(review.language, review.voice, review.line, review.text, review.flags)
    if review.file and line.speech:
        with run.tally.timing("write"):
            audio = run.store.joined(line.speech.takes, review.pauses_s)
            run.outputs.write(review.file, to_bytes(audio.at_rate(run.plan.rate), "WAV"))
        event = replace(event, path=run.outputs.folder / review.file)
    if row:
        figures = "heard", "cer", "wer", "similarity", "score", "seconds"
        event = replace(event, **{name: getattr(row, name) for name in figures})
    run.tally.tell(event)


def _write_folder(run: Run, spool: Spool, voices: list[VoiceReview]) -> Summary:
    plan, outputs, tally = run.plan, run.outputs, run.tally
    bound = Bound()
    if plan.book:
        binder = Binder(plan.book, plan.job.pauses, plan.rate, run.store, outputs)
        bound = binder.bind(spool, tally.begin, tally.warn)
    tally.begin("writing the tables and the report")
    engines = {language: each.engines for language, each in run.models.items()}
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
    review = RunReview(
        title, *save_job(plan), plan.lines_key, tuple(voices), tuple(map(asdict, tables.voices))
    )
    write_review(plan.job.out / STORE, review, (line.review for line in spool))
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
