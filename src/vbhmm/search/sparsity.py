"""Proposals that change which entries are in use, as EM under a small prior cannot.

There, an entry that has lost its counts weighs next to nothing and never wins any back. And one
that the data could do without keeps its counts, though losing them would save up to ½ log n.
"""

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import finish
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import SOFT_PRIOR
from vbhmm.search import settings
from vbhmm.search.search import Search, winner


def revive(search: Search, size: int) -> None:
    """The best fit descends under soft priors, which bring dead entries back, then its own."""
    priors, emissions = search.priors, search.emissions
    for _ in range(settings.MOST_REVIVALS if size > 1 else 0):
        held = search.best[size].counts
        if not (priors.tuning.parts or priors.is_sparse_for(held)):
            return
        soft, raised = search.objective_under(priors.softened, size), _revivals(emissions, held)
        if search.is_heavy(size):
            is_gain = search.challenge(size, _other_zeros(search, held, soft, raised))
        else:
            is_gain = search.challenge(size, [winner(soft, raised[::2]).counts])
            is_gain = is_gain or delete_a_move(search, size)
        if not is_gain:
            return


def delete_a_move(search: Search, size: int) -> bool:
    """Try the best fit without each of its moves, which alike states may take over.

    Return whether that gains. The moves must be sparse, or the prior would not reward a zero.
    """
    is_small = search.trellis.n_nodes < settings.NODES_FOR_A_PART
    if not (is_small and settings.FEWEST_TO_TRADE <= size <= settings.THOROUGH_UP_TO):
        return False
    held = search.best[size]
    moves = np.where(np.eye(size), np.nan, held.counts.transition)
    is_alive, is_dead = moves > settings.FAINT / 10, moves <= settings.FAINT / 10
    if not (is_alive.any() and is_dead.any()):
        return False
    places = np.arange(moves.size).reshape(moves.shape)
    starts = [
        held.counts._replace(transition=held.counts.transition * (places != each))
        for each in places[is_alive][np.argsort(moves[is_alive])[: settings.DELETED_MOVES]]
    ]
    fit = winner(search.objective(size), starts, held.free_energy, False, settings.AMONG_DELETIONS)
    return search.enter(size, fit)


def _other_zeros(
    search: Search, held: Counts, soft: Objective, raised: list[Counts]
) -> list[Counts]:
    """Each revival goes to its end, as the likelihood can be so flat that halving gives up."""
    own, limits = search.objective(soft.n_states), settings.AFTER_REVIVAL
    ends = [finish(soft, each, *limits) for each in raised]
    revived = {round(each.free_energy, 1): each.counts for each in ends}.values()
    starts = [finish(own, each, *limits).counts for each in revived]
    return starts + [start for each in (held, *revived) for start in _deletions(search, each)]


def _is_dirichlet(emissions: Emissions, counts: Counts) -> Flags:
    """For each entry of the flat counts."""
    in_chain = np.ones(counts.layout.chain_size, dtype=bool)
    return np.append(in_chain, np.tile(emissions.is_symbol, len(counts.start)))


def _revivals(emissions: Emissions, counts: Counts) -> list[Counts]:
    """Every entry of a row is raised by about one count, or by a tenth of the row's mean.

    That could swamp a rare state, so the raise in between is a tenth of the smallest row's mean.
    """
    flat, rows, is_raised = counts.flat(), counts.layout.rows(), _is_dirichlet(emissions, counts)
    mean: Floats = np.bincount(rows, flat * is_raised) / np.maximum(np.bincount(rows, is_raised), 1)
    least = mean[1:].min(where=mean[1:] > settings.FAINT, initial=np.inf)
    amounts = np.minimum(mean, 1.0), np.minimum(mean, least) / 10, mean / 10
    return [counts.layout.split(flat + each[rows] * is_raised) for each in amounts]


def _deletions(search: Search, counts: Counts) -> list[Counts]:
    """Each without one of the smallest living entries whose prior is small."""
    flat, prior = counts.flat(), search.priors.sparsest(len(counts.start)).flat()
    is_alive = _is_dirichlet(search.emissions, counts) & (flat > settings.FAINT / 10)
    places = np.flatnonzero(is_alive & (prior < SOFT_PRIOR))
    smallest = places[np.argsort(flat[places], kind="stable")[: settings.DELETIONS]]
    return [counts.layout.split(flat * (np.arange(len(flat)) != place)) for place in smallest]
