"""The emissions' half of the objective: the prior of all states, and what of it the data choose.

For a fixed q(Y) with expected statistics N, the best r(θ) leaves F̄ = −log p(N | prior) − the
entropy of q. So the best prior for q maximises that evidence less its price, which takes no pass
over the data. The objective makes that choice for every posterior that it evaluates, as it does
for the chain. A step of VB-EM then updates r(θ) and the prior together, and never raises F̄.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, log
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import SCALES, SYMBOLS, Choices, Family
from vbhmm.emissions.fixed import NOTHING, left_over
from vbhmm.emissions.partly_fixed import PartlyFixed, given
from vbhmm.priors.conjugate import Conjugate, Held, Independent

NO_CHOICES = Choices()


class _Clusters(NamedTuple):
    """Clusters with the same prior and the same fixed values."""

    states: Ints  # (clusters, k)
    prior: Floats
    is_free: Flags
    posteriors: list[Family | PartlyFixed]  # of each family


class EmissionPrior:
    """`prior` is (K, W), for clusters of these `sizes`. Its vectors hold the allowed statistics.

    `fixed` has a table for each family, as `Fixed` has. State k matches the known
    state `known_as[k]`, and without that the known states are ignored.
    """

    def __init__(
        self,
        emissions: Emissions,
        prior: Floats,
        choices: Choices = NO_CHOICES,
        fixed: list[Floats] | None = None,
        sizes: tuple[int, ...] = (),
        known_as: Ints | None = None,
    ) -> None:
        self.emissions, self.prior, self.choices = emissions, prior, choices
        self.known_as, self._allowed = known_as, np.flatnonzero(emissions.allowed(prior))
        self.size, self.is_held = len(self._allowed), np.zeros(prior.shape, dtype=bool)
        tables = fixed or [NOTHING] * len(emissions.families)
        self._fixed = [np.tile(each, (len(prior) // len(each), 1)) for each in tables]
        self.conjugate = Independent.of(self._conjugates())
        self._is_free, self._has_held = (prior > 0) & ~self.is_held, bool(self.is_held.any())
        alike: dict[bytes, list[Ints]] = {}
        for states in np.split(np.arange(len(prior)), np.cumsum(sizes)[:-1]):
            key = np.hstack([each[states] for each in (prior, *self._fixed)]).tobytes()
            alike.setdefault(key, []).append(states)
        self._alike = [self._clusters(each) for each in alike.values()]

    def _clusters(self, states: list[Ints]) -> _Clusters:
        first = states[0]
        posteriors = [
            given(f, fixed[first])
            for f, fixed in zip(self.emissions.families, self._fixed, strict=True)
        ]
        return _Clusters(np.array(states), self.prior[first], self._is_free[first], posteriors)

    def _conjugates(self) -> Iterator[tuple[Conjugate, Ints]]:
        """Yield that of each family with its entries in the vector, and mark what `is_held`."""
        allowed = self.emissions.allowed(self.prior)
        entry = (allowed.cumsum() - 1).reshape(allowed.shape)
        parts = zip(self.emissions.families, self.emissions.slices, self._fixed, strict=True)
        for family, at, fixed in parts:
            conjugate = given(family, fixed).conjugate(self.prior[:, at])
            if family.symbols and (is_fixed := ~np.isnan(fixed)).any():
                self.is_held[:, at] = is_fixed
                known = log(np.where(is_fixed, fixed, left_over(fixed)))
                conjugate = Held(conjugate, is_fixed[allowed[:, at]], known[allowed[:, at]])
            yield conjugate, entry[:, at][allowed[:, at]]

    def pack(self, statistics: np.ndarray) -> np.ndarray:
        flat = statistics.reshape(*statistics.shape[:-2], -1)
        return flat if self.size == self.prior.size else flat[..., self._allowed]

    def unpack(self, vector: Floats, forbidden: float = 0.0) -> Floats:
        if self.size < self.prior.size:
            flat = np.full((*vector.shape[:-1], self.prior.size), forbidden)
            flat[..., self._allowed], vector = vector, flat
        return vector.reshape(*vector.shape[:-1], *self.prior.shape)

    def learned(self, statistics: Floats) -> Floats:
        """Leave out the counts of symbols whose probabilities are fixed."""
        return statistics * ~self.is_held if self._has_held else statistics

    def chosen(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Return the best prior for each of these, (..., K, W), and its price.

        Each cluster chooses its own. Those that begin alike choose in one batch.
        """
        statistics, paid = self.learned(statistics), self.choices.paid
        if self._alike[0].states.shape[1] == len(self.prior):
            prior, price = self._of_cluster(statistics, self._alike[0])
            return prior, price + paid
        prior, total = np.empty(statistics.shape), np.full(statistics.shape[:-2], paid)
        for each in self._alike:
            prior[..., each.states, :], price = self._of_cluster(
                statistics[..., each.states, :], each
            )
            total += price.sum(axis=-1)
        return prior, total

    def _of_cluster(self, statistics: Floats, cluster: _Clusters) -> tuple[Floats, Floats]:
        chosen, total = np.empty(statistics.shape), np.zeros(statistics.shape[:-2])
        _, prior, is_free, posteriors = cluster
        parts = zip(self.emissions.families, posteriors, self.emissions.slices, strict=True)
        for family, posterior, at in parts:
            seen, usual = statistics[..., at], prior[:, at]
            price: Floats | float
            part = SYMBOLS if family.symbols else SCALES
            if part not in self.choices.parts or not is_free[:, at].any():
                chosen[..., at], price = usual, 0.0
            elif posterior is family:
                chosen[..., at], price = family.tuned(seen, usual, is_free[:, at], self.choices)
            else:
                chosen[..., at], price = posterior.best_prior(seen, usual)
            total += price
        return chosen, total

    def log_evidence(self, statistics: Floats, prior: Floats) -> Floats:
        """Return log p(N | prior) = N · ⟨η⟩ − KL, under the posterior that these N give."""
        seen = self.pack(statistics)
        natural, kl = self.conjugate.under(self.pack(prior)).mean_natural_and_kl(seen)
        return np.vecdot(seen, natural) - kl
