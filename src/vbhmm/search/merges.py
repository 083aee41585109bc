"""Rank all merges of two states from their counts alone, and make many at once."""

from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.priors.dirichlet import best_log_likelihood
from vbhmm.search import settings

Pair = tuple[int, int]  # the state that is kept, and a later one that it absorbs


def likeliest(emissions: Emissions, counts: Counts, number: int) -> list[Pair]:
    """The pairs whose merge should lose the least likelihood.

    Two states can be merged for nothing if they agree in any two of three things: where they come
    from, what they emit, and where they lead. So the largest of the three losses is forgiven.
    """
    arriving = np.vstack([counts.start, counts.transition]).T
    of_chain = [_pooling_loss(rows, best_log_likelihood) for rows in (arriving, counts.transition)]
    losses = np.array([*of_chain, _pooling_loss(counts.emission, emissions.best_log_likelihood)])
    loss = losses.sum(axis=0) - losses.max(axis=0)
    pairs = np.transpose(np.triu_indices(len(loss), 1))
    chosen: list[Pair] = []
    uses = np.zeros(len(loss), dtype=int)
    for pair in pairs[np.argsort(loss[*pairs.T], kind="stable")]:
        if len(chosen) < number and uses[pair].max() < settings.PAIRS_FOR_A_STATE:
            chosen.append((int(pair[0]), int(pair[1])))
            uses[pair] += 1
    return chosen


def _pooling_loss(rows: Floats, fitted: Callable[[Floats], Floats]) -> Floats:
    """(K, K): the log-likelihood that two rows of counts lose if they must share a distribution."""
    apart = fitted(rows)
    return apart[:, None] + apart - np.array([fitted(row + rows) for row in rows])


def disjoint(pairs: list[Pair]) -> list[Pair]:
    """Those that share no state with an earlier one that was kept."""
    kept: list[Pair] = []
    for pair in pairs:
        if all(set(pair).isdisjoint(other) for other in kept):
            kept.append(pair)
    return kept
