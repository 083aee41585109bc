"""Metropolis-adjusted Langevin moves in the Fisher metric.

Near the true parameters the posterior is thin across and long along, and the directions differ
from particle to particle. A random walk with one covariance leaves the particles that have an
empty state stuck, and resampling then loses their branch without any sign in the acceptance rate.
"""

from typing import Any

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.evidence.target import Particles, Target


def move(target: Target, particles: Particles, power: float, rng: np.random.Generator) -> Flags:
    """One step that keeps prior × likelihood^power invariant. Moves in place; says who moved."""
    size, dimension = particles.position.shape
    # Flat directions curve, some sharply and some hardly, so each move draws its own damping.
    steps = max(power * target.total_steps, 1.0)
    damping: Any = (
        steps ** -rng.uniform(0.4, 1, size)
        if target.has_scores
        else 10 ** -rng.uniform(0, 1.5, size)
    )
    step_size = rng.uniform(0.4, 1.2, (size, 1)) * dimension ** (-1 / 6)

    def proposal(here: Particles) -> tuple[Floats, Floats]:
        """Its mean, and a triangular root of its precision times step_size²."""
        metric = target.precision(here) + power * (
            here.fisher + damping[:, None, None] * here.complete_fisher
        )
        metric[:, np.arange(dimension), np.arange(dimension)] *= 1 + 1e-13  # against rounding
        root = np.linalg.cholesky(metric)
        drift = _solve_upper(root, _solve_lower(root, here.prior_gradient + power * here.gradient))
        return here.position + step_size**2 / 2 * drift, root

    def log_joint(here: Particles, mean: Floats, root: Floats, there: Floats) -> Floats:
        """Of being here and proposing to go there."""
        whitened = ((there - mean)[:, None, :] @ root)[:, 0] / step_size
        log_proposal = (
            np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1) - (whitened**2).sum(axis=1) / 2
        )
        return here.log_prior + power * here.log_likelihood + log_proposal

    mean, root = proposal(particles)
    candidates = target.evaluate(mean + step_size * _solve_upper(root, rng.normal(size=mean.shape)))
    gain = log_joint(candidates, *proposal(candidates), particles.position)
    gain -= log_joint(particles, mean, root, candidates.position)
    accepted = -rng.exponential(size=size) < gain
    particles.put(accepted, candidates.take(accepted))
    return accepted


def _solve_lower(root: Floats, values: Floats) -> Floats:
    """L⁻¹ v for a batch. SciPy's solver would loop over the batch in Python."""
    result = values.copy()
    for row in range(values.shape[1]):
        result[:, row] /= root[:, row, row]
        result[:, row + 1 :] -= root[:, row + 1 :, row] * result[:, row, None]
    return result


def _solve_upper(root: Floats, values: Floats) -> Floats:
    """L⁻ᵀ v: the same system with its rows and columns reversed."""
    return _solve_lower(root.swapaxes(1, 2)[:, ::-1, ::-1], values[:, ::-1])[:, ::-1]
