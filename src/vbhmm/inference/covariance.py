"""The covariance of the counts, which is the second derivative of the log-weight.

Along with the forward message goes `past[j]`: the expected counts so far, given that the state
is now j. Given the state, past and future are independent. So the mean product of any event
with all earlier events is that event's smoothed count times `past`.
"""

from typing import Any

import numpy as np

from vbhmm.common.arrays import Floats, Ints, sum_by
from vbhmm.inference.forward_backward import tabled
from vbhmm.inference.layout import Layout
from vbhmm.inference.memory import batches
from vbhmm.inference.passes import Filtered, filtered_blocks
from vbhmm.inference.patterns import Tabled
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

_CACHE_FACTOR = 32  # small batches keep `past` and `means` in the cache


def count_covariance(trellis: Trellis, weights: Weights, seen: Floats) -> Floats:
    """(B, D, D): Σ seen · Cov(N | sequence), where N has an emission count for each outcome.

    `seen` is as for `expected_counts`.
    """
    n_models, n_states = weights.start.shape
    layout = Layout(n_states, trellis.n_outcomes)
    total = np.zeros((n_models, layout.size, layout.size))
    most_lanes = max(len(block.sequences) for block in trellis.all_in_lanes)
    for chosen in batches(n_models, _CACHE_FACTOR * most_lanes * layout.size):
        models, own = weights.models(chosen), seen if seen.ndim == 1 else seen[chosen]
        if found := tabled(trellis, models):
            total[chosen] = _table_covariance(found, own)
            continue
        for filtered in filtered_blocks(trellis.all_in_lanes, models):
            lane_counts = trellis.by_lane(own, filtered.block)
            total[chosen] += _block_covariance(filtered, lane_counts, layout)
    return total


def _table_covariance(found: Tabled, seen: Floats) -> Floats:
    table, patterns, each = found
    products, means = patterns.curvature(table.spread(seen / each)), table.listed(patterns.slopes)
    means *= (np.sqrt(seen) / each)[..., None]
    return products - means.mT @ means


def _block_covariance(filtered: Filtered, lane_counts: Floats, layout: Layout) -> Floats:
    n_models, n_states, n_lanes = filtered.final_states.shape
    size, n_outcomes = layout.size, layout.width
    slot: Any = layout.split(np.arange(size))  # where each count lies in N
    state = np.arange(n_states)

    smoothed = [level.states for level in filtered.smooth(lane_counts)][::-1]
    with_earlier = np.zeros((n_models, size, size))
    means = np.empty((n_models, n_lanes, size))
    # (B, K, parents, D): counts up to the move into this level, before its emission.
    past = np.broadcast_to(np.eye(n_states, size)[:, None, :], (n_models, n_states, 1, size))
    levels = filtered.block.levels
    for step, level in enumerate(levels):
        parents = _parents(level.parents, len(level.codes), past.shape[2])
        # Tables by parent and outcome save copying `past` to every child.
        shape = (n_models, n_states, past.shape[2], n_outcomes + 1)
        cell = parents * shape[3] + level.codes
        table = sum_by(smoothed[step], cell, shape[2] * shape[3]).reshape(shape)
        with_earlier[:, slot.emission] += table[..., :-1].swapaxes(-1, -2) @ past

        lanes, nodes = level.ending_lanes, level.ending_nodes
        if lanes.start < lanes.stop:
            final = filtered.final_states[..., lanes]
            codes = level.codes[nodes]
            table = np.zeros(shape)
            table[:, :, parents[nodes], codes] = final
            own = table.transpose(0, 2, 3, 1) @ past.swapaxes(1, 2)
            means[:, lanes] = own.reshape(n_models, -1, size).take(cell[nodes], axis=1)
            observed = np.flatnonzero(codes < n_outcomes)
            means[:, lanes.start + observed, slot.emission[:, codes[observed]]] += final[
                ..., observed
            ]
        if step + 1 == len(levels):
            break

        past = past.take(parents, axis=2)
        observed = np.flatnonzero(level.codes < n_outcomes)
        past[:, state[:, None], observed, slot.emission[:, level.codes[observed]]] += 1
        origins = filtered.arithmetic.origins(filtered.messages[step])
        following = levels[step + 1]
        below = _parents(following.parents, len(following.codes), len(parents))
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
