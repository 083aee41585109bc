"""Independent searches, and the proposals that make them agree."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain

from vbhmm import HMM, VBHMM, Sequences, load
from vbhmm.cli import main
from vbhmm.inference.trellis import Trellis
from vbhmm.search import strategy, subsample

TWO = HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1, 0], [0.1, 0.2, 0.7]])
DATA = TWO.sample(1, 300, random_state=1)


@pytest.fixture
def ending_at(monkeypatch):
    """Makes the searches end this many nats above their real result, or raise, in turn."""

    def arrange(*excesses):
        remaining, run = iter(excesses), strategy.Strategy.run

        def spoiled(self, *arguments):
            outcome, excess = run(self, *arguments), next(remaining)
            if excess is KeyboardInterrupt:
                raise excess
            higher = outcome.fit.free_energy + excess
            return outcome._replace(fit=replace(outcome.fit, free_energy=higher))

        monkeypatch.setattr(strategy.Strategy, "run", spoiled)

    return arrange


@pytest.mark.parametrize("effort", [0, 1, 3])
def test_effort_is_the_number_of_searches_that_confirm_the_first(effort, tmp_path):
    model = VBHMM(2, effort=effort).fit(DATA)
    assert model.n_agreeing_searches_ == len(model.free_energy_by_search_) == effort + 1
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.effort, loaded.free_energy_by_search_) == (effort, model.free_energy_by_search_)


def test_a_search_that_ends_higher_brings_on_another(ending_at):
    ending_at(50, 0, 0)
    model = VBHMM(2).fit(DATA)
    assert_allclose(
        np.array(model.free_energy_by_search_) - model.free_energy_, [50, 0, 0], atol=0.1
    )
    assert model.n_agreeing_searches_ == 2


def test_two_searches_of_many_states_that_agree_get_a_third(ending_at):
    ending_at(50, 50, 0)
    with pytest.warns(UserWarning, match="the searches disagree"):
        model = Plain(5).fit(DATA)
    assert_allclose(
        np.array(model.free_energy_by_search_) - model.free_energy_, [50, 50, 0], atol=0.5
    )


def test_searches_that_never_agree_give_the_lowest_and_a_warning(ending_at):
    lowest = VBHMM(2).fit(DATA).free_energy_
    ending_at(50, 0, 20)
    with pytest.warns(UserWarning, match="the searches disagree: 3 ended up to 50.0 nats"):
        assert_allclose(VBHMM(2).fit(DATA).free_energy_, lowest, atol=0.01)


def test_an_interrupted_check_keeps_the_first_result(ending_at):
    first, model = VBHMM(2, effort=0).fit(DATA), VBHMM(2)
    ending_at(0, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(DATA)
    assert model.free_energy_ == first.free_energy_ and not model.converged_


def test_a_fit_that_no_model_could_beat_is_not_repeated():
    assert len(VBHMM(2).fit(TWO.sample_counts(10**4, 4, 0)).free_energy_by_search_) == 1


@pytest.mark.parametrize("effort", [-1, 1.5, 1001, "much"])
def test_an_impossible_effort_is_named(effort):
    with pytest.raises(ValueError, match="effort"):
        VBHMM(2, effort=effort).fit(DATA)


@pytest.mark.slow
def test_the_command_says_how_the_searches_agreed(ending_at, tmp_path, capsys):
    (tmp_path / "one.txt").write_text(" ".join(map(str, DATA.codes)))
    ending_at(0, 30, 0, 0)
    arguments = ["--states", "2", "--effort", "2", "--no-checks", "--out", str(tmp_path / "out")]
    assert main(["fit", str(tmp_path / "one.txt"), *arguments]) == 0
    assert "3 of 4 independent searches reached that. The worst ended 30.0 nats higher." in (
        capsys.readouterr().out
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_cycle_is_found_although_no_part_of_it_pays(seed):
    emission = np.full((5, 4), 0.25)
    emission[0] = [0.7, 0.1, 0.1, 0.1]
    truth = HMM(np.eye(5)[0], np.roll(np.eye(5), 1, axis=1), emission)
    data = truth.sample(1, 3000, random_state=0)
    model = Plain(5, effort=0, random_state=seed).fit(data)
    assert model.score(data) > truth.log_prob(data)[0] - 25 > Plain(1).fit(data).score(data) + 100


@pytest.mark.parametrize(("n", "length", "may_cut"), [(1, 90_000, True), (3000, 30, False)])
def test_a_subsample_stands_for_the_whole(n, length, may_cut):
    rng = np.random.default_rng(0)
    drifting = (rng.random(n * length) < np.linspace(0.2, 0.9, n * length)).astype(int)
    whole = Trellis(Sequences(drifting, lengths=[length] * n))
    part = subsample.draw(whole, may_cut, rng)
    weights = np.repeat(part.counts[part.distinct_of], part.lengths[part.distinct_of])
    assert part.n_steps < whole.n_steps / 4
    assert_allclose(np.bincount(part.codes, weights), np.bincount(drifting), rtol=0.1)


def test_a_sequence_that_must_stay_whole_is_not_subsampled():
    rng = np.random.default_rng(0)
    assert subsample.draw(Trellis(Sequences(rng.integers(3, size=90_000))), False, rng) is None


@pytest.mark.slow
def test_single_searches_agree_on_the_order_of_a_line_that_the_data_do_not_follow():
    forward = np.triu(np.random.default_rng(0).exponential(0.06, (5, 5)), 1)
    truth = HMM(np.eye(5)[0], forward + np.diag(1 - forward.sum(axis=1)), np.eye(5))
    data = truth.sample(500, 16, random_state=0)
    fits = (Plain(5, topology="left-to-right", effort=0, random_state=seed) for seed in range(5))
    assert np.ptp([each.fit(data).free_energy_ for each in fits]) < 1
