"""Steps that never raise the free energy: VB-EM, its extrapolation, and damped Newton.

Each takes a batch of points with a `stride` for each, which says how bold to be, and returns
the new points, the new strides and an estimate of how far F̄ can still fall nearby. A bold trial
is kept only if it is lower, so the constants here affect only the speed of a descent.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.optimize.objective import Objective, Points

FIRST_STRIDE = 10.0  # a step that is worth about ten of EM seldom fails


class Stepped(NamedTuple):
    points: Points
    stride: Floats
    remaining: Floats

    def take(self, chosen: slice) -> "Stepped":
        return Stepped(self.points.take(chosen), self.stride[chosen], self.remaining[chosen])


Step = Callable[[Objective, Points, Floats], Stepped]


def em_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Eq. 5 of Hosino et al. makes the expected counts the posterior's; eq. 6 gives new ones."""
    moved = objective.evaluate(points.expected)
    return Stepped(moved, stride, points.free_energy - moved.free_energy)


_GROWTH = 4  # of the longest jump after one that was cut short; a failure shrinks it as much
_SHORTEST_JUMP = 2.0  # a reach of 1 is plain EM, which could never show that more would pay


def extrapolated_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Two EM steps, a jump along the parabola through them, and a third to settle.

    This is Varadhan and Roland's SQUAREM, in coordinates in which a jump cannot make a count
    negative.
    """
    once, conjugate = objective.evaluate(points.expected), objective.conjugate
    here, next_, after = map(conjugate.unconstrained, (points.counts, once.counts, once.expected))
    velocity, bend = next_ - here, after - 2 * next_ + here
    natural = np.sqrt(np.vecdot(velocity, velocity) / np.maximum(np.vecdot(bend, bend), TINY))
    reach = np.minimum(np.maximum(natural, 1.0), stride)[:, None]
    jumped = objective.evaluate(
        conjugate.constrained(here + 2 * reach * velocity + reach**2 * bend)
    )
    moved = once.or_lower(objective.evaluate(jumped.expected))
    helped = moved.free_energy < once.free_energy
    grown = np.where(natural > stride, _GROWTH * stride, stride)
    stride = np.maximum(np.where(helped, grown, reach[:, 0] / _GROWTH), _SHORTEST_JUMP)
    # EM closes about 1 / natural of the gap with each step.
    remaining = (points.free_energy - once.free_energy) * np.maximum(natural, 1.0)
    gained = points.free_energy - moved.free_energy
    return Stepped(moved, stride, np.maximum(remaining, gained))


# A careful and a bold trial share one covariance, which costs far more than trying them does.
_TRIALS = np.array([0.2, 5.0])
_AFTER_SUCCESS = 1.5  # on top of the winning trial, so that a tie still makes headway
_AFTER_FAILURE = 50  # both next trials are then more careful than either that failed
_CORRECTIONS = 2  # each costs one E-step for each trial
_SMALLEST_STRIDE = 1e-3  # with this much damping the step is plain EM, which cannot fail
_FLATTEST = 0.01  # over the counted steps; a hundredth of the least curvature that data leave


def newton_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Damped Newton on the fixed point u = prior + N(u), with damping 1 / stride.

    In coordinates where the Fisher matrix is the identity, EM is a gradient step and the Hessian
    is I − LᵀCL. Its eigenvalues go down to 1/n along the set of true parameters, which is why
    EM crawls there. Taking their absolute values turns a saddle into a way down.
    """
    covariance, root = objective.curvature(points.counts)
    response = covariance @ root
    eigenvalues, vectors = _modes(root.swapaxes(1, 2) @ response)
    curvature = np.abs(1 - eigenvalues)[:, None, :]
    to_modes, from_modes = root @ vectors, (response @ vectors).swapaxes(1, 2)

    def advance(counts: Floats, expected: Floats, damping: Floats) -> Points:
        """From (B, trials, D) arrays to B · trials points."""
        change = ((expected - counts) @ to_modes / (curvature + damping[..., None])) @ from_modes
        shifted = objective.conjugate.shifted(expected, change)
        return objective.evaluate(shifted.reshape(-1, objective.size))

    strides = stride[:, None] * _TRIALS
    shape = (*strides.shape, objective.size)
    trials = advance(points.counts[:, None], points.expected[:, None], 1 / strides)
    # The set of true parameters is curved, so a straight step leaves it. Step back onto it.
    for _ in range(_CORRECTIONS):
        back = advance(
            trials.counts.reshape(shape),
            trials.expected.reshape(shape),
            np.maximum(1 / strides, strides**-0.5),
        )
        trials = trials.or_lower(back)

    # A gain that is lost in rounding says nothing against a stride, so ties go to the boldest.
    slack = objective.rounding(points.free_energy)
    reached = trials.free_energy.reshape(strides.shape)
    bolder = (reached[:, 1] < reached[:, 0] + slack).astype(int)
    chosen = trials.take(2 * np.arange(len(stride)) + bolder)
    helped = chosen.free_energy < points.free_energy + slack
    stride = np.where(helped, _AFTER_SUCCESS * stride * _TRIALS[bolder], stride / _AFTER_FAILURE)
    chosen.put(~helped, points.take(~helped))
    gradient = (points.expected - points.counts)[:, None] @ to_modes
    floor = _FLATTEST / objective.total_steps
    remaining = 0.5 * (gradient**2 / (curvature + floor[..., None, None])).sum(axis=(1, 2))
    return Stepped(chosen, np.clip(stride, _SMALLEST_STRIDE, 1 / floor), remaining)


def _modes(matrices: Floats) -> tuple[Floats, Floats]:
    """numpy's divide and conquer can fail to converge on clustered eigenvalues, and ours cluster
    at 0 and 1. That is rare, and the slower QR iteration then serves."""
    try:
        return np.linalg.eigh(matrices)
    except np.linalg.LinAlgError:
        from scipy.linalg import eigh  # slow to import

        values, vectors = zip(*(eigh(each, driver="ev") for each in matrices), strict=True)
        return np.array(values), np.array(vectors)
