import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from besttake.engines.registry import ENGINES
from besttake.job import Job, load_job
from besttake.takes import Flag

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def keys(settings, prefix=""):
    for name, field in settings.model_fields.items():
        is_table = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        yield from keys(field.annotation, f"{name}.") if is_table else [prefix + name]


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("jobs", [*keys(Job)]),
        ("output", [*Flag]),
        ("engines", [*ENGINES]),
        *(
            (name if name in ("f5", "kokoro") else "engines", [*keys(e.options)])
            for name, e in ENGINES.items()
        ),
    ],
)
def test_every_setting_and_flag_is_documented(name, terms):
    assert [term for term in terms if not re.search(rf"`{term}[`.]", page(name))] == []


def test_the_example_job_loads(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", page("jobs"), re.DOTALL)
    (tmp_path / "task.toml").write_text(example)
    assert load_job(tmp_path / "task.toml", {}).texts()["zh"] == tmp_path / "chinese.txt"
