"""Fits of several variables a step, against enumeration and scipy's densities."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

from vbhmm import HMM, VBHMM, Sequences, load, log_evidence, plots, theory
from vbhmm.common.errors import InputError

KINDS = {"time": "gaussian", "hits": "poisson"}
CHAIN = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]], "abc")


def draw(seed, n=30, length=20):
    rng = np.random.default_rng(seed)
    keys, states = CHAIN.sample_paths(n, length, rng)
    channels = {
        "key": np.array(list(keys), object),
        "time": rng.normal(np.array([0, 3])[states], np.array([1, 0.5])[states]),
        "hits": rng.poisson(np.array([1, 6])[states]).astype(float),
    }
    for values in channels.values():
        values[rng.random(states.shape) < 0.15] = None
    return {name: values.tolist() for name, values in channels.items()}, states


@pytest.fixture(scope="module")
def model():
    return VBHMM(effort=0).fit(Sequences.from_channels(draw(0)[0], KINDS))


def enumerated(model, key, time, hits):
    """Every path, and its joint log-probability with the data."""
    every = np.array(list(product(range(model.n_states_), repeat=len(key))))
    keys, times, rates = map(model.emission_table, ("key", "time", "hits"))
    total = np.log(model.hmm_.start[every[:, 0]])
    total += np.log(model.hmm_.transition[every[:, :-1], every[:, 1:]]).sum(axis=1)
    for states, k, t, h in zip(every.T, key, time, hits, strict=True):
        total += 0 if k is None else np.log(keys[k].to_numpy())[states]
        total += 0 if t is None else stats.norm.logpdf(t, times["mean"], times["sd"])[states]
        total += 0 if h is None else stats.poisson.logpmf(h, rates["rate"])[states]
    return every, total


def test_the_size_and_the_parameters_are_found(model):
    assert model.n_states_ == 2
    assert model.channels_ == {"key": "categorical"} | KINDS
    assert_allclose(model.emission_table("time"), [[0, 1], [3, 0.5]], atol=0.15)
    assert_allclose(model.emission_table("hits"), [[1], [6]], rtol=0.15)
    assert_allclose(model.emission_table("key"), CHAIN.emission, atol=0.07)


def test_predictions_are_those_of_enumeration_with_gaps_in_each_channel(model):
    new = {
        "key": ["a", None, "c", None, "b"],
        "time": [1.5, 2.0, None, None, 40.0],
        "hits": [None, 3, 2, None, 0],
    }
    every, joint = enumerated(model, **new)
    posterior = np.exp(joint - logsumexp(joint))
    for data in (new, pd.DataFrame(new), Sequences.from_channels(new, KINDS)):
        assert_allclose(model.log_prob(data), logsumexp(joint))
        assert_array_equal(model.decode(data)[0], every[joint.argmax()])
        assert_allclose(model.state_probabilities(data)[1], posterior @ every, atol=1e-12)


def test_a_forecast_has_the_moments_of_the_mixture(model):
    prefix = {"key": ["a", "c"], "time": [1.4, 1.9], "hits": [3, None]}
    every, joint = enumerated(model, **{k: [*v, None, None] for k, v in prefix.items()})
    states = np.bincount(every[:, -1], np.exp(joint - logsumexp(joint)))
    ahead, (mean, sd) = model.forecast(prefix, 2).loc[2], model.emission_table("time").T.values
    assert_allclose(ahead["key"], states @ model.emission_table("key"))
    assert_allclose(ahead["hits", "mean"], states @ model.emission_table("hits").rate)
    assert_allclose(ahead["time", "sd"] ** 2, states @ (mean**2 + sd**2) - (states @ mean) ** 2)


def test_samples_follow_the_model(model):
    data, states = model.hmm_.sample_paths(200, 50, 0)
    steps = pd.DataFrame([step for row in data for step in row], columns=list(data.channels))
    by_state = steps.groupby(states.ravel())
    assert_allclose(by_state.time.agg(["mean", "std"]), model.emission_table("time"), atol=0.05)
    assert_allclose(by_state.hits.mean(), model.emission_table("hits").rate, rtol=0.04)
    shares = by_state.key.value_counts(normalize=True).unstack()[list("abc")]
    assert_allclose(shares, model.emission_table("key"), atol=0.03)


@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (-1000, 1e9)])
def test_units_and_origin_change_no_path(model, scale, origin):
    channels = draw(0)[0]
    times = np.array(channels["time"])
    moved = Sequences.from_channels(channels | {"time": (origin + scale * times).tolist()}, KINDS)
    other = VBHMM(effort=0).fit(moved)
    assert_array_equal(other.decode(moved), model.decode(channels))
    jacobian = np.isfinite(times).sum() * np.log(abs(scale))
    assert_allclose(other.free_energy_ - jacobian, model.free_energy_, atol=0.01)


def test_rounded_values_give_no_state_to_one_value():
    values = np.random.default_rng(0).normal(0, 1.5, 600).round()
    model = VBHMM(effort=0).fit(Sequences.from_channels({"x": values}, {"x": "gaussian"}))
    assert model.n_states_ == 1


def test_a_state_of_one_repeated_value_is_narrow_but_has_a_width():
    values = np.concatenate([np.zeros(200), np.random.default_rng(0).normal(5, 1, 200)])
    model = VBHMM(2, effort=0).fit(Sequences.from_channels({"x": values}, {"x": "gaussian"}))
    assert np.isfinite(model.free_energy_)
    assert 0 < model.emission_table().sd.min() < 0.01


def test_one_categorical_channel_is_the_model_of_plain_symbols():
    keys = draw(1)[0]["key"]
    plain, channel = (VBHMM(2).fit(d) for d in (keys, Sequences.from_channels({"key": keys})))
    assert_allclose(channel.free_energy_, plain.free_energy_, atol=0.01)
    assert_allclose(channel.emission_table(), plain.emission_table(), atol=0.01)


def test_the_intervals_of_one_state_are_the_textbook_ones():
    rng = np.random.default_rng(0)
    time, hits = rng.normal(7, 2, 400), rng.poisson(3, 400)
    model = VBHMM(1).fit(Sequences.from_channels({"time": time, "hits": hits}, KINDS))
    found = model.credible_intervals(0.9).set_index("outcome")[["lower", "upper"]]
    assert_allclose(
        found.loc["mean"], stats.t.interval(0.9, 399, time.mean(), stats.sem(time)), 1e-3
    )
    squares = time.var() * 400 / np.array(stats.chi2.interval(0.9, 399))[::-1]
    assert_allclose(found.loc["sd"], np.sqrt(squares), 5e-3)
    assert_allclose(found.loc["rate"], stats.gamma.interval(0.9, hits.sum(), scale=1 / 400), 2e-3)


def test_a_saved_model_is_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    again, data = load(tmp_path / "model.json"), draw(2)[0]
    assert_array_equal(again.log_prob(data), model.log_prob(data))
    pd.testing.assert_frame_equal(again.credible_intervals(), model.credible_intervals())
    assert list(again.sample(2, 3, 0)) == list(model.sample(2, 3, 0))


def test_the_plot_has_a_panel_for_each_channel(model):
    assert [axes.get_title() for axes in plots.emission_heatmap(model).axes] == list(
        model.channels_
    )


def test_a_forward_model_skips_states_and_never_returns():
    truth = HMM([1, 0, 0], [[0.8, 0.1, 0.1], [0, 0.8, 0.2], [0, 0, 1]], 0.9 * np.eye(3) + 0.1 / 3)
    model = VBHMM(topology="forward", effort=0).fit(truth.sample(200, 15, 0))
    assert not np.tril(model.hmm_.transition, -1).any()
    assert theory.bic(3, 3, "forward") == (3 + 3 * 2) / 2
    with pytest.raises(InputError, match="no prediction"):
        theory.free_energy(truth, 100, 5, 3, 1, topology="forward")
    assert_allclose(model.hmm_.transition, truth.transition, atol=0.06)


@pytest.mark.parametrize(
    ("channels", "kinds", "cause"),
    [
        ({"a": [1, 2], "b": [1]}, {}, "channel 'b': sequence 0 has 1 steps, but 2 in 'a'"),
        ({"a": [[1], [2]], "b": [[1]]}, {}, "it has 1 sequences"),
        ({"a": [1, -2]}, {"a": "poisson"}, "position 1: -2 is not a whole number"),
        ({"a": [1, 2.5]}, {"a": "poisson"}, "2.5 is not a whole number"),
        ({"a": [1, np.inf]}, {"a": "gaussian"}, "inf is not a finite number"),
        ({"a": [1, "x"]}, {"a": "gaussian"}, "'x' is not a finite number"),
        ({"a": [np.nan] * 2, "b": [None, None]}, {}, "there is nothing to fit"),
        ({"a": [1, 2]}, {"b": "poisson"}, "kinds names 'b'"),
        ({"a": [1, 2]}, {"a": "normal"}, "must be one of"),
        ({}, {}, "must be a dict"),
    ],
)
def test_bad_channels_are_named(channels, kinds, cause):
    with pytest.raises(InputError, match=cause):
        VBHMM(1).fit(Sequences.from_channels(channels, kinds))


def test_what_channels_cannot_do_is_refused_by_name(model):
    data = Sequences.from_channels(draw(0, 2, 4)[0], KINDS)
    for call, cause in [
        (lambda: log_evidence(data, 2), "channel 'time' is gaussian"),
        (lambda: VBHMM(2, emission_prior=np.ones((2, 3))).fit(data), "channels"),
        (lambda: model.log_prob({"key": ["a"]}), "lack the channel 'time'"),
        (lambda: model.log_prob(["a"]), "pass a dict"),
        (lambda: model.emission_table(), "name one of"),
        (lambda: VBHMM(1).fit("ab").decode(data), "plain symbols"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
