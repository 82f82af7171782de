"""The program that each training process runs: `python -I program.py LESSON DEVICE_KIND COORDINATOR_PID`.

It reports in JSON Lines, each after a mark that tells it from whatever the libraries print.
"""

import importlib
import json
import runpy
import sys
import threading
import traceback
from pathlib import Path

MARK = "besttake: "


def main(lesson_file: str, device_kind: str, coordinator: str) -> int:
    runpy.run_path(str(Path(__file__).parents[2] / "engines/isolated/child.py"))["import_besttake"]()
    from besttake.errors import BesttakeError, InputError, describe, is_out_of_memory
    from besttake.models.processes import exit_with

    threading.Thread(target=exit_with, args=(int(coordinator),), daemon=True).start()
    try:
        from besttake.adapt.training.lesson import Lesson
        from besttake.adapt.training.loop import Training

        lesson = Lesson.model_validate(json.loads(Path(lesson_file).read_bytes()))
        trainee = importlib.import_module(f"besttake.adapt.training.{lesson.engine}").TRAINEE
        Training(lesson, trainee, device_kind == "cuda", _report).run()
    except Exception as error:  # The coordinator puts it to the user.
        traceback.print_exc()
        message = str(error) if isinstance(error, BesttakeError) else f"Training failed ({describe(error)})."
        if is_out_of_memory(error):
            message = "Training ran out of memory. Lower batch_s, and raise accumulate to make up for it."
        _report({"failed": message, "is_input": isinstance(error, InputError)})
        return 1
    return 0


def _report(message: dict[str, object]) -> None:
    sys.stdout.write(f"\n{MARK}{json.dumps(message)}\n")
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
