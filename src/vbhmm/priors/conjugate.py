"""A conjugate prior, as the learner sees it: a posterior is the prior plus some statistics.

Every `counts` below holds those statistics, with shape (..., size). The methods that have a body
suit statistics that are never negative. A prior with others, such as a sum of measurements,
overrides all three.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Self

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats, Ints

# Newton's step trusts its line for a fall of up to this share of a count.
_LINEAR_FALL = 0.5
# It then decays, by e⁻⁴ at most: a state that is emptied in one step cannot come back.
_LARGEST_FALL = 2.5


class Conjugate(ABC):
    size: int

    def copied(self) -> Self:
        """`copy.copy` takes as long as several numpy calls, and every step makes copies."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    @abstractmethod
    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        """⟨η⟩, the mean of what multiplies each statistic in log p; and KL(posterior ‖ prior)."""

    @abstractmethod
    def under(self, prior: Floats) -> "Conjugate":
        """The same, with other parameters, given as statistics. A batch may have a row each."""

    def chosen_for(self, counts: Floats) -> tuple["Conjugate", Floats | float]:
        """The prior under which these counts are taken, and the price of choosing it."""
        return self, 0.0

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

    def nudged(self, counts: Floats, amount: float) -> Floats:
        """Add so many counts to any entry that a small prior could keep dead."""
        return counts

    def beside(self, other: "Conjugate") -> "Conjugate":
        """Both as one prior, with the statistics of `other` last."""
        first, second = np.arange(self.size), np.arange(self.size, self.size + other.size)
        return Independent.of([(self, first), (other, second)])

    def absorbing(self, other: "Conjugate") -> "Conjugate | None":
        """As `beside`, but only if one prior of this kind can do the work of both."""
        return None


class Unbounded(Conjugate):
    """Numbers that may have any value. Their η is `scale` times them, and their owner adds KL."""

    def __init__(self, size: int, scale: float = 1.0) -> None:
        self.size, self._scale = size, scale

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        return counts * self._scale, np.zeros(counts.shape[:-1])

    def under(self, prior: Floats) -> Conjugate:
        return self

    def fisher_root(self, counts: Floats) -> Floats:
        return np.broadcast_to(np.eye(self.size) * self._scale**0.5, (*counts.shape, self.size))

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        return counts

    def unconstrained(self, counts: Floats) -> Floats:
        return counts

    def constrained(self, coordinates: Floats) -> Floats:
        return coordinates

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        return counts + change


def _as_slice(places: Ints) -> Ints | slice:
    """If they are in a row. A slice is several times as fast."""
    is_run = len(places) and (places[1:] - places[:-1] == 1).all()
    return slice(int(places[0]), int(places[-1]) + 1) if is_run else places


class Independent(Conjugate):
    """Priors side by side, each with the places of its statistics."""

    def __init__(self, parts: list[tuple[Conjugate, Ints]]) -> None:
        self.parts, self.size = parts, sum(part.size for part, _ in parts)
        self._places = [_as_slice(own) for _, own in parts]

    @staticmethod
    def of(given: Iterable[tuple[Conjugate, Ints]]) -> Conjugate:
        """With as few parts as can be, since each costs a small model's step many numpy calls."""
        parts: list[tuple[Conjugate, Ints]] = []
        for whole, places in given:
            inner = whole.parts if type(whole) is Independent else [(whole, np.arange(whole.size))]
            for part, own in inner:
                for index, (held, held_places) in enumerate(parts):
                    if both := held.absorbing(part):
                        parts[index] = both, np.append(held_places, places[own])
                        break
                else:
                    parts.append((part, places[own]))
        is_plain = len(parts) == 1 and (np.diff(parts[0][1]) == 1).all()
        return parts[0][0] if is_plain else Independent(parts)

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        natural, total = np.empty(counts.shape), np.zeros(counts.shape[:-1])
        for (part, _), own in zip(self.parts, self._places, strict=True):
            natural[..., own], kl = part.mean_natural_and_kl(counts[..., own])
            total += kl
        return natural, total

    def under(self, prior: Floats) -> Conjugate:
        other, pairs = self.copied(), zip(self.parts, self._places, strict=True)
        other.parts = [(part.under(prior[..., run]), own) for (part, own), run in pairs]
        return other

    def fisher_root(self, counts: Floats) -> Floats:
        root = np.zeros((*counts.shape, self.size))
        for part, own in self.parts:
            root[..., own[:, None], own] = part.fisher_root(counts[..., own])
        return root

    def _by_part(self, method: str, vector: Floats, *others: Floats | float) -> Floats:
        result = np.empty(vector.shape)
        for (part, _), at in zip(self.parts, self._places, strict=True):
            result[..., at] = getattr(part, method)(vector[..., at], *others)
        return result

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        return self._by_part("feasible", counts, n_steps)

    def unconstrained(self, counts: Floats) -> Floats:
        return self._by_part("unconstrained", counts)

    def constrained(self, coordinates: Floats) -> Floats:
        return self._by_part("constrained", coordinates)

    def nudged(self, counts: Floats, amount: float) -> Floats:
        return self._by_part("nudged", counts, amount)

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        result = np.empty(np.broadcast(counts, change).shape)
        for (part, _), at in zip(self.parts, self._places, strict=True):
            result[..., at] = part.shifted(counts[..., at], change[..., at])
        return result


class Wrapping(Conjugate):
    """It changes what another prior makes of the statistics, but not which of them are valid."""

    def __init__(self, inner: Conjugate) -> None:
        self._inner, self.size = inner, inner.size

    def under(self, prior: Floats) -> Conjugate:
        other = self.copied()
        other._inner = self._inner.under(prior)  # noqa: SLF001
        return other

    def fisher_root(self, counts: Floats) -> Floats:
        return self._inner.fisher_root(counts)

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        return self._inner.feasible(counts, n_steps)

    def unconstrained(self, counts: Floats) -> Floats:
        return self._inner.unconstrained(counts)

    def constrained(self, coordinates: Floats) -> Floats:
        return self._inner.constrained(coordinates)

    def shifted(self, counts: Floats, change: Floats) -> Floats:
        return self._inner.shifted(counts, change)

    def nudged(self, counts: Floats, amount: float) -> Floats:
        return self._inner.nudged(counts, amount)


class Tallies(Wrapping):
    """Counts that are kept only to be read. They have no part in F̄."""

    def under(self, prior: Floats) -> Conjugate:
        return self

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        return np.zeros(counts.shape), np.zeros(counts.shape[:-1])


class Held(Wrapping):
    """A prior of which some entries learn nothing. They keep their counts, for the search to read.

    η is `known` where it `is_held`. Elsewhere `known` is added: the log of the probability that
    the held entries leave to the rest of their row.
    """

    def __init__(self, learned: Conjugate, is_held: Flags, known: Floats) -> None:
        super().__init__(learned)
        self._is_held, self._known = is_held, known

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        natural, kl = self._inner.mean_natural_and_kl(counts * ~self._is_held)
        return np.where(self._is_held, 0.0, natural) + self._known, kl

    def fisher_root(self, counts: Floats) -> Floats:
        return self._inner.fisher_root(counts * ~self._is_held) * ~self._is_held[:, None]


class Priced(Wrapping):
    """A prior that was chosen. Its price is part of the divergence."""

    def __init__(self, chosen: Conjugate, price: Floats | float) -> None:
        super().__init__(chosen)
        self._price = price

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        natural, kl = self._inner.mean_natural_and_kl(counts)
        return natural, kl + self._price


class Tuned(Wrapping):
    """A prior that `choose` picks for the counts at hand, with its price."""

    def __init__(self, usual: Conjugate, choose: Callable[[Floats], tuple[Floats, Floats]]) -> None:
        super().__init__(usual)
        self._choose = choose

    def chosen_for(self, counts: Floats) -> tuple[Conjugate, Floats]:
        prior, price = self._choose(counts)
        return self._inner.under(prior), price

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        return Priced(*self.chosen_for(counts)).mean_natural_and_kl(counts)

    def fisher_root(self, counts: Floats) -> Floats:
        return self.chosen_for(counts)[0].fisher_root(counts)
