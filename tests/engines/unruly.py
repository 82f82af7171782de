"""A cloner with no model, which misbehaves when its text says so."""

import os
import sys
import time
from pathlib import Path

from besttake.engines.cloner import Cloner, ClonerOptions
from tests.support.stand_ins import RATE, tone_saying


class Unruly(Cloner):
    name, source, files, rate, gpu_batch = "unruly", "model", (), RATE, 4
    options_type, languages, scripts = ClonerOptions, {"en": "English"}, ("Latin",)
    packages = ("none",)

    def open(self, folder):
        self.folder, self.prompts = folder, 0
        (folder / "pid").write_text(str(os.getpid()))
        if (folder / "damaged").exists():
            raise ValueError("its weights are damaged")

    def prompt(self, audio, transcript):
        self.prompts += 1
        return transcript

    def generate(self, turns):
        print("chatter", os.read(0, 100))
        os.write(1, b"\x80\x04chatter from a C library\n")
        if any("greedy" in turn.text for turn in turns) and len(turns) > 1:
            raise RuntimeError("CUDA out of memory")
        return [self._say(turn).samples for turn in turns]

    def _say(self, turn):
        if "crash" in turn.text and self._is_first_time():
            print("last words", file=sys.stderr, flush=True)
            os.abort()
        if "hang" in turn.text and self._is_first_time():
            time.sleep(600)
        if "fail" in turn.text:
            raise KeyError("no such token")
        seen = (
            f"{turn.text}|{turn.prompt}|{self.prompts}|{self.language}" if "echo" in turn.text else turn.text
        )
        return tone_saying(seen, turn.cap_s if "endless" in turn.text else 1, 200)

    def _is_first_time(self):
        marker = Path(self.folder, "happened")
        is_first = not marker.exists()
        marker.touch()
        return is_first
