"""Likelihoods, expected counts and marginals: the one kernel behind HMMs, chains and VB."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vbhmm.common.arrays import Floats, log_matmul, log_normalise, sum_by, unbuffered
from vbhmm.data.sequences import Sequences
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.chunks import Cuts, join_chunks
from vbhmm.inference.forgetting import TOLERANCE, find_cuts
from vbhmm.inference.passes import Smoothed, backward, forward
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Counts, Weights

_STORED_FLOATS = 2**22  # a batch is split so that its stored messages stay near 32 MB
_FLOATS_IN_CACHE = 2**15  # and so that the arrays of one step stay in the cache
Result = TypeVar("Result")
Mapper = Callable[..., Iterator[Any]]  # such as `map`, or that of a pool of processes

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

    def smooth(self, lane_counts: Floats) -> Iterator[Smoothed]:
        return backward(
            self.block,
            self.arithmetic,
            self.messages,
            self.final_states * lane_counts[..., None, :],
        )


class Sweep:
    """One batch of models going through all the blocks, joined at the given cuts."""

    def __init__(self, trellis: Trellis, weights: Weights, cuts: Cuts | None = None) -> None:
        self.trellis, self.weights, self.cuts = trellis, weights, cuts
        shape = (*weights.start.shape, trellis.n_chunks)
        # What the passes find at both ends of each chunk, to hold against the cuts.
        self._log_last, self._final_states, self._states_before = np.zeros((3, *shape))

    def lane_counts(self, block: Block) -> Floats:
        """(B or 1, lanes)."""
        counts = self.trellis.counts[None] if self.weights.data is None else self.weights.data
        return counts[:, self.trellis.owner[block.pieces]]

    def filtered(self, keep: bool = True) -> Iterator[Filtered]:
        for block in self.trellis.blocks:
            run = partial(self._filter, block, keep)
            yield without_underflow(run, self.weights.transition, self.weights.emission)

    def _filter(self, block: Block, keep: bool, arithmetic: Arithmetic) -> Filtered:
        trellis, weights, pieces = self.trellis, self.weights, block.pieces
        cuts = self.cuts if block.is_chunked else None
        entry = weights.start[..., None]
        if cuts is not None:
            carried = log_matmul(weights.transition.swapaxes(1, 2), cuts.before[..., pieces])
            entry = np.where(trellis.is_first[pieces], entry, carried)
        entry, entry_weight = log_normalise(entry, axis=-2)
        messages, last, log_weight = forward(block, arithmetic, entry, keep)
        log_weight += entry_weight
        final_states = arithmetic.to_probability(last)
        if weights.end is not None:
            ended, end_weight = log_normalise(arithmetic.to_log(last) + weights.end[..., None], -2)
            log_weight += np.where(trellis.is_last[pieces], end_weight, 0.0)
            final_states = np.exp(ended)
        if cuts is not None:
            self._log_last[..., pieces] = log_last = arithmetic.to_log(last)
            final_states = np.exp(log_normalise(log_last + cuts.after[..., pieces], -2)[0])
            self._final_states[..., pieces] = final_states
        return Filtered(block, arithmetic, messages, final_states, log_weight)

    def cross_cuts(self, block: Block, first_states: Floats) -> Floats:
        """Step back from the first states of these chunks, and return the counts of those moves."""
        assert self.cuts is not None
        before = self.cuts.before[..., block.pieces]
        carried = np.where(self.trellis.is_first[block.pieces], 0.0, first_states)

        def step_back(arithmetic: Arithmetic) -> tuple[Floats, Floats]:
            return arithmetic.smooth(arithmetic.from_log(before), carried)

        states, moves = without_underflow(step_back, self.weights.transition, self.weights.emission)
        self._states_before[..., block.pieces] = states
        return moves

    def cuts_hold(self) -> bool:
        """Whether each chunk ends where the next was taken to begin, in both directions."""
        assert self.cuts is not None
        later = np.flatnonzero(~self.trellis.is_first[: self.trellis.n_chunks])
        found, taken = self._log_last[..., later - 1], self.cuts.before[..., later]
        states = self._states_before[..., later]
        used = self._final_states[..., later - 1] * states.sum(axis=1, keepdims=True)
        return np.allclose(found, taken, 0, TOLERANCE) and np.allclose(
            states, used, 10 * TOLERANCE, 1e-100
        )


@unbuffered()
def _swept(
    run: Callable[[Sweep], Result], trellis: Trellis, weights: Weights, both_ways: bool = True
) -> Result:
    if not trellis.n_chunks:
        return run(Sweep(trellis, weights))
    cuts, is_guessed = find_cuts(trellis, weights, both_ways)
    sweep = Sweep(trellis, weights, cuts)
    result = run(sweep)
    if is_guessed and not sweep.cuts_hold():
        return run(Sweep(trellis, weights, join_chunks(trellis, weights, both_ways)))
    return result


def batches(n_models: int, floats_per_model: int) -> list[slice]:
    size = max(1, _STORED_FLOATS // floats_per_model)
    return [slice(first, first + size) for first in range(0, n_models, size)]


def log_weights(data: Sequences, weights: Weights) -> Floats:
    """(B, sequences): log of the summed weight of all paths; for an HMM, the log-likelihood."""
    trellis = Trellis(data)
    return distinct_log_weights(trellis, weights)[:, trellis.distinct_of]


def distinct_log_weights(trellis: Trellis, weights: Weights) -> Floats:
    """The same for each distinct sequence, in the order of `trellis.counts`."""
    per_piece = _swept(_piece_log_weights, trellis, weights, both_ways=False)
    firsts = np.flatnonzero(trellis.is_first)
    if trellis.n_chunks:
        return np.add.reduceat(per_piece, firsts, axis=-1)[:, np.argsort(trellis.owner[firsts])]
    return per_piece


def _piece_log_weights(sweep: Sweep) -> Floats:
    per_piece = np.empty((len(sweep.weights.start), len(sweep.trellis.owner)))
    for filtered in sweep.filtered(keep=False):
        per_piece[:, filtered.block.pieces] = filtered.log_weight
    return per_piece


def expected_counts(
    trellis: Trellis, weights: Weights, mapper: Mapper = map
) -> tuple[Floats, Counts]:
    """The E-step: Σ count · log-weight, of shape (B,), and the expected uses of every weight.

    `mapper` may run the batches of models at once. They are the same batches either way.
    """
    n_models, n_states = weights.start.shape
    per_model = n_states * max(trellis.largest_block, n_states * trellis.n_chunks)
    widest = max(len(block.pieces) for block in trellis.blocks)
    per_model = max(per_model, n_states * widest * (_STORED_FLOATS // _FLOATS_IN_CACHE))
    parts = list(
        mapper(partial(_swept, _count, trellis), map(weights.models, batches(n_models, per_model)))
    )
    total, *counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return total, Counts(*counts)


def _count(sweep: Sweep) -> tuple[Floats, ...]:
    trellis, total = sweep.trellis, np.zeros(len(sweep.weights.start))
    start, transition, emission = map(np.zeros_like, sweep.weights[:3])
    for filtered in sweep.filtered():
        block = filtered.block
        lane_counts = sweep.lane_counts(block)
        total += (np.where(lane_counts > 0, filtered.log_weight, 0) * lane_counts).sum(axis=1)
        for step, states, moves in filtered.smooth(lane_counts):
            transition += moves
            emission += sum_by(states, block.levels[step].symbols, trellis.n_symbols + 1)
        if block.is_chunked:
            transition += sweep.cross_cuts(block, states)
            states = states[..., trellis.is_first[block.pieces]]
        start += states.sum(axis=-1)
    return total, start, transition, emission[..., :-1]


def marginals(data: Sequences, weights: Weights) -> Floats:
    """(B, steps, K): P(state at a step | its whole sequence), for the steps of all sequences."""
    return _swept(_marginals, Trellis(data, share=False), weights)


def _marginals(sweep: Sweep) -> Floats:
    n_models, n_states = sweep.weights.start.shape
    result = np.empty((n_models, sweep.trellis.n_steps, n_states))
    for filtered in sweep.filtered():
        offsets = sweep.trellis.offsets[filtered.block.pieces]
        for step, states, _ in filtered.smooth(np.ones(len(offsets))):
            result[:, offsets[: states.shape[-1]] + step] = states.swapaxes(-1, -2)
        if filtered.block.is_chunked:
            sweep.cross_cuts(filtered.block, states)
    return result
