"""Merges, splits and trades of the states of a fit with structures. Their effects go with them."""

from itertools import cycle, islice, product

import numpy as np

from vbhmm.common.arrays import normalise
from vbhmm.optimize.halving import screen, successive_halving
from vbhmm.optimize.objective import Fit
from vbhmm.search import edits, settings
from vbhmm.search.choice.ladders import Ladder
from vbhmm.search.trades import draw_trades, until_idle
from vbhmm.structures.covariates import OWN
from vbhmm.structures.shared import of_states
from vbhmm.structures.terms import parts_of_key


def _merge(ladder: Ladder, fit: Fit, kept: int, absorbed: int) -> Fit:
    counts, size = fit.counts, fit.dynamics.n_states
    found = edits.merge(counts, kept, absorbed)
    pooled = ladder.optimiser.priors.emissions.merged(counts.emission[[kept, absorbed]])
    found.emission[kept - (kept > absorbed)] = pooled
    states = np.arange(size)
    states[kept] = max(kept, absorbed, key=counts.visits().__getitem__)
    effects = of_states(fit.effects, np.delete(states, absorbed), size)
    return ladder.start((size - 1,), found, effects)


def _split(ladder: Ladder, fit: Fit, state: int, kind: str) -> Fit:
    priors, search, size = ladder.optimiser.priors, ladder.optimiser.search, fit.dynamics.n_states
    kind = priors.topology.split_kind(kind)
    effects = of_states(fit.effects, np.insert(np.arange(size), state, state), size)
    for q in (q for key, q in effects.items() if parts_of_key(key)[0] == OWN):
        twins = q[0].reshape(q.shape[1], size + 1, -1)[:, state : state + 2]
        twins += search.rng.normal(0, settings.SLIGHT, twins[:, :1].shape) * [[1], [-1]]
    given = priors.emissions, fit.counts, state, kind, search.typical_length, search.rng
    return ladder.start((size + 1,), edits.split(*given), effects)


def _likeliest(ladder: Ladder, starts: list[Fit], most: int) -> list[Fit]:
    if len(starts) <= most:
        return starts
    reached = screen(ladder.optimiser.objective(starts[0]), starts).free_energy
    return [starts[each] for each in np.argsort(reached)[:most]]


def merges(ladder: Ladder, size: int) -> list[Fit]:
    """Return the likeliest starts with one state less."""
    priors, counts = ladder.optimiser.priors, (fit := ladder.fits[size]).counts
    pairs = np.array(list(priors.topology.mergeable(size)))
    apart = priors.emissions.best_log_likelihood(counts.emission)[pairs].sum(axis=1)
    losses = apart - priors.emissions.best_log_likelihood(counts.emission[pairs].sum(axis=1))
    moves = normalise(counts.transition)
    traffic = (moves + moves.T)[*pairs.T]
    number, most = settings.NEAREST_MERGES
    nearest = np.unique([np.argsort(each)[:number] for each in (losses, -traffic)])
    return _likeliest(ladder, [_merge(ladder, fit, *pair) for pair in pairs[nearest]], most)


def splits(ladder: Ladder, size: int) -> list[Fit]:
    """Return the likeliest starts with one state more."""
    ladder.were_split.add(size)
    kinds, few = settings.SPLITS_OF_STRUCTURES, settings.FEWEST_SPLITS_OF_STRUCTURES
    free = range(ladder.optimiser.search.n_ending, size)
    starts = [
        _split(ladder, ladder.fits[size], state, kind)
        for kind, state in islice(cycle(product(kinds, free)), max(size, few))
    ]
    return _likeliest(ladder, starts, few)


def trade(ladder: Ladder, size: int) -> bool:
    """Merge a pair and split another state, for as long as that gains. Return whether it did.

    The states were found without the structures, and some may now be of more use elsewhere.
    """
    search = ladder.optimiser.search
    is_large = size - search.n_ending >= settings.FEWEST_TO_TRADE
    work = search.trellis.n_steps * ladder.n_sub_states(size) ** 2
    is_quick = ladder.is_quick(size) and work <= settings.WORK_FOR_TRADES
    if not (is_large and is_quick and search.topology.is_symmetric):
        return False
    return until_idle(lambda: ladder.descend(_softened(ladder, _trades(ladder, size))))


def _trades(ladder: Ladder, size: int) -> list[Fit]:
    drawn = draw_trades(ladder.optimiser.search, size)
    return [_split(ladder, _merge(ladder, ladder.fits[size], *pair), *how) for pair, how in drawn]


def _softened(ladder: Ladder, starts: list[Fit]) -> list[Fit]:
    """Return the best few after some steps under soft priors, which let no move die yet."""
    optimiser, schedule = ladder.optimiser, settings.SHORTLIST
    objective = optimiser.objective(starts[0], bool(optimiser.priors.tuning.parts))
    descent = successive_halving(objective, objective.pack_all(starts), schedule)
    return descent.ranked(schedule.fewest)
