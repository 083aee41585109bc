"""Edits of one cluster's states, after which the whole mixture descends.

A refit holds the memberships, so it cannot find a state that would draw sequences over from other
clusters. An edit can. Each adds a state and takes one away, or seeds the cluster anew.
"""

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, finite_or_zero, normalise
from vbhmm.inference.layout import Counts
from vbhmm.optimize.objective import Fit
from vbhmm.search import edits, orders, settings
from vbhmm.search.search import Search
from vbhmm.search.structures.optimiser import Mixture, Optimiser


def _any_state(search: Search, counts: Counts) -> int:
    """But for those that end sequences."""
    size = len(counts.start)
    return int(search.rng.integers(min(search.n_ending, size - 1), size))


def of_size(search: Search, counts: Counts, size: int) -> Counts:
    """With states dropped at random, or with empty ones added."""
    while len(counts.start) > size:
        counts = edits.prune(counts, _any_state(search, counts))
    return edits.pad(counts, size)


class Editor:
    """It proposes mixtures of the shape of this one."""

    def __init__(self, optimiser: Optimiser, fit: Fit) -> None:
        self._mixture, self._search, self._rng = Mixture.of(fit), optimiser.search, optimiser.rng
        objective, pairs = optimiser.objective(fit), optimiser.trellis.pairs
        self._trellis, self._distinct = optimiser.trellis, pairs.distinct
        self._outcomes, self._clusters = objective.outcomes, self._mixture.clusters
        pooled = np.sum([each.emission.sum(axis=0) for each in self._clusters], axis=0)
        self._typical_step = pooled / (self._search.emissions.n_observed(pooled) + TINY)
        by_step = finite_or_zero(objective.log_weights(fit)) / self._trellis.lengths[self._distinct]
        surprise = (by_step.max() - by_step + TINY) ** 2
        self._chances = normalise(pairs.seen * surprise)

    def propose(self) -> Mixture:
        rng, shares = self._rng, self._mixture.shares.copy()
        own = self._clusters[cluster := int(rng.integers(len(self._clusters)))]
        size, kind = len(own.start), rng.choice(settings.KINDS_OF_EDIT)
        other = self._clusters[
            (cluster + rng.integers(1, len(self._clusters))) % len(self._clusters)
        ]
        share = max(shares[:, cluster].sum() / shares.sum(), settings.LEAST_SHARE)
        if kind == "twin" or kind == "seed":
            share = rng.uniform(settings.LEAST_SHARE, 1 / len(self._clusters))
        if kind == "seed":
            new = self._seeded(size)
        elif kind == "twin":
            new = self._traded(of_size(self._search, other, size), "step", other)
        else:
            new = self._traded(own, kind, other)
        shares[:, cluster] = share * shares.sum(axis=1)
        new = self._revived(new, share * shares.sum() * self._search.typical_length)
        return self._mixture._replace(shares=shares).with_cluster(cluster, new)

    def _any_state(self, counts: Counts) -> int:
        return _any_state(self._search, counts)

    def _traded(self, counts: Counts, kind: str, other: Counts) -> Counts:
        """With a new state in the place of another."""
        search, rng, state = self._search, self._rng, self._any_state(counts)
        if kind == "split":
            larger = search.split(counts, state, rng.choice(list(settings.SPLITS)))
        elif kind == "order":
            larger = counts
        else:
            steps = self._steps()
            given = other.emission[self._any_state(other)]
            emitted = given if kind == "import" else self._statistics(rng.choice(steps, 1))
            larger, state = self._with_state(counts, emitted), len(counts.start)
        order = np.delete(np.arange(len(larger.start)), state)
        larger = larger.select(np.insert(order, self._any_state(larger), state))
        if kind == "order":
            return larger
        one, another = self._any_state(larger), self._any_state(larger)
        if one != another and rng.random() < 0.5:
            return edits.merge(larger, one, another)
        return edits.prune(larger, one)

    def _with_state(self, counts: Counts, emitted: Floats) -> Counts:
        """A last one, which takes its part of every move."""
        size, visits = len(counts.start) + 1, counts.visits()
        start, transition, emission = edits.pad(counts, size)
        own = (visits.sum() + 1) / size
        start[-1], transition[:-1, -1] = counts.start.sum() / size, visits / size / 2
        transition[-1] = np.append(visits / size, own) / 2
        emission[-1] = own * emitted / (self._search.emissions.n_observed(emitted) + TINY)
        return Counts(start, transition, emission)

    def _seeded(self, size: int) -> Counts:
        """Each state from one stretch of a few sequences that the mixture explains badly."""
        seeds = [np.array_split(self._steps(), size) for _ in range(self._rng.integers(1, 4))]
        stretches = [np.concatenate(each) for each in zip(*seeds, strict=True)]
        emission = np.array(list(map(self._statistics, stretches)))
        lengths = np.array(list(map(len, stretches)))[:, None]
        return Counts(np.ones(size), lengths * (np.eye(size) + 1 / size) / 2, emission)

    def _steps(self) -> Ints:
        """Of one such sequence."""
        chosen = self._distinct[self._rng.choice(len(self._chances), 1, p=self._chances)]
        return self._trellis.codes_of(self._trellis.offsets[chosen], self._trellis.lengths[chosen])

    def _statistics(self, codes: Ints) -> Floats:
        if not len(codes):
            return 0 * self._typical_step
        own = self._outcomes.sufficient_statistics(np.ones(len(codes)), codes.astype(np.intp))
        return (1 - settings.BLUR) * own + settings.BLUR * len(codes) * self._typical_step

    def _revived(self, counts: Counts, n_steps: float) -> Counts:
        """With so many steps in all, and no entry that is dead."""
        search, states = self._search, np.arange(len(counts.start))
        counts = counts.times(n_steps / (counts.visits().sum() + 1))
        if not search.topology.is_symmetric:
            counts = orders.line_up(counts, states, search.typical_length)
        return Counts(counts.start + 1, counts.transition + 1, counts.emission + self._typical_step)
