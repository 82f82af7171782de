"""A wrapper with no model, which misbehaves when its text says so."""

import os
import signal
import sys
import time
from pathlib import Path

from besttake.engines.wrapper import Wrapper, WrapperSpec
from besttake.models.weights import Pretrained
from tests.support.stand_ins import RATE, tone_saying


class Unruly(Wrapper):
    def open(self, folder):
        self.folder, self.prompts = folder, 0
        (folder / "pid").write_text(str(os.getpid()))
        (folder / f"loaded-{os.getpid()}").touch()
        if (folder / "damaged").exists():
            raise ValueError("its weights are damaged")

    def prompt(self, audio, transcript):
        self.prompts += 1
        return transcript

    def generate(self, requests):
        print("chatter", os.read(0, 100))
        os.write(1, b"\x80\x04chatter from a C library\n")
        if any("greedy" in request.text for request in requests) and len(requests) > 1:
            raise RuntimeError("CUDA out of memory")
        return [self._say(request).samples for request in requests]

    def _say(self, request):
        if "crash" in request.text and self._is_first_time():
            print("last words", file=sys.stderr, flush=True)
            os.abort()
        if "hang" in request.text and self._is_first_time():
            (self.folder / f"hung-{os.getpid()}").touch()
            if "frozen" in request.text:  # Not even the thread that watches its worker runs.
                os.kill(os.getpid(), signal.SIGSTOP)
            time.sleep(600)
        if "meet" in request.text:  # It ends only once three are under way.
            (self.folder / request.text).touch()
            while len(list(self.folder.glob("meet*"))) < 3:
                time.sleep(0.01)
        if "fail" in request.text:
            raise KeyError("no such token")
        seen = (
            f"{request.text}|{request.prompt}|{self.prompts}|{self.language}"
            if "echo" in request.text
            else request.text
        )
        return tone_saying(seen, request.cap_s if "endless" in request.text else 1, 200)

    def _is_first_time(self):
        marker = Path(self.folder, "happened")
        is_first = not marker.exists()
        marker.touch()
        return is_first


class UnrulySpec(WrapperSpec):
    engine_type, pretrained, required_files = Unruly, (Pretrained("model"),), ("weights",)
    languages, scripts, rate, gpu_batch = ("en",), ("Latin",), RATE, 4
    requirements = Path("unruly.txt")
