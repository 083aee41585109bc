"""`channel_priors` and `emission_prior` by channel, against the closed form of the evidence."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from vbhmm import VBHMM, Sequences, check, load
from vbhmm.common.errors import InputError

RNG = np.random.default_rng(5)
X, Y, COUNTS = RNG.normal(3, 2, 40), RNG.normal(0, 1, 40), RNG.poisson(6, 40)
NORMAL = {"mean": 9.0, "sd": 0.7, "weight": 0.3}
GIVEN = {"x": NORMAL, "count": {"mean": 2.5}}


def data(part=slice(None), **others):
    channels = {"x": X[part], "count": COUNTS[part]} | others
    return Sequences.from_channels(channels, {"count": "poisson"})


def log_evidence(x, mean, sd, weight):
    """Under a normal-gamma prior of shape ½, the values are Student's with 1 degree of freedom."""
    shape = sd**2 * (np.eye(len(x)) + 1 / weight)
    return stats.multivariate_t(np.full(len(x), mean), shape, df=1).logpdf(x)


def log_evidence_of_counts(counts, mean):
    shapes, rates = 1 + counts.cumsum() - counts, 1 / mean + np.arange(len(counts))
    return stats.nbinom.logpmf(counts, shapes, rates / (rates + 1)).sum()


def test_one_state_has_the_evidence_and_the_estimates_of_the_given_prior():
    model = VBHMM(1, channel_priors=GIVEN).fit(data())
    exact = log_evidence(X, **NORMAL) + log_evidence_of_counts(COUNTS, 2.5)
    assert_allclose(model.free_energy_, -exact, atol=1e-3)  # a value stands for a small interval
    assert_allclose(model.emission_table("x")["mean"], (X.sum() + 0.3 * 9) / 40.3, rtol=1e-6)
    assert_allclose(model.emission_table("count")["rate"], (COUNTS.sum() + 1) / 40.4)


def test_the_other_channels_keep_their_chosen_priors_and_the_covariance_is_diagonal():
    model = VBHMM(1, channel_priors=GIVEN).fit(data(y=Y))
    alone = VBHMM(1).fit(Sequences.from_channels({"y": Y})).free_energy_
    given = VBHMM(1, channel_priors=GIVEN).fit(data()).free_energy_
    assert model.covariance_ == "diagonal"
    assert_allclose(model.free_energy_, alone + given)


def test_a_saved_model_goes_on_learning_under_the_given_prior(tmp_path):
    given = GIVEN | {"x": NORMAL | {"mean": np.float32(9)}}
    VBHMM(1, channel_priors=given).fit(data(slice(25))).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json").partial_fit(data(slice(25, None)))
    exact = log_evidence(X, **NORMAL) + log_evidence_of_counts(COUNTS, 2.5)
    assert model.channel_priors == GIVEN
    assert_allclose(model.free_energy_, -exact, atol=1e-3)


def test_two_states_are_found_and_saved_under_a_given_prior(tmp_path):
    states = np.repeat(np.arange(12) % 2, 20)
    values = Sequences.from_channels({"x": np.random.default_rng(1).normal(5.0 * states)})
    model = VBHMM(channel_priors={"x": NORMAL | {"weight": 0.01}}).fit(values)
    model.save(tmp_path / "model.json")  # the lower state's sum is negative, and the prior's not
    assert_allclose(load(tmp_path / "model.json").emission_table("x")["mean"], [0, 5], atol=0.3)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"channel_priors": 1}, "dict by channel"),
        ({"channel_priors": {"z": NORMAL}}, "names 'z'"),
        ({"channel_priors": {"x": {"mean": 0}}}, "'x'.*'mean', 'sd', 'weight'"),
        ({"channel_priors": {"x": None}}, "'x'.*keys"),
        ({"channel_priors": {"x": NORMAL | {"sd": 0}}}, "'x'.*sd must be"),
        ({"channel_priors": {"x": NORMAL | {"mean": 1e9}}}, "not on the scale"),
        ({"channel_priors": {"count": {"mean": -1}}}, "'count'.*mean must be"),
        ({"channel_priors": GIVEN, "covariance": "full"}, "'x'.*full covariance"),
        ({"channel_priors": GIVEN, "lags": 1}, "'x'.*lags"),
    ],
)
def test_a_wrong_prior_is_refused_by_name(arguments, named):
    with pytest.raises(InputError, match=named):
        VBHMM(1, **arguments).fit(data(y=Y))


# `emission_prior`, by categorical channel.

SKY, WIND = list("sscsccssrs"), list("nnennnenne")


def weather():
    return Sequences.from_channels({"sky": SKY, "x": X[:10], "wind": WIND})


def test_each_categorical_channel_takes_its_own_prior_by_its_labels(tmp_path):
    table = pd.DataFrame({"s": [3.0], "r": [0.5], "c": [2.0]})
    model = VBHMM(1, emission_prior={"sky": table, "wind": 0.25}).fit(weather())
    expected = VBHMM(1).fit(Sequences.from_channels({"x": X[:10]})).free_energy_
    for prior, seen in (([2, 0.5, 3], [3, 1, 6]), ([0.25, 0.25], [3, 7])):
        expected += oracles.log_beta(np.array(prior)) - oracles.log_beta(np.add(prior, seen))
    assert_allclose(model.free_energy_, expected)

    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.priors_["emission_prior"] == {"sky": [[2, 0.5, 3]], "wind": 0.25}
    assert_allclose(VBHMM(**loaded.get_params()).fit(weather()).free_energy_, expected)


def test_the_priors_that_a_fit_reports_can_be_given_back():
    rng = np.random.default_rng(0)
    channels = {"flat": rng.choice(list("abc"), 200), "rare": list("x" * 199 + "y")}
    model = VBHMM().fit(both := Sequences.from_channels(channels))
    assert isinstance(model.priors_["emission_prior"], dict)
    again = VBHMM(**model.priors_).fit(both)  # a number for each channel leaves the size free
    assert_allclose(again.free_energy_, model.free_energy_ - model.posterior_.parameters.price)


def test_a_zero_in_a_channels_table_forbids_its_symbol():
    priors = {"sky": [[1, 0, 1], [0, 1, 0]], "wind": 1}
    model = VBHMM(2, emission_prior=priors, effort=0).fit(weather())
    assert [*model.decode(weather())[0]] == [int(each == "r") for each in SKY]
    assert "this HMM" in check(model, weather()).comparison.index


@pytest.mark.parametrize(
    ("n_states", "given", "cause"),
    [
        (1, [[1, 1, 1]], "a key for each categorical channel: 'sky', 'wind'"),
        (1, {"sky": 1}, "a key for each categorical channel"),
        (1, {"sky": [[1, 1]], "wind": 1}, "of 'sky' must be one number, or have a row of 3"),
        (1, {"sky": 1, "wind": -1}, "of 'wind'"),
        (1, {"sky": "auto", "wind": 1}, "of 'sky'"),
        (2, {"sky": [[1, 1, 1]], "wind": 1}, "must have 2 rows, not 1"),
        (2, {"sky": [[1, 1, 1]], "wind": [[1, 1]] * 2}, "same number of rows"),
        (2, {"sky": 1, "wind": [[1, 1], [0, 0]]}, "forbids every entry in row 1"),
        (None, {"sky": [[1, 1, 1]], "wind": 1}, "needs n_states"),
    ],
)
def test_a_wrong_prior_by_channel_is_refused_by_name(n_states, given, cause):
    with pytest.raises(InputError, match=cause):
        VBHMM(n_states, emission_prior=given).fit(weather())
