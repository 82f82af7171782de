"""What the training processes are given."""

from pathlib import Path

from besttake.engines.training import Recipe, Task


class ScheduledTask(Task):
    """An engine's task, with the job's recipe and folders."""

    recipe: Recipe
    package: tuple[str, str | None]
    """The name and file of the package that holds `trainable`, which an engine's own environment lacks."""
    work: Path
    """For its checkpoints."""
    features: Path
    """For the examples once encoded. Tasks with the same examples share it."""
    export: Path
    """For the files that differ from the base's."""
