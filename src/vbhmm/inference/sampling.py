"""Exact sampling of paths and symbols from unnormalised weights."""

import numpy as np

from vbhmm.common.arrays import Floats, Ints, log_matmul, log_normalise, log_sum
from vbhmm.inference.weights import Weights

_STORED_FLOATS = 2**20


def _steps_and_last(weights: Weights) -> tuple[Floats, Floats]:
    """With symbols summed out: the log-weight of a state and its move, and of a last state."""
    emitted = log_sum(weights.emission[0, :, :-1])
    last = emitted if weights.end is None else emitted + weights.end[0]
    return emitted[:, None] + weights.transition[0], last


def log_partition(weights: Weights, length: int) -> float:
    """Log of the summed weight of all paths and symbols of that length, by repeated squaring."""
    power, last = _steps_and_last(weights)
    reached = weights.start[:1]
    for bit in reversed(f"{length - 1:b}"):
        if bit == "1":
            reached = log_matmul(reached, power)
        power = log_matmul(power, power)
    return float(log_sum(reached[0] + last))


def sample(
    weights: Weights, n_sequences: int, length: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Symbols and states, each (n_sequences, length), in proportion to their weight."""
    step_weight, last = _steps_and_last(weights)
    ahead = np.empty((length, len(last)))  # the weight of all that follows from a state on
    ahead[-1] = last
    for step in range(length - 2, -1, -1):
        total = np.logaddexp.reduce(step_weight + ahead[step + 1], axis=1)
        ahead[step] = total - total.max()

    states = np.empty((length, n_sequences), dtype=np.intp)
    states[0] = _cumulative(weights.start[0] + ahead[0]).searchsorted(
        rng.random(n_sequences), "right"
    )
    n_tabulated = max(1, _STORED_FLOATS // step_weight.size)
    for first in range(1, length, n_tabulated):
        tables = _cumulative(step_weight + ahead[first : first + n_tabulated, None, :])
        for step, table in enumerate(tables, start=first):
            states[step] = (table[states[step - 1]] <= rng.random((n_sequences, 1))).sum(axis=1)

    symbols = np.empty_like(states)
    for state, table in enumerate(_cumulative(weights.emission[0, :, :-1])):
        here = states == state
        symbols[here] = table.searchsorted(rng.random(here.sum()), "right")
    return symbols.T, states.T


def _cumulative(log_weights: Floats) -> Floats:
    """Cumulative probabilities that end at exactly 1, so a forbidden last entry is never drawn."""
    running = np.exp(log_normalise(log_weights)[0]).cumsum(axis=-1)
    return running / np.where(running[..., -1:] > 0, running[..., -1:], 1.0)
