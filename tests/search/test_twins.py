from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, Sequences
from vbhmm.inference.trellis import Trellis
from vbhmm.replication.experiments.lockstep import PausingVBHMM, in_lockstep
from vbhmm.search import twins
from vbhmm.search.pattern_table import PatternTable

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])


@pytest.mark.slow
def test_seeds_agree_on_the_best_twins(monkeypatch):
    learner = partial(PausingVBHMM, 4, transition_prior=3, emission_prior=1, start="first")
    data = [TWO.sample_counts(10**9, 5, seed) for seed in range(12)]
    models = in_lockstep(
        [partial(learner(random_state=seed).fit, each) for each in data for seed in range(3)]
    )
    assert {model.n_active_states_ for model in models} == {4}
    found = np.reshape([model.free_energy_ for model in models], (12, 3))
    # Seeds disagree on about one data set in five, and rounding decides on which.
    spreads = np.ptp(found, axis=1)
    assert (spreads > 0.05).sum() <= 6 and spreads.max() < 3
    monkeypatch.setattr(twins, "arrange", lambda *_: None)
    without = [each.free_energy_ for each in in_lockstep([partial(learner().fit, d) for d in data])]
    assert np.mean(without) > found.mean() + 0.05


def test_a_miniature_keeps_the_noise_in_standard_errors():
    data = TWO.sample_counts(10**10, 3, random_state=0)
    probabilities = np.exp(TWO.log_prob(data))
    small = PatternTable(Trellis(data)).miniature(np.log(probabilities) - 7, 1e-4)

    def noise(counts, n):
        return (counts - n * probabilities) / np.sqrt(n * probabilities)

    assert_allclose(noise(small, 1e6), noise(data.counts, 1e10), atol=1e-8)


def test_patterns_are_compared_among_those_with_the_same_gaps():
    rows = [[0, 0], [0, 1], [1, 0], [1, 1], [0, None], [1, None], [None, 0], [None, 1]]
    data = Sequences(rows, counts=[400, 100, 100, 400, 5000, 5000, 5000, 5000])
    table = PatternTable(Trellis(data))
    coin = HMM([1], [[1]], [[0.5, 0.5]])
    sticky = HMM([0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]], np.eye(2))
    assert table.is_explained_by(data.counts @ sticky.log_prob(data))
    assert not table.is_explained_by(data.counts @ coin.log_prob(data))
    assert_allclose(table.miniature(sticky.log_prob(data), 0.01), data.counts / 100)
