"""Exact sampling of hidden paths from unnormalised weights, with the outcomes summed out.

That takes weights in which a blank has the summed weight of all outcomes, as a model's have.
"""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from vbhmm.common.arrays import Floats, Ints, cumulative, log_matmul, log_sum
from vbhmm.data.coded import step_positions, steps_of
from vbhmm.inference.weights import Weights

_TABULATED_FLOATS = 2**20  # 8 MB of tables at a time, however long the sequences
_BATCH = 2**16  # steps that share a table and are drawn in one call
_FEWEST_SEQUENCES, _MOST_STEPS = 64, 32  # with more of them, or shorter ones, numpy draws
_SETTLED = 1e-14  # between log-weights; above the rounding of an HMM's, which are all equal


def _steps_and_last(weights: Weights) -> tuple[Floats, Floats]:
    """The log-weight of a state and its move, and that of a last state."""
    emitted = weights.emission[0, :, -1]
    last = emitted if weights.end is None else emitted + weights.end[0]
    return emitted[:, None] + weights.transition[0], last


def log_partition(weights: Weights, length: int) -> float:
    """Log of the summed weight of all paths and outcomes of that length, by repeated squaring."""
    power, last = _steps_and_last(weights)
    reached = weights.start[:1]
    for bit in reversed(f"{length - 1:b}"):
        if bit == "1":
            reached = log_matmul(reached, power)
        power = log_matmul(power, power)
    return float(log_sum(reached[0] + last))


def sample_states(
    weights: Weights, n_sequences: int, length: int, rng: np.random.Generator
) -> Ints:
    """(length, n_sequences), in proportion to their weight."""
    step_weight, last = _steps_and_last(weights)
    ahead = _weights_ahead(step_weight, last, length)
    states = np.empty((length, n_sequences), dtype=np.intp)
    first_table = cumulative(weights.start[0] + ahead[-1])
    states[0] = first_table.searchsorted(rng.random(n_sequences), "right")

    is_narrow = n_sequences < _FEWEST_SEQUENCES and length > _MOST_STEPS
    n_alike = length - len(ahead) + 1  # the steps before this all have the same table
    first = 1
    while first < length:
        if first < n_alike:
            end = min(first + _BATCH, n_alike)
            tables = cumulative(step_weight + ahead[-1])[None]
        else:
            end = min(first + min(_BATCH, max(1, _TABULATED_FLOATS // step_weight.size)), length)
            tables = cumulative(step_weight + ahead[length - 1 - np.arange(first, end), None, :])
        if is_narrow:
            from vbhmm.inference.compiled import follow  # numba is slow to import

            uniform = rng.random((end - first, n_sequences))
            follow(np.ascontiguousarray(tables), uniform, states[first - 1 : end])
        else:
            for step, table in zip(range(first, end), cycle(tables)):
                states[step] = (table[states[step - 1]] <= rng.random((n_sequences, 1))).sum(axis=1)
        first = end
    return states


def sample_steps(weights: Weights, lengths: Ints, rng: np.random.Generator) -> Ints:
    """For an HMM, a state for each step of sequences with these lengths, end to end."""
    states, offsets = np.empty(lengths.sum(), np.intp), lengths.cumsum() - lengths
    if weights.table_of is not None:
        from vbhmm.inference.compiled import walk  # numba is slow to import

        tables = cumulative(np.hstack([weights.start[0, :, None], weights.transition[0]]))
        walk(tables, weights.table_of, step_positions(lengths), rng.random(len(states)), states)
        return states
    for own in of_like_length(lengths):
        longest = lengths[own].max()
        drawn = sample_states(weights, len(own), longest, rng).T
        states[steps_of(offsets[own], lengths[own])] = drawn[
            np.arange(longest) < lengths[own, None]
        ]
    return states


def of_like_length(lengths: Ints) -> Iterator[Ints]:
    """The beginning of a sample is a sample, so lengths within a factor of 2 are drawn together."""
    scales = np.ceil(np.log2(lengths))
    return (np.flatnonzero(scales == scale) for scale in np.unique(scales))


def _weights_ahead(step_weight: Floats, last: Floats, length: int) -> Floats:
    """Row r: the weight of all that follows from a state on, with r steps to go, up to a factor.

    The rows end early if they stop changing, as an HMM's do at once.
    """
    ahead, filled, stride, power = np.empty((length, len(last))), 1, 1, step_weight.T
    ahead[0] = last - last.max()
    while filled < length:
        rows = log_matmul(ahead[filled - stride : min(filled, length - stride)], power)
        ahead[filled : filled + stride] = rows - rows.max(axis=1, keepdims=True)
        filled += len(rows)
        if np.allclose(ahead[filled - 1], ahead[filled - 2], rtol=0, atol=_SETTLED):
            break
        if stride * len(last) < _TABULATED_FLOATS:
            power = log_matmul(power, power)
            stride, power = 2 * stride, power - power.max()
    return ahead[:filled]
