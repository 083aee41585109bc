"""The emissions' half of the objective: the prior of all states, and what of it the data choose.

For a fixed q(Y) with expected statistics N, the best r(θ) leaves F̄ = −log p(N | prior) − the
entropy of q. So the best prior for q maximises that evidence less its price, which takes no pass
over the data. The objective makes that choice for every posterior that it evaluates, as it does
for the chain. A step of VB-EM then updates r(θ) and the prior together, and never raises F̄.
"""

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Choices
from vbhmm.emissions.fixed import Fixed
from vbhmm.priors.conjugate import Conjugate, Held

NO_CHOICES = Choices()


class EmissionPrior:
    """`prior` is (K, W), for clusters of these `sizes`. Its vectors hold the allowed statistics.

    `fixed` has a table for each family. State k matches the known state `known_as[k]`, and without
    that the known states are ignored.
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
        self.conjugate: Conjugate = emissions.conjugate(prior)
        if fixed is not None:
            held = Fixed.nothing(emissions, len(prior))._replace(emission=fixed).held(emissions)
            self.is_held, known = held[0].emission > 0, held[1].emission
            self.conjugate = Held(self.conjugate, self.pack(self.is_held), self.pack(known))
        self._is_free, self._has_held = (prior > 0) & ~self.is_held, bool(self.is_held.any())
        alike: dict[bytes, list[Ints]] = {}
        for states in np.split(np.arange(len(prior)), np.cumsum(sizes)[:-1]) if sizes[1:] else ():
            alike.setdefault(prior[states].tobytes(), []).append(states)
        self._alike = list(map(np.array, alike.values()))

    def pack(self, statistics: np.ndarray) -> np.ndarray:
        flat = statistics.reshape(*statistics.shape[:-2], -1)
        return flat if self.size == self.prior.size else flat[..., self._allowed]

    def unpack(self, vector: Floats, forbidden: float = 0.0) -> Floats:
        if self.size < self.prior.size:
            flat = np.full((*vector.shape[:-1], self.prior.size), forbidden)
            flat[..., self._allowed], vector = vector, flat
        return vector.reshape(*vector.shape[:-1], *self.prior.shape)

    def learned(self, statistics: Floats) -> Floats:
        """Leave out the statistics of what is fixed."""
        return statistics * ~self.is_held if self._has_held else statistics

    def chosen(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Return the best prior for each of these, (..., K, W), and its price.

        Each cluster chooses its own. Those that begin alike choose in one batch.
        """
        statistics, tuned, paid = self.learned(statistics), self.emissions.tuned, self.choices.paid
        if not self._alike:
            prior, price = tuned(statistics, self.prior, self._is_free, self.choices)
            return prior, price + paid
        prior, total = np.empty(statistics.shape), np.full(statistics.shape[:-2], paid)
        for states in self._alike:
            given = self.prior[states[0]], self._is_free[states[0]], self.choices
            prior[..., states, :], price = tuned(statistics[..., states, :], *given)
            total += price.sum(axis=-1)
        return prior, total

    def log_evidence(self, statistics: Floats, prior: Floats) -> Floats:
        """Return log p(N | prior) = N · ⟨η⟩ − KL, under the posterior that these N give."""
        seen = self.pack(statistics)
        natural, kl = self.conjugate.under(self.pack(prior)).mean_natural_and_kl(seen)
        return np.vecdot(seen, natural) - kl
