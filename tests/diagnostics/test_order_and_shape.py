"""What the order of the states gains is judged apart from how well they suit the values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import stats

from vbhmm import Sequences, check
from vbhmm.diagnostics.order import scores_of


def verdicts(model, data, **given):
    found = check(model.fit(data, **given), data, **given)
    return found.order_and_shape.is_clear.to_dict(), " ".join(found.remarks)


def lumpy(rng, high):
    """Each state's values lie in two lumps, which no normal distribution suits."""
    return rng.normal(2 * rng.integers(2, size=len(high)) + 10 * high, 0.1)


@pytest.mark.slow
def test_a_wrong_shape_does_not_hide_the_order_or_pass_for_it():
    rng, high = np.random.default_rng(0), np.arange(400) // 20 % 2
    found, said = verdicts(Plain(2, effort=0), lumpy(rng, high))
    assert found == {"order": True, "shape": True}
    assert "independent steps predicts held-out data better" in said and "nothing shows" not in said
    found, said = verdicts(Plain(2, effort=0), lumpy(rng, rng.permutation(high)))
    assert found == {"order": False, "shape": True} and "nothing shows" in said


@pytest.mark.slow
def test_states_that_only_follow_a_covariate_gain_nothing_from_their_order():
    rng, light = np.random.default_rng(0), np.arange(600) // 12 % 2
    values = rng.normal(5 * (rng.random(600) < 0.1 + 0.8 * light))
    found, said = verdicts(Plain(2, effort=0), values, transition_covariates={"light": light})
    assert not found["order"] and "beyond its covariates" in said


@pytest.mark.slow
def test_clusters_of_independent_steps_are_scored_by_their_closed_form():
    rng = np.random.default_rng(0)
    rows = [rng.normal(2 * (n % 2), 1, 5 + 20 * (n % 2)) for n in range(30)]
    data = Sequences.from_channels({"x": rows})
    model = Plain(1, n_clusters=2, effort=0).fit(data)
    means, deviations = model.hmm_.emission["x"].T
    by_cluster = [stats.norm.pdf(row[:, None], means, deviations).prod(axis=0) for row in rows]
    found = scores_of(model.posterior_, data, np.ones(data.n_steps)).unordered
    exact = np.log(by_cluster @ model.hmm_.start)
    assert_allclose(np.add.reduceat(found, data.offsets), exact, rtol=1e-4)
    assert abs(check(model, data).order_and_shape.gain["order"]) < 1e-6


def test_a_mixture_that_guesses_the_state_from_a_lag_shows_no_wrong_shape():
    values = np.random.default_rng(0).normal(4 * (np.arange(800) // 12 % 2))
    found, said = verdicts(Plain(2, lags=1, effort=0), values)
    assert found == {"order": True} and "shape" not in said and "beyond its lags" in said
