"""`run.json`: what was asked for, what ran, and what it cost."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from besttake.grouping import grouped
from besttake.private_paths import without_private_paths
from besttake.results.jobs import merged_tables
from besttake.results.summary import Summary
from besttake.store.lines import FinishedLines, LineEntry

FORMAT = 1


def write_run_json(
    finished: FinishedLines, entries: Sequence[LineEntry], missing: Sequence[str], summary: Summary
) -> bytes:
    """The last job comes first. Any other that still has lines in the folder is under `earlier_jobs`."""
    jobs, costs, by_job = finished.jobs, finished.costs(), grouped(entries, lambda entry: entry.job)
    *earlier, last = jobs
    # A job that made no line does not speak for the models of those that did.
    in_order = sorted(jobs, key=lambda serial: serial in by_job)
    record = {"format": FORMAT, **jobs[last].described, **merged_tables(jobs[serial] for serial in in_order)}
    if holdings := [
        _holdings(by_job[serial]) | jobs[serial].described for serial in earlier if serial in by_job
    ]:
        record["earlier_jobs"] = holdings
    seconds: Counter[str] = Counter()
    for cost in costs:
        seconds.update(cost.seconds)
    made = {name: sum(getattr(cost, name) for cost in costs) for name in ("takes_made", "transcripts_made")}
    listed = {
        "flagged": [asdict(line) for line in summary.flagged],
        "missing": missing,
        "unfinished": finished.unfinished_languages(entries),
        "files": summary.paths,
        "counts": summary.counts() | made | {"takes_reused": costs[0].takes_reused},
        "speech_s": round(sum(cost.speech_s for cost in costs), 2),
        "seconds": {stage: round(each, 2) for stage, each in seconds.items()},
        "runs": list(map(asdict, costs)),
    }
    text = json.dumps(without_private_paths(record) | listed, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def _holdings(entries: Sequence[LineEntry]) -> dict[str, object]:
    chapters = sorted({entry.chapter for entry in entries if entry.chapter})
    return {
        "languages": sorted({each.language for each in entries}),
        **({"chapters": chapters} if chapters else {}),
    }
