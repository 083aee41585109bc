"""Maximum likelihood for Boltzmann chains."""

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose
from scipy.special import xlogy

from vbhmm import HMM, BoltzmannChain, Sequences
from vbhmm.models.chain_fitting import ChainLikelihood
from vbhmm.replication.experiments.chain_fits import baum_welch

CHAIN = BoltzmannChain([0, 0.5], [[-1, 0], [0.5, -0.5]], [[-2, 0, 0], [0, -1, -2]], "abc")
RAGGED = Sequences(
    [["a", None, "c", "c"], ["b"], ["c", "a", "a"], ["a", "a", None]], counts=[2, 1, 0.5, 1]
)


@pytest.mark.parametrize("end", [None, 1])
def test_the_gradient_is_that_of_log_prob_on_ragged_weighted_data_with_gaps(end):
    likelihood = ChainLikelihood(RAGGED, 2, end)
    model, change = np.random.default_rng(0).normal(size=(2, likelihood.layout.size))

    def total(at):
        chain = BoltzmannChain(*likelihood.layout.split(-at), alphabet=RAGGED.alphabet)
        return RAGGED.counts @ chain.log_prob(RAGGED, end)

    value, gradient = likelihood.with_gradient(model)
    slope = (total(model + 1e-5 * change) - total(model - 1e-5 * change)) / 2e-5
    assert_allclose([value, gradient @ change], [total(model), slope], rtol=1e-7)


def test_one_state_has_the_frequencies_of_the_symbols():
    fitted = BoltzmannChain.fit([list("aab"), list("ac")], 1)
    assert_allclose(np.exp(fitted.log_prob([["a"], ["b"], ["c"]])), [0.6, 0.2, 0.2], atol=1e-6)


@pytest.mark.parametrize("end", [None, 0, 1])
def test_expected_counts_give_the_truth_back(end):
    data = HMM([1], [[1]], [[1 / 3] * 3], "abc").expected_counts(1, 4)
    data.counts = 1e4 * np.exp(CHAIN.log_prob(data, end))
    fitted = BoltzmannChain.fit(data, 2, end_state=end)
    assert_allclose(
        data.counts @ fitted.log_prob(data, end),
        xlogy(data.counts, data.counts / 1e4).sum(),
        atol=1e-4,
    )
    assert fitted.alphabet == CHAIN.alphabet


def test_on_one_long_sequence_it_is_as_likely_as_hmmlearns_fit():
    codes = CHAIN.sample(1, 1500, random_state=0).codes.astype(int)
    peers = (CategoricalHMM(2, n_iter=300, tol=1e-4, random_state=seed) for seed in range(3))
    best = max(peer.fit(codes[:, None]).score(codes[:, None]) for peer in peers)
    ours = BoltzmannChain.fit([codes], 2, n_starts=3).log_prob([codes])[0]
    assert best - 0.01 < ours < best + 3  # the chain also has a factor for its last state


@pytest.mark.slow
def test_baum_welch_with_an_end_state_rises_to_the_chains_maximum():
    data = CHAIN.sample(300, 4, random_state=0, end_state=0)
    likelihood, hmm = ChainLikelihood(data, 2, 0), CHAIN.to_hmm()
    start = np.log(np.hstack([hmm.start, hmm.transition.ravel(), hmm.emission.ravel()]))
    ((_, trace, _),) = baum_welch(likelihood, start[None], likelihood.data.counts[None])
    fitted = BoltzmannChain.fit(data, 2, end_state=0, n_starts=3)
    assert np.diff(trace).min() > -1e-9
    assert_allclose(
        [trace[0], trace[-1]], [each.log_prob(data, 0).sum() for each in (CHAIN, fitted)], atol=0.02
    )


def test_a_fit_that_is_cut_off_says_so():
    with pytest.warns(UserWarning, match="still rising"):
        BoltzmannChain.fit(RAGGED, 2, max_passes=2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["ab"], {"n_states": 0}, "n_states"),
        (["ab"], {"n_states": 2, "end_state": 2}, "end_state"),
        (["ab"], {"n_states": 2, "n_starts": 0}, "n_starts"),
        ([[0.5, 1.25, 3.5]], {"n_states": 2}, "emits symbols"),
    ],
)
def test_what_cannot_be_fitted_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        BoltzmannChain.fit(data, **options)
