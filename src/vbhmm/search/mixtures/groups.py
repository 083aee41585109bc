"""Decide which start and transition rows differ between groups.

A row differs if that lowers F̄ by more than log 20. If the groups are alike, a Bayes factor
exceeds 20 with a probability of at most 5%, on average over the prior, by Markov's inequality.
Without such a margin, every row that has hardly any data would be a toss-up.
"""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.search import moves, settings
from vbhmm.search.mixtures.objective import Cluster, Mixture
from vbhmm.search.mixtures.optimiser import Optimiser
from vbhmm.search.mixtures.restating import restatements

MARGIN = float(np.log(20))


def price(mixture: Mixture) -> float:
    """What the search lowers."""
    return mixture.free_energy + MARGIN * sum(int(each.differs.sum()) for each in mixture.clusters)


def separate_groups(optimiser: Optimiser, pooled: Mixture, sizes: range | None) -> Mixture:
    """From a mixture that pools them. Its clusters are made anew within `sizes`, if given."""
    n_groups = len(optimiser.strata)
    clusters = [
        Cluster([each.pooled().times(1 / n_groups)] * n_groups, each.differs)
        for each in pooled.clusters
    ]
    shared = optimiser.descend(Mixture(pooled.shares, clusters), max_steps=1)
    optimiser.keep(shared)
    freed = shared._replace(clusters=list(map(_freed, shared.clusters)))
    best = min(shared, _settled(optimiser, optimiser.descend(freed)), key=price)
    for place in range(len(clusters)):
        while sizes and _may_gain_from_states(optimiser, best, place, sizes):
            other = _restated(optimiser, best, place, sizes)
            if price(other) >= price(best) - settings.WORTHWHILE_GAIN:
                break
            optimiser.keep(best := other)
    return _tried_one_by_one(optimiser, best)


def _gains(optimiser: Optimiser, cluster: Cluster, n_rows: int = 0) -> Floats:
    """For each row, what differing takes off F̄ if the hidden paths stay as they are.

    The rows are the start and the transitions. Further ones are the states' emissions.
    """
    single = optimiser.single(optimiser.strata[0].trellis, cluster.size)
    vectors = np.array([single.pack(each) for each in (cluster.pooled(), *cluster.counts)])
    gains, prior = np.empty(n_rows or cluster.size + 1), single.conjugate.chosen_for(vectors[0])[0]
    for row in range(len(gains)):
        own = vectors * (single.rows == row)
        natural, kl = prior.mean_natural_and_kl(own)
        evidence = np.vecdot(own, natural) - kl
        gains[row] = evidence[1:].sum() - evidence[0]
    return gains


def _settled(optimiser: Optimiser, mixture: Mixture) -> Mixture:
    """Choose the rows for the paths, and the paths for the rows, until they agree."""
    while True:
        chosen = [c._replace(differs=_gains(optimiser, c) > MARGIN) for c in mixture.clusters]
        pairs = zip(chosen, mixture.clusters, strict=True)
        if all((new.differs == old.differs).all() for new, old in pairs):
            return mixture
        moved = optimiser.descend(mixture._replace(clusters=chosen))
        if price(moved) >= price(mixture):
            return mixture
        mixture = moved


def _tried_one_by_one(optimiser: Optimiser, best: Mixture) -> Mixture:
    """Paths adapt to a row's choice, and then favour it. So doubtful rows get a descent."""
    while True:
        before = best
        for place, cluster in enumerate(before.clusters):
            gains = _gains(optimiser, cluster)
            for row in np.flatnonzero((gains < settings.OPEN_QUESTION) & (np.abs(gains) > 1e-6)):
                differs = best.clusters[place].differs ^ (np.arange(len(gains)) == row)
                other = best.with_cluster(place, best.clusters[place]._replace(differs=differs))
                best = min(best, optimiser.descend(other), key=price)
        if best is before:
            return best


def _may_gain_from_states(optimiser: Optimiser, mixture: Mixture, place: int, sizes: range) -> bool:
    """Not if its states are given and all used, and the groups differ only in their clusters."""
    cluster = mixture.clusters[place]
    is_full = len(moves.active_states(cluster.pooled())) == cluster.size
    is_settled = len(mixture.clusters) > 1 and len(sizes) == 1 and is_full
    return not is_settled or any(_gains(optimiser, cluster, 2 * cluster.size + 1) > MARGIN)


def _restated(optimiser: Optimiser, mixture: Mixture, place: int, sizes: range) -> Mixture:
    """A pooled fit may spend states on the groups."""

    def best_of(starts: list[Mixture], most: int) -> Mixture:
        freed = [each.with_cluster(place, _freed(each.clusters[place])) for each in starts]
        return _settled(optimiser, optimiser.winner(freed, most))

    options = [mixture, *restatements(optimiser, mixture, place, best_of)]
    return min((each for each in options if each.clusters[place].size in sizes), key=price)


def _freed(cluster: Cluster) -> Cluster:
    return cluster._replace(differs=np.ones_like(cluster.differs))
