"""A blind search for clusters.

A cluster is divided by giving it a twin, which differs a little or resembles a few sequences, or
by cutting its states into two sets with few transitions between them. With the memberships held,
F̄ is a sum over the clusters, so the search for single HMMs can then refit each one, size and all,
on the sequences weighted by their membership.
"""

from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts
from vbhmm.optimize.halving import successive_halving
from vbhmm.search import moves, settings
from vbhmm.search.leaderboard import Leaderboard, lowest
from vbhmm.search.mixtures.basins import explored
from vbhmm.search.mixtures.objective import Cluster, Mixture, Stratum
from vbhmm.search.mixtures.optimiser import Optimiser

Refit = Callable[[Sequences, Counts], Counts]  # from a cluster's members and its fit so far


def _promise(mixture: Mixture) -> tuple[bool, float]:
    """A twin that has lost all its sequences costs the least, and is of no use."""
    return bool(mixture.shares.sum(axis=0).min() < 1), mixture.free_energy


def _halved(shares: Floats, place: int) -> Floats:
    more = np.column_stack([shares, shares[:, place]])
    more[:, [place, -1]] /= 2
    return more


def loose_cuts(counts: Counts, number: int) -> list[list[Ints]]:
    """The cuts along the Fiedler vector that have the least traffic for their size."""
    traffic = counts.transition + counts.transition.T + settings.LEAST_TRAFFIC
    if (size := len(traffic)) == 1:
        return []
    volume = traffic.sum(axis=1)
    vectors = np.linalg.eigh(traffic / np.sqrt(np.outer(volume, volume)))[1]
    order = np.argsort(vectors[:, -2] / np.sqrt(volume))
    cuts: list[list[Ints]] = [
        [np.sort(side) for side in np.split(order, [edge])] for edge in range(1, size)
    ]

    def looseness(sides: list[Ints]) -> float:
        return float(traffic[np.ix_(*sides)].sum() / min(volume[side].sum() for side in sides))

    return sorted(cuts, key=looseness)[:number]


def grow_clusters(
    optimiser: Optimiser, refit: Refit, single: Mixture, number: int | None, size: int | None
) -> Leaderboard[Mixture]:
    """The lowest mixture for each number of clusters. All groups share all rows.

    `number`, and the `size` of every cluster, are chosen where they are None.
    """
    best: Leaderboard[Mixture] = Leaderboard()

    def enter(mixture: Mixture) -> bool:
        is_gain = best.enter(count := len(mixture.clusters), mixture)
        if best[count] is mixture:
            optimiser.keep(mixture)
        return is_gain

    enter(single)
    for count in range(2, (number or settings.MOST_CHOSEN_CLUSTERS) + 1):
        enter(_polished(optimiser, refit, _divided(optimiser, refit, best[count - 1], size)))
        if not number and count > best.lowest_size():
            break
    count = number or best.lowest_size()
    while count > 1 and enter(explored(optimiser, best[count], single)):
        sizes = [each.size for each in best[count].clusters]
        enter(_polished(optimiser, refit, best[count]))
        if sizes == [each.size for each in best[count].clusters]:
            break
    return best


def _divided(optimiser: Optimiser, refit: Refit, base: Mixture, size: int | None) -> Mixture:
    """With one cluster more."""
    memberships = optimiser.objective(base).memberships(base) * optimiser.strata[0].seen
    divided = []
    for place, own in enumerate(memberships):
        starts = [*_twins(optimiser, base, place, own), *_cuts(optimiser, base, place, size)]
        divided += [(optimiser.descend(start), place) for start in starts]
    # Twins inherit states that they do not need, so only a refit shows what they are worth.
    refitted: list[Mixture] = []
    last = np.inf
    for mixture, place in sorted(divided, key=lambda each: _promise(each[0])):
        is_new = abs(mixture.free_energy - last) > settings.WORTHWHILE_GAIN
        if is_new and len(refitted) < settings.PURSUED:
            refitted.append(_refitted(optimiser, refit, mixture, [place, len(base.clusters)]))
            last = mixture.free_energy
    return lowest(*refitted)


def _cuts(optimiser: Optimiser, base: Mixture, place: int, size: int | None) -> list[Mixture]:
    """A single HMM that holds two clusters fits as well as their mixture, so no twin gains."""
    (parent,), mixtures = base.clusters[place].counts, []
    endings = optimiser.priors.endings  # each side keeps those states
    others, ending = endings.others(len(parent.start)), np.array(endings.states, int)
    for sides in loose_cuts(moves.select(parent, others), settings.PURSUED):
        kept, parted = (moves.select(parent, np.append(ending, others[side])) for side in sides)
        if size:
            kept, parted = moves.pad(kept, size), moves.pad(parted, size)
        halves = base.with_cluster(place, Cluster.shared(kept)).clusters
        mixtures.append(Mixture(_halved(base.shares, place), [*halves, Cluster.shared(parted)]))
    return mixtures


def _twins(optimiser: Optimiser, base: Mixture, place: int, seen: Floats) -> list[Mixture]:
    """The most promising of many, after a few steps."""
    (parent,), (stratum,), rng = base.clusters[place].counts, optimiser.strata, optimiser.rng
    single, number = optimiser.single(stratum.trellis, len(parent.start)), settings.CLUSTER_TWINS
    vector, chances = single.pack(parent), (seen + 1e-300) / (seen + 1e-300).sum()
    weights = seen * rng.random((number, len(seen)))
    for trial, n_seeds in enumerate(np.resize(settings.SEED_SEQUENCES, number)[2:], 2):
        weights[trial] = rng.multinomial(n_seeds, chances) / n_seeds * seen.sum() / 2
    at_parent = single.with_counts(stratum.by_distinct(weights))
    own = at_parent.evaluate(np.tile(vector, (number, 1))).expected
    kept, shares = rng.choice(settings.OF_THE_PARENT, (number, 1)), _halved(base.shares, place)
    halved = base.with_cluster(place, Cluster.shared(parent.times(0.5))).clusters
    twins = map(single.unpack, kept * vector / 2 + (1 - kept) * own)
    starts = [Mixture(shares, [*halved, Cluster.shared(twin)]) for twin in twins]
    objective = optimiser.objective(starts[0])
    descent = successive_halving(objective, objective.pack_all(starts), settings.AMONG_CLUSTERS)
    return sorted(descent.ranked(), key=_promise)[: settings.PURSUED]


def _polished(optimiser: Optimiser, refit: Refit, mixture: Mixture) -> Mixture:
    for _ in range(settings.MOST_REFITS):
        before = mixture.free_energy
        mixture = _refitted(optimiser, refit, mixture, list(range(len(mixture.clusters))))
        if mixture.free_energy > before - settings.WORTHWHILE_GAIN:
            break
    return mixture


def _refitted(optimiser: Optimiser, refit: Refit, mixture: Mixture, places: list[int]) -> Mixture:
    for place in places:
        membership = optimiser.objective(mixture).memberships(mixture)[place]
        members = _members(optimiser.strata[0], membership)
        better = Cluster.shared(refit(members, mixture.clusters[place].pooled()))
        mixture = lowest(mixture, optimiser.descend(mixture.with_cluster(place, better)))
    return mixture


def _members(stratum: Stratum, membership: Floats) -> Sequences:
    """The distinct sequences, each weighted by its membership."""
    seen = stratum.by_distinct(membership * stratum.seen)
    is_member = seen > settings.FAINT_MEMBERSHIP * stratum.trellis.counts
    chosen = np.flatnonzero(is_member | (seen == seen.max()))
    members = stratum.data.subset(
        np.unique(stratum.trellis.distinct_of, return_index=True)[1][chosen]
    )
    members.counts = np.maximum(seen[chosen], 1e-9)
    return members
