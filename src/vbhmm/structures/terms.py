"""An effect that all states share: a sum of known columns, with a normal coefficient for each.

The coefficients of one *term* are independent around zero, with a spread σ that is learned. Their
posterior is kept as (2, D, L): the means and the log-variances of D coefficients, for L levels.
1/σ² has a gamma prior, and its best posterior follows from theirs, so it needs no numbers.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from vbhmm.common.arrays import TINY, Floats, Ints, matvec

Effects = Mapping[str, Floats]  # a posterior for each key, such as "trend: flow"
# Of 1/σ². So σ is seldom far below 0.03, and one that is r times as large costs only log r.
_SHAPE, _RATE = 0.5, 0.5 * 0.03**2
_ROUNDS = 6  # of MacKay's update of the spread, which converges in a few
_LONGEST_STEP = 1.5  # of an offset; Newton's parabola holds no further
LEAST_LOG_VARIANCE = -60.0
FIRST_LOG_VARIANCE = -12.0


def key_of(name: str, target: str) -> str:
    return f"{name}: {target}"


def parts_of_key(key: str) -> tuple[str, str]:
    name, _, target = key.partition(": ")
    return name, target


class Term(NamedTuple):
    """It has a row for each of C steps, or for each distinct case of them."""

    values: Floats  # (C, D); or (C, 1), if each subject has a coefficient
    owner: Ints | None = None  # the subject of each row
    counts: Floats = np.ones(1)  # how many alike each subject stands for
    precision: float | None = None  # 1/σ², if it is not learned
    are_apart: bool = False  # whether several levels leave each other alone

    @property
    def size(self) -> int:
        return self.values.shape[1] if self.owner is None else len(self.counts)

    def first(self, n_levels: int) -> Floats:
        return (
            np.array([0.0, FIRST_LOG_VARIANCE])
            .repeat(self.size * n_levels)
            .reshape(2, -1, n_levels)
        )

    def offsets(self, q: Floats) -> Floats:
        """Return their means, as (C, L)."""
        return self.values @ q[0] if self.owner is None else self.values * q[0, self.owner]

    def variances(self, q: Floats) -> Floats:
        squares, variances = self.values**2, np.exp(q[1])
        return squares @ variances if self.owner is None else squares * variances[self.owner]

    def kl(self, q: Floats, precision: float | None = None) -> float:
        """Return the KL term, with that of the spread unless 1/σ² is given."""
        if precision := self.precision or precision:
            return float((self.counts * kl_given(q, precision)).sum())
        shape, rate = spread_of(q, self.counts)
        evidence = gammaln(shape) - gammaln(_SHAPE) + _SHAPE * np.log(_RATE) - shape * np.log(rate)
        return float(-(self.counts[:, None] * (q[1] + 1)).sum() / 2 - evidence)

    def summed(self, by_row: Floats, power: int = 1) -> Floats:
        """(C, L) → (D, L): weigh each row by its values, to this power."""
        if self.owner is None:
            return (self.values**power).T @ by_row
        sums = [
            np.bincount(self.owner, each, self.size) for each in (by_row * self.values**power).T
        ]
        return np.transpose(sums) / (self.counts[:, None] + TINY)

    def improved(
        self, q: Floats, gradient: Floats, curvature: Floats, precision: float | None = None
    ) -> Floats:
        """Take Newton's step, from the slopes of the expected log-weights by each row's offset."""
        diagonal, pull = self.summed(curvature, 2), self.summed(gradient)
        information, axes = diagonal, None
        if self.owner is None:
            hessian = (self.values.T * curvature.T[:, None]) @ self.values
            information, axes = np.linalg.eigh(hessian)
            pull = ((pull.T + matvec(hessian, q[0].T))[:, None] @ axes)[:, 0].T
            information = np.maximum(information.T, 0.0)
        else:
            pull = pull + diagonal * q[0]
        precision = self.precision or precision or self._best_precision(pull, information)
        means = pull / (information + precision)
        step = (means if axes is None else matvec(axes, means.T).T) - q[0]
        step *= 1.0 if self.are_apart else damping(q)
        together = 0 if self.are_apart else None
        reach = np.abs(step) if axes is None else np.abs(self.values @ step).max(axis=together)
        step /= np.maximum(reach / _LONGEST_STEP, 1.0)
        return np.array([q[0] + step, -np.log(diagonal + precision)])

    def _best_precision(self, pull: Floats, information: Floats) -> float:
        precision, counts = 1.0, self.counts[:, None]
        for _ in range(_ROUNDS):
            variances = 1 / (information + precision)
            n_learned, squares = np.vdot(counts * information, variances), (pull * variances) ** 2
            precision = (2 * _SHAPE + n_learned) / (2 * _RATE + (counts * squares).sum())
        return precision


def damping(q: Floats) -> float:
    """Several levels are those of a softmax, and push against each other."""
    return 0.5 if q.shape[2] > 1 else 1.0


def kl_given(q: Floats, precision: float) -> Floats:
    """Return the KL term of each coefficient's levels, if 1/σ² is known."""
    return (precision * (q[0] ** 2 + np.exp(q[1])) - 1 - np.log(precision) - q[1]).sum(axis=1) / 2


def spread_of(q: Floats, counts: Floats) -> tuple[float, float]:
    """Return the shape and the rate of the posterior of 1/σ²."""
    weights = np.broadcast_to(counts[:, None], q.shape[1:])
    return _SHAPE + weights.sum() / 2, _RATE + np.vdot(weights, q[0] ** 2 + np.exp(q[1])) / 2


class Rule(NamedTuple):
    """How a step treats the effects. By default it learns them all."""

    precisions: Mapping[str, float] | None = None  # if so, only subjects learn, under these
    may_centre: bool = True  # the subjects, as the states can take up their mean
    # For linear response, which takes all slopes at one point. A coefficient's gradient over this
    # number of steps is then its change.
    responding: float = 0.0

    def kl(self, key: str, term: Term, q: Floats) -> float:
        if self.precisions is None or self.responding:
            return term.kl(q)
        return 0.0 if term.owner is None else term.kl(q, self.precisions[key])

    def improved(
        self, key: str, term: Term, q: Floats, gradient: Floats, curvature: Floats
    ) -> Floats:
        if self.precisions is None:
            return term.improved(q, gradient, curvature)
        if term.owner is not None:
            return term.improved(q, gradient, curvature, self.precisions[key])
        return self.nudged(
            q, term.summed(gradient) - (term.precision or self.precisions.get(key, 0.0)) * q[0]
        )

    def nudged(self, q: Floats, gradient: Floats) -> Floats:
        return np.array([q[0] + gradient / self.responding, q[1]]) if self.responding else q

    def centre_of(self, term: Term, q: Floats) -> Floats:
        """Return what to take off the posterior. Without this, EM crawls along that direction."""
        found = np.zeros(q.shape)
        if term.owner is not None and self.may_centre and self.precisions is None:
            found[0] = term.counts @ q[0] / term.counts.sum()
        return found
