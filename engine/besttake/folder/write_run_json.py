"""`run.json`: what was asked for, what ran, and what it cost."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from besttake.folder.finished import Cost, LineEntry, grouped
from besttake.folder.jobs import SavedJob
from besttake.private_paths import without_private_paths
from besttake.results.summary import Summary
from besttake.store.layout import RUN_JSON
from besttake.store.outputs import Outputs
from besttake.store.run_json import FORMAT

_MERGED = "models", "licences", "environments", "voices"


def write_record(
    jobs: Mapping[int, SavedJob],
    entries: Sequence[LineEntry],
    missing: Sequence[str],
    costs: Sequence[Cost],
    summary: Summary,
    outputs: Outputs,
) -> None:
    """The last job comes first. Any other that still has lines in the folder is under `earlier_jobs`."""
    by_job, (*earlier, last) = grouped(entries, lambda entry: entry.job), jobs
    record = {"format": FORMAT, **jobs[last].described}
    for name in _MERGED:
        record[name] = {k: v for job in jobs.values() for k, v in job.described.get(name, {}).items()}
    if earlier:
        record["earlier_jobs"] = [_holdings(by_job[serial]) | jobs[serial].described for serial in earlier]
    seconds: Counter[str] = Counter()
    for cost in costs:
        seconds.update(cost.seconds)
    made = {name: sum(getattr(cost, name) for cost in costs) for name in ("takes_made", "transcripts_made")}
    unfinished = {entry.language for entry in entries if entry.file and not jobs[entry.job].is_finished}
    listed = {
        "flagged": [asdict(line) for line in summary.flagged],
        "missing": missing,
        "unfinished": sorted(unfinished),
        "files": summary.paths,
        "counts": summary.counts() | made | {"takes_reused": costs[0].takes_reused if costs else 0},
        "speech_s": round(sum(cost.speech_s for cost in costs), 2),
        "seconds": {stage: round(each, 2) for stage, each in seconds.items()},
        "runs": list(map(asdict, costs)),
    }
    text = json.dumps(without_private_paths(record) | listed, indent=2, ensure_ascii=False)
    outputs.write(RUN_JSON, f"{text}\n".encode(errors="backslashreplace"))


def _holdings(entries: Sequence[LineEntry]) -> dict[str, object]:
    chapters = sorted({entry.chapter for entry in entries if entry.chapter})
    return {"languages": sorted({entry.language for entry in entries})} | (
        {"chapters": chapters} if chapters else {}
    )
