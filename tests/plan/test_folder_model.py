"""Random commands and edits, played against a plain model of the table in docs/output.md.

The engine never gives the same audio twice, the losing takes are pruned now and then, and releases change the
takes' keys. So audio that is the same as before has been left alone, and not made again alike.
"""

import io
import json
import random
import sys
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pytest
import soundfile

from besttake.audio.sound import Audio
from tests.support.stand_ins import StandInEngine, as_asked, press_ctrl_c, words_in, write_voice


@dataclass(frozen=True)
class Finished:
    text: str
    voice: str
    pitch: int
    seed: int | None
    respelling: str | None
    """What the job's lexicon said for "go", if it had a lexicon."""
    audio: bytes = b""
    is_pinned: bool = False

    @property
    def spoken(self):
        return self.text.replace("go", self.respelling or "go")


@dataclass
class World:
    project: object
    stand_ins: object
    monkeypatch: object
    draw: random.Random
    folder: dict = field(default_factory=dict)
    """The model: each finished line, by its file."""
    pins: dict = field(default_factory=dict)
    voices: dict = field(default_factory=lambda: {"ann": 200})
    seed: int | None = None
    respelling: str | None = None
    last_given: tuple = (None, None)
    release: int = 0
    words: count = field(default_factory=count)

    def __post_init__(self):
        self.lines, attempts = [self.new_line() for _ in range(3)], count()
        self.perform = lambda request: as_asked(replace(request, seed=next(attempts)))
        self.stand_ins.perform = self.perform
        self.monkeypatch.setattr(StandInEngine, "settings", lambda *_: {"release": self.release})
        self.project.configure("takes = 2\naudition = 0")

    def new_word(self):
        number = next(self.words)
        return "".join(f"{'bdklmnprst'[int(digit)]}a" for digit in f"{number:03}")

    def new_line(self):
        return f"{self.new_word()} {self.new_word()} {self.draw.choice(['go', self.new_word()])}."

    def edit(self):
        draw, lines = self.draw, self.lines
        at = draw.randrange(len(lines))
        match draw.choice(
            "insert delete reword move other voice recording seed lexicon release prune".split()
        ):
            case "insert":
                lines.insert(at, self.new_line())
            case "delete" if len(lines) > 1:
                del lines[at]
            case "reword":
                lines[at] = f"{self.new_word()} {lines[at].split(' ', 1)[1]}"
            case "move":
                draw.shuffle(lines)
            case "other":
                lines[:] = [self.new_line(), self.new_line()]
            case "voice":
                self.voices = (
                    {"ann": self.voices["ann"]} if "bob" in self.voices else self.voices | {"bob": 120}
                )
            case "recording":
                self.voices["ann"] = draw.choice([200, 260])
            case "seed":
                self.seed = draw.choice([None, 5, 6])
            case "lexicon":
                self.respelling = draw.choice([None, "gow", "goh"])
            case "release":
                self.release += 1
            case "prune" if self.folder:
                assert self.project.cli("prune", "out").status == 0

    def flags(self):
        for path in Path("voices").iterdir():
            path.unlink()
        for name, pitch in self.voices.items():
            write_voice(Path(f"voices/{name}.wav"), seconds=4, pitch=pitch)
        Path("words").write_text(f"go = {self.respelling}\n")
        return [*["--seed", self.seed] * bool(self.seed), *["--lexicon", "words"] * bool(self.respelling)]

    def on_disk(self):
        return self.project.files("en/*")

    def has_to_stop(self, is_stream):
        held = self.folder.values()
        given = [(each.seed, each.respelling) for each in held] + [self.last_given] * bool(held)
        texts = {each.text for each in held}
        there = [
            old for old in texts if any(len(set(old.split()) & set(new.split())) > 1 for new in self.lines)
        ]
        return (
            any(
                (seed and not self.seed) or (respelling and not self.respelling) for seed, respelling in given
            )
            or any(self.voices.get(each.voice, each.pitch) != each.pitch for each in held)
            or (not is_stream and any(each.voice not in self.voices for each in held))
            or (not is_stream and 2 * len(there) < len(texts))
        )

    def expected(self, text, voice, among, replaces):
        """The finished line that has to stay, or else one with no audio, which is to be made."""
        new = Finished(text, voice, self.voices[voice], self.seed, self.respelling)
        if pin := self.pins.get((text, new.pitch)):
            return replace(new, audio=pin, is_pinned=True)
        for old in among:
            is_same = (old.spoken, old.pitch) == (new.spoken, new.pitch) and self.seed in (None, old.seed)
            if is_same and old.text == text and not replaces:
                return replace(new, audio=old.audio)
        return new

    def check(self, outcome, stops, expected):
        assert outcome.status == (2 if stops else 0), outcome.err
        files = self.on_disk()
        if not stops:
            self.folder, self.last_given = expected, (self.seed, self.respelling)
        assert files.keys() == self.folder.keys()
        for name, line in self.folder.items():
            assert files[name] == line.audio or not line.audio, name
            assert line.is_pinned or words_in(Audio(*soundfile.read(f"out/{name}"))) == line.spoken
            self.folder[name] = replace(line, audio=files[name])
        if self.folder and not stops:
            assert sorted(json.loads(Path("out/run.json").read_text())["files"]) == sorted(files)

    def run(self):
        replaces = self.draw.random() < 0.25
        self.project.write_lines(*self.lines)
        flags, stops = [*self.flags(), *["--replace"] * replaces], self.has_to_stop(False) and not replaces
        assert self.project.run(*flags, "--dry-run").status == 2 * stops
        expected = {
            f"en/en_{number:03}_{voice}.wav": self.expected(text, voice, self.folder.values(), replaces)
            for number, text in enumerate(self.lines, 1)
            for voice in self.voices
        }
        if self.draw.random() < 0.15:  # It is stopped at its first take, if it needs any, and then repeated.
            presses = iter([press_ctrl_c])
            self.stand_ins.perform = lambda request: next(presses, self.perform)(request)
            self.project.run(*flags)
            self.stand_ins.perform = self.perform
        self.check(self.project.run(*flags), stops, expected)

    def stream(self):
        id_, text = self.draw.choice("abc"), self.new_line()
        names = {f"en/{id_}{f'_{voice}' * (len(self.voices) > 1)}.wav": voice for voice in self.voices}
        row = json.dumps({"id": id_, "text": text}).encode()
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(row)))
        outcome = self.project.run(*self.flags(), "--text", "-", "--stream")
        added = {name: self.expected(text, voice, (), False) for name, voice in names.items()}
        self.check(outcome, self.has_to_stop(True), self.folder | added)

    def pin(self):
        rows = self.project.table("lines") if self.folder else []
        rows = [row for row in rows if self.voices.get(row["voice"]) == self.folder[row["file"]].pitch]
        if not rows or not Path("out/run.json").exists():
            return
        self.flags()
        row, before = self.draw.choice(rows), self.on_disk()
        outcome = self.project.cli(
            "retake", "out", "--line", row["line"], "--voice", row["voice"], "--pick", 1
        )
        assert outcome.status == 0, outcome.err
        line, after = self.folder[row["file"]], self.on_disk()
        is_pinned = "is lost" not in outcome.err  # It was pruned, and this engine never repeats itself.
        self.folder[row["file"]] = replace(line, audio=after[row["file"]], is_pinned=is_pinned)
        self.pins[line.text, line.pitch] = after[row["file"]] * is_pinned
        assert before | {row["file"]: after[row["file"]]} == after


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))])
def test_no_finished_audio_changes_or_goes_unless_the_table_says_so(
    project, stand_ins, monkeypatch, auditions, seed
):
    world = World(project, stand_ins, monkeypatch, random.Random(seed))
    world.run()
    for _ in range(16):
        for _ in range(world.draw.choice([0, 1, 1, 2])):
            world.edit()
        world.draw.choice([world.run, world.run, world.run, world.stream, world.pin])()
