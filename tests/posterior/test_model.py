"""A posterior never changes, and serves wherever its estimator does."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from plain import Plain

from vbhmm import HMM, VBHMM, check, load, plots
from vbhmm.display.style import as_bytes

DATA = HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.2, 0.8]]).sample(20, 30, 0)


@pytest.fixture
def model():
    return VBHMM(2, transition_prior=np.ones((2, 2)), effort=0).fit(DATA)


def test_nothing_of_a_fit_can_be_edited(model):
    with pytest.raises(FrozenInstanceError):
        model.posterior_.state_labels = ("a", "b")
    with pytest.raises(AttributeError):
        model.free_energy_ = 0.0
    with pytest.raises(ValueError, match="read-only"):
        model.transition_posterior_[0, 0] = 1.0
    model.free_energy_by_size_.clear()
    assert model.free_energy_by_size_[2] == model.free_energy_


def test_a_posterior_outlasts_the_next_fit(model):
    kept, before = model.posterior_, model.log_prob(DATA)
    model.fit("abccab")
    assert (kept.alphabet, model.alphabet_) == ((0, 1), ("a", "b", "c"))
    assert_array_equal(kept.log_prob(DATA), before)


def test_a_model_is_saved_with_the_arguments_of_its_fit(model, tmp_path):
    model.transition_prior[0, 0] = 7.0
    model.set_params(n_states=5, topology="left-to-right").save(tmp_path / "model.json")
    loaded = load(tmp_path)
    assert (loaded.n_states, loaded.topology) == (2, "full")
    assert loaded.transition_prior == model.priors_["transition_prior"] == [[1, 1], [1, 1]]


def test_a_posterior_corrects_its_intervals_and_is_pickled_without_the_data(model):
    copy = pickle.loads(pickle.dumps(model.posterior_))
    corrected, own = copy.credible_intervals(), copy.credible_intervals(method="vb")
    assert_frame_equal(corrected, copy.credible_intervals(data=DATA))
    assert (corrected.upper - corrected.lower).sum() > 1.2 * (own.upper - own.lower).sum()
    assert DATA.codes.tobytes() not in pickle.dumps(model.posterior_)


def test_checks_plots_and_descents_take_a_posterior(model):
    posterior = model.posterior_
    assert check(posterior, DATA).remarks == check(model, DATA).remarks
    assert as_bytes(plots.transition_graph(posterior)) == as_bytes(plots.transition_graph(model))
    assert len({VBHMM().fit(DATA, init=each).free_energy_ for each in (model, posterior)}) == 1


def test_the_long_run_of_two_states_has_a_closed_form():
    model = Plain(2).fit(list("aaaaabbb" * 30))
    leaves = 1 - np.diag(model.hmm_.transition)
    np.testing.assert_allclose(model.stationary_distribution(), leaves[::-1] / leaves.sum())
    np.testing.assert_allclose(model.mean_stays(), 1 / leaves)


def test_in_the_long_run_each_cluster_keeps_its_share_and_a_last_state_has_all_of_it():
    data = [list("aaaabbbb")] * 30 + [list("ccccdddd")] * 10
    model = VBHMM(2, n_clusters=2, topology="forward", effort=0).fit(data)
    np.testing.assert_allclose(model.stationary_distribution(), [0, 31 / 42, 0, 11 / 42], atol=1e-4)
    assert np.isinf(model.mean_stays()).tolist() == [False, True, False, True]
