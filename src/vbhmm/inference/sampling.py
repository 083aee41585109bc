"""Exact sampling of hidden paths from unnormalised weights, with the outcomes summed out.

That takes weights in which a blank has the summed weight of all outcomes, as a model's have.
"""

from itertools import cycle

import numpy as np

from vbhmm.common.arrays import Floats, Ints, cumulative, log_matmul, log_sum
from vbhmm.inference.weights import Weights

_TABULATED_FLOATS = 2**20  # 8 MB of tables at a time, however long the sequences
# Sequences times states. With more, a step in Python costs less than drawing from every state.
_MOST_OUTCOMES = 200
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
    ahead, n_states = _weights_ahead(step_weight, last, length), len(last)
    states = np.empty((length, n_sequences), dtype=np.intp)
    first_table = cumulative(weights.start[0] + ahead[-1])
    states[0] = first_table.searchsorted(rng.random(n_sequences), "right")

    is_narrow = n_sequences * n_states <= _MOST_OUTCOMES
    n_alike = length - len(ahead) + 1  # the steps before this all have the same table
    first = 1
    while first < length:
        if first < n_alike:
            end = min(first + _TABULATED_FLOATS // _MOST_OUTCOMES, n_alike)
            tables = cumulative(step_weight + ahead[-1])[None]
        else:
            width = step_weight.size * (n_sequences if is_narrow else 1)
            end = min(first + max(1, _TABULATED_FLOATS // width), length)
            tables = cumulative(step_weight + ahead[length - 1 - np.arange(first, end), None, :])
        if is_narrow:
            successors = _successors(tables, rng.random((end - first, n_sequences)))
            states[first:end] = _follow(successors, states[first - 1])
        else:
            for step, table in zip(range(first, end), cycle(tables)):
                states[step] = (table[states[step - 1]] <= rng.random((n_sequences, 1))).sum(axis=1)
        first = end
    return states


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


def _successors(tables: Floats, uniform: Floats) -> Ints:
    """(steps, sequences, K): where each step's draw would lead from every state."""
    if len(tables) > 1 or uniform.size < tables.size:
        return (tables[:, None] <= uniform[..., None, None]).sum(axis=-1, dtype=np.uint8)
    edges = np.unique(np.append(tables, 0.0))  # between two of them, all draws lead the same way
    by_edge = np.column_stack([row.searchsorted(edges, "right") for row in tables[0]])
    return by_edge.astype(np.uint8).take(edges.searchsorted(uniform, "right") - 1, axis=0)


def _follow(successors: Ints, before: Ints) -> Ints:
    """The state after each step. Joining the steps in pairs halves the problem."""
    n_steps, n_sequences, n_states = successors.shape
    rows = n_states * np.arange(n_steps * n_sequences).reshape(n_steps, n_sequences)
    states = np.empty((n_steps + 1, n_sequences), dtype=np.intp)
    states[0] = before
    if n_steps > 1:
        states[2::2] = _follow(successors.take(rows[1::2, :, None] + successors[:-1:2]), before)
    states[1::2] = successors.take(rows[::2] + states[:-1:2])
    return states[1:]
