"""The edits of clusters, and the single forward pass of a mixture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vbhmm import VBHMM, Sequences
from vbhmm.inference.forward_backward import HalfwayPass
from vbhmm.search import settings
from vbhmm.search.structures import clusters
from vbhmm.search.structures.optimiser import Mixture

ROUTES = ["abc"] * 60 + ["acb"] * 40 + ["adc"] * 20


def courses(rng):
    """Each passes through three stages, in the order of its route."""
    return [list(np.repeat(list(route), 1 + rng.multinomial(6, [1 / 3] * 3))) for route in ROUTES]


@pytest.fixture
def edits_alone(monkeypatch):
    def halved(optimiser, refit, fit, size):
        twin = (base := Mixture.of(fit)).clusters[0].times(0.5)
        shares = np.column_stack([base.shares, base.shares[:, 0]])
        return optimiser.descend(
            optimiser.drafted(Mixture(shares, [twin, *base.clusters[1:], twin]))
        )

    monkeypatch.setattr(clusters, "_divided", halved)


@pytest.mark.parametrize(("seed", "on_a_part"), [(0, False), (1, False), (2, True)])
def test_edits_alone_give_each_route_a_cluster(edits_alone, monkeypatch, seed, on_a_part):
    data = courses(np.random.default_rng(seed))
    if on_a_part:
        monkeypatch.setattr(settings, "FEWEST_NODES", 0)
        monkeypatch.setattr(settings, "ROOT_FACTOR", 15)
    small = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), 0.01)
    model = VBHMM(3, n_clusters=3, topology="forward", effort=0, random_state=seed, **small)
    found = model.fit(data).cluster_probabilities(data).idxmax(axis=1)
    assert found.tolist() == [0] * 60 + [1] * 40 + [2] * 20


def awkward_channels():
    """Two kinds of sequence, of 1 to 8 steps, with gaps and with a symbol that ends some."""
    rng, marks, values = np.random.default_rng(0), [], []
    for place in range(80):
        length, level = rng.integers(1, 9), 8 * (place % 2)
        marks.append([*rng.choice(["x", "y"], length - 1), rng.choice(["x", "dead"])])
        drawn = rng.normal(level + 3 * (np.arange(length) % 2) * (place % 2))
        values.append(np.where((rng.random(length) < 0.2) & (np.arange(length) > 0), np.nan, drawn))
    kinds = {"mark": "categorical", "value": "gaussian"}
    return Sequences.from_channels({"mark": marks, "value": values}, kinds)


@pytest.mark.parametrize("topology", ["full", "left-to-right"])
def test_edits_take_short_sequences_gaps_and_endings(edits_alone, monkeypatch, topology):
    monkeypatch.setattr(settings, "IDLE_EDITS", (2, 2))
    data = awkward_channels()
    model = VBHMM(3, n_clusters=2, topology=topology, effort=0).fit(data)
    found = model.cluster_probabilities(data).idxmax(axis=1).to_numpy()
    assert len(set(found[::2])) == len(set(found[1::2])) == 1 and found[0] != found[1]


@pytest.mark.slow
def test_one_forward_pass_for_clusters_of_any_size_counts_as_one_for_each(monkeypatch):
    data = awkward_channels()
    start = VBHMM(n_clusters=2, max_states=4, effort=0).fit(data)
    assert len(set(np.bincount(start.cluster_of_state_))) == 2
    once = VBHMM().fit(data, init=start)
    monkeypatch.setattr(HalfwayPass, "floats", lambda *_: 0)
    twice = VBHMM().fit(data, init=start)
    assert_allclose(once.free_energy_, twice.free_energy_, rtol=1e-10)
    assert_allclose(once.transition_posterior_, twice.transition_posterior_, atol=1e-5)
