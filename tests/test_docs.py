import itertools
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from pydantic import BaseModel

from besttake.audio.decode import is_synthetic
from besttake.engines.registry import ENGINES
from besttake.job import Job, load_job
from besttake.takes import Flag
from besttake_cli.app import app
from tests.conftest import LINES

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
            (name if (DOCS / f"{name}.md").exists() else "engines", [*keys(ENGINES[name].options_type)])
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


def tokens(path):
    """A page's Markdown tokens, with those inside paragraphs and tables."""
    for block in MarkdownIt().enable("table").parse(path.read_text("utf-8")):
        yield block
        yield from block.children or ()


def code_blocks(path, *languages):
    return [token.content for token in tokens(path) if token.type == "fence" and token.info in languages]


def shown_commands():
    """The commands in code blocks, and those indented in a job file's comments."""
    for path in PAGES:
        comments = "\n".join(re.findall(r"(?m)^#   +(.*)", path.read_text("utf-8")))
        for block in [*code_blocks(path, "", "bash"), comments]:
            yield from re.findall(r"(?m)(?:^ *|[|] |uv run )besttake ([^|\n#]+)", block.replace("\\\n", " "))


@pytest.mark.parametrize("command", sorted(set(shown_commands())))
def test_a_command_that_the_docs_show_parses(command):
    name, *arguments = shlex.split(re.split(" [<>] ", command)[0])
    assert COMMANDS[name].make_context(name, arguments).params


def test_voice_and_voices_are_one_option_wherever_either_is():
    named = [set(each.opts) for command in COMMANDS.values() for each in command.params]
    found = [options for options in named if options & {"--voice", "--voices"}]
    assert len(found) == 8 and all(options == {"--voice", "--voices"} for options in found)


def test_every_option_that_the_docs_name_exists_and_every_command_is_in_the_readme():
    real = {option for command in COMMANDS.values() for each in command.params for option in each.opts}
    typers, uvs, pytests = (
        {"--help", "--install-completion"},
        {"--extra", "--no-sync", "--torch-backend", "--inexact", "--no-deps"},
        {"--basetemp"},
    )
    # The figures name the benchmarks' own options.
    for path in (path for path in PAGES if path.stem != "figures"):
        prose = re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
        named = {
            option
            for span in re.findall(r"`([^`]+)`", prose)
            for option in re.findall(r"(?<![\w-])--[a-z-]+", span)
        }
        assert named <= real | typers | uvs | pytests, path
    assert [name for name in COMMANDS if f"`{name}`" not in PAGES[0].read_text("utf-8")] == []


@pytest.mark.parametrize("session", code_blocks(DOCS / "text.md", "console"), ids=itertools.count(1))
def test_a_terminal_session_prints_what_the_docs_show(session, cli):
    for step in re.split(r"(?m)^[$] ", session)[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(*arguments).write_text(shown, encoding="utf-8")
        else:
            outcome = cli(*arguments)
            assert (outcome.status, outcome.out) == (0, shown)


def anchors(path):
    """Those that GitHub gives a page's headings."""
    titles = [text.content for tag, text in itertools.pairwise(tokens(path)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles}


@pytest.mark.parametrize("path", [*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")], ids=lambda path: path.name)
def test_every_relative_link_and_anchor_exists(path):
    links = [link for token in tokens(path) if (link := token.attrGet("href") or token.attrGet("src"))]
    broken = []
    for link in links:
        url = urlsplit(link)
        target = path.parent / url.path if url.path else path
        if not url.scheme and (not target.exists() or (url.fragment and url.fragment not in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readmes_sample_is_tagged_as_synthetic():
    assert is_synthetic(DOCS / "demo.mp3")


@pytest.mark.parametrize("name", ["architecture", "contributing"])
def test_every_source_file_that_a_page_names_exists(name):
    paths = re.findall(r"`((?:[\w.]+/)+(?:\w+\.(?:py|sh))?)`", page(name))
    roots = [DOCS.parent / each for each in (".", "engine/besttake", "cli/besttake_cli")]
    absent = {path for path in paths if not any((root / path).exists() for root in roots)}
    assert paths and absent <= {
        "out/store/",
        "store/damaged/",
        "store/replaced/",
        "tracks/",
        "parse/",
        "dialogue/",
        "script/",
    }


def test_the_contributors_example_test_passes(project, stand_ins):
    names = {"LINES": LINES}
    exec(re.findall(r"```python\n(.*?)```", page("contributing"), re.DOTALL)[0], names)
    names["test_editing_a_line_remakes_only_that_line"](project, stand_ins)


def test_the_contributors_example_engine_speaks(project, install_plugin):
    source = re.findall(r"```python\n(.*?)```", page("contributing"), re.DOTALL)[1]
    (install_plugin("noise", engines={"noise": "noise_engine:Noise"}) / "noise_engine.py").write_text(source)
    assert project.run("--engine", "noise", "--takes", 1).json["files"] == 3
