from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import HMM, VBHMM, Sequences
from vbhmm.inference import forward_backward
from vbhmm.replication.experiments.lockstep import PausingVBHMM, in_lockstep

TWO = HMM([1, 0], [[0.7, 0.3], [0.4, 0.6]], [[0.8, 0.15, 0.05], [0.1, 0.25, 0.65]])


def together(data_sets, **arguments):
    models = in_lockstep([partial(PausingVBHMM(**arguments).fit, data) for data in data_sets])
    return [model.free_energy_ for model in models]


def one_by_one(data_sets, **arguments):
    return [VBHMM(**arguments).fit(data).free_energy_ for data in data_sets]


@pytest.mark.slow
def test_fits_in_lockstep_are_the_fits_made_one_by_one_in_fewer_passes(monkeypatch):
    data = [TWO.sample_counts(n, 4, seed) for seed, n in enumerate((100, 10**5, 10**9, 10**9))]
    passes, real = [], forward_backward.expected_counts
    monkeypatch.setattr(
        forward_backward, "expected_counts", lambda *a: passes.append(1) or real(*a)
    )
    arguments = {"n_states": 3, "transition_prior": 0.1, "start": "first"}
    ours, n_shared = together(data, **arguments), len(passes)
    assert_allclose(ours, one_by_one(data, **arguments), rtol=0, atol=0.01)
    assert n_shared < 0.75 * (len(passes) - n_shared)


def test_fits_of_other_patterns_share_no_batch():
    rows = ([[0, 0, 0], [1, 1, 1]], [[0, 1, 0], [1, 0, 0]], [[0, 0], [0, 1, 1, 1]])
    data = [Sequences(each, counts=np.array([30, 50])) for each in rows]
    assert_allclose(together(data, n_states=2), one_by_one(data, n_states=2), rtol=1e-12)


def test_an_error_in_one_fit_reaches_the_caller():
    with pytest.raises(ValueError, match="no symbol"):
        together([[0, 1, 1], []], n_states=2)
