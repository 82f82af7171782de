"""Which panel's choice carries over to the judges that it leaves out, for 1 to 16 takes.

`record` has the cpu preset make 16 takes of each line, and all four judges measure every one. Similarity is
measured twice: to the job's crops, to choose by, and to speech that the job never had. `replay` then lets
each panel choose among a line's first takes. It needs no model, and no transcript plays a part.
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import numpy as np
import typer

import besttake
from besttake.job import Job
from besttake.judges.registry import quality_spec, speaker_spec
from besttake.metrics.paired import paired_difference
from besttake.metrics.score import ScoreWeights, mean_cosine, score
from besttake.metrics.speaker_scales import SpeakerScale, combine
from besttake.models.weights import load
from besttake.run.similarity import measure_scale
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import load_voice
from besttake_cli.display.terminal import prepare_process
from tests.benchmarks.likeness import candidates, clone, each_voice

TAKES = (1, 2, 4, 8, 16)
SPEAKERS, RATERS = ("ge2e", "campplus"), ("distill-mos", "dnsmos")
RECORDS = Path(__file__).with_name("matrices") / "judges"
DEFAULT = ("ge2e",), "distill-mos", Job().quality_weight
PANELS = [
    (("ge2e",), None, 0),
    *((("ge2e",), "distill-mos", weight) for weight in (0.05, 0.1, 0.2, 1)),
    (("ge2e",), "dnsmos", 0.2),
    (("campplus",), None, 0),
    (("campplus",), "distill-mos", 0.2),
    (SPEAKERS, None, 0),
    (SPEAKERS, "distill-mos", 0.2),
    (SPEAKERS, "dnsmos", 0.2),
]
app = typer.Typer()


class Unqueued:
    def __init__(self, judge):
        self.judge = judge

    async def embed_windows(self, windows):
        return self.judge.embed([each.audio for each in windows])


@app.command()
def record(
    data: Path,
    campplus: Annotated[str, typer.Option(help="As for --speaker.")] = "campplus",
    only: Annotated[list[str] | None, typer.Option(help="A voice's name. Repeatable.")] = None,
    lines_each: int = 5,
    out: Path = Path("outputs/likeness"),
    records: Path = RECORDS,
):
    prepare_process()
    speakers = {"ge2e": load(speaker_spec("ge2e")), "campplus": load(speaker_spec(campplus))}
    raters = {name: load(quality_spec(name)) for name in RATERS}
    records.mkdir(parents=True, exist_ok=True)
    with besttake.Session() as session:
        for name, voice, lines, unseen in each_voice(data, "en", only, lines_each):
            folder = out / "en" / name / "default"
            clone(session, voice, lines, "en", folder, {"takes": max(TAKES), "extra_takes": 0})
            clips, crops = candidates(folder), draw_crops(load_voice(folder / "voice.wav"), 0).selection
            found = {"scales": {}} | {
                n: [rater.predict_mos(row) for row in clips] for n, rater in raters.items()
            }
            for label, judge in speakers.items():
                found["scales"][label] = vars(asyncio.run(measure_scale(crops, Unqueued(judge))))
                embeddings = [judge.embed(row) for row in clips]
                for key, targets in ((f"{label} crops", [each.audio for each in crops]), (label, [unseen])):
                    embedded = judge.embed(targets)
                    found[key] = [[mean_cosine(each, embedded) for each in row] for row in embeddings]
            rounded = json.loads(json.dumps(found), parse_float=lambda text: round(float(text), 4))
            (records / f"{name}.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


def scores(voice, line, speakers, rater, weight):
    scales = [SpeakerScale(**voice["scales"][name]) for name in speakers]
    cosines = zip(*(voice[f"{name} crops"][line] for name in speakers), strict=True)
    return [
        score(combine(each, scales), 0, rater and voice[rater][line][at], ScoreWeights(Job().weight, weight))
        for at, each in enumerate(cosines)
    ]


def gains(voices, panel, takes, shuffles=0):
    """By judge, the kept take less the first. With `shuffles`, a mean over random orders of the takes."""
    kept, first = ({name: {} for name in (*SPEAKERS, *RATERS)} for _ in range(2))
    rng = np.random.default_rng(0)
    for name, voice in voices.items():
        for line in range(len(voice["ge2e"])):
            ranks = np.array(scores(voice, line, *panel))
            orders = np.array([rng.permutation(len(ranks)) for _ in range(shuffles)] or [range(len(ranks))])
            winners = orders[np.arange(len(orders)), ranks[orders[:, :takes]].argmax(axis=1)]
            for judge in kept:
                values = np.array(voice[judge][line])
                kept[judge][name, (name, line)] = values[winners].mean(), 1
                first[judge][name, (name, line)] = values[orders[:, 0]].mean(), 1
    return {judge: paired_difference(kept[judge], first[judge]) for judge in kept}


def show(label, found, panel):
    chose = {*(panel[0] if panel[2] < 1 else ()), panel[1]}
    cells = []
    for judge, gain in found.items():
        form = "+.3f" if judge in SPEAKERS else "+.2f"
        interval = "" if judge in chose else f" ({gain.low:{form}} to {gain.high:{form}})"
        cells.append(("*{}*" if judge in chose else "{}").format(f"{gain.mean:{form}}{interval}"))
    print(f"| {label} |", " | ".join(cells), "|")


@app.command()
def replay(records: Path = RECORDS, every_count: bool = False):
    voices = {path.stem: json.loads(path.read_bytes()) for path in sorted(records.glob("*.json"))}
    print("| |", " | ".join([*SPEAKERS, *RATERS]), "|\nThe default panel, against the first take")
    for takes in TAKES[1:]:
        show(f"{takes} takes", gains(voices, DEFAULT, takes), DEFAULT)
    for takes in TAKES[1:] if every_count else [8]:
        print(f"{takes} takes in random orders, against the first of them")
        for panel in PANELS:
            label = " + ".join(panel[0]) + f" + {panel[1]} at {panel[2]}" * bool(panel[1])
            show(label, gains(voices, panel, takes, shuffles=500), panel)


if __name__ == "__main__":
    app()
