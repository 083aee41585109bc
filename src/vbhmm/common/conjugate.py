"""A conjugate prior, as the learner sees it: a posterior is the prior plus some statistics.

Every `counts` below holds those statistics, with shape (..., size). The methods that have a body
suit statistics that are never negative. A prior with others, such as a sum of measurements,
overrides all three.
"""

from abc import ABC, abstractmethod

import numpy as np

from vbhmm.common.arrays import TINY, Floats

# Newton's step trusts its line for a fall of up to this share of a count.
_LINEAR_FALL = 0.5
# It then decays, by e⁻⁴ at most: a state that is emptied in one step cannot come back.
_LARGEST_FALL = 2.5


class Conjugate(ABC):
    size: int

    @abstractmethod
    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        """⟨η⟩, the mean of what multiplies each statistic in log p; and KL(posterior ‖ prior)."""

    @abstractmethod
    def fisher_root(self, counts: Floats) -> Floats:
        """L of shape (..., size, size) with L Lᵀ = ∂⟨η⟩/∂counts, the Fisher matrix."""

    @abstractmethod
    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        """Nearby statistics that so many steps of data, of shape (..., 1), could give."""

    def unconstrained(self, counts: Floats) -> Floats:
        """Coordinates in which any jump lands on valid statistics."""
        return np.sqrt(counts)

    def constrained(self, coordinates: Floats) -> Floats:
        return coordinates**2

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        """counts + change, bent where that would not be valid."""
        fall = -change / np.maximum(counts, TINY)
        decay = np.exp(1 - np.clip(fall, _LINEAR_FALL, _LARGEST_FALL) / _LINEAR_FALL)
        return np.where(fall < _LINEAR_FALL, counts + change, counts * _LINEAR_FALL * decay)

    def beside(self, other: "Conjugate") -> "Conjugate":
        """Both as one prior, with the statistics of `other` last."""
        return _Independent(self, other)


class _Independent(Conjugate):
    def __init__(self, first: Conjugate, second: Conjugate) -> None:
        self.size = first.size + second.size
        self._parts = (first, slice(first.size)), (second, slice(first.size, None))

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        each = (part.mean_natural_and_kl(counts[..., own]) for part, own in self._parts)
        means, (one, other) = zip(*each, strict=True)
        return np.concatenate(means, axis=-1), one + other

    def fisher_root(self, counts: Floats) -> Floats:
        root = np.zeros((*counts.shape, self.size))
        for part, own in self._parts:
            root[..., own, own] = part.fisher_root(counts[..., own])
        return root

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        return _joined([part.feasible(counts[..., own], n_steps) for part, own in self._parts])

    def unconstrained(self, counts: Floats) -> Floats:
        return _joined([part.unconstrained(counts[..., own]) for part, own in self._parts])

    def constrained(self, coordinates: Floats) -> Floats:
        return _joined([part.constrained(coordinates[..., own]) for part, own in self._parts])

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        return _joined(
            [part.shifted(counts[..., own], change[..., own]) for part, own in self._parts]
        )


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate(parts, axis=-1)
