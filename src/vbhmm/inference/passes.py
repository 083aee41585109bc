"""The forward and the backward pass over one block of lanes.

With start weights π, transition weights a and emission weights b, and for outcomes x₁ … x_T:

    α_t(j)    = b_j(x_t) Σ_i α_{t−1}(i) a_ij,  α_1(j) = π_j b_j(x_1)    all paths up to j at t
    β_t(i)    = Σ_j a_ij b_j(x_{t+1}) β_{t+1}(j),  β_T = 1              all paths on from i at t
    Z         = Σ_j α_T(j)                                              all paths
    γ_t(i)    = α_t(i) β_t(i) / Z                                       P(y_t = i | x)
    ξ_t(i, j) = α_t(i) a_ij b_j(x_{t+1}) β_{t+1}(j) / Z                 P(y_t = i, y_{t+1} = j | x)

`forward` computes α, rescaled. `backward` is not the textbook recursion: it never forms β, and
goes from γ_T = α_T / Z to the other γ by

    ξ_t(i, j) = γ_{t+1}(j) · α_t(i) a_ij / Σ_k α_t(k) a_kj,    γ_t(i) = Σ_j ξ_t(i, j).

That needs no emissions and no scale. It is also linear in γ, so sequences that share a prefix
add up their γ, each times its count, and go back through the prefix once.

In Hosino et al., γ and ξ are ⟨y_{t,i}⟩ and ⟨y_{t,i} y_{t+1,j}⟩ under the q(Y) of eq. 9.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, log_normalise, sum_by
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.trellis import Block, Level
from vbhmm.inference.weights import Weights


class ForwardPass(NamedTuple):
    filtered: list[Floats]  # per level, (..., K, nodes): α, up to a factor for each node
    last: Floats  # (..., K, lanes): the same at the end of each lane, normalised
    log_weight: Floats  # (..., lanes): log Z


class Smoothed(NamedTuple):
    step: int
    states: Floats  # (B, K, nodes): γ, summed over the counted sequences at each node
    moves: Floats | float  # (B, K, K): ξ from this step to the next, summed over all of them


class Filtered(NamedTuple):
    """A block after its forward pass."""

    block: Block
    arithmetic: Arithmetic
    messages: list[Floats]
    final_states: Floats  # (B, K, lanes): P(a lane's last state | its whole sequence)
    log_weight: Floats  # (B, lanes)

    def smooth(self, lane_counts: Floats) -> Iterator[Smoothed]:
        counted = self.final_states * lane_counts[..., None, :]
        return backward(self.block, self.arithmetic, self.messages, counted)


def filtered_blocks(blocks: list[Block], weights: Weights, keep: bool = True) -> Iterator[Filtered]:
    for block in blocks:
        run = partial(_filtered, block, weights, keep)
        yield without_underflow(run, weights.transition, weights.emission, weights.may_prune)


def _filtered(block: Block, weights: Weights, keep: bool, arithmetic: Arithmetic) -> Filtered:
    entry, entry_weight = log_normalise(weights.start[..., None], axis=-2)
    messages, last, log_weight = forward(block, arithmetic, entry, keep)
    log_weight += entry_weight
    if weights.end is None:
        return Filtered(block, arithmetic, messages, arithmetic.to_probability(last), log_weight)
    ended, end_weight = log_normalise(arithmetic.to_log(last) + weights.end[..., None], axis=-2)
    return Filtered(block, arithmetic, messages, np.exp(ended), log_weight + end_weight)


def from_parents(values: Floats, level: Level) -> Floats:
    """Hand each node of `level` its parent's value, along the last axis."""
    if level.parents is None:
        return values[..., : len(level.codes)]
    return values.take(level.parents, axis=-1)


def forward(
    block: Block, arithmetic: Arithmetic, log_entry: Floats, keep: bool = True
) -> ForwardPass:
    """Filter along every lane. `log_entry` (..., K, lanes or 1) weighs the first state."""
    *batch, n_states, _ = log_entry.shape
    n_lanes = len(block.sequences)
    messages, last, totals = [], np.empty((*batch, n_states, n_lanes)), np.empty((*batch, n_lanes))
    predicted = np.broadcast_to(arithmetic.from_log(log_entry), last.shape)
    log_weight = np.zeros((*batch, n_lanes))
    for step, level in enumerate(block.levels, start=1):
        filtered, taken_out = arithmetic.observe(from_parents(predicted, level), level.codes)
        log_weight = from_parents(log_weight, level)
        if taken_out is not None:
            log_weight = log_weight + taken_out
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
    return ForwardPass(messages, last, totals + log_scale)


def backward(
    block: Block, arithmetic: Arithmetic, filtered: list[Floats], final_states: Floats
) -> Iterator[Smoothed]:
    """Smooth from the last level to the first, given γ times its count at the end of each lane."""
    states, moves = final_states[..., :0], np.zeros(())
    for step, level in reversed(list(enumerate(block.levels))):
        n_nodes = len(level.codes)
        if step + 1 < len(block.levels):
            parents = block.levels[step + 1].parents
            later = states if parents is None else sum_by(states, parents, n_nodes)
            states, moves = arithmetic.smooth(filtered[step][..., : later.shape[-1]], later)
        if level.ending_lanes.start < level.ending_lanes.stop:
            states = _add_endings(states, final_states[..., level.ending_lanes], level)
        yield Smoothed(step, states, moves)


def _add_endings(states: Floats, endings: Floats, level: Level) -> Floats:
    n_nodes = len(level.codes)
    if isinstance(level.ending_nodes, slice):
        return np.concatenate([states, endings], axis=-1)
    total = sum_by(endings, level.ending_nodes, n_nodes)
    total[..., : states.shape[-1]] += states
    return total
