"""What the scorer says of real speech: the floors and ceilings against which to read its figures.

Real recordings are laid out as submissions, and scored as any would be. docs/scoring.md has the results.
"""

from pathlib import Path
from statistics import fmean

import typer
from hinglish import read_rows

from besttake.audio.decode import Recording
from besttake.audio.encode import to_bytes
from besttake.commands.render import render
from besttake.job import load_job
from besttake.plan.assignments import wav_name
from besttake.plan.plan import plan_job
from besttake.submission.score.comparison import score_submissions
from besttake.submission.score.plan import ScoreOptions, plan_scoring
from besttake.voices.recordings import load_voice
from besttake_cli.display.terminal import prepare_process

REFERENCE_S, LINES = 120, 8


def lay_out(folder, language, lines, clips, voices):
    folder.mkdir(parents=True, exist_ok=True)
    folder.with_suffix(".txt").write_text("\n".join(lines), encoding="utf-8")
    for number, clip in enumerate(clips, 1):
        for voice in voices:
            (folder / wav_name(language, number, voice.stem)).write_bytes(to_bytes(clip, "WAV"))
    return folder


def score(folder, language, voices, real=None, text=None):
    job = {
        "text": text or folder.with_suffix(".txt"),
        "language": language,
        "voices": voices,
        "preset": "cpu",
    }
    options = ScoreOptions(folder.parent / "scores", real)
    return score_submissions(plan_scoring([folder], load_job(None, job), options))[0].rows


def show(label, rows, measures, layout):
    whole = {row.measure: row for row in rows if row.voice is None}
    cells = (
        f"{each.value:{layout}} ({each.low:{layout}} to {each.high:{layout}})"
        for each in map(whole.get, measures)
    )
    print(f"| {label} |", " | ".join(cells), "|", flush=True)


def utterances(path):
    """By their words: those that come after the part that serves as the voice."""
    voice, rows = load_voice(path.with_suffix(".flac")), read_rows(path, delimiter="\t")
    spans = {
        row["text"]: (round(100 * float(row["start_s"])), round(100 * float(row["end_s"]))) for row in rows
    }
    later = {text: voice.window(*span).audio for text, span in spans.items() if span[0] > 100 * REFERENCE_S}
    return voice.window(0, 100 * REFERENCE_S).audio, later


def main(data: Path, out: Path = Path("outputs/real-speech")):
    prepare_process()
    out.mkdir(parents=True, exist_ok=True)
    speakers = {}
    for path in sorted((data / "voices").glob("*.tsv")):
        reference, speakers[out / f"{path.stem}.wav"] = utterances(path)
        (out / f"{path.stem}.wav").write_bytes(to_bytes(reference, "WAV"))
    voices = list(speakers)

    print("| Real speech | CER | WER |")
    for folder in sorted((data / "speech").iterdir()):
        rows = read_rows(folder / "transcripts.tsv", delimiter="\t")
        clips = [Recording(folder / row["file"]).read() for row in rows]
        laid = lay_out(out / folder.name, folder.name, [row["text"] for row in rows], clips, voices[:1])
        show(folder.name, score(laid, folder.name, voices[:1]), ["cer", "wer"], ".1%")

    same, other = [], []
    for own, said in speakers.items():
        lines = list(said)[:LINES]
        rows = score(lay_out(out / own.stem, "en", lines, map(said.get, lines), voices), "en", voices)
        show(f"en, {own.stem}", rows, ["cer", "wer"], ".1%")
        for row in rows:
            if row.voice and row.measure == "similarity":
                (same if row.voice == own.stem else other).append(row.value)
    for label, values in (("The same speaker", same), ("Another speaker", other)):
        print(f"| {label} | {fmean(values):.2f} | {min(values):.2f} to {max(values):.2f} |")

    # The two ARCTIC speakers read the same prompts.
    man, woman = out / "arctic-bdl.wav", out / "arctic-slt.wav"
    lines = [text for text in speakers[man] if text in speakers[woman]][:LINES]
    real = lay_out(out / "real", "en", lines, map(speakers[man].get, lines), [man])
    hers = lay_out(out / "hers", "en", lines, map(speakers[woman].get, lines), [man])
    job = {"text": real.with_suffix(".txt"), "language": "en", "voices": [man], "preset": "cpu"}
    render(plan_job(load_job(None, job | {"out": out / "clone", "takes": 1, "audition": 0})))
    measures = ["mcd", "f0_rmse_hz", "f0_correlation", "voicing_error"]
    for label, folder in (("Itself", real), ("A kokoro take in his voice", out / "clone"), ("A woman", hers)):
        show(label, score(folder, "en", [man], real, real.with_suffix(".txt")), measures, ".2f")


if __name__ == "__main__":
    typer.run(main)
