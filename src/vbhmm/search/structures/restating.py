"""Merges and splits of one cluster's states, for a model whose chain has become richer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from vbhmm.inference.layout import Counts, joined
from vbhmm.optimize.objective import Fit
from vbhmm.search import edits, settings
from vbhmm.search.structures.optimiser import Optimiser

Edit = Callable[[Counts], Counts]
BestOf = Callable[[Fit, list[Edit], int], Fit]  # of these edits of a fit; so many may descend


def restatements(optimiser: Optimiser, fit: Fit, cluster: int, best_of: BestOf) -> list[Fit]:
    """Return fits with a state less, with one more, and with one traded for another."""

    def merged(base: Fit) -> Fit:
        pairs = optimiser.priors.topology.mergeable(base.dynamics.sizes[cluster])
        proposed: list[Edit] = [partial(edits.merge, kept=a, absorbed=b) for a, b in pairs]
        return best_of(base, proposed, settings.LATE_MERGES)

    def split(base: Fit) -> Fit:
        proposed = _splits(optimiser, base.dynamics.sizes[cluster])
        return best_of(base, proposed, len(proposed))

    found = []
    if fit.dynamics.sizes[cluster] > optimiser.priors.least_size:
        found += [smaller := merged(fit), split(smaller)]
    return [*found, larger := split(fit), merged(larger)]


def edited(optimiser: Optimiser, fit: Fit, cluster: int, proposed: list[Edit]) -> list[Fit]:
    """Apply each edit to every group. If any of the cluster's rows differed, all its rows do."""
    old, starts = fit.dynamics, []
    by_group = [Counts.of(each, fit.emission).clusters(old.sizes) for each in old.counts(fit.chain)]
    for edit in proposed:
        groups = [[*each[:cluster], edit(each[cluster]), *each[cluster + 1 :]] for each in by_group]
        sizes, wholes = tuple(len(each.start) for each in groups[0]), list(map(joined, groups))
        is_edited = optimiser.of_shape(sizes).dynamics.cluster_of_row == cluster
        differs = np.full(len(is_edited), old.differs[old.cluster_of_row == cluster].any())
        differs[~is_edited] = old.differs[old.cluster_of_row != cluster]
        chain = np.array([each.chain() for each in wholes])
        starts.append(
            replace(optimiser.start(sizes, chain, wholes[0].emission, differs), effects=fit.effects)
        )
    return starts


def _splits(optimiser: Optimiser, size: int) -> list[Edit]:
    priors, kinds = optimiser.priors, list(settings.SPLITS)

    def split(state: int, kind: str, seed: int, counts: Counts) -> Counts:
        rng = np.random.default_rng(seed)  # the same for each group
        return edits.split(
            priors.emissions, counts, state, kind, optimiser.search.typical_length, rng
        )

    proposed: list[Edit] = []
    for trial in range(max(size, min(len(kinds) * size, settings.LATE_SPLITS))):
        kind = priors.topology.split_kind(kinds[trial // size])
        proposed.append(partial(split, trial % size, kind, int(optimiser.rng.integers(2**63))))
    return proposed
