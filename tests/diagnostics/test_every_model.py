"""Every model that `fit` accepts gets a verdict, and a page."""

import numpy as np
import pandas as pd
import pytest
from command_line import run
from varied_models import case

from vbhmm import VBHMM, Sequences, check

CASES = [
    (["gaussian"], "many", ["emission label", "lags"]),
    (["categorical"], "many", ["transition label", "known"]),
    (["gaussian", "poisson"], "few", ["emission label", "transition label", "weights"]),
    (["gamma"], "many", ["groups", "clusters", "repeats"]),
    (["von-mises"], "long and short", ["left-to-right", "gaps", "constant"]),
    (["student"], "one very short", ["fixed", "rounded"]),
    (["negative-binomial"], "one step each", ["transition number"]),
    (["categorical"], "many", ["ending", "partial_fit"]),
]


@pytest.mark.slow
@pytest.mark.parametrize("description", CASES, ids=str)
def test_it_is_compared_with_its_rivals(description):
    own = case(*description)
    found = check(own.fitted(), own.data, **own.given)
    tables = found.comparison.drop(columns=["accuracy", "accuracy_se"]), found.order_and_shape
    assert all(np.isfinite(each.to_numpy(float)).all() for each in tables)
    assert np.isfinite(list(found.criteria.values())).all() and "held-out data" in found.remarks[0]


def subjects(levels):
    rng, high = np.random.default_rng(0), np.arange(30) // 10 % 2
    offsets = 20 * np.unique(levels, return_inverse=True)[1]
    return Sequences.from_channels({"x": rng.normal(4 * high + offsets[:, None])})


@pytest.mark.slow
@pytest.mark.parametrize("levels", [["c", *"ab" * 9, "a"], list("abcde" * 4), list("aaaab" * 5)])
def test_a_level_that_few_subjects_have_is_learned_from_their_other_steps(levels):
    data, given = subjects(levels), {"emission_covariates": {"site": levels}}
    model = VBHMM(2, effort=0).fit(data, **given)
    ours = check(model, data, **given).comparison.log_prob["this HMM"]
    assert abs(ours - model.score(data, **given) / data.n_steps) < 0.1


def test_data_that_lack_a_level_of_the_fit_are_checked():
    levels = list("abc" * 7)
    data = subjects(levels)
    model = VBHMM(2, effort=0).fit(data, emission_covariates={"site": levels})
    found = check(model, data[::3], emission_covariates={"site": ["a"] * 7})
    assert found.order_and_shape.is_clear["order"]


@pytest.mark.slow
def test_the_command_writes_the_page_of_a_subject_with_a_level_of_its_own(tmp_path):
    levels = np.repeat(["c", *"ab" * 9, "a"], 30)
    values = np.ravel(list(subjects(levels[::30])))
    rows = pd.DataFrame({"id": np.arange(600) // 30, "x": values, "site": levels})
    rows.to_csv(path := tmp_path / "subjects.csv", index=False)
    options = "--channels", "x", "--emission-covariates", "site", "--states", 2, "--effort", 0
    assert run("fit", path, *options, "--out", tmp_path / "out") == 0
    assert "gains from the order" in (tmp_path / "out/summary.html").read_text()


@pytest.mark.slow
def test_a_model_with_a_prior_for_one_channel_is_checked():
    given = case(["categorical", "gaussian"], "few", [])
    given.arguments["emission_prior"] = {"x0": [[2, 1, 0.5], [0.5, 1, 2]]}
    assert check(given.fitted(), given.data).order_and_shape.is_clear["order"]
