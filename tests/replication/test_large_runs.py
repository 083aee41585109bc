"""One changed value of a committed large run fails the check, and an honest repeat does not.

The smoke run stands in for a large one.
"""

import shutil

import numpy as np
import pandas as pd
import pytest

from vbhmm.replication.artifact import refits, verify
from vbhmm.replication.artifact.large_runs import HASHES, commit, write_hashes
from vbhmm.replication.artifact.posteriors import FILE
from vbhmm.replication.artifact.refits import refit_problems, refit_rows, with_outcome
from vbhmm.replication.plan.config import resolve
from vbhmm.replication.plan.jobs import Plan
from vbhmm.replication.resources import REFERENCE
from vbhmm.replication.stored import tables
from vbhmm.replication.stored.npz import load_arrays, save_arrays
from vbhmm.replication.stored.tables import Run

LARGE = "results/reference/smoke"


@pytest.fixture
def large(smoke, tmp_path, monkeypatch):
    commit(Run(smoke.run), tmp_path / "reference" / "smoke")
    monkeypatch.setattr(tables, "REFERENCE", tmp_path / "reference")
    return tmp_path / "reference" / "smoke"


def reader_of(folder, *names, **settings):
    """A run that does nothing but read these large runs."""
    plan = resolve({"large_runs": "open-questions", "refits": 1} | settings)
    Plan(plan.settings | {"large_runs": names}).write(folder / "config.json")
    return Run(folder)


def problems(folder, name="smoke"):
    reader_of(folder, name)
    found = verify.check(folder, {"artifacts": {}, "code": {}}).problems
    return {file: problem for file, problem in found if file.startswith("results/reference/")}


def refitted(folder, **settings):
    run = reader_of(folder, "smoke", **settings)
    run.write("refits", refit_rows(run))
    return run


def change(path, column, by, row=-1):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table.loc[table.index[row], column] = str(float(table[column].iloc[row]) + by)
    table.to_csv(path, index=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", resolve({}).settings["large_runs"])
def test_each_committed_run_is_unedited_and_adds_up(tmp_path, name):
    assert (REFERENCE / name / HASHES).is_file() and problems(tmp_path, name) == {}


@pytest.mark.slow
def test_one_changed_digit_or_a_missing_file_fails(large, tmp_path):
    assert problems(tmp_path) == {}
    files = sorted(set(large.iterdir()) - {large / HASHES, large / "config.json"})
    assert len(files) > 12
    for path in files:
        before = path.read_bytes()
        path.write_bytes(before.replace(b"1", b"2", 1))
        assert problems(tmp_path) == {
            f"{LARGE}/{path.name}": f"edited: its hash is not the one in {HASHES}"
        }
        path.write_bytes(before)
    for name in ("priors.csv", HASHES):
        (large / name).unlink()
        assert problems(tmp_path) == {f"{LARGE}/{name}": "missing"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "column", "row", "shown_in"),
    [
        # The first rows have n = 100, on which no slope rests. No refit takes a second replicate.
        ("fits", "free_energy", 1, "fits"),
        ("fits", "true_log_prob", 1, "fits"),
        ("terms", "kl", 1, "terms"),
        ("ensemble_fits", "free_energy", 0, "ensemble_fits"),
        ("ensemble_fits", "predicted_excess", -1, "ensemble_slopes"),
        ("slopes", "slope", -1, "slopes"),
        ("drifts", "gain", -1, "slopes"),
        ("ensemble_slopes", "finite_slope", -1, "ensemble_slopes"),
        ("evidence", "log_evidence", -1, "exact_slopes"),
    ],
)
def test_one_changed_value_fails_even_with_new_hashes(
    large, tmp_path, table, column, row, shown_in
):
    change(large / f"{table}.csv", column, 0.01, row)
    write_hashes(large)
    assert "but recomputing gives" in problems(tmp_path)[f"{LARGE}/{shown_in}.csv"]


def test_a_commit_that_fails_leaves_the_old_one(smoke, large, tmp_path):
    broken = shutil.copytree(smoke.run, tmp_path / "broken", ignore=lambda *_: ["cells"])
    with pytest.raises(FileNotFoundError):
        commit(Run(broken), large)
    assert list(large.parent.iterdir()) == [large] and problems(tmp_path) == {}


@pytest.mark.slow
def test_refits_from_other_starts_reproduce_and_one_changed_value_of_any_kind_fails(
    large, tmp_path
):
    run = refitted(tmp_path, search_seed=1)
    assert list(refit_problems(run)) == []
    sampled = with_outcome(run["refits"]).drop_duplicates(["table", "quantity"])
    assert set(sampled.table) == {
        *("fits", "ensemble_fits", "long_fits", "channel_fits", "evidence", "priors", "sizes")
    }
    for value in sampled.itertuples():
        stored = Run(large)[value.table].eval(value.quantity)
        row = int(np.argmin(np.abs(stored - value.stored)))
        column = value.quantity.split()[0]
        change(large / f"{value.table}.csv", column, 3 * value.tolerance, row)
    found = [problem for _, problem in refit_problems(refitted(tmp_path, search_seed=1))]
    for value in sampled.itertuples():
        own = f"{value.table}.csv of the run smoke does not reproduce: {value.quantity} of "
        assert sum(problem.startswith(own + value.case) for problem in found) == 1


@pytest.fixture
def stray(monkeypatch):
    """Let the next so many searches of symbols end a nat higher."""
    fit_cell, gaps = refits.fit_cell, []

    def strayed(*arguments):
        fit = fit_cell(*arguments)
        return fit | {"free_energy": fit["free_energy"] + (gaps.pop() if gaps else 0)}

    monkeypatch.setattr(refits, "fit_cell", strayed)
    return lambda count: gaps.extend([1.0] * count)


def test_a_search_may_stray_if_the_committed_posterior_has_the_value(large, tmp_path, stray):
    stray(1)
    run = refitted(tmp_path)
    assert list(run["refits"].attempt[:2]) == ["search", "committed posterior"]
    assert list(refit_problems(run)) == []

    stray(1)
    posteriors = load_arrays(large / FILE)
    save_arrays(large / FILE, posteriors | {"ensemble_fits": 2 * posteriors["ensemble_fits"]})
    ((_, problem),) = refit_problems(refitted(tmp_path))
    assert "ensemble_fits.csv of the run smoke does not reproduce: free_energy" in problem


@pytest.mark.parametrize(("strayed", "fails"), [(2, False), (3, True)])
def test_most_searches_may_not_stray(tmp_path, strayed, fails):
    value = {"run": "a", "table": "fits", "quantity": "free_energy", "stored": 1, "tolerance": 0.05}
    attempts = [(case, "search", 1 + (case < strayed)) for case in range(4)]
    attempts += [(case, "committed posterior", 1) for case in range(strayed)]
    run = reader_of(tmp_path, "a")
    run.write("refits", [value | {"case": c, "attempt": a, "refitted": r} for c, a, r in attempts])
    found = [problem.partition(" ended")[0] for _, problem in refit_problems(run)]
    assert found == ["3 of 4 searches"] * fails
