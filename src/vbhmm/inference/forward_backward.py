"""The dispatcher: likelihoods, expected counts and marginals, for HMMs, chains and VB alike.

It gives each part of the work to the kernel that suits it.

- `patterns.py` takes sequences that are a good part of all those of one length.
- `compiled_batch.py` takes sequences that share little, under several models with no tiny weight.
- Otherwise `passes.py` takes the trellis's lanes, and `compiled.py` its loners.
"""

from collections.abc import Callable, Iterable, Sized
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np

from vbhmm.common.arrays import Floats, Ints, log_normalise, sum_by
from vbhmm.common.threads import ONE_THREAD, Threads
from vbhmm.inference import memory
from vbhmm.inference.layout import Counts
from vbhmm.inference.levels import levelled
from vbhmm.inference.passes import Filtered, filtered_blocks
from vbhmm.inference.patterns import Tabled
from vbhmm.inference.recursion import NoPath, best_path, counted_in_batch, may_mislead, recursed
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights, in_one_batch

ToStatistics = Callable[[Floats, Ints], Floats]  # from the visits to nodes with these codes
_MOST_STATES_FOR_ONE = 12  # in a batch of one model; beyond, vectors of states are the faster
_MANY_STEPS = 5000  # with fewer, it matters most that a batch takes less time in Python
_LEAST_IN_BATCH = -200.0  # log-weight; three such factors and an emission still make a float


class Emitter(Protocol):
    """The emissions at work on a trellis's outcomes. `OutcomeTable` explains each member."""

    @property
    def features(self) -> Floats | None: ...
    @property
    def hidden(self) -> Sized: ...
    @property
    def counting(self) -> ToStatistics: ...
    def log_weights(self, natural: Floats) -> Floats: ...
    def factors(self, natural: Floats) -> Floats: ...
    def sufficient_statistics(self, visits: Floats, codes: Ints) -> Floats: ...
    def of_sums(self, sums: Floats, natural: Floats) -> Floats: ...
    def completed(self, counted: Floats, natural: Floats) -> Floats: ...


class Emitted:
    """What each sub-state emits under one ⟨η⟩. Only the form that a kernel asks for is made."""

    def __init__(
        self, emitter: Emitter, natural: Floats, state_of: Ints | None, may_prune: bool = False
    ) -> None:
        self.emitter, self.natural, self._may_prune = emitter, natural, may_prune
        self._rows = slice(None) if state_of is None else state_of
        self._made: Floats | None = None

    @property
    def _log_weights(self) -> Floats:
        if self._made is None:  # Python 3.11's cached_property would make threads take turns
            self._made = self.emitter.log_weights(self.natural)[:, self._rows]
        return self._made

    @property
    def factors(self) -> Floats:
        if self.emitter.features is None:
            return self._log_weights
        return self.emitter.factors(self.natural)[:, self._rows]

    def weights(self, trellis: Trellis, start: Floats, transition: Floats, block: slice) -> Weights:
        emission = self._log_weights[:, block]
        return Weights(start, transition, emission, None, self._may_prune, trellis.cases.of_step)


def by_outcome(visits: Floats, codes: Ints) -> Floats:
    """The `ToStatistics` that asks for the visits to each outcome, and perhaps to the blank."""
    return visits


@memory.tuned()
def log_weights(trellis: Trellis, weights: Weights) -> Floats:
    """(B, distinct sequences): log of the summed weight of all paths; an HMM's log-likelihood."""
    weights, peaks = levelled(trellis, weights)
    total = np.empty((len(weights.start), len(trellis.counts)))
    for filtered in filtered_blocks(trellis.blocks, weights, keep=False):
        total[:, filtered.block.sequences] = filtered.log_weight
    if len(trellis.loners):
        total[:, trellis.loners] = recursed(trellis, weights).log_weights
    return total if peaks is None else total + (trellis.outcome_counts @ peaks.T).T


def chain_counts(
    trellis: Trellis,
    emitted: Emitted,
    chain: tuple[Floats, Floats, slice],
    seen: Floats,
    threads: Threads,
) -> tuple[Floats, Counts]:
    """Return the `expected_counts` of one block, from its start, transitions and sub-states."""
    (start, transition, block), emitter = chain, emitted.emitter
    if _suits_batch(trellis, start, transition, emitter.features is not None):
        logs = Counts(start, transition, emitted.factors[:, block])
        total, found = counted_in_batch(trellis, logs, emitter.features, seen, threads)
        if np.isfinite(total).all():
            sums = found.emission
            counted = sums if emitter.hidden else emitter.of_sums(sums, emitted.natural)
            return total, found._replace(emission=counted)
    weights = emitted.weights(trellis, *chain)
    return expected_counts(trellis, weights, seen, emitter.counting, threads)


def _suits_batch(trellis: Trellis, start: Floats, transition: Floats, has_features: bool) -> bool:
    if not trellis.suits_batch or trellis.cases.of_step is not None:
        return False
    n_models, n_states = start.shape
    is_long = trellis.n_nodes > _MANY_STEPS and not (has_features or trellis.blocks)
    if n_models == 1 and is_long and n_states != memory.STATES_AT_ONCE:
        return False  # one model fills few places of a vector, so the plain loop does better
    is_small = n_states <= _MOST_STATES_FOR_ONE * n_models
    return is_small and min(start.min(), transition.min()) > _LEAST_IN_BATCH


def expected_counts(
    trellis: Trellis,
    weights: Weights,
    seen: Floats,
    sufficient_statistics: ToStatistics,
    threads: Threads = ONE_THREAD,
) -> tuple[Floats, Counts]:
    """The E-step: Σ seen · log-weight, of shape (B,), and the expected statistics of the paths.

    `seen` says how often each distinct sequence counts: (S,) for all models, or (B, S) for a data
    set each.
    """
    weights, peaks = levelled(trellis, weights)
    n_models, n_states, _ = weights.emission.shape
    in_cache = trellis.most_lanes * (memory.STORED_FLOATS // memory.FLOATS_IN_CACHE)
    floats = n_states * max(trellis.largest, in_cache // (n_states if trellis.table else 1))
    batches = [
        (weights.models(chosen), seen if seen.ndim == 1 else seen[chosen])
        for chosen in memory.batches(n_models, floats)
    ]
    parts = threads.map(partial(_count_batch, trellis, sufficient_statistics), batches)
    total, *counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if peaks is not None:
        total = total + np.vecdot((trellis.outcome_counts @ peaks.T).T, seen)
    return total, Counts(*counts)


def tabled(trellis: Trellis, weights: Weights) -> Tabled | None:
    """Return the table of patterns, if that kernel suits both the sequences and the weights."""
    return trellis.table.under(weights) if trellis.table else None


def _count_batch(
    trellis: Trellis, sufficient_statistics: ToStatistics, batch: tuple[Weights, Floats]
) -> tuple[Floats, ...]:
    weights, seen = batch
    if found := tabled(trellis, weights):
        return _count_by_table(found, seen, sufficient_statistics)
    kernels = (_count_lanes, len(trellis.blocks)), (_count_loners, len(trellis.loners))
    first, *second = (
        count(trellis, weights, seen, sufficient_statistics) for count, work in kernels if work
    )
    return tuple(map(np.add, first, *second)) if second else first


def _count_by_table(
    found: Tabled, seen: Floats, sufficient_statistics: ToStatistics
) -> tuple[Floats, ...]:
    table, patterns, each = found
    start, transition, visits = patterns.counts(table.spread(seen / each))
    emission = sufficient_statistics(visits, np.arange(visits.shape[-1]))
    return (np.log(each) * seen).sum(axis=1), start, transition, emission


@memory.tuned()
def _count_lanes(
    trellis: Trellis, weights: Weights, seen: Floats, sufficient_statistics: ToStatistics
) -> tuple[Floats, ...]:
    blocks = filtered_blocks(trellis.blocks, weights)
    return _smoothed(trellis, weights, blocks, seen, sufficient_statistics)


def _smoothed(
    trellis: Trellis,
    weights: Weights,
    blocks: Iterable[Filtered],
    seen: Floats,
    sufficient_statistics: ToStatistics,
) -> tuple[Floats, ...]:
    total = np.zeros(len(weights.start))
    start, transition = np.zeros_like(weights.start), np.zeros_like(weights.transition)
    emission: Any = 0.0  # the first statistics give it its shape
    for filtered in blocks:
        lane_counts = trellis.by_lane(seen, filtered.block)
        total += _counted(filtered.log_weight, lane_counts)
        kept = []
        for step, states, moves in filtered.smooth(lane_counts):
            transition += moves
            codes = filtered.block.levels[step].codes
            if sufficient_statistics is by_outcome:  # a table for each step would be mostly zeros
                kept.append((states.copy(), codes))
            else:
                emission += sufficient_statistics(states, codes)
        if kept:
            visits, codes = (np.concatenate(each, axis=-1) for each in zip(*kept, strict=True))
            emission += sum_by(visits, codes, trellis.n_outcomes + 1)
        start += states.sum(axis=-1)
    return total, start, transition, emission


class HalfwayPass:
    """The forward pass of blocks, whose counts depend on each other's `log_weights`.

    Their batches become one, and its messages are kept for the backward pass.
    """

    @staticmethod
    def floats(trellis: Trellis, blocks: list[slice]) -> int:
        """Count the messages of one model; or 0, if its forward pass is better run twice."""
        floats = len(blocks) * max(each.stop - each.start for each in blocks) * trellis.n_nodes
        suits = not (len(trellis.loners) or trellis.is_few) and floats <= memory.STORED_FLOATS
        return floats * suits

    @memory.tuned()
    def __init__(self, trellis: Trellis, batches: list[Weights]) -> None:
        weights, peaks = zip(*(levelled(trellis, each) for each in batches), strict=True)
        self._trellis, self._weights = trellis, in_one_batch(list(weights))
        self._blocks = list(filtered_blocks(trellis.blocks, self._weights))
        self._sizes = [each.start.shape[1] for each in batches]
        total = np.empty((len(self._weights.start), len(trellis.counts)))
        for filtered in self._blocks:
            total[:, filtered.block.sequences] = filtered.log_weight
        self.log_weights = total.reshape(len(batches), -1, len(trellis.counts))
        for own, taken_out in zip(self.log_weights, peaks, strict=True):
            if taken_out is not None:
                own += (trellis.outcome_counts @ taken_out.T).T

    @memory.tuned()
    def counts(self, seen: Floats, sufficient_statistics: ToStatistics) -> list[Counts]:
        """Return those of each block, whose members are `seen` as (C, B, distinct sequences)."""
        given = self._trellis, self._weights, self._blocks, np.concatenate(seen)
        found = _smoothed(*given, sufficient_statistics)[1:]
        parts = (each.reshape(len(seen), -1, *each.shape[1:]) for each in found)
        return [
            Counts(start[:, :size], transition[:, :size, :size], emission[:, :size])
            for size, start, transition, emission in zip(self._sizes, *parts, strict=True)
        ]


def _count_loners(
    trellis: Trellis, weights: Weights, seen: Floats, sufficient_statistics: ToStatistics
) -> tuple[Floats, ...]:
    each, _, start, moves, visits = recursed(trellis, weights, seen)
    emission = sufficient_statistics(visits.mT, np.arange(visits.shape[1]))
    return _counted(each, seen[..., trellis.loners]), start, moves, emission


def _counted(each: Floats, counts: Floats) -> Floats:
    """A sequence that is impossible, but never seen, adds nothing."""
    return (np.where(counts > 0, each, 0) * counts).sum(axis=1)


@memory.tuned()
def last_states(trellis: Trellis, weights: Weights) -> Floats:
    """(B, distinct sequences, K): P(last state | the sequence), or zeros if it has no path."""
    weights, (n_models, n_states, _) = levelled(trellis, weights)[0], weights.emission.shape
    result = np.empty((n_models, len(trellis.counts), n_states))
    for filtered in filtered_blocks(trellis.blocks, weights, keep=False):
        result[:, filtered.block.sequences] = filtered.final_states.mT
    if len(trellis.loners):
        result[:, trellis.loners] = recursed(trellis, weights).last_states
    return result


@memory.tuned()
def log_filtered(trellis: Trellis, weights: Weights) -> Floats:
    """(B, steps, K): log P(state at a step | the steps so far). The trellis must share nothing."""
    n_models, n_states, _ = weights.emission.shape
    result = np.empty((n_models, trellis.n_steps, n_states))
    for block, arithmetic, messages, _, _ in filtered_blocks(trellis.blocks, weights):
        offsets = trellis.offsets[block.sequences]
        for step, message in enumerate(messages):
            result[:, offsets[: message.shape[-1]] + step] = arithmetic.to_log(message).mT
    if len(trellis.loners):
        recursed(trellis, weights, filtered=result)
    return log_normalise(result)[0]


@memory.tuned()
def marginals(trellis: Trellis, weights: Weights) -> Floats:
    """(B, steps, K): P(state at a step | its whole sequence). The trellis must share nothing."""
    weights, (n_models, n_states, _) = levelled(trellis, weights)[0], weights.emission.shape
    if n_models == 1 and may_mislead(weights):
        with suppress(NoPath):
            _, codes, weights = best_path(trellis.wide_codes, trellis.spans, weights)
            trellis = trellis.with_codes(codes)
    result = np.zeros((n_models, trellis.n_steps, n_states))
    for filtered in filtered_blocks(trellis.blocks, weights):
        offsets = trellis.offsets[filtered.block.sequences]
        for step, states, _ in filtered.smooth(np.ones(len(offsets))):
            result[:, offsets[: states.shape[-1]] + step] = states.mT
    if len(trellis.loners):
        recursed(trellis, weights, np.ones(len(trellis.counts)), by_step=result)
    return result
