"""Trades of states at the final size: merge a pair, and split another state.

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
    return [
        search.split(edits.merge(held, *pair), *split)
        for pair, split in draw_trades(search, len(held.start))
    ]


def draw_trades(search: Search, size: int) -> list[tuple[tuple[int, int], tuple[int, str]]]:
    """Return for each the pair to merge, and then the state to split and the kind of split.

    The pairs are random. The likeliest merges would be the same in every round, and the merge that
    leads to a better optimum often loses much at first.
    """
    pairs, kinds, rng = search.topology.mergeable(size), list(settings.SPLITS), search.rng
    return [
        (
            pairs[pair],
            (int(rng.integers(search.n_ending, size - 1)), kinds[rng.integers(len(kinds))]),
        )
        for pair in np.resize(rng.permutation(len(pairs)), settings.TRADES)
    ]
