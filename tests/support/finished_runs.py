"""A finished run that is made once in a process, and copied for each test that only needs to have one."""

import shutil
from contextlib import chdir


def copy_finished_run(project, tmp_path_factory, name, *flags):
    """Fills `out` as `project.run(*flags)` would. Callers that give one `name` must have the same job."""
    original = tmp_path_factory.getbasetemp() / f"finished-{name}"
    if not original.exists():
        with chdir(shutil.copytree(".", original)):
            assert project.run(*flags).status == 0
        project.stand_ins.forget()
    shutil.copytree(original / "out", "out")
