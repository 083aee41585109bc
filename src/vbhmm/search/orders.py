"""Proposals that change the order of a one-way model's states, as no split or merge does."""

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.inference.layout import Counts
from vbhmm.search import edits, settings
from vbhmm.search.search import Search

_EMISSION_SPLITS = ("emission", "outcomes", "time")  # one for each strength of contrast


def insertions(search: Search, counts: Counts) -> list[Counts]:
    """Each has a copy of one state at another place in the line."""
    states = np.arange(len(counts.start))
    orders = [
        np.insert(states, place, state)
        for state in states
        for place in range(len(states) + 1)
        if place not in (state, state + 1)
    ]
    chosen = search.rng.permutation(len(orders))[: settings.MOST_SPLITS]
    return [line_up(counts, orders[each], search.typical_length) for each in chosen]


def reorder(search: Search, size: int) -> None:
    """Split a state, move one half to any place in the line, and drop any state."""
    if search.topology.is_symmetric or size == 1 or search.explains_data(size):
        return
    idle, rng = 0, search.rng
    while idle < (1 if search.is_brief else settings.IDLE_RELOCATIONS):
        starts = []
        for state in rng.integers(size, size=settings.RELOCATIONS).tolist():
            split = search.split(search.best[size].counts, state, rng.choice(_EMISSION_SPLITS))
            order = np.insert(np.delete(np.arange(size + 1), state), rng.integers(size + 1), state)
            kept = np.delete(order, rng.integers(size + 1))
            starts.append(line_up(split, kept, search.typical_length))
        idle = 0 if search.offer(size, starts) else idle + 1


def put_empty_states_first(search: Search, size: int) -> None:
    """If sequences may start anywhere, the last state in use then pays for no way out."""
    if search.topology.is_symmetric or search.priors.starts_in_first:
        return
    starts = []
    for used in search.adequate_sizes(below=size):
        order = np.insert(np.arange(used), search.n_ending, np.arange(used, size))
        starts.append(edits.pad(search.best[used].counts, size).select(order))
    if starts:
        search.challenge(size, starts)


def line_up(counts: Counts, states: Ints, typical_length: float) -> Counts:
    """With even starts and moves, which leave it to the data where a sequence enters the line."""
    share, size = 1 / np.bincount(states)[states], len(states)
    visits, onward = counts.visits()[states] * share, min(0.5, 1 / typical_length)
    transition = visits[:, None] * ((1 - onward) * np.eye(size) + onward * np.eye(size, k=1))
    transition += settings.SKIPPING * visits[:, None] * onward * np.triu(np.ones((size, size)), 2)
    start = np.full(size, counts.start.sum() / size)
    return Counts(start, transition, counts.emission[states] * share[:, None])
