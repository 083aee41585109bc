"""What the theory predicts for a cell, and whether it applies. The config alone decides both."""

from functools import cache
from typing import NamedTuple

import numpy as np

from vbhmm import theory
from vbhmm.common.arrays import Floats
from vbhmm.data.patterns import all_patterns
from vbhmm.learning.topology import TOPOLOGIES
from vbhmm.models.hmm import HMM
from vbhmm.study.plan.cells import Cell, Truth

# The data must pin down every true parameter to about ±0.1 before the asymptotics can start.
_LEAST_INFORMATION = 100
_MOST_PATTERNS = 10**5  # for the Fisher matrix, which every plan works out


class Prediction(NamedTuple):
    printed: float
    corrected: float
    active_states: int  # on the branch that gives the corrected value


def predict(cell: Cell) -> Prediction:
    truth, K, T = cell.sample.truth, cell.K, cell.sample.T
    K0, M = truth.K0, truth.M
    if K < K0:
        return Prediction(np.nan, np.nan, K)
    if truth.topology == "full":
        slope = theory.equation_8(K0, K, M, cell.phi0)
        return Prediction(slope, slope, K0 if cell.phi0 <= theory.threshold(K0, K, M) else K)
    if T <= K0:
        return Prediction(theory.equation_14(K0, K, M), np.nan, T)
    corrected = theory.corrected_left_to_right(K0, K, M, cell.phi0, T)
    is_pruned = cell.phi0 <= M * (min(K, T) - K0) / 2
    return Prediction(theory.equation_14(K0, K, M), corrected, K0 if is_pruned else min(K, T))


def reasons_out_of_scope(cell: Cell, n_min: int) -> list[str]:
    truth, T = cell.sample.truth, cell.sample.T
    is_full = truth.topology == "full"
    free = np.array(truth.transition)[TOPOLOGIES[truth.topology].allows(truth.K0)]
    shortest = truth.K0 + (2 if is_full else 1)
    conditions = {
        "K < K0: the learner cannot reach the truth": cell.K >= truth.K0,
        "xi0 < 1/2: states gain by leaving symbols unused": cell.xi0 >= 0.5,
        f"T < {shortest}: too short to use every transition row": shortest <= T,
        "the truth has a zero probability": free.all() and np.all(truth.emission),
    }
    reasons = [reason for reason, holds in conditions.items() if not holds]
    if not reasons and n_min * _least_information(truth, T) < _LEAST_INFORMATION:
        reasons.append("the truth is not minimal or not well separated at n_min")
    return reasons


def fisher_information(hmm: HMM, directions: list[tuple[Floats, Floats]], length: int) -> Floats:
    """Per sequence, along the given changes of (transition, emission).

    A pattern's probability is a polynomial in the parameters, so a tiny imaginary step gives its
    derivative exactly, even on the boundary of the parameter space.
    """
    step = 1e-30
    patterns = all_patterns(hmm.alphabet, length).codes.reshape(-1, length)
    gradients = []
    for transition_change, emission_change in directions:
        transition = hmm.transition + 1j * step * transition_change
        emission = hmm.emission + 1j * step * emission_change
        forward = hmm.start * emission.T[patterns[:, 0]]
        for symbols in patterns.T[1:]:
            forward = forward @ transition * emission.T[symbols]
        probability = forward.sum(axis=1)
        gradients.append(probability.imag / step / np.sqrt(probability.real))
    return np.array(gradients) @ np.array(gradients).T


@cache
def _least_information(truth: Truth, length: int) -> float:
    """The smallest eigenvalue of the Fisher matrix. Shortening the sequences can only lower it."""
    hmm = truth.hmm()
    directions = []
    for which, matrix in enumerate((hmm.transition, hmm.emission)):
        for row, entries in enumerate(matrix):
            first, *others = np.flatnonzero(entries)
            for column in others:
                change = (np.zeros_like(hmm.transition), np.zeros_like(hmm.emission))
                change[which][row, [first, column]] = -1, 1
                directions.append(change)
    listed = min(length, int(np.log(_MOST_PATTERNS + 0.5) / np.log(truth.M)))
    return float(np.linalg.eigvalsh(fisher_information(hmm, directions, listed))[0])
