"""The most probable path of each sequence."""

import numpy as np

from vbhmm.arrays import Ints
from vbhmm.inference.weights import Weights
from vbhmm.sequences import Sequences

_STORED_FLOATS = 2**20


def viterbi(data: Sequences, weights: Weights) -> Ints:
    """The best state at every step of the data, under the first model. Ties go to low states."""
    n_states = weights.start.shape[1]
    path = np.empty(len(data.codes), dtype=np.intp)
    longest_first = np.argsort(-data.lengths, kind="stable")
    n_lanes = max(1, _STORED_FLOATS // n_states**2)
    for first in range(0, len(data), n_lanes):
        _decode_lanes(data, longest_first[first : first + n_lanes], weights, path)
    return path


def _decode_lanes(data: Sequences, lanes: Ints, weights: Weights, path: Ints) -> None:
    offsets, lengths = data.offsets[lanes], data.lengths[lanes]
    running = np.searchsorted(-lengths, -np.arange(lengths[0])).tolist()
    incoming, emission = weights.transition[0].T, weights.emission[0].T
    came_from = np.empty((len(data.codes), len(incoming)), np.min_scalar_type(len(incoming)))

    score = weights.start[0] + emission[data.codes[offsets]]
    for step, n_lanes in enumerate(running[1:], start=1):
        here = offsets[:n_lanes] + step
        arrivals = score[:n_lanes, None, :] + incoming
        came_from[here] = arrivals.argmax(axis=-1)
        score[:n_lanes] = arrivals.max(axis=-1) + emission[data.codes[here]]
    if weights.end is not None:
        score += weights.end[0]
    if np.isneginf(score).all(axis=-1).any():
        raise impossible(data, int(lanes[np.isneginf(score).all(axis=-1)].min()), weights)

    state = score.argmax(axis=-1)
    for step, n_lanes in reversed(list(enumerate(running))):
        here = offsets[:n_lanes] + step
        path[here] = state[:n_lanes]
        if step:
            state[:n_lanes] = came_from[here, state[:n_lanes]]


def impossible(data: Sequences, sequence: int, weights: Weights) -> ValueError:
    """The error for a sequence of weight zero, naming the step where its last path dies."""
    allowed, emits = np.isfinite(weights.transition[0]), np.isfinite(weights.emission[0])
    reachable = np.isfinite(weights.start[0])
    codes = data.codes[data.offsets[sequence] :][: data.lengths[sequence]]
    for position, code in enumerate(codes):
        reachable = reachable & emits[:, code]
        if not reachable.any():
            symbol = (*data.alphabet, None)[code]
            return ValueError(
                f"the model cannot produce {data._describe(sequence)}: no path explains symbol "
                f"{symbol!r} at position {position} (counted from 0)"
            )
        reachable = reachable @ allowed
    return ValueError(f"the model cannot produce {data._describe(sequence)} with that end state")
