"""The predicted free energy where the emission prior is below ½."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, theory
from vbhmm.inference.layout import Counts
from vbhmm.theory.dividing import Dividing

ONE = HMM([1], [[1]], [[0.5, 0.3, 0.2]])
TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])


@pytest.mark.parametrize("size", [3, 4, 6])
def test_twins_that_divide_the_symbols_give_the_truth(size):
    prior = Counts(np.eye(size)[0], np.full((size, size), 2.0), np.full((size, 3), 0.1))
    models = Dividing(Counts(TWO.start, TWO.transition, TWO.emission), prior, 4).models(1e10)
    true = TWO.expected_counts(1, 4).counts
    for model in models:
        assert_allclose(HMM(*prior.layout.split(model)).expected_counts(1, 4).counts, true)
    assert np.sum(models[0] == 0) - (size - 1) == min((size - 2) * 3, (size - 1) * 2)


@pytest.mark.slow
@pytest.mark.parametrize("length", [5, 40], ids=["listed", "too long to list"])
@pytest.mark.parametrize(
    ("truth", "K", "phi0"), [(ONE, 2, 2), (ONE, 3, 1.9), (ONE, 3, 4), (TWO, 3, 1.25), (TWO, 4, 0.3)]
)
def test_the_prediction_has_the_laws_slope(truth, K, phi0, length):
    low, high = (theory.free_energy(truth, n, length, K, phi0, 0.1) for n in (1e12, 1e14))
    expected = theory.slope(truth.n_states, K, 3, phi0, 0.1)
    assert_allclose((high - low) / np.log(100), expected, atol=0.01)


@pytest.mark.parametrize(("truth", "K"), [(ONE, 2), (TWO, 3)], ids=["faint", "in use"])
def test_a_blind_fit_has_the_predicted_free_energy(truth, K):
    data = truth.expected_counts(1e8, 4)
    model = VBHMM(K, start="first", transition_prior=2, emission_prior=0.1).fit(data)
    excess = model.free_energy_ + data.counts @ truth.log_prob(data)
    assert_allclose(excess, theory.free_energy(truth, 1e8, 4, K, 2, 0.1), atol=0.05)
