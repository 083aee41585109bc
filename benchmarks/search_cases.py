"""Fits from the other benchmarks and the default run, which reach every part of the search.

A case is a function from a seed to the free energies of its fits. Some cases are here because
they need a certain proposal, so the ablation shows that a proposal can matter, and not how often.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import checks
import departures
import numpy as np
import optima
import real as data_sets
import truths
from common import PRIORS
from real import load
from truths import random_hmm, sticky_path

from vbhmm import HMM, VBHMM, Sequences
from vbhmm.replication.experiments.fitting import fit_cell
from vbhmm.replication.experiments.sampling import draw
from vbhmm.replication.plan.config import read_config
from vbhmm.replication.plan.ensembles import draw_truth
from vbhmm.replication.resources import PROJECT


def fit(data, given=None, structure="plain", **arguments):
    def free_energies(seed):
        model = VBHMM(random_state=seed, structure=structure, n_jobs=1, **arguments)
        model.fit(data, **given or {})
        return [model.free_energy_ + np.log(20) * len(getattr(model, "differing_rows_", ()))]

    return free_energies


def with_seeds(case, seeds):
    """A case for every two seeds, as the ablation runs each with 0 and with 1."""
    for first in seeds[::2]:
        yield lambda seed, first=first: case(first + seed)


def real():
    for name, size in [("mvad", 6), ("mvad", 8), ("phage", 2), ("phage", 4), ("pewee", 4)]:
        yield fit(load(name), n_states=size)
    series = "Nile", "interest rate", "response times", "geyser", "returns", "earthquakes"
    for name in ("pewee", *series):
        yield fit(load(name))
    yield fit(load("mvad"), n_states=6, transition_prior=0.1, emission_prior=0.1)
    yield fit(load("pewee"), n_states=4, transition_prior=0.1, emission_prior=0.1)
    yield fit(data_sets.biofam_symbols(), n_states=5, topology="left-to-right")
    yield fit(data_sets.biofam_symbols(), n_states=5, topology="forward")
    yield fit(load("pewee"), n_states=4, start="first")
    yield fit(load("clickstreams"), n_states=8)


def small():
    """Their time is mostly Python's."""
    for name, size in (("pewee", 4), ("Nile", None), ("response times", None), ("geyser", 2)):
        yield from with_seeds(fit(load(name), n_states=size), range(20))


def rugged():
    """Single searches of data with many optima, each with several seeds."""
    for name, size in (("clickstreams", 8), ("mvad", None), ("returns", None), ("pewee", None)):
        yield from with_seeds(fit(load(name), n_states=size, effort=0), range(10, 22))


def synthetic():
    for seed in range(0, 21, 2):
        yield fit(truths.symbols(seed).data)
    for seed in range(6):
        rng, size = np.random.default_rng(seed), 2 + seed % 4
        kinds = rng.choice(truths.KINDS, 2, replace=False).tolist()
        yield fit(
            truths.as_channels(rng, kinds, truths.mixed_channels(rng, size, kinds, 25 * size, 20))
        )
    for period in (3, 5, 7):  # a faint cycle, as of codons or of the days of a week
        rng = np.random.default_rng(period)
        onward = np.roll(np.eye(period), 1, axis=1)
        truth = HMM(np.full(period, 1 / period), onward, rng.dirichlet(np.full(4, 12), period))
        yield fit(truth.sample(1, 6000, rng))
    for seed in range(4):  # a line of states for data that skip ahead
        rng = np.random.default_rng(seed)
        onward = np.triu(rng.exponential(0.06, (5, 5)), 1)
        truth = HMM(np.eye(5)[0], onward + np.diag(1 - onward.sum(axis=1)), np.eye(5))
        yield fit(truth.sample(500, 16, rng), n_states=5, topology="left-to-right", effort=0)


def sparse():
    for index in range(600, 660):
        learner = list(optima.LEARNERS.values())[index // 4 % 4]
        yield fit(truths.counted(index).expected_counts(10**8, 5), **learner)
    for drawn in ((1, 3, 4, 11), (0.3, 3, 3, 69)):
        data = draw_truth(2005, "full", *drawn).hmm().expected_counts(10**8, 5)
        yield fit(data, transition_prior=0.1, start="first")
    line = draw_truth(0, "left-to-right", 1, 2, 8, 0).hmm().expected_counts(10**4, 3)
    yield fit(line, n_states=5, topology="left-to-right", transition_prior=3, emission_prior=1)


def study():
    """Of each experiment of the default run, two cells with spare states."""

    def free_energies(cell, seed):
        return fit_cell(replace(cell, search_seed=seed or None), draw(cell.sample))["free_energy"]

    plan, rng = read_config(PROJECT / "config" / "default.yaml"), np.random.default_rng(0)
    cells = [cell for cell in plan.cells.values() if cell.sample.truth.K0 < cell.K]
    kinds = {}
    for cell in cells:
        kind = cell.sample.truth.topology, str(cell.phi0), cell.learner()["emission_prior"]
        kinds.setdefault(kind, []).append(cell)
    for own in kinds.values():
        for place in rng.permutation(len(own))[:2]:
            yield partial(free_energies, own[place])


def named():
    for seed in range(8):
        rng, size = np.random.default_rng(seed), 3 + seed % 3
        truth = random_hmm(size, 6, rng, stay=(0.0, 0.8)[seed % 2])
        data, states = truth.sample_paths(100, 20, rng)
        few = np.where(rng.random(states.shape) < 0.01, states, None).tolist()
        zeros = np.eye(size) + np.roll(np.eye(size), 1, axis=1) + (rng.random((size, size)) < 0.3)
        yield fit(data, {"states": few})
        yield fit(data, n_states=size, transition_prior=zeros)
    for index in (2, 3):  # a matrix of priors, under which spare states are twins
        data = draw_truth(0, "full", 1, 2, 3, index).hmm().sample_counts(10**8, 5, index)
        priors = {"transition_prior": 4 + 36 * np.eye(4), "emission_prior": 1}
        yield fit(data, n_states=4, start="first", effort=0, **priors)


def large():
    for seed, shape in enumerate([(1, 10**6), (3000, 100)]):
        rng = np.random.default_rng(seed)
        yield fit(random_hmm(4, 6, rng, 0.8).sample(*shape, rng), n_states=4, effort=0)


def wide():
    yield fit(load("pewee"), max_states=64)
    for index in range(8):
        data = truths.counted(index).expected_counts(10**6, 5)
        yield fit(data, max_states=16, effort=0, **optima.LEARNERS["a small prior, any size"])
    for seed, shape in enumerate([(200, 40), (3000, 30)]):
        rng = np.random.default_rng(seed)
        moves, rows = rng.dirichlet(np.full(20, 0.1), 20), rng.dirichlet(np.full(15, 0.1), 20)
        data = HMM(np.full(20, 1 / 20), moves, rows).sample(*shape, rng)
        yield fit(data, max_states=32, effort=0)


def mixtures():
    for seed in range(1, 7):
        rng = np.random.default_rng(seed)
        kinds = rng.choice(truths.KINDS, 1 + seed % 2, replace=False).tolist()
        sizes = rng.integers(2, 4, 2 + seed % 2)
        parts = [
            truths.mixed_channels(rng, size, kinds, rng.integers(40, 80), 15) for size in sizes
        ]
        data = truths.as_channels(rng, kinds, np.concatenate(parts, axis=1))
        yield fit(data, n_clusters="auto" if seed > 3 else len(sizes), effort=0)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        truth = random_hmm(2 + seed % 3, 6, rng)
        other = HMM(truth.start, truth.transition[::-1], truth.emission)
        data = [row for hmm in (truth, other) for row in hmm.sample(100, 15, rng)]
        yield fit(data, {"groups": np.repeat([0, 1], 100)}, effort=0)
    hmms = [
        HMM([0.6, 0.4], [[p, 1 - p], [0.25, 0.75]], [[0.8, 0.2], [0.3, 0.7]]) for p in (0.85, 0.6)
    ]
    one, other = (hmm.sample_counts(10**6, 5, seed) for seed, hmm in enumerate(hmms))
    data = Sequences([*one, *other], np.append(one.counts, other.counts))
    yield fit(data, {"groups": np.repeat([0, 1], 32), "init": hmms[0]}, n_states=2, effort=0)


def life_courses():
    options = {"n_clusters": 3, "topology": "forward", "effort": 0} | dict.fromkeys(PRIORS, 0.01)
    yield fit(data_sets.biofam_channels(), n_states=4, **options)


def codes():
    for seed, kind in enumerate(3 * list(checks.CODES)):
        rng = np.random.default_rng(seed)
        values = checks.of_states(kind, sticky_path(500, 2 + seed % 2, 0.95, rng), rng)[0].astype(
            float
        )
        values[rng.choice(500, 5)] = rng.choice(checks.CODES[kind])
        yield fit(Sequences.from_channels({"x": values}, kind))


def structures():
    pairs = list(combinations(departures.COMBINED, 2))[::2]
    for seed, names in enumerate([*zip(departures.SINGLE), *pairs]):
        yield fit(departures.draw(names, seed).data, structure="auto")
    for names, seed in ((("levels",), 43), (("proportions",), 51), (("levels", "cycle"), 52)):
        yield fit(departures.draw(names, seed).data, structure="auto")
    for name in ("geyser", "interest rate", "response times", "pewee", "muskox"):
        yield fit(load(name), structure="auto")


def no_structure():
    for seed in range(30):
        yield fit(departures.plain(seed).data, structure="auto")


def longest():
    for name in ("skew", "pace"):
        yield fit(departures.draw((name,), 4, 20_000).data, structure="auto")


def tagged():
    """Many states and a structure."""
    yield fit(load("tags"), n_states=8, structure="auto", effort=0)
    yield fit(load("mvad"), max_states=9, structure={"cycle": 12}, effort=0)


def reseeded():
    """Two searches agree on a poor optimum only now and then."""
    for name in ("returns", "geyser"):
        yield from with_seeds(fit(load(name)), range(100, 140))


SECTIONS = (
    *(real, small, rugged, synthetic, sparse, study, named, large, wide),
    *(mixtures, life_courses, codes, structures, no_structure, longest, tagged, reseeded),
)
