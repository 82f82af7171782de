"""A shared task's job for one language, 12 voices by 99 lines, through the command with the gpu preset.

The weights are random: of full size on a card, and tiny on a CPU, where the figures show only that the path
works. A random recogniser mishears every take, which would have all of them transcribed and made again. So
similarity alone decides here, and each line's first and kept takes are transcribed. The last line is JSON:

- `audio_s_per_s`: seconds of speech made, for each second of the run once its models were loaded.
- `device_busy`: the share of that time for which the workers had a model at work.
- `gpu_utilisation`, `peak_gpu_gb`: by nvidia-smi, over that same time.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import soundfile
import torch
import typer

from besttake.audio.decode import Recording
from besttake.voices.recordings import list_recordings
from besttake.workers.protocol import Stage
from tests.conftest import read_table
from tests.support.gpu_preset import write_gpu_preset
from tests.support.talks import write_talk

ROOT = Path(__file__).parents[2]
REAL_VOICES = ROOT.parent / "shared/data/voices"


def write_voices(folder, source, count):
    """If there are too few recordings, they are used again at a higher pitch."""
    folder.mkdir()
    found = list_recordings(source)
    for number, path in zip(range(count), cycle(found)):
        audio = Recording(path).read()
        soundfile.write(folder / f"{number:02}.wav", audio.samples, audio.rate + 400 * (number // len(found)))


def watch_card(samples, is_over):
    query = [
        "nvidia-smi",
        "--id=0",
        "--query-gpu=utilization.gpu,memory.used",
        "--format=csv,noheader,nounits",
    ]
    while not is_over.wait(0.5):
        samples.append((time.monotonic(), *map(float, subprocess.check_output(query, text=True).split(","))))


def main(
    voices: int = 12,
    lines: int = 99,
    takes: Annotated[int | None, typer.Option(help="8 on a card, and 2 on a CPU.")] = None,
    recordings_in: Annotated[Path | None, typer.Option(help="Real voices, or else the demo's.")] = None,
):
    on_card = torch.cuda.is_available()
    takes = takes or (8 if on_card else 2)
    with tempfile.TemporaryDirectory() as scratch:
        folder, samples, is_over = Path(scratch), [], threading.Event()
        write_gpu_preset(folder / "hub", "full" if on_card else "tiny", typical_s=8.0 if on_card else 2.5)
        write_talk(folder / "fr.txt", "fr", lines, (6, 10) if on_card else (1.5, 3))
        source = recordings_in or (REAL_VOICES if REAL_VOICES.is_dir() else ROOT / "manifests/demo")
        write_voices(folder / "voices", source, voices)
        command = [sys.executable, "-m", "besttake_cli", "run", "--text", "fr.txt", "--language", "fr"]
        command += ["--voices", "voices", "--out", "out", "--preset", "gpu", "--json"]
        command += ["--device", "cuda:0" if on_card else "cpu", "--takes", str(takes), "--weight", "0"]
        homes = {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1", "XDG_STATE_HOME": scratch}
        if on_card:
            threading.Thread(target=watch_card, args=(samples, is_over), daemon=True).start()
        done = subprocess.run(command, cwd=folder, env=os.environ | homes, stdout=subprocess.PIPE)
        ended = time.monotonic()
        is_over.set()
        if not (folder / "out/run.json").exists():
            raise typer.Exit(done.returncode)
        record, rows = json.loads((folder / "out/run.json").read_bytes()), read_table(folder / "out", "takes")

    seconds, counts = record["seconds"], record["counts"]
    loaded_s = seconds["total"] - seconds["fetch"] - seconds["load"]
    samples = [each for each in samples if each[0] > ended - loaded_s]
    result = {
        "device": torch.cuda.get_device_name(0) if on_card else "cpu",
        "audio_s_per_s": round(record["speech_s"] / loaded_s, 1),
        "takes_per_s": round(counts["takes_made"] / loaded_s, 1),
        "device_busy": round(sum(seconds.get(stage, 0) for stage in Stage) / loaded_s, 3),
        "gpu_utilisation": round(fmean(each[1] for each in samples) / 100, 3) if samples else None,
        "peak_gpu_gb": round(max(each[2] for each in samples) / 1024, 1) if samples else None,
        "broken_share": round(fmean(not row["similarity"] for row in rows), 3),
        "seconds": seconds,
        **counts,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
