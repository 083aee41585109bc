"""Exact sampling of hidden paths from unnormalised weights, with the outcomes summed out.

That takes weights in which a blank has the summed weight of all outcomes, as a model's have.
"""

import numpy as np

from vbhmm.common.arrays import Floats, Ints, cumulative, log_matmul, log_sum
from vbhmm.inference.weights import Weights

_TABULATED_FLOATS = 2**20  # 8 MB of tables at a time, however long the sequences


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
    ahead = np.empty((length, len(last)))  # the weight of all that follows from a state on
    ahead[-1] = last
    for step in range(length - 2, -1, -1):
        total = np.logaddexp.reduce(step_weight + ahead[step + 1], axis=1)
        ahead[step] = total - total.max()

    states = np.empty((length, n_sequences), dtype=np.intp)
    first_table = cumulative(weights.start[0] + ahead[0])
    states[0] = first_table.searchsorted(rng.random(n_sequences), "right")
    n_tabulated = max(1, _TABULATED_FLOATS // step_weight.size)
    for first in range(1, length, n_tabulated):
        tables = cumulative(step_weight + ahead[first : first + n_tabulated, None, :])
        for step, table in enumerate(tables, start=first):
            states[step] = (table[states[step - 1]] <= rng.random((n_sequences, 1))).sum(axis=1)
    return states
