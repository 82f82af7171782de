"""Model files whose code, if it were run, would only make an empty folder."""

import json
import os


class Pickled:
    def __init__(self, canary):
        self._canary = canary

    def __reduce__(self):
        return os.mkdir, (str(self._canary),)


def edit_json(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def add_custom_code(config, canary, **entries):
    """`entries` of the JSON file `config` name the class `custom.Custom`."""
    config.with_name("custom.py").write_text(f"import os\nos.mkdir({str(canary)!r})\nclass Custom: ...\n")
    edit_json(config, **entries)
