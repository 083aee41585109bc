import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from vbhmm import VBHMM, Sequences
from vbhmm.common.errors import InputError

KINDS = {"level": "gaussian", "count": "poisson", "step": "gamma", "angle": "von-mises"}


@pytest.fixture(scope="module")
def model():
    rng, high = np.random.default_rng(0), np.arange(600) // 15 % 2
    channels = {
        "level": rng.normal(2 * high),
        "count": rng.poisson(0.5 + 3 * high),
        "step": rng.gamma(2, 1 + high) * (rng.random(600) > 0.3),
        "angle": rng.vonmises(3 * high, 2),
        "mark": rng.choice(["a", "b"], 600),
    }
    return VBHMM(2, effort=0).fit(Sequences.from_channels(channels, KINDS))


def test_a_models_own_sample_has_independent_normal_residuals(model):
    found = model.residuals(model.sample(20, 400, random_state=0))
    assert list(found) == list(KINDS)
    for _, own in found.items():
        assert stats.kstest(own, "norm").pvalue > 0.001
        assert abs(own.autocorr()) < 4 / np.sqrt(len(own))


def test_a_residual_is_that_of_the_forecast_and_a_gap_has_none():
    values = np.random.default_rng(0).normal(np.arange(200) // 20 % 2 * 3)
    model = VBHMM(2).fit(values)
    (mean, sd), hmm = model.emission_table("x").to_numpy().T, model.hmm_
    after = hmm.start * stats.norm.pdf(0.2, mean, sd)
    third = after / after.sum() @ hmm.transition @ hmm.transition
    expected = [
        stats.norm.ppf(hmm.start @ stats.norm.cdf(0.2, mean, sd)),
        np.nan,
        stats.norm.isf(third @ stats.norm.sf(15.5, mean, sd)),
    ]
    assert_allclose(model.residuals([0.2, None, 15.5])["x"], expected)


def test_symbols_have_no_residuals():
    with pytest.raises(InputError, match="only symbols"):
        VBHMM(1).fit("abab").residuals("ab")


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "gamma"])
def test_with_one_channel_of_numbers_states_go_by_their_mean_and_empty_ones_last(kind):
    means = np.tile(np.repeat([200, 5, 40], [30, 10, 20]), 4)
    data = Sequences.from_channels({"x": np.random.default_rng(0).poisson(means)}, kind)
    assert VBHMM(4).fit(data).decode(data)[0][[0, 30, 40]].tolist() == [2, 0, 1]


def test_compass_directions_on_the_cut_have_ordinary_residuals():
    angles = np.round(np.random.default_rng(0).vonmises(0, 1, 2000) * 4 / np.pi) * np.pi / 4
    data = Sequences.from_channels({"x": angles % (2 * np.pi)}, "von-mises")
    assert stats.kstest(VBHMM(1).fit(data).residuals(data)["x"], "norm").pvalue > 0.01
