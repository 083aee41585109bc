"""The chain that the guide for contributors builds does all that the guide says."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from scipy import special, stats

from vbhmm import VBHMM, check, load
from vbhmm.common.errors import InputError
from vbhmm.dynamics.entries import NEVER, Entries
from vbhmm.dynamics.form import STRUCTURES
from vbhmm.dynamics.rows import Rows

GUIDE = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
CHAIN, USE = re.findall(r"```python\n(.*?)```", GUIDE.split("## A new kind of chain")[1], re.DOTALL)


@pytest.fixture(scope="module")
def guide():
    before = dict(STRUCTURES)
    exec(CHAIN + USE, names := {})
    yield names
    STRUCTURES.clear()
    STRUCTURES.update(before)


@pytest.mark.slow
def test_it_is_short_and_finds_the_states_that_a_plain_chain_doubles(guide):
    assert len((CHAIN + USE).splitlines()) <= 60
    model, plain = guide["model"], Plain().fit(guide["values"])
    assert (model.n_states_, plain.n_states_) == (2, 4)
    assert model.free_energy_ < plain.free_energy_
    states = np.repeat(np.arange(300) % 2, guide["stays"])
    assert (model.decode(guide["values"])[0] == states).mean() > 0.97
    assert_allclose(model.mean_stays(), guide["stays"].reshape(-1, 2).mean(axis=0), rtol=0.1)


@pytest.mark.slow
def test_its_intervals_hold_the_truth_and_allow_for_the_hidden_paths(guide):
    ours, narrow = (
        guide["model"].credible_intervals(0.99, method=method).iloc[[3, 4, 7, 8]]  # of leaving
        for method in ("corrected", "vb")
    )
    assert ours.parameter.tolist() == ["first_move"] * 2 + ["later_move"] * 2
    truth = np.array([0.5, 0.5, 0.1, 0.1])
    assert ((ours.lower < truth) & (truth < ours.upper)).all()
    assert (ours.upper - ours.lower > narrow.upper - narrow.lower).all()


@pytest.mark.slow
def test_its_likelihood_is_that_of_enumerated_paths_also_after_loading(guide, tmp_path):
    model, values = guide["model"], [0.1, 3.0, 2.2, 4.5, 1.9, -0.3]
    means = model.credible_intervals().set_index("parameter")["mean"].to_numpy()
    start, (first, later) = means[:2], means[2:10].reshape(2, 2, 2)
    emitted = stats.norm(*model.emission_table().to_numpy().T[..., None]).logpdf(values)

    def log_weight(path):
        is_settled = [False, *(np.diff(path) == 0)]
        moves = [(later if is_settled[t] else first)[path[t], path[t + 1]] for t in range(5)]
        return np.log([start[path[0]], *moves]).sum() + emitted[path, range(6)].sum()

    expected = special.logsumexp(list(map(log_weight, product(range(2), repeat=6))))
    model.save(tmp_path / "model.json")
    assert_allclose([model.score(values), load(tmp_path / "model.json").score(values)], expected)


@pytest.mark.slow
def test_the_checks_approve_of_it_and_not_of_a_plain_chain_of_its_size(guide):
    ours = check(guide["model"], guide["values"])
    plain = check(Plain(2).fit(guide["values"]), guide["values"])
    assert not ours.simulation.is_off.any()
    assert "--structure durations" in str(plain) and "autocorrelated" in str(plain)
    assert (ours.criteria["parameters"], plain.criteria["parameters"]) == (9, 7)
    assert ours.criteria["BIC"] < plain.criteria["BIC"]


def test_a_fit_from_it_keeps_its_kind(guide):
    again = VBHMM().fit(guide["values"], init=guide["model"])
    assert_allclose(again.free_energy_, guide["model"].free_energy_, atol=0.01)


def test_a_kind_that_is_not_registered_is_refused_by_name(guide, tmp_path, monkeypatch):
    guide["model"].save(tmp_path / "model.json")
    monkeypatch.delitem(STRUCTURES, "settling")
    with pytest.raises(InputError, match=r"structure must be one of .*not 'settling'"):
        VBHMM(structure="settling").fit([0, 1])
    with pytest.raises(InputError, match="'settling'"):
        load(tmp_path / "model.json")


def test_an_entry_that_serves_no_move_is_a_fault_of_the_kind(monkeypatch):
    def careless(prior):
        entries, (_, moves) = Entries.of(prior.start, prior.transition)
        table = np.vstack([np.full(len(moves), NEVER), moves])
        return Rows(entries, table[None], np.arange(len(moves)))

    monkeypatch.setitem(STRUCTURES, "careless", careless)
    with pytest.raises(ValueError, match="every entry"):
        VBHMM(2, structure="careless").fit([0, 1])
