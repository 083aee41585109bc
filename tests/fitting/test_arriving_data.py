"""`partial_fit` and the continued filter, against one pass over all the data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.common.errors import InputError
from vbhmm.priors.variances import after_update

UNIFORM = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1}
TRUTH = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])


def test_with_known_states_it_is_exact():
    data, paths = TRUTH.sample_paths(30, 20, 0)
    whole, model = VBHMM(2, **UNIFORM).fit(data, states=paths), VBHMM(2, **UNIFORM)
    for own in (slice(10), slice(10, 11), slice(11, 30)):
        model.partial_fit(data[own], states=paths[own])
    assert_allclose(model.free_energy_, whole.free_energy_)
    assert_allclose(model.transition_posterior_, whole.transition_posterior_)
    assert_allclose(model.credible_intervals().upper, whole.credible_intervals().upper, rtol=1e-4)


def test_with_hidden_states_it_comes_close_to_one_fit_and_so_do_its_intervals(tmp_path):
    data, model = TRUTH.sample(600, 40, 0), VBHMM(2, **UNIFORM)
    for first in range(0, 600, 150):
        model.partial_fit(data[first : first + 150]).save(tmp_path / "model.json")
        model = load(tmp_path / "model.json")
    whole = VBHMM(2, **UNIFORM).fit(data, init=model)
    assert 0 < model.free_energy_ - whole.free_energy_ < 30
    ours, theirs = (each.credible_intervals() for each in (model, whole))
    assert_allclose(ours["mean"], theirs["mean"], atol=0.05)
    widths = (ours.upper - ours.lower) / (theirs.upper - theirs.lower)
    assert widths.between(0.9, 2).all()  # at worst, the first quarter of the data decides alone


def test_the_variance_after_an_update_is_that_of_simulated_updates():
    """Each part of 100 steps tells a mean as much as a quarter of that would if it were seen."""
    first, second = np.random.default_rng(0).normal(0, 25**-0.5, (2, 100_000))
    updated = (100 * first + 25 * second) / 125
    ratio = after_update(np.array(4.0), np.array(200 / 125), np.array(100), np.array(200))
    assert_allclose(ratio / 200, updated.var(), rtol=0.02)


@pytest.mark.parametrize(("kind", "lags"), [("gaussian", 0), ("gaussian", 1), ("student", 0)])
def test_calm_days_do_not_erase_the_volatile_state(kind, lags):
    rng = np.random.default_rng(0)
    returns = rng.normal(0, np.where(np.arange(600) // 50 % 3, 0.5, 2.0))
    model = VBHMM(2, lags=lags).fit(Sequences.from_channels({"x": returns}, kind))
    before, earlier = model.emission_table(), model.posterior_
    model.partial_fit(calm := rng.normal(0, 0.5, 20))
    assert_allclose(model.emission_table(), before, rtol=0.1, atol=0.03)
    moves = model.transition_posterior_ - earlier.parameters.posterior.transition
    assert_allclose(moves.sum(), 19)
    assert 0 < model.free_energy_ - earlier.free_energy + earlier.score(calm) < 2


def test_clusters_groups_and_fixed_parts_are_carried_too():
    data = [list("aabbbbbbbbbb")] * 30 + [list("aaaaaaaaaabb")] * 30 + [list("cccccccccccc")] * 20
    groups = ["early"] * 30 + ["late"] * 50
    model = VBHMM(2, n_clusters=2, effort=0).fit(data, groups=groups)
    early, shares = model.transition_table("early"), model.cluster_table()
    model.partial_fit(data[-20:], groups=groups[-20:])
    assert_allclose(model.transition_table("early").iloc[:2], early.iloc[:2], atol=1e-3)
    assert_allclose(model.cluster_table(), [shares.loc["early"], [31 / 72, 41 / 72]], atol=0.01)

    fair = VBHMM(2, fixed={"emission": [[0.5, 0.5], None]}).fit(list("HTHHTTHTHHHHHHHHHHHHHTHTT"))
    assert_allclose(fair.partial_fit(list("HHHHHHHHHHHH")).emission_table().iloc[0], 0.5)


def test_data_that_the_model_cannot_take_leave_it_as_it_was():
    model = VBHMM(2, fixed={"transition": np.eye(2), "emission": np.eye(2)}).fit(
        [list("aa"), list("bb")]
    )
    before = model.posterior_
    for data, cause in (
        ("ac", "not in the alphabet"),
        ("aab", "position 2"),
        ([None], "nothing to fit"),
    ):
        with pytest.raises(InputError, match=cause):
            model.partial_fit(data)
    assert model.posterior_ is before


@pytest.mark.parametrize("lags", [0, 2])
def test_a_continued_filter_gives_the_rows_of_the_whole(lags):
    rng = np.random.default_rng(0)
    x, y, dose = rng.normal(np.arange(90) // 15 % 2 * 2, size=(3, 2, 90))
    x[0, 40] = y[1, 60] = x[1, 60] = np.nan
    groups = ["a", "b"]

    def piece(steps):
        data = Sequences.from_channels({"x": list(x[:, steps]), "y": list(y[:, steps])}, "gaussian")
        return {"data": data, "emission_covariates": {"dose": list(dose[:, steps])}}

    model = VBHMM(2, lags=lags, covariance="full", effort=0).fit(**piece(slice(90)), groups=groups)
    running, found = model.filter(groups=groups), []
    for steps in map(slice, edges := [0, 1, 2, 41, 60, 61], [*edges[1:], 90]):
        found.append(running.update(**piece(steps)))
        running = pickle.loads(pickle.dumps(running))
    whole = model.state_probabilities(**piece(slice(90)), filtered=True, groups=groups)
    pd.testing.assert_frame_equal(pd.concat(found).sort_index(), whole)
    assert_allclose(running.log_prob, model.log_prob(**piece(slice(90)), groups=groups))


def test_a_filter_survives_what_it_refuses():
    model = VBHMM(2, fixed={"transition": np.eye(2), "emission": np.eye(2)}).fit(
        [list("aa"), list("bb")]
    )
    running = model.filter()
    running.update([list("a"), list("b")])
    for data, cause in (
        ([list("a")], "follows 2 sequences"),
        ([list("a"), list("a")], "sequence 1"),
    ):
        with pytest.raises(InputError, match=cause):
            running.update(data)
    assert running.update([list("a"), list("b")]).index.tolist() == [(0, 1), (1, 1)]
