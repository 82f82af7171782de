"""Carry out a plan."""

from collections.abc import Iterator, Mapping

from besttake.devices import check_device
from besttake.plan import Plan
from besttake.results import FlaggedLine, LineResult, Summary, summarise_voice
from besttake.run.events import OnEvent, Started
from besttake.run.models import fetch_models
from besttake.run.outcome import write_line
from besttake.run.record import write_record
from besttake.run.scripts import write_scripts
from besttake.run.supply import Supply
from besttake.run.tally import Tally
from besttake.run.verdicts import Verdicts
from besttake.search.asks import run_together
from besttake.search.audition import audition, rank_for_free
from besttake.search.line import search_line
from besttake.search.selection import Contest, Script
from besttake.store.database import open_database
from besttake.store.outputs import STORE, Outputs
from besttake.store.takes import TakeStore
from besttake.text.lines import Line
from besttake.workers.worker import Worker
from besttake.writers.tables import Tables


def render(plan: Plan, on_event: OnEvent = lambda event: None) -> Summary:
    """Write the plan's output folder, making only the takes that its store does not hold."""
    job, tally, worker = plan.job, Tally(on_event), Worker(plan.device)
    check_device(plan.device)
    with tally.step("fetching models"), tally.timing("fetch"):
        models = fetch_models(plan)
    scripts = {part.language: write_scripts(part, job.pauses, tally) for part in plan.parts}

    with open_database(job.out / STORE) as database:
        store, outputs = TakeStore(job.out / STORE, database), Outputs(job.out, database, tally.warn)
        outputs.claim(plan.outputs, plan.inputs)
        on_event(Started())
        tables, voices = Tables(), []
        flagged: list[FlaggedLine] = []
        for part in plan.parts:
            verdicts = Verdicts(plan.speaker, part.recogniser, models[part.language], store, worker, tally)
            for voice in plan.slices:
                supply = Supply(plan, part, voice, verdicts)
                results = list(_render_voice(plan, supply, scripts[part.language], outputs, tally))
                voices.append(summarise_voice(part.language, voice.name, results))
                flagged += [result.flagged for result in results if result.flagged]
                tables.add(voices[-1], results)

        for name, data in tables.files().items():
            outputs.write(name, data)
        outputs.remove_stale()
        summary = Summary(
            voices, flagged, tally.takes_made, tally.takes_reused, tally.transcripts_made, tally.seconds
        )
        write_record(plan, models, summary, tally.stage_seconds, outputs)
    return summary


def _render_voice(
    plan: Plan, supply: Supply, scripts: Mapping[Line, Script], outputs: Outputs, tally: Tally
) -> Iterator[LineResult]:
    job, part, voice = plan.job, supply.part, supply.voice
    sentences, readings = plan.audition(part, voice), plan.readings(voice)
    with tally.step(f"{part.language} {voice.name}: audition", plan.shortlist(voice) * len(sentences)):
        shortlist = rank_for_free(supply.slice_facts())[: plan.shortlist(voice)]
        (ranked,) = run_together([audition(shortlist, sentences)], supply.answer)

    # As many lines at once as a batch has takes: enough to fill batches, while files still appear steadily.
    lines, at_once = list(scripts), part.engine.batch_size(plan.device)
    for start in range(0, len(lines), at_once):
        contests = {
            line: Contest(scripts[line], job.weight, job.max_cer) for line in lines[start : start + at_once]
        }
        planned = readings * sum(len(part.chunks[line]) for line in contests)
        with tally.step(f"{part.language} {voice.name}: line {start + 1} of {len(lines)}", planned):
            searches = [
                search_line(contest, ranked, readings, job.extra_takes) for contest in contests.values()
            ]
            winners = run_together(searches, supply.answer)
        for (line, contest), winner in zip(contests.items(), winners, strict=True):
            with tally.timing("write"):
                result = write_line(line, contest, winner, supply, outputs)
            yield result
