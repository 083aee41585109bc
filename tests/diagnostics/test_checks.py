"""Held-out predictions, simulations and remarks."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from plain import Plain

from vbhmm import HMM, VBHMM, Sequences, check
from vbhmm.diagnostics import part as parts
from vbhmm.diagnostics.chains import contexts, markov_chain
from vbhmm.emissions.categorical import Categorical

TRUTH = HMM([0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]], [[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]], "abc")
DATA = TRUTH.sample(60, 30, 0)


def said(checks, words):
    return any(words in remark for remark in checks.remarks)


@pytest.fixture(scope="module")
def model():
    return VBHMM(2, effort=0).fit(DATA)


@pytest.fixture(scope="module")
def checks(model):
    return check(model, DATA)


def test_a_right_model_beats_its_rivals_and_matches_its_simulations(checks):
    assert said(checks, "This model predicts held-out data better")
    assert said(checks, "no clear misfit") and said(checks, "gains from the order")
    assert len(checks.remarks) == 3
    ours = checks.comparison.loc["this HMM"]
    assert abs(ours.log_prob - TRUTH.log_prob(DATA).sum() / 1800) < ours.log_prob_se
    assert all(remark[:40] in str(checks) for remark in checks.remarks)


def test_a_second_order_rule_is_seen_by_the_chain_and_by_the_runs():
    rng, song = np.random.default_rng(0), [0, 0]
    for _ in range(1500):
        song.append(song[-2] ^ int(rng.random() < 0.9))
    found = check(VBHMM(1).fit(song), song)
    assert found.comparison.log_prob.idxmax() == "Markov chain of order 2"
    assert_allclose(found.comparison.accuracy.iloc[3], 0.9, atol=0.02)
    assert said(found, "order 2 predicts held-out data better") and said(found, "the run lengths")


def test_nothing_that_is_held_out_is_learned():
    noise = np.random.default_rng(0).integers(8, size=(25, 12))
    assert check(VBHMM(1).fit(noise), noise).comparison.log_prob.max() < -np.log(8)


def test_the_chains_free_energy_is_that_of_counting():
    checks = check(VBHMM(1, emission_prior=1).fit(DATA), DATA)
    for order in range(4):
        after = defaultdict(Counter)
        for row in DATA:
            for step, symbol in enumerate(row):
                after[tuple(row[max(0, step - order) : step])][symbol] += 1
        rows = (np.array([each[symbol] for symbol in "abc"]) for each in after.values())
        exact = sum(oracles.log_beta(np.ones(3)) - oracles.log_beta(1 + row) for row in rows)
        assert_allclose(checks.comparison.free_energy.iloc[1 + order], exact)


def test_a_chain_may_choose_its_prior_if_the_model_did():
    data = list("aab" * 50)
    usual, chosen = (check(VBHMM(1, emission_prior=p).fit(data), data) for p in (1, "auto"))
    assert chosen.comparison.free_energy.iloc[3] < usual.comparison.free_energy.iloc[3] - 8


def test_a_chain_predicts_a_distribution_even_in_a_new_context():
    data = Sequences([[0, 1, 1, 0, 1], *([before, last] for before in (1, 2) for last in range(3))])
    chain = markov_chain(data, [Categorical("", data.alphabet)], contexts(data, 1)[1])
    log_probs, hits = (each[6::2].reshape(2, 3) for each in chain.predict(np.arange(17) < 5))
    assert_allclose(np.exp(log_probs).sum(axis=1), 1)
    assert hits.tolist() == [[0, 1, 0], [0, 1, 0]]


def test_the_observed_counts_are_those_of_the_data_and_skip_gaps(model):
    data = [[*"aab", None, *"bbbbc"], list("cca")]
    rows = check(model, data).simulation.query("observed > 0")
    found = {
        name: {(row.symbol, row.other): row.observed for row in own.itertuples()}
        for name, own in rows.groupby("statistic")
    }
    assert found["pair"] == Counter(p for row in data for p in pairwise(row) if None not in p)
    runs = ((symbol, len(list(run))) for row in data for symbol, run in groupby(row) if symbol)
    assert found["run"] == Counter((symbol, min(length, 3)) for symbol, length in runs)
    assert found["time"] == Counter((s, t) for row in data for t, s in enumerate(row) if s)


def test_remarks_on_the_states_and_the_search():
    runs = [list("aaaabbbb")] * 50
    with pytest.warns(UserWarning, match="bound"):
        found = check(Plain(max_states=2).fit(runs), runs)
    assert said(found, "merely copy the symbols") and said(found, "hit its bound")
    twins = Plain(3, transition_prior=50, emission_prior=1, start_prior=1, effort=0).fit(DATA[:10])
    search = twins.posterior_.search._replace(free_energy_by_search=(1.0, 9.0))
    twins.posterior_ = replace(twins.posterior_, search=search)
    found = check(twins, DATA[:10])
    assert said(found, "cannot be told apart") and said(found, "starts disagreed")


def test_a_fit_that_stopped_early_is_told_so():
    poor = HMM([0.5, 0.5], np.full((2, 2), 0.5), [[0.34, 0.33, 0.33], [0.33, 0.33, 0.34]], "abc")
    found = check(VBHMM(max_iter=1).fit(DATA, init=poor), DATA)
    assert said(found, "has not converged") and not said(found, "near tie")


def test_counts_are_repeats_and_large_data_are_checked_in_part(model, monkeypatch):
    monkeypatch.setattr(parts, "MOST_STEPS", 3000)
    counted = TRUTH.sample_counts(10**9, 4, 0)
    found = check(model, counted)
    assert said(found, "only a part") and found.criteria["steps"] == 4e9
    assert_allclose(found.simulation.query("statistic == 'time'").observed.sum(), 3000, rtol=0.15)
    part = parts.part_of(model.posterior_, TRUTH.sample(1, 10**4, 0), np.random.default_rng(0))
    assert part.data.n_steps == 3000 and np.bincount(part.fold).tolist() == [600] * 5


@pytest.mark.parametrize("data", [["a"], [["a"], ["b"]], ["a", None, None], [["a"]] * 30])
def test_next_to_no_data_give_remarks_and_no_failure(data):
    assert check(VBHMM(1).fit(data), data).remarks


def test_known_states_and_a_group_of_one_are_checked():
    data, states = TRUTH.sample_paths(25, 8, 1)
    given = {"groups": ["rare"] + ["usual"] * 24, "states": np.array(["x", "y"])[states]}
    found = check(VBHMM(2).fit(data, **given), data, **given)
    assert np.isfinite(found.comparison.to_numpy()).all()


def test_the_free_energy_in_the_table_is_that_of_the_model():
    values = np.random.default_rng(0).normal(size=(100, 2))
    model = VBHMM(1).fit(values)
    found = check(model, values).comparison.free_energy["this HMM"]
    assert_allclose(found, model.free_energy_, atol=0.05)
