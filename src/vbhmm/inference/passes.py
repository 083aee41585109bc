"""The forward and the backward pass over one block of lanes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, sum_by
from vbhmm.inference.arithmetic import Arithmetic
from vbhmm.inference.trellis import Block, Level


class Forward(NamedTuple):
    filtered: list[Floats]  # per level, (..., K, nodes): P(state | symbols so far), up to a factor
    last: Floats  # (..., K, lanes): the same at the end of each lane, normalised
    log_weight: Floats  # (..., lanes): log of the summed weight of all paths


class Smoothed(NamedTuple):
    step: int
    states: Floats  # (B, K, nodes): expected visits, given the whole sequences
    moves: Floats | float  # (B, K, K): expected transitions from this step to the next


def from_parents(values: Floats, level: Level) -> Floats:
    """Hand each node of `level` its parent's value, along the last axis."""
    if level.parents is None:
        return values[..., : len(level.symbols)]
    return values.take(level.parents, axis=-1)


def forward(block: Block, arithmetic: Arithmetic, log_entry: Floats, keep: bool = True) -> Forward:
    """Filter along every lane. `log_entry` (..., K, lanes or 1) weighs the first state."""
    *batch, n_states, _ = log_entry.shape
    n_lanes = len(block.pieces)
    messages, last, totals = [], np.empty((*batch, n_states, n_lanes)), np.empty((*batch, n_lanes))
    predicted = np.broadcast_to(arithmetic.from_log(log_entry), last.shape)
    log_weight = np.zeros((*batch, n_lanes))
    for step, level in enumerate(block.levels, start=1):
        filtered = arithmetic.observe(from_parents(predicted, level), level.symbols)
        log_weight = from_parents(log_weight, level)
        if step % arithmetic.rescale_every == 0:
            filtered, log_scale = arithmetic.rescale(filtered)
            log_weight = log_weight + log_scale
        if keep:
            messages.append(filtered)
        if level.ending_lanes.start < level.ending_lanes.stop:
            last[..., level.ending_lanes] = filtered[..., level.ending_nodes]
            totals[..., level.ending_lanes] = log_weight[..., level.ending_nodes]
        if level.ending_lanes.start > 0:
            predicted = arithmetic.predict(filtered)
    last, log_scale = arithmetic.rescale(last)
    return Forward(messages, last, totals + log_scale)


def backward(
    block: Block, arithmetic: Arithmetic, filtered: list[Floats], final_states: Floats
) -> Iterator[Smoothed]:
    """Smooth from the last level to the first, given the state counts at the end of each lane.

    Carrying counts in place of the usual β lets the lanes of a shared prefix simply add up.
    """
    states, moves = final_states[..., :0], np.zeros(())
    for step, level in reversed(list(enumerate(block.levels))):
        n_nodes = len(level.symbols)
        if step + 1 < len(block.levels):
            parents = block.levels[step + 1].parents
            later = states if parents is None else sum_by(states, parents, n_nodes)
            states, moves = arithmetic.smooth(filtered[step][..., : later.shape[-1]], later)
        if level.ending_lanes.start < level.ending_lanes.stop:
            states = _add_endings(states, final_states[..., level.ending_lanes], level)
        yield Smoothed(step, states, moves)


def _add_endings(states: Floats, endings: Floats, level: Level) -> Floats:
    n_nodes = len(level.symbols)
    if isinstance(level.ending_nodes, slice):
        return np.concatenate([states, endings], axis=-1)
    total = sum_by(endings, level.ending_nodes, n_nodes)
    total[..., : states.shape[-1]] += states
    return total
