"""With default settings, estimates are right whatever the scales of the states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain

from vbhmm import HMM, Sequences
from vbhmm.replication.plan.ensembles import draw_truth


def fit(values, kind="gaussian", **arguments):
    data = Sequences.from_channels({"x": values}, kind)
    model = Plain(**arguments).fit(data)
    table = model.emission_table()
    order = np.argsort(table.iloc[:, 0].to_numpy())
    return model, table.to_numpy()[order], np.argsort(order)[model.decode(data)[0]]


def blocks(n_steps, length, n_states):
    return np.arange(n_steps) // length % n_states


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("apart", [1e3, 1e5])
def test_far_states_keep_their_widths(rng, apart):
    states = blocks(200, 20, 2)
    values = rng.normal(apart * states)
    model, found, _ = fit(values, n_states=2)
    assert_allclose(found[:, 1], [values[states == k].std() for k in (0, 1)], rtol=0.02)
    rows = model.credible_intervals().query("outcome == 'sd'")
    assert (rows.lower < 1).all() and (rows.upper > 1).all() and (rows.upper < 1.3).all()


@pytest.mark.parametrize("n_states", [None, 3])
def test_near_states_stay_apart_beside_a_far_one(rng, n_states):
    states = blocks(600, 25, 3)
    _, found, path = fit(rng.normal(np.array([0, 6, 2000])[states]), n_states=n_states)
    assert len(found) == 3 and (path == states).mean() >= 0.99


@pytest.mark.parametrize("outlier", [9999, -999, 1e9])
def test_an_outlier_merges_no_states(rng, outlier):
    states = blocks(80, 10, 2)
    values = rng.normal(5 * states)
    values[33] = outlier
    path = fit(values)[2] - (outlier < 0)
    assert (np.delete(path == states, 33)).mean() > 0.97


def test_widths_that_differ_a_thousandfold(rng):
    widths = np.array([1e-3, 1, 1e3])
    found = fit(rng.normal(0, widths[blocks(600, 30, 3)]))[1]
    assert_allclose(np.sort(found[:, 1]), widths, rtol=0.15)


@pytest.mark.parametrize(("deviation", "step"), [(0.5, 1), (4, 5), (0.06, 0.1)])
def test_rounding_adds_neither_states_nor_width(rng, deviation, step):
    values = (rng.normal(0, deviation, 2000) / step).round() * step
    ((_, found),) = fit(values)[1]
    assert deviation * 0.97 < found < values.std() * 1.001


@pytest.mark.parametrize(("levels", "n_steps"), [((0, 50, 100), 300), ((0.5, 50.5, 100.5), 60)])
def test_exact_levels_have_next_to_no_width(levels, n_steps):
    found = fit(np.array(levels, float)[blocks(n_steps, 20, 3)])[1]
    assert_allclose(found, np.column_stack([levels, np.zeros(3)]), atol=0.05)


@pytest.mark.parametrize(("low", "high"), [(0.005, 5), (0.5, 1e4)])
def test_a_rare_high_rate_is_not_pulled_down(rng, low, high):
    counts = rng.poisson(low, 5000)
    counts[1000:1020] = rng.poisson(high, 20)
    assert_allclose(fit(counts, "poisson")[1][-1, 0], counts[1000:1020].mean(), rtol=0.07)


def test_a_constant_channel_changes_no_path(rng):
    values = rng.normal(3 * blocks(200, 20, 2))
    data = Sequences.from_channels({"x": values, "same": np.full(200, 2.5)}, "gaussian")
    model = Plain().fit(data)
    assert_allclose(model.emission_table("same"), [[2.5, 0]] * 2, atol=1e-3)
    assert_allclose(
        np.sort(model.emission_table("x"), axis=0), np.sort(fit(values)[1], axis=0), atol=0.01
    )
    other = {"x": values, "same": np.full(200, 2.6)}
    assert (model.decode(other)[0] == model.decode(data)[0]).all()


def test_a_level_that_has_lasted_is_forecast_to_last(rng):
    """A rate that climbs and falls through neighbouring levels, and ends at a new low."""
    levels = np.repeat([2, 4, 6, 9, 6, 4, 2, 4, 6, 9, 6, 4, 2, 0.2], [20] * 13 + [8])
    values = rng.normal(levels, levels / 15)
    assert fit(values)[0].forecast({"x": values}).iloc[0, 0] < 0.6
    assert fit(values, transition_prior=1)[0].forecast({"x": values}).iloc[0, 0] > 1


@pytest.mark.slow
@pytest.mark.parametrize("others", [{}, {"emission_prior": 1, "start_prior": 1}])
@pytest.mark.parametrize(
    "drawn", [(1, 4, 11), (1, 3, 271), (0.3, 4, 255), (0.3, 3, 259), (0.3, 4, 16), (0.3, 3, 69)]
)
def test_a_small_prior_traps_no_search(drawn, others):
    """On each of these truths, the entries that EM lets die are not the best ones."""
    truth = draw_truth(2005, "full", drawn[0], 3, *drawn[1:]).hmm()
    data, given = (
        truth.expected_counts(10**8, 5),
        {"transition_prior": 0.1, "start": "first"} | others,
    )
    blind = Plain(**given).fit(data)
    assert blind.n_active_states_ == 3
    assert blind.free_energy_ < Plain(**given).fit(data, init=truth).free_energy_ + 0.1


@pytest.mark.parametrize("prior", [0.02, "auto"])
def test_a_new_descent_from_a_mixture_gains_nothing(rng, prior):
    moves = [np.triu(rng.dirichlet(np.ones(3), 3)) + 3 * np.eye(3) for _ in range(2)]
    hmms = [
        HMM([0.8, 0.1, 0.1], m / m.sum(1, keepdims=True), rng.dirichlet(np.full(6, 0.2), 3))
        for m in moves
    ]
    data = [row for hmm in hmms for row in hmm.sample(40, 8, rng)]
    priors = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), prior)
    model = Plain(3, n_clusters=2, effort=0, **priors)
    lowest = model.fit(data).free_energy_
    assert Plain(**model.get_params()).fit(data, init=model).free_energy_ > lowest - 0.5


def test_a_state_of_exact_zeros_can_be_fixed_as_it_was_fitted(rng):
    values = rng.normal(3, 1, 200).round(1) * blocks(200, 10, 2)
    model = Plain(2).fit(values)
    again = Plain(2, fixed={"emission": {"x": model.emission_table()}}).fit(values, init=model)
    assert_allclose(again.hmm_.transition, model.hmm_.transition, atol=0.01)
