"""The E-step of `compiled.py` for a few models at once, each in its own part of the registers.

It is only for chains in which every move is allowed and none is very unlikely. Then no state can
be lost to underflow, and a low emission weight can be raised, as `levels.py` explains.

The K states are padded to P, a whole number of vectors, with states that no path enters.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.jit import inlined, internal, jit
from vbhmm.inference.levels import MARGIN
from vbhmm.inference.simd import (
    MODELS,
    STATES,
    exp,
    largest_of_states,
    load,
    load_one,
    maximum,
    reciprocal_of_one,
    spread,
    store,
    store_one,
    sum_of_states,
)

_LOG_RANGE = 600.0  # a product of sums may fall this far before its logarithm is taken


class Chains(NamedTuple):
    """The log-weights of up to `MODELS` models, or their expected counts."""

    start: Floats  # (B, K)
    transition: Floats  # (B, K, K)
    emission: Floats  # (B, K, W)


class Steps(NamedTuple):
    codes: Ints
    features: Floats  # (U + 1, W); if it is empty, each outcome has an emission weight of its own


class _Weights(NamedTuple):
    onward: Floats  # (P + 1, P, MODELS); the last row is the start
    incoming: Floats  # (P, P, MODELS): the transitions, transposed
    emission: Floats  # (W, P + 1, MODELS): factors of the features; or weights, and their level
    floor: Floats  # (1, MODELS): of the log-weights of the emissions


class Room(NamedTuple):
    """A sequence that is longer than the `rows` goes in parts, and again on the way back."""

    weights: _Weights
    counts: _Weights  # zeros, in the same shapes
    rows: Floats  # (2, 1 + steps of a part, P + 1, MODELS): α and the emitted weights
    kept: Floats  # (parts + 1, P + 1, MODELS): α before each part; zeros
    beta: Floats  # (P, MODELS)
    spare: Floats  # (3, MODELS)

    @classmethod
    def of(cls, n_states: int, width: int, longest: int, most_steps: int) -> "Room":
        padded = -(-n_states // STATES) * STATES
        squares = np.zeros((4, padded + 1, padded, MODELS))
        emission, spare = np.zeros((2, width, padded + 1, MODELS)), np.empty((padded + 4, MODELS))
        return cls(
            _Weights(squares[0], squares[1, :-1], emission[0], spare[3:4]),
            _Weights(squares[2], squares[3], emission[1], spare[3:4]),
            np.empty((2, min(longest, most_steps) + 1, padded + 1, MODELS)),
            np.zeros((longest // most_steps + 2, padded + 1, MODELS)),
            spare[4:],
            spare[:3],
        )


@inlined
def _filter_states(
    padded: int | np.intp,
    weights: _Weights,
    steps: Steps,
    first: int,
    alpha: Floats,
    emitted: Floats,
) -> None:
    """Fill α from row 1 on, for the steps from `first`. A row ends with its sum.

    `emitted` gets each step's weights over the sum before it, and ends with the level that was
    taken out of them. A sum of 0 in row 0 marks the start of a sequence.
    """
    (onward, _, emission, floor), (codes, features) = weights, steps
    is_first, total = alpha[0, padded, 0] == 0, load_one(alpha, (0, padded))
    for t in range(1, len(alpha)):
        code, scale = codes[first + t - 1], spread(1.0) if is_first else reciprocal_of_one(total)
        if len(features):
            peak = spread(-np.inf)
            for j in range(0, padded, STATES):
                value = spread(0.0)
                for w in range(len(emission)):
                    value = value + load(emission, (w, j)) * features[code, w]
                store(emitted, (t, j), value)
                peak = maximum(peak, value)
            peak = largest_of_states(peak)
        else:
            peak = load_one(emission, (code, padded))
        store_one(emitted, (t, padded), peak)
        total = spread(0.0)
        for j in range(0, padded, STATES):
            if len(features):
                weight = exp(maximum(load(emitted, (t, j)) - peak, load_one(floor, (0,)))) * scale
            else:
                weight = load(emission, (code, j)) * scale
            value = load(onward, (padded, j)) if is_first else spread(0.0)
            for block in range(0, 0 if is_first else padded, STATES):
                for i in range(block, block + STATES):
                    value = value + load_one(alpha, (t - 1, i)) * load(onward, (i, j))
            store(emitted, (t, j), weight)
            store(alpha, (t, j), value * weight)
            total = total + value * weight
        is_first, total = False, sum_of_states(total)
        store_one(alpha, (t, padded), total)


@inlined
def _smooth_states(
    padded: int | np.intp,
    incoming: Floats,
    steps: Steps,
    first: int,
    alpha: Floats,
    ahead: Floats,
    beta: Floats,
    counts: _Weights,
) -> None:
    """Take β from the last row back to row 0. `ahead` begins as `emitted`, and is used up.

    The counts of the moves still lack their own weights as factors.
    """
    (codes, features), (start, moves, statistics, _) = steps, counts
    for t in range(len(alpha) - 1, 0, -1):
        code, is_first = codes[first + t - 1], t == 1 and alpha[0, padded, 0] == 0
        for j in range(0, padded, STATES):
            visits = load(alpha, (t, j)) * load(beta, (j,))
            store(ahead, (t, j), load(ahead, (t, j)) * load(beta, (j,)))
            if is_first:
                store(start, (0, j), load(start, (0, j)) + visits)
            if not len(features):
                store(statistics, (code, j), load(statistics, (code, j)) + visits)
            for w in range(features.shape[1]):
                store(statistics, (w, j), load(statistics, (w, j)) + visits * features[code, w])
        for i in range(0, 0 if is_first else padded, STATES):
            before, total = load(alpha, (t - 1, i)), spread(0.0)
            for block in range(0, padded, STATES):
                for j in range(block, block + STATES):
                    later = load_one(ahead, (t, j))
                    total = total + load(incoming, (j, i)) * later
                    store(moves, (j, i), load(moves, (j, i)) + before * later)
            store(beta, (i,), total)


@internal
def _filter(weights: _Weights, steps: Steps, first: int, alpha: Floats, emitted: Floats) -> None:
    if len(weights.incoming) == STATES:  # a third faster, as the loops over states vanish
        _filter_states(np.intp(STATES), weights, steps, first, alpha, emitted)
    else:
        _filter_states(len(weights.incoming), weights, steps, first, alpha, emitted)


@internal
def _smooth(steps: Steps, first: int, alpha: Floats, emitted: Floats, room: Room) -> None:
    incoming, beta, counts = room.weights.incoming, room.beta, room.counts
    if len(incoming) == STATES:
        _smooth_states(np.intp(STATES), incoming, steps, first, alpha, emitted, beta, counts)
    else:
        _smooth_states(len(incoming), incoming, steps, first, alpha, emitted, beta, counts)


@internal
def _add_log_weights(alpha: Floats, emitted: Floats, at_once: int, spare: Floats) -> None:
    """Add those of the rows after the first to `spare[0]`. One logarithm takes many sums."""
    last = alpha.shape[1] - 1
    for begin in range(1, len(alpha), at_once):
        product, levels = spread(1.0), spread(0.0)
        for t in range(begin, min(begin + at_once, len(alpha))):
            product = product * load_one(alpha, (t, last))
            levels = levels + load_one(emitted, (t, last))
        store_one(spare, (1,), product)
        store_one(spare, (2,), levels)
        for model in range(MODELS):
            spare[0, model] += np.log(spare[1, model]) + spare[2, model]


@internal
def _interleave(logs: Chains, weights: _Weights, is_tabled: bool) -> float:
    """Fill in the weights. Return the lowest log-weight of a start or a move."""
    (n_models, size, width), (onward, incoming, emission, floor) = logs.emission.shape, weights
    padded, lowest = len(incoming), -1.0
    for place in range(MODELS):
        model, least = min(place, n_models - 1), 0.0
        for j in range(size):
            least = min(least, logs.start[model, j])
            onward[padded, j, place] = np.exp(logs.start[model, j])
            for i in range(size):
                least = min(least, logs.transition[model, i, j])
                onward[i, j, place] = incoming[j, i, place] = np.exp(logs.transition[model, i, j])
        for j in range(padded):
            for w in range(width):
                emission[w, j, place] = logs.emission[model, min(j, size - 1), w]
        floor[0, place], lowest = 2 * least - MARGIN, min(lowest, least)
    for code in range(width if is_tabled else 0):
        peak = spread(-np.inf)
        for j in range(0, padded, STATES):
            peak = maximum(peak, load(emission, (code, j)))
        peak = largest_of_states(peak)
        store_one(emission, (code, padded), peak)
        for j in range(0, padded, STATES):
            raised = maximum(load(emission, (code, j)) - peak, load_one(floor, (0,)))
            store(emission, (code, j), exp(raised))
    return lowest


@jit
def expected_counts(
    logs: Chains,
    steps: Steps,
    spans: Ints,
    seen: Floats,
    room: Room,
    result: Chains,
    totals: Floats,
) -> None:
    """Write the counts of each model to `result`, and add its Σ seen · log Z to `totals`.

    `spans` has each sequence's first and last step.
    """
    (n_models, size, width), (weights, counts, rows, kept, beta, spare) = logs.emission.shape, room
    lowest = _interleave(logs, weights, len(steps.features) == 0)
    padded, most, at_once = len(beta), rows.shape[1] - 1, int(_LOG_RANGE / (np.log(size) - lowest))
    for s in range(len(spans)):
        first, length = spans[s, 0], spans[s, 1] - spans[s, 0] + 1
        n_parts = -(-length // most)
        store_one(spare, (0,), spread(0.0))
        for turn in range(2 * n_parts - 1):  # through the parts, and back
            part = min(turn, 2 * n_parts - 2 - turn)
            n_rows = min(most, length - part * most) + 1
            alpha, emitted = rows[0][:n_rows], rows[1][:n_rows]
            for j in range(padded + 1):
                store_one(alpha, (0, j), load_one(kept, (part, j)))
            _filter(weights, steps, first + part * most, alpha, emitted)
            if turn < n_parts:
                _add_log_weights(alpha, emitted, at_once, spare)
                for j in range(padded + 1):
                    store_one(kept, (part + 1, j), load_one(alpha, (n_rows - 1, j)))
            if turn == n_parts - 1:
                for model in range(n_models):
                    totals[model] += seen[model, s] * spare[0, model]
                    spare[0, model] = seen[model, s]
                total = load_one(kept, (n_parts, padded))
                for j in range(0, padded, STATES):
                    store(beta, (j,), load_one(spare, (0,)) * reciprocal_of_one(total))
            if turn >= n_parts - 1:
                _smooth(steps, first + part * most, alpha, emitted, room)
    start, moves = counts.onward, counts.incoming
    for model in range(n_models):
        for j in range(size):
            result.start[model, j] = start[0, j, model]
            for i in range(size):
                result.transition[model, i, j] = moves[j, i, model] * weights.onward[i, j, model]
            for w in range(width):
                result.emission[model, j, w] = counts.emission[w, j, model]
