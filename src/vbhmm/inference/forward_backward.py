"""Likelihoods, expected counts and marginals: the one kernel behind HMMs, chains and VB."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.arrays import Floats, log_normalise, sum_by
from vbhmm.inference.arithmetic import Arithmetic, Logarithmic, without_underflow
from vbhmm.inference.chunks import Cuts, join_chunks
from vbhmm.inference.passes import Smoothed, backward, forward
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Counts, Weights
from vbhmm.sequences import Sequences

_STORED_FLOATS = 2**22  # a batch is split so that its stored messages stay near 32 MB

# glibc hands freed arrays back to the system, and pays a page fault per 4 kB to get them again,
# until it has once seen a larger block freed. Freeing one now makes the kernel a third faster.
np.empty(_STORED_FLOATS - 2**12)


class Filtered(NamedTuple):
    """A block after its forward pass."""

    block: Block
    arithmetic: Arithmetic
    messages: list[Floats]
    final_states: Floats  # (B, K, lanes): P(a lane's last state | its whole sequence)
    log_weight: Floats  # (B, lanes); the chunks of a sequence add up to its log-weight
    log_before: Floats | None  # (B, K, lanes): the message just before each chunk

    def smooth(self, lane_counts: Floats) -> Iterator[Smoothed]:
        return backward(self.block, self.arithmetic, self.messages, self.final_states * lane_counts)


def batches(n_models: int, floats_per_model: int) -> list[slice]:
    size = max(1, _STORED_FLOATS // floats_per_model)
    return [slice(first, first + size) for first in range(0, n_models, size)]


def filter_blocks(trellis: Trellis, weights: Weights, keep: bool = True) -> Iterator[Filtered]:
    cuts = join_chunks(trellis, weights) if trellis.n_chunks else None
    for block in trellis.blocks:
        run = partial(_filter, trellis, block, weights, cuts if block.is_chunked else None, keep)
        yield without_underflow(run, weights.transition, weights.emission)


def _filter(
    trellis: Trellis,
    block: Block,
    weights: Weights,
    cuts: Cuts | None,
    keep: bool,
    arithmetic: Arithmetic,
) -> Filtered:
    entry = weights.start[..., None] if cuts is None else cuts.entry[..., block.pieces]
    entry, entry_weight = log_normalise(entry, axis=-2)
    messages, last, log_weight = forward(block, arithmetic, entry, keep)
    log_weight += entry_weight
    final_states = arithmetic.to_probability(last)
    if weights.end is not None:
        ended, end_weight = log_normalise(arithmetic.to_log(last) + weights.end[..., None], axis=-2)
        log_weight += np.where(trellis.is_last[block.pieces], end_weight, 0.0)
        final_states = np.exp(ended)
    if cuts is None:
        return Filtered(block, arithmetic, messages, final_states, log_weight, None)
    smoothed = log_normalise(arithmetic.to_log(last) + cuts.after[..., block.pieces], axis=-2)[0]
    before = cuts.before[..., block.pieces]
    return Filtered(block, arithmetic, messages, np.exp(smoothed), log_weight, before)


def log_weights(data: Sequences, weights: Weights) -> Floats:
    """(B, sequences): log of the summed weight of all paths; for an HMM, the log-likelihood."""
    trellis = Trellis(data)
    per_piece = np.empty((len(weights.start), len(trellis.owner)))
    for filtered in filter_blocks(trellis, weights, keep=False):
        per_piece[:, filtered.block.pieces] = filtered.log_weight
    firsts = np.flatnonzero(trellis.is_first)
    per_sequence = np.add.reduceat(per_piece, firsts, axis=-1)
    return per_sequence[:, np.argsort(trellis.owner[firsts])[trellis.distinct_of]]


def expected_counts(trellis: Trellis, weights: Weights) -> tuple[Floats, Counts]:
    """The E-step: Σ count · log-weight, of shape (B,), and the expected uses of every weight."""
    n_models, n_states = weights.start.shape
    total = np.zeros(n_models)
    counts = Counts(*map(np.zeros_like, weights[:3]))
    per_model = n_states * max(trellis.largest_block, n_states * trellis.n_chunks)
    for chosen in batches(n_models, per_model):
        for filtered in filter_blocks(trellis, weights.models(chosen)):
            lane_counts = trellis.lane_counts(filtered.block)
            total[chosen] += (np.where(lane_counts > 0, filtered.log_weight, 0) * lane_counts).sum(
                1
            )
            into = Counts(*(part[chosen] for part in counts))
            _count_block(trellis, weights.models(chosen), filtered, lane_counts, into)
    return total, counts._replace(emission=counts.emission[..., :-1])


def _count_block(
    trellis: Trellis, weights: Weights, filtered: Filtered, lane_counts: Floats, into: Counts
) -> None:
    start, transition, emission = into
    for step, states, moves in filtered.smooth(lane_counts):
        transition += moves
        emission += sum_by(states, filtered.block.levels[step].symbols, trellis.n_symbols + 1)
    if filtered.log_before is None:
        start += states.sum(axis=-1)
        return
    is_first = trellis.is_first[filtered.block.pieces]
    start += states[..., is_first].sum(axis=-1)
    across_cuts = Logarithmic(weights.transition, weights.emission)
    transition += across_cuts.smooth(filtered.log_before, np.where(is_first, 0.0, states))[1]


def marginals(data: Sequences, weights: Weights) -> Floats:
    """(B, steps, K): P(state at a step | its whole sequence), for the steps of all sequences."""
    trellis = Trellis(data, share=False)
    n_models, n_states = weights.start.shape
    result = np.empty((n_models, trellis.n_steps, n_states))
    for filtered in filter_blocks(trellis, weights):
        offsets = trellis.offsets[filtered.block.pieces]
        for step, states, _ in filtered.smooth(np.ones(len(offsets))):
            result[:, offsets[: states.shape[-1]] + step] = states.swapaxes(-1, -2)
    return result
