"""Steps that never raise the free energy: VB-EM, its extrapolation, and damped Newton.

Each takes a batch of points with a `stride` for each, which says how bold to be, and returns
the new points, the new strides and an estimate of how far F̄ can still fall nearby.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.learning.objective import Objective, Points
from vbhmm.study.experiments.lockstep import batched


class Stepped(NamedTuple):
    points: Points
    stride: Floats
    remaining: Floats


Step = Callable[[Objective, Points, Floats], Stepped]


def em_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Eqs. 5 and 6 of Hosino et al."""
    moved = objective.evaluate(points.expected)
    return Stepped(moved, stride, points.free_energy - moved.free_energy)


@batched
def extrapolated_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Two EM steps, a jump along the parabola through them, and a third to settle.

    This is Varadhan and Roland's SQUAREM on the square roots of the counts, in which a jump
    cannot make a count negative.
    """
    once = objective.evaluate(points.expected)
    here, next_, after = np.sqrt(points.counts), np.sqrt(once.counts), np.sqrt(once.expected)
    velocity, bend = next_ - here, after - 2 * next_ + here
    natural = np.linalg.norm(velocity, axis=1) / np.maximum(np.linalg.norm(bend, axis=1), 1e-150)
    reach = np.clip(natural, 1.0, stride)[:, None]
    jumped = objective.evaluate((here + 2 * reach * velocity + reach**2 * bend) ** 2)
    moved = once.or_lower(objective.evaluate(jumped.expected))
    helped = moved.free_energy < once.free_energy
    stride = np.where(helped, np.where(natural > stride, 4 * stride, stride), reach[:, 0] / 4)
    # EM closes about 1 / natural of the gap with each step.
    remaining = (points.free_energy - once.free_energy) * np.maximum(natural, 1.0)
    gained = points.free_energy - moved.free_energy
    return Stepped(moved, np.maximum(stride, 2.0), np.maximum(remaining, gained))


_STRIDE_FACTORS = np.array([0.2, 5.0])
_CORRECTIONS = 2


@batched
def newton_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """Damped Newton on the fixed point u = prior + N(u), with damping 1 / stride.

    In coordinates where the Fisher matrix is the identity, EM is a gradient step and the Hessian
    is I − LᵀCL. Its eigenvalues go down to 1/n along the set of true parameters, which is why
    EM crawls there. Taking their absolute values turns a saddle into a way down.
    """
    covariance, root = objective.curvature(points.counts)
    response = covariance @ root
    eigenvalues, vectors = np.linalg.eigh(root.swapaxes(1, 2) @ response)
    curvature = np.abs(1 - eigenvalues)[:, None, :]
    to_modes, from_modes = root @ vectors, (response @ vectors).swapaxes(1, 2)

    def advance(counts: Floats, expected: Floats, damping: Floats) -> Points:
        """From (B, trials, D) arrays to B · trials points."""
        change = ((expected - counts) @ to_modes / (curvature + damping[..., None])) @ from_modes
        return objective.evaluate(_keep_positive(expected, change).reshape(-1, objective.size))

    strides = stride[:, None] * _STRIDE_FACTORS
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
    stride = np.where(helped, 1.5 * stride * _STRIDE_FACTORS[bolder], stride / 50)
    chosen.put(~helped, points.take(~helped))
    gradient = (points.expected - points.counts)[:, None] @ to_modes
    floor = 0.01 / objective.total_steps
    remaining = 0.5 * (gradient**2 / (curvature + np.reshape(floor, (-1, 1, 1)))).sum(axis=(1, 2))
    return Stepped(chosen, np.clip(stride, 1e-3, 1 / floor), remaining)


def _keep_positive(counts: Floats, change: Floats) -> Floats:
    """counts + change, except that a fall of more than half turns into an exponential decay."""
    fall = -change / np.maximum(counts, 1e-150)
    return np.where(
        fall < 0.5, counts + change, counts / 2 * np.exp(1 - 2 * np.clip(fall, 0.5, 2.5))
    )
