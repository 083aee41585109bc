"""Restarts for counted patterns under a small prior, where a state is barely called for.

Such a state can play many parts, and each part has its own optima, which differ in the entries
that they drop. A start's rank then says little before those entries have been settled. So every
start goes to its own end, with no halving.
"""

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import finish
from vbhmm.optimize.priors import SOFT_PRIOR
from vbhmm.search import edits, settings, sparsity
from vbhmm.search.search import Search


def has_weak_state(search: Search, size: int) -> bool:
    """Whether the best fit of that size is in that position."""
    priors, n_used = search.priors, _n_used(search, size)
    has_small_prior = "transition" not in priors.tuning.parts and (
        priors.transition.min() < SOFT_PRIOR
    )
    if not (has_small_prior and priors.allows_wide_search and search.emissions.is_symbol.all()):
        return False
    if n_used - 1 not in search.best or n_used <= priors.least_size or not search.is_heavy(size):
        return False
    return search.best[n_used - 1].free_energy - search.best[size].free_energy < settings.WEAK_GAIN


def restart(search: Search, size: int) -> None:
    """Challenge that fit with smaller ones in which a new state takes half of one symbol."""
    n_used, width = _n_used(search, size), search.emissions.width
    base, halves = search.best[n_used - 1].counts, np.eye(width) / 2
    for pair in search.rng.permutation((n_used - 1) * width)[: settings.MOST_RESTARTS].tolist():
        state, symbol = divmod(pair, width)
        settled = _settled(search, edits.hand_over(base, state, halves[symbol]))
        search.challenge(size, [edits.pad(settled, size)])


def _settled(search: Search, start: Counts) -> Counts:
    """Where this start ends when its entries are revived too."""
    own, size, limits = search.afresh(), len(start.start), settings.AFTER_REVIVAL
    soft = finish(own.objective_under(own.priors.softened, size), start, *limits)
    own.adopt(finish(own.objective(size), soft.counts, *limits))
    sparsity.revive(own, size)
    return own.best[size].counts


def _n_used(search: Search, size: int) -> int:
    return len(search.best[size].counts.active_states())
