"""The emissions' half of the objective: the prior of all states, and what of it the data choose.

For a fixed q(Y) with expected statistics N, the best r(θ) leaves F̄ = −log p(N | prior) − the
entropy of q. So the best prior for q maximises that evidence less its price, which takes no pass
over the data. The objective makes that choice for every posterior that it evaluates, as it does
for the chain. A step of VB-EM then updates r(θ) and the prior together, and never raises F̄.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, log
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import SCALES, SYMBOLS, Choices
from vbhmm.emissions.fixed import NOTHING, left_over
from vbhmm.emissions.partly_fixed import given
from vbhmm.priors.conjugate import Conjugate, Held, Independent

NO_CHOICES = Choices()


class EmissionPrior:
    """`prior` is (K, W), for clusters of these `sizes`. Its vectors hold the allowed statistics.

    `fixed` has a table for each family, which applies to each cluster. State k matches the known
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
        self._fixed = fixed or [NOTHING] * len(emissions.families)
        self.conjugate = Independent.of(self._conjugates())
        self._is_free, self._has_held = (prior > 0) & ~self.is_held, bool(self.is_held.any())
        self._in_a_cluster = list(map(given, emissions.families, self._fixed))
        alike: dict[bytes, list[Ints]] = {}
        for states in np.split(np.arange(len(prior)), np.cumsum(sizes)[:-1]) if sizes[1:] else ():
            alike.setdefault(prior[states].tobytes(), []).append(states)
        self._alike = list(map(np.array, alike.values()))

    def _conjugates(self) -> Iterator[tuple[Conjugate, Ints]]:
        """Yield that of each family with its entries in the vector, and mark what `is_held`."""
        allowed = self.emissions.allowed(self.prior)
        entry = (allowed.cumsum() - 1).reshape(allowed.shape)
        parts = zip(self.emissions.families, self.emissions.slices, self._fixed, strict=True)
        for family, at, of_cluster in parts:
            fixed = np.tile(of_cluster, (len(self.prior) // len(of_cluster), 1))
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
        if not self._alike:
            prior, price = self._of_cluster(statistics, self.prior, self._is_free)
            return prior, price + paid
        prior, total = np.empty(statistics.shape), np.full(statistics.shape[:-2], paid)
        for states in self._alike:
            prior[..., states, :], price = self._of_cluster(
                statistics[..., states, :], self.prior[states[0]], self._is_free[states[0]]
            )
            total += price.sum(axis=-1)
        return prior, total

    def _of_cluster(
        self, statistics: Floats, prior: Floats, is_free: Flags
    ) -> tuple[Floats, Floats]:
        chosen, total = np.empty(statistics.shape), np.zeros(statistics.shape[:-2])
        parts = zip(self.emissions.families, self._in_a_cluster, self.emissions.slices, strict=True)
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
