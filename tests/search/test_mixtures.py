"""Clusters and groups."""

import json

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from vbhmm import HMM, VBHMM, Sequences, load, plots
from vbhmm.common.errors import InputError
from vbhmm.io import model_file

UNIFORM = {"start_prior": 1, "transition_prior": 1, "emission_prior": 1}
EMITS = [[0.9, 0.05, 0.05], [0.05, 0.05, 0.9]]
SLOW = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], EMITS)
RESTLESS = HMM([0.5, 0.5], [[0.4, 0.6], [0.1, 0.9]], EMITS)
PLAIN = HMM([1], [[1]], [[0.1, 0.8, 0.1]])


def draw(*parts, length=15):
    rng = np.random.default_rng(0)
    return [row for hmm, n in parts for row in hmm.sample(n, length, rng)]


MIXED = draw((SLOW, 40), (PLAIN, 10), (SLOW, 20), (PLAIN, 30))
COHORTS = ["old"] * 50 + ["young"] * 50


@pytest.fixture(scope="module")
def clustered():
    return VBHMM(n_clusters="auto", effort=0).fit(MIXED, groups=COHORTS)


@pytest.fixture(scope="module")
def grouped():
    return VBHMM(effort=0).fit(draw((SLOW, 50), (RESTLESS, 50)), groups=COHORTS)


def kl(*posteriors):
    return oracles.free_energy([], [], [np.ones_like(each) for each in posteriors], posteriors)


@pytest.mark.slow
def test_clusters_their_sizes_and_each_groups_shares_are_found(clustered):
    assert clustered.cluster_of_state_.tolist() == [0, 0, 1]
    assert pd.Series(clustered.free_energy_by_clusters_).idxmin() == 2
    found = clustered.cluster_probabilities(MIXED, groups=COHORTS).idxmax(axis=1)
    assert found.tolist() == [0] * 40 + [1] * 10 + [0] * 20 + [1] * 30
    assert_allclose(clustered.cluster_table(), np.array([[41, 11], [21, 31]]) / 52, atol=0.005)
    assert clustered.differing_rows_ == []


def test_the_free_energy_of_a_mixture_is_that_of_enumeration():
    data, groups = draw((SLOW, 25), (PLAIN, 25), length=6), [0, 1, 1, 0, 0] * 10
    model = VBHMM(2, n_clusters=2, effort=0, **UNIFORM).fit(data, groups=groups)
    assert model.differing_rows_ == []
    shares = model.cluster_table().to_numpy() * (np.bincount(groups)[:, None] + 2)
    clusters = [
        (model.start_posterior_[c], model.transition_posterior_[c, c], model.emission_posterior_[c])
        for c in (slice(0, 2), slice(2, 4))
    ]
    within = [
        [logsumexp(oracles.paths(s, *map(oracles.mean_log, each))[1]) for each in clusters]
        for s in data
    ]
    total = logsumexp(within + oracles.mean_log(shares)[groups], axis=1).sum()
    assert_allclose(model.free_energy_, kl(shares, *clusters[0], *clusters[1]) - total, atol=0.01)


def moves_by_group(model):
    return np.array(json.loads(model_file.dumps(model.posterior_))["division"]["transition"])


def test_the_free_energy_with_groups_is_that_of_enumeration():
    data = draw((SLOW, 50), (RESTLESS, 50), length=7)
    model = VBHMM(2, effort=0, **UNIFORM).fit(data, groups=COHORTS)
    ((_, state),) = model.differing_rows_
    moves = moves_by_group(model)
    assert_array_equal(moves[0, 1 - state], moves[1, 1 - state])
    start, emission, total = model.start_posterior_, model.emission_posterior_, 0.0
    for sequence, own in zip(data, np.repeat(moves, 50, axis=0), strict=True):
        total += logsumexp(
            oracles.paths(sequence, *map(oracles.mean_log, (start, own, emission)))[1]
        )
    assert_allclose(model.free_energy_, kl(start, moves[0], moves[1, state], emission) - total)


@pytest.mark.slow
def test_membership_is_bayes_rule_with_the_groups_shares(clustered):
    hmm, sequence = clustered.hmm_, [0, 1, None, 1]
    within = [
        HMM(hmm.start[c] / hmm.start[c].sum(), hmm.transition[c, c], hmm.emission[c])
        for c in (slice(0, 2), slice(2, 3))
    ]
    likelihoods = np.exp([each.log_prob(sequence)[0] for each in within])
    joint, groups = clustered.cluster_table().to_numpy() * likelihoods, ["young", "old"]
    found = clustered.cluster_probabilities([sequence] * 2, groups=groups)
    assert_allclose(found, (joint / joint.sum(axis=1, keepdims=True))[::-1])
    assert_allclose(clustered.log_prob([sequence] * 2, groups=groups), np.log(joint.sum(1))[::-1])


def test_a_clusters_panel_shows_only_its_own_states(clustered):
    figure = plots.over_time(clustered, [[0, 1], [1, 1], [2, 1]] * 9, by="cluster")
    heights = [np.ptp(each.get_paths()[0].vertices[:, 1]) for each in figure.axes[-1].collections]
    assert heights == [1, 0, 0]


def test_only_the_row_that_differs_is_said_to(grouped):
    state = int(grouped.hmm_.emission[:, 0].argmax())
    assert (grouped.n_states_, grouped.differing_rows_) == (2, [("transition", state)])
    rows = grouped.group_differences().query("group == 'young' and outcome == state").iloc[0]
    assert rows.difference_lower < rows.difference < rows.difference_upper < 0
    assert_allclose(rows.difference, 0.4 - 0.9, atol=0.12)


def test_the_interval_of_a_difference_is_that_of_drawing_from_both_posteriors(grouped):
    ((_, state),), rng = grouped.differing_rows_, np.random.default_rng(0)
    old, young = (rng.dirichlet(u, 10**5) for u in moves_by_group(grouped)[:, state])
    rows = grouped.group_differences(0.8, method="vb").query("group == 'young'")
    drawn = np.quantile(young - old, [0.1, 0.9], axis=0).T
    assert_allclose(rows[["difference_lower", "difference_upper"]], drawn, atol=0.002)


def test_groups_that_are_alike_leave_the_pooled_fit():
    data = draw((SLOW, 100))
    model, pooled = VBHMM(2, effort=0).fit(data, groups=COHORTS), VBHMM(2, effort=0).fit(data)
    assert model.differing_rows_ == [] and model.group_differences().empty
    assert_allclose(model.free_energy_, pooled.free_energy_, atol=0.01)


def test_each_sequence_is_predicted_by_its_own_group(grouped):
    data, groups = [[0, 0, 1], [2, 0], [0, 1, 1, 0]], ["young", "old", "young"]
    for place, (row, group) in enumerate(zip(data, groups, strict=True)):
        own = HMM(grouped.hmm_.start, grouped.transition_table(group), grouped.hmm_.emission)
        assert_allclose(grouped.log_prob(data, groups=groups)[place], own.log_prob(row))
        assert_array_equal(grouped.decode(data, groups=groups)[place], own.decode(row)[0])
        assert_allclose(
            grouped.forecast(data, 2, groups=groups).loc[place], own.forecast(row, 2)[0]
        )
        assert list(grouped.sample(2, 9, 0, group=group)) == list(own.sample(2, 9, 0))


@pytest.mark.parametrize("name", ["clustered", "grouped"])
def test_a_saved_model_is_the_same(name, request, tmp_path):
    (model := request.getfixturevalue(name)).save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert_array_equal(*(each.log_prob(MIXED, groups=COHORTS) for each in (model, again)))
    pd.testing.assert_frame_equal(again.group_differences(), model.group_differences())
    assert again.free_energy_by_clusters_ == model.free_energy_by_clusters_


def test_a_mixture_can_start_from_an_earlier_one(clustered):
    again = VBHMM(n_clusters=2).fit(MIXED, groups=COHORTS, init=clustered)
    assert_allclose(again.free_energy_, clustered.free_energy_, atol=0.01)


def test_counts_weigh_as_repeats_do():
    rows, counts = [[0, 0, 0, 0], [1, 2, 1, 2], [0, 0, 1, 0]], [20, 30, 5]
    repeated = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
    one, other = (VBHMM(n_clusters=2, effort=0).fit(d) for d in (Sequences(rows, counts), repeated))
    assert_allclose(one.free_energy_, other.free_energy_, atol=0.01)


@pytest.mark.parametrize("n_clusters", ["auto", 3])
@pytest.mark.parametrize("n_calls", [1, 5])
def test_an_interrupted_search_keeps_what_it_has(n_clusters, n_calls):
    def stop(size, free_energy):
        calls.append(size)
        if len(calls) == n_calls:
            raise KeyboardInterrupt

    model, calls = VBHMM(n_clusters=n_clusters), []
    with pytest.raises(KeyboardInterrupt):
        model.fit(MIXED, groups=COHORTS, progress=stop)
    assert not model.converged_
    assert np.isfinite(model.score(MIXED, groups=COHORTS))


@pytest.mark.parametrize(
    ("options", "groups", "cause"),
    [
        ({}, ["a"], "2 sequences but 1 labels"),
        ({}, ["a", None], "sequence 1 has no group"),
        ({}, "ab", "must be a list"),
        ({"n_clusters": 3}, None, "too few"),
        ({"n_clusters": 0}, None, "n_clusters"),
        ({"n_clusters": 30}, None, "more than the limit"),
    ],
)
def test_what_cannot_be_is_refused_by_name(options, groups, cause):
    with pytest.raises(InputError, match=cause):
        VBHMM(**options).fit([[0, 1], [1, 1]], groups=groups)


def test_an_unknown_group_is_named(grouped):
    with pytest.raises(InputError, match="no group 'new'"):
        grouped.decode([[0]], groups=["new"])


@pytest.mark.parametrize(
    "groups",
    [
        pd.cut(pd.Series([1930.5, 1950.5] * 50), [1900, 1935, 2000]),
        pd.Series(pd.to_datetime(["2020-01-01", "2021-06-30"] * 50)),
        pd.Series(pd.period_range("2020", periods=2, freq="Y").tolist() * 50),
        np.array(["2020-01-01", "2021-06-30"] * 50, "datetime64[ns]"),
    ],
    ids=["intervals", "dates", "periods", "numpy dates"],
)
def test_groups_of_any_label_are_saved_and_found_again(groups, tmp_path):
    both = zip(draw((SLOW, 50)), draw((RESTLESS, 50)), strict=True)
    data = [row for pair in both for row in pair]
    model = VBHMM(2, effort=0).fit(data, groups=groups, init=SLOW)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.score(data, groups=groups) == model.score(data, groups=groups) > model.score(data)
    assert [str(group)[:4] for group in loaded.groups_] in (["(190", "(193"], ["2020", "2021"])
