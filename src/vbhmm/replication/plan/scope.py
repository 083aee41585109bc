"""What the theory predicts for a cell, and whether it applies. The config alone decides both."""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from vbhmm import theory
from vbhmm.dynamics.topology import TOPOLOGIES
from vbhmm.replication.plan.cells import Cell, Truth
from vbhmm.theory import law
from vbhmm.theory.blends import are_in_reach
from vbhmm.theory.information import fisher_information, free_directions

# The data must pin down every true parameter to about ±0.1 before the asymptotics can start.
LEAST_INFORMATION = 100
_NO_INFORMATION = 1e-14  # rounding leaves less than this of a zero
_MOST_PATTERNS = 10**5  # for the Fisher matrix, which every plan works out
_ROUNDING, _LARGEST_N = 1e-12, 1e10  # of a scaled eigenvalue; that counts as finite
# The papers leave these out, but docs/corrections.md has a prediction for each.
LEARNED_START, ZERO_TRANSITION = "the start is learned", "the truth has a zero transition"
MATRIX_PRIOR = "the prior is a matrix"
EXTENSIONS = {LEARNED_START, ZERO_TRANSITION, MATRIX_PRIOR}


class Prediction(NamedTuple):
    printed: float
    corrected: float
    active_states: int  # on the branch that gives the corrected value


def predict(cell: Cell) -> Prediction:
    """A slope is NaN where the paper, or we, have no prediction."""
    truth = cell.sample.truth
    if cell.K < truth.K0:
        return Prediction(np.nan, np.nan, cell.K)
    slope, active_states = _cheapest(cell)
    return Prediction(_printed(cell), np.nan if _obstacles(cell) else slope, active_states)


def _printed(cell: Cell) -> float:
    truth = cell.sample.truth
    if _extensions(cell) or not _is_positive(truth):
        return np.nan
    if truth.topology == "full":
        return theory.equation_8(truth.K0, cell.K, truth.M, cell.phi0)
    return theory.equation_14(truth.K0, cell.K, truth.M)


def _cheapest(cell: Cell) -> tuple[float, int]:
    """The slope and the active states, whether or not the formula's conditions hold."""
    truth, K, T = cell.sample.truth, cell.K, cell.sample.T
    K0, M = truth.K0, truth.M
    if cell.prior:
        return theory.cheapest_states(K0, M, cell.learner()["transition_prior"])
    if truth.topology == "full":
        if _extensions(cell):
            return _beyond_theorem_1(cell)
        setting = K0, K, M, cell.phi0, cell.xi0
        return theory.slope(*setting), K0 if law.branch(*setting) == law.EMPTY else K
    if truth.start:  # the spare states go first, where only the start has to learn to avoid them
        return theory.bic(K0, M, truth.topology) + (K0 - 1) / 2 + K - K0, K0
    if T <= K0:
        return np.nan, T
    is_pruned = cell.phi0 <= M * (min(K, T) - K0) / 2
    return theory.corrected_left_to_right(K0, K, M, cell.phi0, T), K0 if is_pruned else min(K, T)


def meets_law(cell: Cell) -> bool:
    """Whether the conditions of docs/law.md hold, however hard the truth is to make out."""
    return cell.sample.truth.topology == "full" and not (_extensions(cell) or _obstacles(cell))


def drifts(cell: Cell) -> bool:
    """Whether spare states stay active on sampled data, and so fit more noise as n grows."""
    sample = cell.sample
    return sample.counts_kind == "sampled" and predict(cell).active_states > sample.truth.K0


def has_predicted_drift(cell: Cell, n_min: float) -> bool:
    return (
        drifts(cell)
        and are_in_reach(predict(cell).active_states, cell.sample.truth.M, cell.sample.T)
        and set(reasons_out_of_scope(cell, n_min)) <= EXTENSIONS
    )


def zero_cost(phi0: float) -> float:
    """Of a transition between active states that never happens. It keeps √n counts if φ₀ > ½."""
    return min(phi0, phi0 / 2 + 1 / 4)


def _beyond_theorem_1(cell: Cell) -> tuple[float, int]:
    """The cheaper branch, and its active states, with a learned start or zero transitions."""
    truth, K, phi0 = cell.sample.truth, cell.K, cell.phi0
    is_zero, learns = np.equal(truth.transition, 0), bool(truth.start)

    def slope(twins: tuple[int, ...]) -> float:
        used = [*range(truth.K0), *twins]
        zeros = is_zero[np.ix_(used, used)].sum() * (zero_cost(phi0) - 1 / 2)
        emptied = (K - len(used)) * (len(used) * phi0 + learns)  # the start prior is 1
        return theory.bic(len(used), truth.M) + learns * (len(used) - 1) / 2 + zeros + emptied

    active = min(map(slope, combinations_with_replacement(range(truth.K0), K - truth.K0)))
    return min((slope(()), truth.K0), (active, K))


def reasons_out_of_scope(cell: Cell, n_min: float) -> list[str]:
    reasons = _obstacles(cell)
    if (
        not reasons
        and n_min * least_information(cell.sample.truth, cell.sample.T) < LEAST_INFORMATION
    ):
        reasons.append("the truth is not well separated at n_min")
    return reasons + _extensions(cell)


def _obstacles(cell: Cell) -> list[str]:
    """Why we have no prediction at any n."""
    truth, K, T = cell.sample.truth, cell.K, cell.sample.T
    has_law = truth.topology == "full" and not _extensions(cell)
    is_long = truth.K0 + (2 if truth.topology == "full" else 1) <= T
    if has_law:
        is_long = law.is_long_enough(truth.K0, K, truth.M, cell.phi0, cell.xi0, T)
    conditions = {
        "K < K0: the learner cannot reach the truth": K >= truth.K0,
        "xi0 < 1/2, in a setting that the law does not cover": has_law or cell.xi0 >= 0.5,
        "T is too short to use every transition row": is_long,
        "the truth has a zero probability": _is_positive(truth),
    }
    if reasons := [reason for reason, holds in conditions.items() if not holds]:
        return reasons
    is_shown = least_information(truth, T) >= _NO_INFORMATION  # it stands in for the dimension
    if is_shown and has_law:
        is_shown = _has_full_rank(truth, listed_steps(truth, T), cell.xi0 < 0.5)
    return [] if is_shown else ["the truth is not minimal, or T steps cannot tell its states apart"]


@cache
def _has_full_rank(truth: Truth, length: int, at_a_symbol: bool) -> bool:
    return law.has_full_rank(truth.probabilities(), length, at_a_symbol)


def _is_positive(truth: Truth) -> bool:
    """But for the zeros of a full transition matrix, which are among the `EXTENSIONS`."""
    free = np.array(truth.transition)[TOPOLOGIES[truth.topology].allows(truth.K0)]
    others = truth.emission, truth.start or 1, truth.topology == "full" or free
    return all(map(np.all, others))


def _extensions(cell: Cell) -> list[str]:
    truth = cell.sample.truth
    has_zero = truth.topology == "full" and not np.all(truth.transition)
    beyond = {LEARNED_START: truth.start, ZERO_TRANSITION: has_zero, MATRIX_PRIOR: cell.prior}
    return [reason for reason, applies in beyond.items() if applies]


@cache
def least_information(truth: Truth, length: int) -> float:
    """The smallest eigenvalue of the Fisher matrix. Shortening the sequences can only lower it."""
    model = truth.probabilities()
    rows, each = model.layout.rows(), np.eye(len(model.flat()))
    directions = []
    for row in np.unique(rows):
        first, *others = np.flatnonzero(model.flat() * (rows == row))
        directions += [each[entry] - each[first] for entry in others]
    information = fisher_information(model, np.array(directions), listed_steps(truth, length))
    return float(np.linalg.eigvalsh(information)[0])


@cache
def n_resolved(truth: Truth, length: int) -> float:
    """The n from which every positive probability is three standard errors above zero."""
    model = truth.probabilities()
    true = model.flat()
    directions = free_directions(model, true > 0)
    information = fisher_information(model, directions, listed_steps(truth, length))
    scale = np.sqrt(information.diagonal() + _ROUNDING)  # a rare symbol would swamp the rest
    values, axes = np.linalg.eigh(information / np.outer(scale, scale))
    variance = ((directions.T / scale) @ axes) ** 2 @ (1 / np.maximum(values, _ROUNDING))
    n = 9 * (variance[true > 0] / true[true > 0] ** 2).max()
    return float(n) if n <= _LARGEST_N and values[0] > _ROUNDING else np.inf


def listed_steps(truth: Truth, length: int) -> int:
    return min(length, int(np.log(_MOST_PATTERNS + 0.5) / np.log(truth.M)))
