"""Merges and splits of one cluster's states, for a mixture that has gained groups or covariates."""

from collections.abc import Callable
from functools import partial

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.search import moves, settings
from vbhmm.search.mixtures.objective import Cluster, Mixture
from vbhmm.search.mixtures.optimiser import Optimiser

BestOf = Callable[[list[Mixture], int], Mixture]  # of these starts, of which so many may descend
_Edit = Callable[[Counts], Counts]


def restatements(
    optimiser: Optimiser, mixture: Mixture, place: int, best_of: BestOf
) -> list[Mixture]:
    """With a state less, with one more, and with one traded for another."""

    def edited(base: Mixture, edits: list[_Edit], most: int) -> Mixture:
        clusters = (Cluster.shared(*map(edit, base.clusters[place].counts)) for edit in edits)
        return best_of([base.with_cluster(place, each) for each in clusters], most)

    def merged(base: Mixture) -> Mixture:
        pairs = optimiser.priors.topology.mergeable(base.clusters[place].size)
        edits: list[_Edit] = [partial(moves.merge, kept=a, absorbed=b) for a, b in pairs]
        return edited(base, edits, settings.LATE_MERGES)

    def split(base: Mixture) -> Mixture:
        edits = _splits(optimiser, base.clusters[place].size)
        return edited(base, edits, len(edits))

    found = []
    if mixture.clusters[place].size > optimiser.priors.least_size:
        found += [smaller := merged(mixture), split(smaller)]
    return [*found, larger := split(mixture), merged(larger)]


def _splits(optimiser: Optimiser, size: int) -> list[_Edit]:
    priors, kinds = optimiser.priors, list(settings.SPLITS)

    def split(state: int, kind: str, seed: int, counts: Counts) -> Counts:
        rng = np.random.default_rng(seed)  # the same for each group
        return moves.split(
            priors.emissions, counts, state, kind, optimiser.search.typical_length, rng
        )

    edits: list[_Edit] = []
    for trial in range(max(size, min(len(kinds) * size, settings.LATE_SPLITS))):
        kind = priors.topology.split_kind(kinds[trial // size])
        edits.append(partial(split, trial % size, kind, int(optimiser.rng.integers(2**63))))
    return edits
