import re
import shlex
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from besttake.engines.registry import ENGINES
from besttake.job import Job, load_job
from besttake.takes import Flag
from besttake_cli.app import app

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
            (name if name in ("f5", "kokoro") else "engines", [*keys(ENGINES[name].options_type)])
            for name in ENGINES
        ),
    ],
)
def test_every_setting_and_flag_is_documented(name, terms):
    assert [term for term in terms if not re.search(rf"`{term}[`.]", page(name))] == []


def test_the_example_job_loads(tmp_path):
    (example,) = re.findall(r"```toml\n(.*?)```", page("jobs"), re.DOTALL)
    (tmp_path / "task.toml").write_text(example)
    assert load_job(tmp_path / "task.toml", {}).texts()["zh"] == tmp_path / "chinese.txt"


PAGES = [DOCS.parent / "README.md", *DOCS.glob("*.md"), *DOCS.parent.glob("manifests/*.toml")]
COMMANDS = typer.main.get_command(app).commands


def shown_commands():
    """Those in blocks of code, and those indented in a job file's comments."""
    for path in PAGES:
        text = path.read_text("utf-8")
        comments = "\n".join(re.findall(r"(?m)^#   +(.*)", text))
        blocks = [*re.findall(r"```\n(.*?)```", text, re.DOTALL), comments]
        for block in blocks:
            yield from re.findall(r"(?m)(?:^|[|] |uv run )besttake ([^|\n#]+)", block.replace("\\\n", " "))


@pytest.mark.parametrize("command", sorted(set(shown_commands())))
def test_a_command_that_the_docs_show_parses(command):
    name, *arguments = shlex.split(command)
    assert COMMANDS[name].make_context(name, arguments).params


def test_every_option_that_the_docs_name_exists_and_every_command_is_in_the_readme():
    real = {option for command in COMMANDS.values() for each in command.params for option in each.opts}
    others = {
        "--help",
        "--install-completion",
        "--extra",
        "--compile",
    }
    # The figures name the benchmarks' own options.
    for path in (path for path in PAGES if path.stem != "figures"):
        prose = re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
        named = {
            option
            for span in re.findall(r"`([^`]+)`", prose)
            for option in re.findall(r"(?<![\w-])--[a-z-]+", span)
        }
        assert named <= real | others, path
    assert [name for name in COMMANDS if f"`{name}`" not in PAGES[0].read_text("utf-8")] == []


@pytest.mark.parametrize("path", [path for path in PAGES if path.suffix == ".md"], ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / file if file else path
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if heading else [""]
        assert heading in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings], (
            heading
        )
