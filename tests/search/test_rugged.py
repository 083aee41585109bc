"""Proposals for data on which growing one state at a time ends in a poor optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import Plain
from searching import search_of

from vbhmm import HMM, Sequences
from vbhmm.data.clock import Clock
from vbhmm.dynamics.form import Form
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.search import edits, sparsity, trades
from vbhmm.search.choice.edits import trade
from vbhmm.search.choice.ladders import Ladder
from vbhmm.search.structures.optimiser import Optimiser
from vbhmm.structures.structure import Structure


def lasting(emission, seed=0):
    size = len(emission)
    hmm = HMM(np.ones(size) / size, 0.9 * np.eye(size) + 0.1 / size, emission)
    return hmm.sample(40, 100, random_state=seed)


@pytest.mark.parametrize(("state", "then"), [(0, 2), (2, 0)])
def test_twins_in_line_lead_each_to_its_own_and_keep_all_counts(state, then):
    rng = np.random.default_rng(0)
    counts = Counts(rng.random(3), rng.random((3, 3)), rng.random((3, 4)))
    found = edits.split_in_line(Emissions.of_symbols(tuple("abcd")), counts, state, then, rng)
    twins = {0: [0, 1], 2: [3, 4]}
    link = found.transition[np.ix_(twins[state], twins[then])]
    assert link.trace() > 0.95 * link.sum()
    assert_allclose(edits.merge(found, np.array([0, 3]), np.array([1, 4])).flat(), counts.flat())


def badly_shared_out():
    """The start keeps two similar states apart, and joins two that are quite unlike."""
    emission = np.kron(np.eye(5), [0.5, 0.5])[[0, 0, 1, 2, 3, 4]]
    emission[:2, :2] = [[0.9, 0.1], [0.1, 0.9]]
    rows = 700 * np.vstack([emission[:4], emission[4] + emission[5]])
    return lasting(emission), Counts(np.ones(5), 700 * np.eye(5) + 20, rows)


def test_a_trade_moves_a_state_to_where_it_gains_more():
    data, start = badly_shared_out()
    search = search_of(data, 1.0)
    search.challenge(5, [start])
    best = Plain(5, start_prior=1, transition_prior=1, emission_prior=1).fit(data).free_energy_
    assert search.best[5].free_energy > best + 100
    assert trades.trade(search, 5)
    assert search.best[5].free_energy == pytest.approx(best, abs=0.5)


def test_so_it_does_under_a_structure():
    data, start = badly_shared_out()
    trend = Structure(trend=1, clock=Clock.for_data(data))
    ladder = Ladder(Optimiser(search_of(data), Form(), lambda _: None, None, trend), True)
    ladder.descend([ladder.start((5,), start, {})])
    plain = Plain(5).fit(data).free_energy_
    assert ladder.fits[5].free_energy > plain + 100
    assert trade(ladder, 5)
    assert ladder.fits[5].free_energy < plain + 10  # the trend may cost a little


def test_a_move_that_a_twin_can_take_over_is_deleted():
    """Equal twins share every move, and no descent parts them."""
    ring = HMM(np.eye(4)[0], 0.8 * np.eye(4) + 0.2 * np.roll(np.eye(4), 1, axis=1), np.eye(4))
    search = search_of(ring.sample(40, 100, random_state=0))
    counts = Counts(40 * ring.start, 1000 * ring.transition, 1000 * ring.emission)
    search.challenge(4, [counts])
    search.challenge(5, [edits.duplicate(counts, [2])])
    with_twins = search.best[5].free_energy
    assert sparsity.delete_a_move(search, 5)
    assert search.best[4].free_energy < search.best[5].free_energy < with_twins - 3


def test_a_rare_move_survives_a_shortlist_on_a_part_that_lacks_it():
    rng, states = np.random.default_rng(0), np.repeat(np.arange(200) % 2, 60).reshape(200, 60)
    states[:10, -4:] = 1 - states[:10, -4:]
    data = Sequences((rng.random(states.shape) < 0.02 + 0.96 * states).astype(int))
    start = Counts(np.full(2, 100.0), 6000 * np.eye(2) + 50, 3000 * np.eye(2) + 1500)
    whole, on_a_part = search_of(data), search_of(data)
    on_a_part.subsample = lambda: Trellis(data[10:])
    whole.challenge(2, [start])
    on_a_part.offer(2, [start] * 5)
    assert on_a_part.best[2].free_energy == pytest.approx(whole.best[2].free_energy, abs=0.5)
