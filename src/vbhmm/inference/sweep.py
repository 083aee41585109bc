"""One batch of models going through all the blocks of a trellis, and across its cuts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from vbhmm.common.arrays import Floats, log_matmul, log_normalise
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.chunks import TOLERANCE, Cuts, join_chunks
from vbhmm.inference.forgetting import find_cuts
from vbhmm.inference.memory import tuned
from vbhmm.inference.passes import Smoothed, backward, forward
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Weights

# Counts at a cut carry the error of the guesses on both sides of it.
_COUNT_TOLERANCE = 10 * TOLERANCE
_NEGLIGIBLE_COUNT = 1e-100  # near underflow, a count loses its relative precision
Result = TypeVar("Result")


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
    def __init__(self, trellis: Trellis, weights: Weights, cuts: Cuts | None = None) -> None:
        self.trellis, self.weights, self.cuts = trellis, weights, cuts
        shape = (*weights.start.shape, trellis.n_chunks)
        # What the passes find at both ends of each chunk, to hold against the cuts.
        self._log_last, self._final_states, self._states_before = np.zeros((3, *shape))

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
        holds_forward = np.allclose(found, taken, rtol=0, atol=TOLERANCE)
        return holds_forward and np.allclose(states, used, _COUNT_TOLERANCE, _NEGLIGIBLE_COUNT)


@tuned()
def swept(
    run: Callable[[Sweep], Result], trellis: Trellis, weights: Weights, both_ways: bool = True
) -> Result:
    """`run` on a sweep whose cuts hold. Without `both_ways` it may only filter."""
    if not trellis.n_chunks:
        return run(Sweep(trellis, weights))
    cuts, is_guessed = find_cuts(trellis, weights, both_ways)
    sweep = Sweep(trellis, weights, cuts)
    result = run(sweep)
    if is_guessed and not sweep.cuts_hold():
        return run(Sweep(trellis, weights, join_chunks(trellis, weights, both_ways)))
    return result
