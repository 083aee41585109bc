"""The covariance of the counts, which is the second derivative of the log-weight.

Along with the forward message goes `past[j]`: the expected counts so far, given that the state
is now j. Given the state, past and future are independent. So the mean product of any event
with all earlier events is that event's smoothed count times `past`.
"""

from typing import Any

import numpy as np

from vbhmm.common.arrays import Floats, Ints, sum_by
from vbhmm.inference.forward_backward import Filtered, Sweep, batches
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Counts, Weights

_CACHE_FACTOR = 32  # small batches keep `past` and `means` in the cache


def count_covariance(trellis: Trellis, weights: Weights) -> Floats:
    """(B, D, D): Σ count · Cov(N | sequence), with N ordered as `Counts.flat` orders it."""
    if trellis.n_chunks:
        raise ValueError("the covariance needs sequences short enough to be left whole")
    n_models, n_states = weights.start.shape
    size = n_states * (1 + n_states + trellis.n_symbols)
    total = np.zeros((n_models, size, size))
    widest = max(len(block.pieces) for block in trellis.blocks)
    for chosen in batches(n_models, _CACHE_FACTOR * widest * size):
        sweep = Sweep(trellis, weights.models(chosen))
        for filtered in sweep.filtered():
            total[chosen] += _block_covariance(
                filtered, sweep.lane_counts(filtered.block), trellis.n_symbols
            )
    return total


def _block_covariance(filtered: Filtered, lane_counts: Floats, n_symbols: int) -> Floats:
    n_models, n_states, n_lanes = filtered.final_states.shape
    size = n_states * (1 + n_states + n_symbols)
    slot: Any = Counts.from_flat(np.arange(size), n_states)  # where each count lies in N
    state = np.arange(n_states)

    smoothed = [level.states for level in filtered.smooth(lane_counts)][::-1]
    with_earlier = np.zeros((n_models, size, size))
    means = np.empty((n_models, n_lanes, size))
    # (B, K, parents, D): counts up to the move into this level, before its emission.
    past = np.broadcast_to(np.eye(n_states, size)[:, None, :], (n_models, n_states, 1, size))
    levels = filtered.block.levels
    for step, level in enumerate(levels):
        parents = _parents(level.parents, len(level.symbols), past.shape[2])
        # Tables by parent and symbol save copying `past` to every child.
        shape = (n_models, n_states, past.shape[2], n_symbols + 1)
        cell = parents * shape[3] + level.symbols
        table = sum_by(smoothed[step], cell, shape[2] * shape[3]).reshape(shape)
        with_earlier[:, slot.emission] += table[..., :-1].swapaxes(-1, -2) @ past

        lanes, nodes = level.ending_lanes, level.ending_nodes
        if lanes.start < lanes.stop:
            final = filtered.final_states[..., lanes]
            symbols = level.symbols[nodes]
            table = np.zeros(shape)
            table[:, :, parents[nodes], symbols] = final
            own = table.transpose(0, 2, 3, 1) @ past.swapaxes(1, 2)
            means[:, lanes] = own.reshape(n_models, -1, size).take(cell[nodes], axis=1)
            seen = np.flatnonzero(symbols < n_symbols)
            means[:, lanes.start + seen, slot.emission[:, symbols[seen]]] += final[..., seen]
        if step + 1 == len(levels):
            break

        past = past.take(parents, axis=2)
        seen = np.flatnonzero(level.symbols < n_symbols)
        past[:, state[:, None], seen, slot.emission[:, level.symbols[seen]]] += 1
        origins = filtered.arithmetic.origins(filtered.messages[step])
        following = levels[step + 1]
        below = _parents(following.parents, len(following.symbols), len(parents))
        moves = origins * sum_by(smoothed[step + 1], below, len(parents))[:, None]
        with_earlier[:, slot.transition] += moves @ past
        past = (origins.transpose(0, 3, 2, 1) @ past.swapaxes(1, 2)).swapaxes(1, 2)
        past[:, state, :, slot.transition] += origins.transpose(1, 2, 0, 3)

    covariance = with_earlier + with_earlier.swapaxes(1, 2)
    covariance[:, np.arange(size), np.arange(size)] += (lane_counts[:, None] @ means)[:, 0]
    means *= np.sqrt(lane_counts)[..., None]
    covariance -= means.swapaxes(1, 2) @ means
    return covariance


def _parents(parents: Ints | None, n_nodes: int, n_parents: int) -> Ints:
    """Spell out implicit parents. Only the root is one parent to many such nodes."""
    return np.minimum(np.arange(n_nodes), n_parents - 1) if parents is None else parents
