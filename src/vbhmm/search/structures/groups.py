"""Decide which rows of a chain differ between groups.

A row differs if that lowers F̄ by more than log 20. If the groups are alike, a Bayes factor
exceeds 20 with a probability of at most 5%, on average over the prior, by Markov's inequality.
Without such a margin, every row that has hardly any data would be a toss-up.
"""

from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.optimize.objective import Fit
from vbhmm.search import settings
from vbhmm.search.structures.optimiser import Optimiser
from vbhmm.search.structures.restating import Edit, edited, restatements

MARGIN = float(np.log(20))


def price(fit: Fit) -> float:
    """Return what the search lowers. The clusters' shares differ at no cost."""
    chain = fit.dynamics
    return fit.free_energy + MARGIN * int(chain.differs[chain.cluster_of_row >= 0].sum())


def separate_groups(optimiser: Optimiser, shared: Fit, sizes: range | None) -> Fit:
    """Start from a fit in which they share every row. Change its states within `sizes`, if any."""
    freed = _Paths(optimiser, shared).under(np.ones_like(shared.dynamics.differs))
    best = min(shared, _settled(optimiser, optimiser.descend(freed)), key=price)
    for cluster in range(len(shared.dynamics.sizes)):
        while sizes and _may_gain_from_states(optimiser, best, cluster, sizes):
            other = _restated(optimiser, best, cluster, sizes)
            if price(other) >= price(best) - settings.WORTHWHILE_GAIN:
                break
            optimiser.keep(best := other)
    return _tried_one_by_one(optimiser, best)


class _Paths:
    """The expected moves and emissions of each group under one fit."""

    def __init__(self, optimiser: Optimiser, fit: Fit) -> None:
        self._optimiser, self._fit, self._objective = optimiser, fit, optimiser.objective(fit)
        _, self._moves, self._emitted = self._objective.by_stratum(fit)

    def _fitted(self, differs: Flags) -> tuple[Fit, Floats]:
        dynamics = self._optimiser.of_shape(self._fit.dynamics.sizes, differs).dynamics
        chain, evidence = dynamics.fitted(self._moves, self._optimiser.trellis.cases)
        return Fit(dynamics, chain, self._emitted.sum(axis=0), effects=self._fit.effects), evidence

    def under(self, differs: Flags) -> Fit:
        return self._fitted(differs)[0]

    @cached_property
    def gains(self) -> Floats:
        """For each row, what differing takes off F̄ if the paths stay as they are."""
        every = np.ones_like(self._fit.dynamics.differs)
        return self._fitted(every)[1] - self._fitted(~every)[1]

    def emission_gains(self, states: Flags) -> Floats:
        """Return the same for what each of these states emits, if it could differ."""
        emitting, pooled = self._objective.emission_prior, self._emitted.sum(axis=0)
        prior, both = emitting.chosen(pooled)[0], np.array([pooled, *self._emitted])
        masks = np.eye(len(states))[states, :, None]
        evidence = np.array([emitting.log_evidence(both * each, prior) for each in masks])
        return evidence[:, 1:].sum(axis=1) - evidence[:, 0]


def _settled(optimiser: Optimiser, fit: Fit) -> Fit:
    """Choose the rows for the paths, and the paths for the rows, until they agree."""
    while True:
        paths = _Paths(optimiser, fit)
        chosen = (paths.gains > MARGIN) | (fit.dynamics.cluster_of_row < 0)
        if (chosen == fit.dynamics.differs).all():
            return fit
        moved = optimiser.descend(paths.under(chosen))
        if price(moved) >= price(fit):
            return fit
        fit = moved


def _tried_one_by_one(optimiser: Optimiser, best: Fit) -> Fit:
    """Paths adapt to a row's choice, and then favour it. So doubtful rows get a descent."""
    while True:
        before, gains = best, (paths := _Paths(optimiser, best)).gains
        for row in np.flatnonzero((gains < settings.OPEN_QUESTION) & (np.abs(gains) > 1e-6)):
            other = optimiser.descend(
                paths.under(best.dynamics.differs ^ (np.arange(len(gains)) == row))
            )
            if price(other) < price(best):
                best, paths = other, _Paths(optimiser, other)
        if best is before:
            return best


def _may_gain_from_states(optimiser: Optimiser, fit: Fit, cluster: int, sizes: range) -> bool:
    """Not if its states are given and all used, and the groups differ only in their clusters."""
    chain = fit.dynamics
    is_full = len(fit.counts.clusters(chain.sizes)[cluster].active_states()) == chain.sizes[cluster]
    if not (len(chain.sizes) > 1 and len(sizes) == 1 and is_full):
        return True
    paths = _Paths(optimiser, fit)
    of_emissions = paths.emission_gains(chain.cluster_of_state == cluster)
    return bool(
        np.append(paths.gains[chain.cluster_of_row == cluster], of_emissions).max() > MARGIN
    )


def _restated(optimiser: Optimiser, fit: Fit, cluster: int, sizes: range) -> Fit:
    """A pooled fit may spend states on the groups."""

    def best_of(base: Fit, edits: list[Edit], most: int) -> Fit:
        differs = base.dynamics.differs | (base.dynamics.cluster_of_row == cluster)
        starts = edited(optimiser, _Paths(optimiser, base).under(differs), cluster, edits)
        return _settled(optimiser, optimiser.winner(starts, most))

    options = [fit, *restatements(optimiser, fit, cluster, best_of)]
    return min((each for each in options if each.dynamics.sizes[cluster] in sizes), key=price)
