"""The E-step of `compiled.py` for a few models at once, each in its own part of the registers.

It is only for chains in which every move is allowed and none is very unlikely. Then no state can
be lost to underflow, and a low emission weight can be raised, as `levels.py` explains.

The K states are padded to P, a whole number of vectors, with states that no path enters.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.jit import inlined, jit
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


@inlined
def _filter_states(
    padded: int, weights: _Weights, steps: Steps, first: int, alpha: Floats, emitted: Floats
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
    padded: int,
    incoming: Floats,
    steps: Steps,
    first: int,
    rows: Floats,
    beta: Floats,
    counts: _Weights,
) -> None:
    """Take β from the last row back to row 0. `rows` holds α and `emitted`, which is used up.

    The counts of the moves still lack their own weights as factors.
    """
    (codes, features), (start, moves, statistics, _) = steps, counts
    alpha, ahead = rows[0], rows[1]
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


@jit
def _filter(weights: _Weights, steps: Steps, first: int, alpha: Floats, emitted: Floats) -> None:
    if len(weights.incoming) == STATES:  # a third faster, as the loops over states vanish
        _filter_states(STATES, weights, steps, first, alpha, emitted)
    else:
        _filter_states(len(weights.incoming), weights, steps, first, alpha, emitted)


@jit
def _smooth(
    incoming: Floats, steps: Steps, first: int, rows: Floats, beta: Floats, counts: _Weights
) -> None:
    if len(incoming) == STATES:
        _smooth_states(STATES, incoming, steps, first, rows, beta, counts)
    else:
        _smooth_states(len(incoming), incoming, steps, first, rows, beta, counts)


@jit
def _add_log_weights(alpha: Floats, emitted: Floats, at_once: int, totals: Floats) -> None:
    """Of the rows after the first. A logarithm is slow, so it takes many sums at once."""
    found, last = np.empty((2, MODELS)), alpha.shape[1] - 1
    for begin in range(1, len(alpha), at_once):
        product, levels = spread(1.0), spread(0.0)
        for t in range(begin, min(begin + at_once, len(alpha))):
            product = product * load_one(alpha, (t, last))
            levels = levels + load_one(emitted, (t, last))
        store_one(found, (0,), product)
        store_one(found, (1,), levels)
        for model in range(MODELS):
            totals[model] += np.log(found[0, model]) + found[1, model]


@jit
def _interleaved(logs: Chains, padded: int, is_tabled: bool) -> tuple[_Weights, float]:
    """Also returns the lowest log-weight of a start or a move."""
    (n_models, size, width), lowest = logs.emission.shape, -1.0
    onward, incoming = np.zeros((padded + 1, padded, MODELS)), np.zeros((padded, padded, MODELS))
    emission, floor = np.empty((width, padded + 1, MODELS)), np.empty((1, MODELS))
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
    return _Weights(onward, incoming, emission, floor), lowest


@jit
def expected_counts(
    logs: Chains, steps: Steps, spans: Ints, seen: Floats, room: int, result: Chains, totals: Floats
) -> None:
    """Write the counts of each model to `result`, and add its Σ seen · log Z to `totals`.

    `spans` has each sequence's first and last step. Beyond `room` steps, a sequence is filtered in
    parts, and a second time on the way back.
    """
    (n_models, size, width), longest = logs.emission.shape, 0
    padded = -(-size // STATES) * STATES
    weights, lowest = _interleaved(logs, padded, len(steps.features) == 0)
    for s in range(len(spans)):
        longest = max(longest, spans[s, 1] - spans[s, 0] + 1)
    stored = np.empty(2 * (min(longest, room) + 1) * (padded + 1) * MODELS)
    kept, beta = np.zeros((longest // room + 2, padded + 1, MODELS)), np.empty((padded, MODELS))
    own = np.empty((1, MODELS))
    start, moves = np.zeros((1, padded, MODELS)), np.zeros((padded, padded, MODELS))
    counts = _Weights(start, moves, np.zeros((width, padded, MODELS)), own)
    for s in range(len(spans)):
        first, length = spans[s, 0], spans[s, 1] - spans[s, 0] + 1
        n_parts = -(-length // room)
        store_one(own, (0,), spread(0.0))
        for turn in range(2 * n_parts - 1):  # through the parts, and back
            part = min(turn, 2 * n_parts - 2 - turn)
            n_rows = min(room, length - part * room) + 1
            rows = stored[: 2 * n_rows * (padded + 1) * MODELS].reshape(2, n_rows, -1, MODELS)
            for j in range(padded + 1):
                store_one(rows, (0, 0, j), load_one(kept, (part, j)))
            _filter(weights, steps, first + part * room, rows[0], rows[1])
            if turn < n_parts:
                _add_log_weights(
                    rows[0], rows[1], int(_LOG_RANGE / (np.log(size) - lowest)), own[0]
                )
                for j in range(padded + 1):
                    store_one(kept, (part + 1, j), load_one(rows, (0, n_rows - 1, j)))
            if turn == n_parts - 1:
                for model in range(n_models):
                    totals[model] += seen[model, s] * own[0, model]
                    own[0, model] = seen[model, s]
                total = load_one(kept, (n_parts, padded))
                for j in range(0, padded, STATES):
                    store(beta, (j,), load_one(own, (0,)) * reciprocal_of_one(total))
            if turn >= n_parts - 1:
                _smooth(weights.incoming, steps, first + part * room, rows, beta, counts)
    for model in range(n_models):
        for j in range(size):
            result.start[model, j] = start[0, j, model]
            for i in range(size):
                result.transition[model, i, j] = moves[j, i, model] * weights.onward[i, j, model]
            for w in range(width):
                result.emission[model, j, w] = counts.emission[w, j, model]
