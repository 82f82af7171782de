"""Run a command with a simulated card in every Python process that it starts."""

import os
import sys
from pathlib import Path

from tests.support.simulated_card.cards import CARDS, VARIABLE

if len(sys.argv) < 3 or sys.argv[1] not in CARDS:
    sys.exit(f"Give a card ({', '.join(CARDS)}), and then a command.")
here = Path(__file__).parent
paths = filter(None, [str(here / "site"), os.environ.get("PYTHONPATH"), str(here.parents[2])])
os.environ |= {VARIABLE: sys.argv[1], "PYTHONPATH": os.pathsep.join(paths)}
os.execvp(sys.argv[2], sys.argv[2:])
