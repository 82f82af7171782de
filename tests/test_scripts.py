"""The benchmarks and scripts are run by hand, so nothing else would notice that a rename has broken one."""

import ast
import pkgutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = [*ROOT.glob("scripts/*.py"), *ROOT.glob("tests/benchmarks/*.py")]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_all_that_a_script_imports_from_the_project_exists(script):
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("besttake", "tests.")):
            for name in node.names:
                assert pkgutil.resolve_name(f"{node.module}.{name.name}") is not None
