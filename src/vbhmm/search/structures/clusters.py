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
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.halving import successive_halving
from vbhmm.optimize.objective import Fit
from vbhmm.search import edits, settings
from vbhmm.search.leaderboard import Leaderboard, lowest
from vbhmm.search.structures.basins import explored
from vbhmm.search.structures.optimiser import Mixture, Optimiser

Refit = Callable[[Sequences, Counts], Counts]  # from a cluster's members and its fit so far


def _promise(fit: Fit) -> tuple[bool, float]:
    """A twin that has lost all its sequences costs the least, and is of no use."""
    return bool(Mixture.of(fit).shares.sum(axis=0).min() < 1), fit.free_energy


def _halved(shares: Floats, cluster: int) -> Floats:
    more = np.column_stack([shares, shares[:, cluster]])
    more[:, [cluster, -1]] /= 2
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
    optimiser: Optimiser, refit: Refit, single: Fit, number: int | None, size: int | None
) -> Leaderboard[Fit]:
    """Return the lowest fit for each number of clusters. All groups share all rows.

    `number`, and the `size` of every cluster, are chosen where they are None.
    """
    best: Leaderboard[Fit] = Leaderboard()

    def enter(fit: Fit) -> None:
        best.enter(count := len(fit.dynamics.sizes), fit)
        if best[count] is fit:
            optimiser.keep(fit)

    enter(single)
    for count in range(2, (number or settings.MOST_CHOSEN_CLUSTERS) + 1):
        enter(_divided(optimiser, refit, best[count - 1], size))
        if not number and count > best.lowest_size():
            break
    if (count := number or best.lowest_size()) > 1:
        enter(explored(optimiser, best[count], single))
    return best


def _divided(optimiser: Optimiser, refit: Refit, fit: Fit, size: int | None) -> Fit:
    """Return a fit with one cluster more."""
    members = optimiser.objective(fit).memberships(fit)[0] * optimiser.trellis.pairs.seen
    base, divided = Mixture.of(fit), []
    for cluster, seen in enumerate(members):
        cuts = map(optimiser.drafted, _cuts(optimiser, base, cluster, size))
        starts = [*_twins(optimiser, base, cluster, seen), *cuts]
        divided += [(optimiser.descend(start), cluster) for start in starts]
    # Twins inherit states that they do not need, so only a refit shows what they are worth.
    refitted: list[Fit] = []
    last = np.inf
    for each, cluster in sorted(divided, key=lambda each: _promise(each[0])):
        is_new = abs(each.free_energy - last) > settings.WORTHWHILE_GAIN
        if is_new and len(refitted) < settings.PURSUED:
            refitted.append(_refitted(optimiser, refit, each, [cluster, len(base.clusters)]))
            last = each.free_energy
    return lowest(*refitted)


def _cuts(optimiser: Optimiser, base: Mixture, cluster: int, size: int | None) -> list[Mixture]:
    """A single HMM that holds two clusters fits as well as their mixture, so no twin gains."""
    if optimiser.priors.names_states:  # each cluster then has them all
        return []
    parent, mixtures = base.clusters[cluster], []
    endings = optimiser.priors.endings  # each side keeps those states
    others, ending = endings.others(len(parent.start)), np.array(endings.states, int)
    for sides in loose_cuts(parent.select(others), settings.PURSUED):
        kept, parted = (parent.select(np.append(ending, others[side])) for side in sides)
        if size:
            kept, parted = edits.pad(kept, size), edits.pad(parted, size)
        halves = base.with_cluster(cluster, kept).clusters
        mixtures.append(Mixture(_halved(base.shares, cluster), [*halves, parted]))
    return mixtures


def _twins(optimiser: Optimiser, base: Mixture, cluster: int, seen: Floats) -> list[Fit]:
    """Return the most promising of many, after a few steps."""
    parent, rng, number = base.clusters[cluster], optimiser.rng, settings.CLUSTER_TWINS
    single = optimiser.search.objective(len(parent.start))
    vector, chances = single.pack(parent), (seen + 1e-300) / (seen + 1e-300).sum()
    weights = seen * rng.random((number, len(seen)))
    for trial, n_seeds in enumerate(np.resize(settings.SEED_SEQUENCES, number)[2:], 2):
        weights[trial] = rng.multinomial(n_seeds, chances) / n_seeds * seen.sum() / 2
    at_parent = single.with_counts(optimiser.trellis.by_distinct(weights))
    seeded = at_parent.evaluate(np.tile(vector, (number, 1))).expected
    kept, shares = rng.choice(settings.OF_THE_PARENT, (number, 1)), _halved(base.shares, cluster)
    halved = base.with_cluster(cluster, parent.times(0.5)).clusters
    twins = map(single.unpack, kept * vector / 2 + (1 - kept) * seeded)
    starts = [optimiser.drafted(Mixture(shares, [*halved, twin])) for twin in twins]
    objective = optimiser.objective(starts[0])
    descent = successive_halving(objective, objective.pack_all(starts), settings.AMONG_CLUSTERS)
    return sorted(descent.ranked(), key=_promise)[: settings.PURSUED]


def _refitted(optimiser: Optimiser, refit: Refit, fit: Fit, clusters: list[int]) -> Fit:
    for cluster in clusters:
        membership, mixture = optimiser.objective(fit).memberships(fit)[0][cluster], Mixture.of(fit)
        better = refit(_members(optimiser.trellis, membership), mixture.clusters[cluster])
        start = optimiser.drafted(mixture.with_cluster(cluster, better))
        fit = lowest(fit, optimiser.descend(start))
    return fit


def _members(trellis: Trellis, membership: Floats) -> Sequences:
    """Return the distinct sequences, each weighted by its membership."""
    seen = trellis.by_distinct(membership * trellis.pairs.seen)
    is_member = seen > settings.FAINT_MEMBERSHIP * trellis.counts
    chosen = np.flatnonzero(is_member | (seen == seen.max()))
    members = trellis.data.subset(np.unique(trellis.distinct_of, return_index=True)[1][chosen])
    members.counts = np.maximum(seen[chosen], 1e-9)
    return members
