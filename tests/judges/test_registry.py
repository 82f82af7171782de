"""What is known of a judge before it is loaded."""

import subprocess
import sys


def test_every_judge_declares_its_rate_and_batch_size_without_torch():
    script = """
import sys
from besttake.judges.registry import JUDGES
for spec in [JUDGES[name].configure(name) for name in JUDGES if name != "onnx"]:
    assert spec.rate in (None, 16_000) and 1 <= spec.batch_size("cpu") <= spec.batch_size("cuda:0")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
