"""Quasi-Newton steps (L-BFGS), for data so large that passes are all that costs.

As a function of η = ⟨log θ⟩, F̄ has the gradient counts − N, and a step of EM is the gradient step
in the Fisher metric. The last few steps show how the curvature differs from that metric. Where the
data barely determine the model, this needs several times fewer passes than extrapolated EM.

Every vector is kept in two forms, as a change of the counts and as the change of η that it
causes. A product of one form with the other is the Fisher product, with no matrix to build.
"""

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.optimize.objective import Objective, Points

_REMEMBERED = 20  # steps; about as many as a small model has weak directions
_TRIALS = 3  # in a step, which then costs as much as one of extrapolated EM
_AFTER_SUCCESS, _AFTER_FAILURE = 4.0, 0.4  # the longest trial, over the one before
_LIKE_EM = 2.0  # if a trial this short fails, what is remembered misleads


def _product(one: Floats, other: Floats) -> Floats:
    """Of vectors (..., 2, D), in a shape that scales such vectors."""
    return np.vecdot(one[..., 0, :], other[..., 1, :])[..., None, None]


def _length(vector: Floats) -> Floats:
    return np.sqrt(np.abs(_product(vector, vector))) + TINY


class LBFGS:
    """The latest steps of each member of a descent, and how each changed the gradient."""

    def __init__(self, objective: Objective, n_members: int) -> None:
        self._objective = objective
        self._steps, self._changes = np.zeros((2, _REMEMBERED, n_members, 2, objective.size))
        self._reach = np.zeros((n_members, 1, 1))

    def step(self, points: Points, members: Ints) -> tuple[Points, Floats]:
        """The new points, none of them higher, and how far F̄ can still fall nearby."""
        moved = points
        for _ in range(_TRIALS):
            moved, promised = self._trial(moved, members)
        return moved, np.maximum(promised, points.free_energy - moved.free_energy)

    def _place_and_gradient(self, points: Points) -> tuple[Floats, Floats]:
        counts = np.stack([points.counts, points.expected])
        natural = self._objective.conjugate.mean_natural_and_kl(counts)[0]
        here, after_em = np.stack([counts, natural], axis=-2)
        return here, here - after_em

    def _trial(self, points: Points, members: Ints) -> tuple[Points, Floats]:
        steps, changes = self._steps[:, members], self._changes[:, members]
        here, gradient = self._place_and_gradient(points)
        descent = _inverse_hessian_times(gradient, steps, changes)
        promised = np.abs(_product(descent, gradient)).ravel() / 2
        knows_curvature = steps[-1].any(axis=(1, 2), keepdims=True)
        shortened = np.minimum(1.0, self._reach[members] / _length(descent))
        beyond_em = (gradient - np.where(knows_curvature, shortened, 1.0) * descent)[:, 0]
        objective = self._objective
        tried = objective.evaluate(objective.conjugate.shifted(points.expected, beyond_em))

        there, new_gradient = self._place_and_gradient(tried)
        step, change = there - here, new_gradient - gradient
        # Negative curvature counts as positive, which turns a saddle into a way down.
        change -= 2 * np.minimum(_product(change, step), 0) / _length(step) ** 2 * step
        helped = (tried.free_energy < points.free_energy)[:, None, None]
        # A step that had to be bent stays long, however short it was meant to be.
        length = np.minimum(_length(step), shortened * _length(descent))
        is_kept = helped | (length > _LIKE_EM * _length(gradient))
        is_kept &= _product(change, step) > 0
        for store, old, new in ((self._steps, steps, step), (self._changes, changes, change)):
            store[:, members] = np.where(is_kept, np.concatenate([old[1:], new[None]]), 0.0)
        longer = np.maximum(_length(step), _length(new_gradient))
        self._reach[members] = np.where(helped, _AFTER_SUCCESS * longer, _AFTER_FAILURE * length)
        return points.or_lower(tried), promised


def _inverse_hessian_times(gradient: Floats, steps: Floats, changes: Floats) -> Floats:
    """Nocedal's two loops. A step of zero, which is none, changes nothing."""
    curvatures = np.maximum(_product(changes, steps), TINY)
    result, shares = gradient.copy(), []
    for step, change, curvature in zip(steps[::-1], changes[::-1], curvatures[::-1], strict=True):
        shares.append(_product(result, step) / curvature)
        result -= shares[-1] * change
    for step, change, curvature in zip(steps, changes, curvatures, strict=True):
        result += (shares.pop() - _product(change, result) / curvature) * step
    return result
