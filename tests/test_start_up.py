"""The commands that load no model stay fast by importing only what their input needs."""

import subprocess
import sys

import pytest

from tests.benchmarks.start_up import commands

SLOW_IMPORTS = {
    *"torch torchaudio transformers onnxruntime librosa scipy matplotlib".split(),
    *"av joblib PIL soxr bs4 markdown_it chardet openpyxl pysubs2 pylatexenc".split(),
    *"py3langid opencc pypinyin rjieba jieba phonemizer rich wordfreq".split(),
}
FOR_A_VOICE = {"av", "joblib"}
PROGRAM = """
import sys
from besttake_cli.app import invoke
status = invoke(sys.argv[1:])
print("imported:", *sys.modules)
sys.exit(status)
"""


@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("text-en-numbers", set()),
        ("text-zh", set()),
        ("text-hi", set()),
        ("run", FOR_A_VOICE),
        ("book-text", {*FOR_A_VOICE, "PIL", "py3langid", "rich", "wordfreq"}),
    ],
)
@pytest.mark.slow
def test_a_command_imports_no_slow_library_that_it_does_not_need(tmp_path, name, needed):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *commands(tmp_path)[name]], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    imported = set(done.stdout.rpartition("imported:")[2].split())
    assert "besttake.text.chunks" in imported and imported & SLOW_IMPORTS <= needed
