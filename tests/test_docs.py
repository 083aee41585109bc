"""The manual's examples run, in Python and in the shell, each page from its top to its bottom."""

import re
import subprocess
import sys

import pytest
from conftest import Checkout, output_of

from vbhmm import load
from vbhmm.replication.plan.config import read_config
from vbhmm.replication.resources import PROJECT

DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))]
# These commands take minutes or need a cluster. .ci/run and test_clusters.py run them.
ELSEWHERE = "uv run snakemake  ", "uv run snakemake --profile"
APART = "tutorial", "visits", "covariates", "correlations"  # they have tests of their own


def blocks(page, languages="python|sh"):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def follow(page, folder, monkeypatch):
    """Returns the names that its Python has defined, and all that its commands have printed."""
    checkout, names, printed = Checkout.create(folder), {}, ""
    (folder / "LICENSE").symlink_to(PROJECT / "LICENSE")
    monkeypatch.chdir(folder)
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif not code.startswith(ELSEWHERE):
            printed += output_of(checkout.start_shell(code))
    return names, printed


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the searches disagree")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and not p.name.startswith(APART)], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    names, printed = follow(page, tmp_path, monkeypatch)
    assert names or printed or page.name == "slurm.md"


@pytest.mark.slow
def test_the_analyst_s_tutorial_gives_what_it_says(tmp_path, monkeypatch):
    names, printed = follow(DOCS / "tutorial-analysis.md", tmp_path, monkeypatch)
    first, second, third = map(load, ("first", "second", "third"))
    assert first.n_states_ == second.n_states_ == third.n_states_ == 2
    assert list(first.structure_) == ["shapes"] and not second.structure_
    assert first.free_energy_ - second.free_energy_ == pytest.approx(120, abs=5)
    assert second.free_energy_ - third.free_energy_ == pytest.approx(18, abs=1)
    quoted = "".join(text for _, text in blocks(DOCS / "tutorial-analysis.md", "text"))
    assert quoted.count("\n") == 3 and "plain HMM is 378" in printed
    assert all(line.removesuffix(" ...") in printed for line in quoted.splitlines())
    assert "(travelling)  step: mean 3" in printed and "clearly depend on 'water'" in printed
    effects = third.transition_effects().query("covariate == 'water'")[1:].round(1)
    assert effects[["mean", "lower", "upper"]].values.tolist() == [
        [-1.2, -1.7, -0.6],
        [1.4, 0.8, 2],
    ]
    at = (
        names["model"].stationary_distribution(transition_covariates={"water": d})
        for d in (0.5, 2.5)
    )
    assert [shares[0] for shares in at] == pytest.approx([1 / 11, 0.9], abs=0.02)


@pytest.mark.slow
def test_the_researcher_s_tutorial_gives_what_it_says(tmp_path, monkeypatch, capsys):
    names, printed = follow(DOCS / "tutorial-replication.md", tmp_path, monkeypatch)
    assert "measured: 4.0\nTheorem 1: 4.0" in capsys.readouterr().out and "verified" in printed
    small, sweep = names["claims"].loc["limits.shared_symbols.printed"], names["slopes"]
    assert (round(float(small.measured.split()[0]), 1), small.verdict) == (4.8, "differs")
    assert list(sweep.predicted) == [3.2, 4, 5, 6] and set(sweep.verdict_predicted) == {"agrees"}


def test_the_page_on_visits_finds_the_rates_that_made_its_file(tmp_path, monkeypatch):
    model = follow(DOCS / "visits.md", tmp_path, monkeypatch)[0]["model"]
    assert model.n_states_ == 3 and model.mean_stays().iloc[-1] == float("inf")
    assert model.rate_table().iloc[1, [0, 2]].tolist() == pytest.approx([2e-3, 1e-3], rel=0.2)
    falling_ill = model.group_differences().dropna(subset="hazard_ratio").iloc[0]
    assert falling_ill.hazard_ratio_lower < 1 / 3 < falling_ill.hazard_ratio_upper < 0.6


def test_the_page_on_covariates_finds_which_effect_is_shared(tmp_path, monkeypatch):
    model = follow(DOCS / "covariates.md", tmp_path, monkeypatch)[0]["model"]
    modes = {"wind": "shared", "warmth": "own", "hours": "exposure"}
    assert model.structure_ == {"covariates": modes}
    assert model.structure_table()["mean"].tolist() == pytest.approx([-0.1, 0, 0.15], abs=0.02)


def test_the_page_on_correlations_finds_its_states_and_factors(tmp_path, monkeypatch):
    model = follow(DOCS / "correlations.md", tmp_path, monkeypatch)[0]["model"]
    assert (model.n_states_, model.covariance_, model.ranks_) == (2, "low-rank", (2, 2))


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


def test_the_example_files_are_those_that_their_script_makes(tmp_path):
    subprocess.check_call([sys.executable, DOCS / "examples" / "make.py"], cwd=tmp_path)
    made = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert made == {file.name: file.read_text() for file in (DOCS / "examples").glob("*.csv")}
