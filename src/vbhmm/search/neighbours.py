"""Splits that part a state's symbols into two sets, each of which keeps to itself.

A random split seldom guesses such sets, and a descent cannot move a symbol between lasting states.
The leading eigenvectors of the table of neighbouring symbols show them.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import TINY, Floats, normalise
from vbhmm.data.coded import step_positions
from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts
from vbhmm.search import edits, settings


def pair_counts(data: Sequences) -> Floats | None:
    """(M, M): how often two symbols are neighbours, in either order."""
    size = len(data.alphabet)
    if not 2 < size <= settings.MOST_NEIGHBOURS or data.n_steps > settings.STEPS_FOR_NEIGHBOURS:
        return None
    weights = (data.step_counts * (step_positions(data.lengths) > 0))[1:]
    cells = data.codes[:-1].astype(np.int32) * (size + 1) + data.codes[1:]
    pairs = np.bincount(cells, weights, (size + 1) ** 2).reshape(size + 1, -1)[:size, :size]
    return np.asarray(pairs + pairs.T, float)


def splits(pairs: Floats | None, counts: Counts) -> list[Counts]:
    return [] if pairs is None else list(_splits(pairs, counts))


def _splits(pairs: Floats, counts: Counts) -> Iterator[Counts]:
    """A state is taken to have its share of each symbol, whatever the neighbour."""
    for state, shares in enumerate(normalise(counts.emission.T).T):
        own = pairs * shares * shares[:, None]
        roots = np.sqrt(own.sum(axis=1) + settings.FAINT)
        values, vectors = np.linalg.eigh(own / roots / roots[:, None])
        for place in (-2, -3):
            if values[place] < settings.CLINGING:
                break
            first = np.where(
                vectors[:, place] > 0, 1 - settings.OUT_OF_ORDER, settings.OUT_OF_ORDER
            )
            parted, sides = edits.hand_over(counts, state, first), np.array([1 - first, first])
            within, twins = sides @ own @ sides.T, slice(state, state + 2)
            stays = counts.transition[state, state]
            parted.transition[twins, twins] = stays * within / (within.sum() + TINY)
            yield parted
