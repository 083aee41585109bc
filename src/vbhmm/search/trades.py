"""Trades of states at the final size: merge one or two pairs, and split as many other states.

Growth keeps one fit of each size, and the best fit need not come from the best one below it.
"""

from collections.abc import Callable

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.search import edits, settings
from vbhmm.search.search import Search


def trade(search: Search, size: int) -> bool:
    """True if the fit has improved."""
    return _may_gain(search, size) and until_idle(
        lambda: search.offer(size, _trades(search, search.best[size].counts))
    )


def until_idle(one_round: Callable[[], bool]) -> bool:
    """Return whether any round gains. That shows that optima are many, and earns more patience."""
    idle, has_gained = 0, False
    while idle < settings.IDLE_TRADES[has_gained]:
        is_gain = one_round()
        idle, has_gained = 0 if is_gain else idle + 1, has_gained or is_gain
    return has_gained


def _may_gain(search: Search, size: int) -> bool:
    """One-way models have `orders.reorder` instead, and counted patterns have their twins."""
    return (
        search.topology.is_symmetric
        and not search.is_brief
        and size - search.n_ending >= settings.FEWEST_TO_TRADE
        and search.trellis.n_nodes < settings.NODES_FOR_A_PART
        and search.is_full(size)
        and not (search.is_heavy(size) or search.explains_data(size))
    )


def _trades(search: Search, held: Counts) -> list[Counts]:
    first, *others = merged(search, held, settings.MERGES_OF_A_TRADE)
    most, few = settings.SPLITS_OF_A_TRADE
    starts = _splits(search, first, most)
    for base in others:
        starts += _splits(search, base, few)
    for base in merged(search, first, settings.MERGES_OF_A_TRADE):
        starts += [_splits(search, once, 1)[0] for once in _splits(search, base, few)]
    return starts


def merged(search: Search, counts: Counts, number: int) -> list[Counts]:
    """Return the merges of two states that are lowest after one step of EM."""
    size = len(counts.start)
    starts = [edits.merge(counts, *pair) for pair in search.topology.mergeable(size)]
    return search.likeliest(size - 1, starts, number)


def _splits(search: Search, base: Counts, number: int) -> list[Counts]:
    return [search.split(base, *each) for each in draw_splits(len(base.start), number, search.rng)]


def draw_splits(n_states: int, number: int, rng: np.random.Generator) -> list[tuple[int, str]]:
    """Return the state and the kind of each. No two are the same."""
    kinds = list(settings.SPLITS)
    pairs = zip(
        *np.divmod(rng.permutation(n_states * len(kinds))[:number], len(kinds)), strict=True
    )
    return [(state, kinds[kind]) for state, kind in pairs]
