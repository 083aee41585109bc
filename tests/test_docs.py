"""The manual's examples run, in Python and in the shell, and give what their pages say."""

import re
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from types import SimpleNamespace

import page_claims
import pytest
from conftest import Checkout, output_of

from vbhmm.replication.plan.config import read_config
from vbhmm.replication.resources import PROJECT

DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))]
# These commands take minutes or need a cluster. .ci/run and test_clusters.py run them.
ELSEWHERE = "uv run snakemake  ", "uv run snakemake --profile"


def blocks(page, languages="python|sh"):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def follow(page, folder):
    """Returns the names that its Python has defined, and all that its examples have printed."""
    checkout, names, printed = Checkout.create(folder), {}, StringIO()
    (folder / "LICENSE").symlink_to(PROJECT / "LICENSE")
    for language, code in blocks(page):
        if language == "python":
            with redirect_stdout(printed):
                exec(code, names)
        elif not code.startswith(ELSEWHERE):
            printed.write(output_of(checkout.start_shell(code)))
    return SimpleNamespace(**names), printed.getvalue()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the searches disagree")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p.name != "slurm.md"], ids=lambda p: p.name
)
def test_the_examples_of_a_page_give_what_it_says(page, tmp_path, monkeypatch):
    says = getattr(page_claims, page.stem.lower().replace("-", "_"))
    monkeypatch.chdir(tmp_path)
    says(*follow(page, tmp_path))


def test_ci_runs_the_two_commands_of_the_readme():
    commands = [line.partition("#")[0].strip() for line in blocks(PAGES[0])[0][1].splitlines()]
    script = [line.strip() for line in (PROJECT / ".ci" / "run").read_text().splitlines()]
    assert commands == ["uv run snakemake", "uv run pytest"]
    assert all(any(line.startswith(each) for line in script) for each in commands)


def test_the_long_runs_that_the_manual_names_can_be_planned(fresh):
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(r"`uv run snakemake ((?:results|--configfile config)/\S+)`", text))
    assert len(named) > 5
    for arguments in map(str.split, sorted(named)):
        config = arguments[1] if len(arguments) > 1 else "config/default.yaml"
        assert fresh.pending(*arguments[: len(arguments) % 2], config=config)["total"]


def test_the_example_config_is_valid(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(DOCS / "config.md", "yaml")[0][1])
    assert len(read_config(tmp_path / "mine.yaml").cells) == 6


def test_every_page_is_in_the_readme_s_table():
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)\)", PAGES[0].read_text(encoding="utf-8")))
    assert linked == {page.relative_to(PROJECT).as_posix() for page in PAGES[1:]}


@pytest.mark.slow
def test_the_example_files_are_those_that_their_script_makes(tmp_path):
    subprocess.check_call([sys.executable, DOCS / "examples" / "make.py"], cwd=tmp_path)
    made = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert made == {file.name: file.read_text() for file in (DOCS / "examples").glob("*.csv")}
