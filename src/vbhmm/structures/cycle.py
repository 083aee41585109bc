"""A periodic effect, as the first few harmonics of its period."""

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.structures.terms import Term

MOST_PHASES = 96  # the moves have a table for each


def of_cycle(readings: Floats, period: float, n_harmonics: int) -> Term:
    """The cosines come first. The prior expects harmonic h to be 1/h as large as the first."""
    numbers = np.arange(1, n_harmonics + 1)
    angles = 2 * np.pi * (readings / period % 1)[:, None] * numbers
    return Term(np.sqrt(2) * np.hstack([np.cos(angles) / numbers, np.sin(angles) / numbers]))


def n_phases(period: float) -> int:
    return round(period) if period == round(period) and period <= MOST_PHASES else MOST_PHASES


def in_phases(readings: Floats, period: float) -> Floats:
    """Return the readings within one period, rounded to a few phases."""
    number = n_phases(period)
    return (readings / period * number).round() % number * period / number


def arrival_marks(state_of: Ints) -> Floats:
    """Return (K, 1 + S, S): level k is added to the log-odds of being in state k next."""
    marks = np.eye(state_of[-1] + 1)[:, state_of]
    return np.repeat(marks[:, None], 1 + len(state_of), axis=1)
