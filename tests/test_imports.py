"""No file of the package imports itself by way of others, even inside a function or only for a type."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_files_import_each_other():
    graph = grimp.build_graph("besttake", "besttake_cli", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"Each of these imports the next: {', '.join(reversed(error.args[1]))}")
