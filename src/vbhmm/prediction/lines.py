"""The two lines of F̄ + log p₀, with spare states emptied or all in use, and where they cross."""

from functools import cached_property

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.learning.priors import Priors
from vbhmm.learning.search.moves import ACTIVE_EXPONENT
from vbhmm.prediction.emptied import Remainder
from vbhmm.prediction.price import Price
from vbhmm.prediction.shift import Shift
from vbhmm.prediction.twins import Twins

SMALLEST_N, LARGEST_N = 1.0, 1e15
_N_PRECISION = 1.2  # a factor; a tenth of a nat in either line moves n* further
_TIE = 1e-3  # nats; twins whose shares shrink to nothing are the pruned line over again


class Lines:
    """For one truth, which holds probabilities, and one learner."""

    def __init__(self, truth: Counts, priors: Priors, n_states: int, length: int) -> None:
        self._truth, self._prior, self._length = truth, priors.of_size(n_states), length
        size, in_order = len(truth.start), not priors.topology.is_symmetric
        self._is_allowed = priors.of_size(size).flat() > 0
        reachable = min(n_states, length) if in_order and priors.starts_in_first else n_states
        self._twins = (
            Twins(truth, self._prior, reachable - size, in_order) if reachable > size else None
        )
        # A chain that learns its start can leave its first states empty, and so needs no exit.
        order = np.roll(np.arange(n_states), size if in_order and not priors.starts_in_first else 0)
        start, transition, emission = (part[order] for part in self._prior)
        self._used_first = Counts(start, transition[:, order], emission)

    def pruned(self, n: float) -> float:
        price = Price(self._used_first, len(self._truth.start), n, self._length)
        return self._shift.lowest(price) + self._remainder.at(n)

    def all_active(self, n: float) -> float:
        """Infinite if there is no spare state to use."""
        if self._twins is None:
            return np.inf
        return float(self._twins.lowest(Price(self._prior, self._twins.size, n, self._length)))

    def at(self, n: float) -> tuple[float, bool]:
        """The lower line, and whether that is the pruned one."""
        pruned, active = self.pruned(n), self.all_active(n)
        return min(pruned, active), pruned <= active + _TIE

    def fading(self) -> float:
        """The n from which the visits that an emptied state keeps are too few to count."""
        return float(self._remainder.visits ** (1 / ACTIVE_EXPONENT) / self._length)

    def crossing(self) -> float:
        """The n from which the pruned line stays the lower one."""
        high = LARGEST_N
        if not self.at(high)[1]:
            return np.inf
        # From above, as the lines can cross again where n is too small for either to hold.
        for low in 1e10, 1e7, 1e5, 1e4, 1e3, 1e2, 1e1, SMALLEST_N:
            if not self.at(low)[1]:
                break
            high = low
        while high > _N_PRECISION * low:
            middle = (low * high) ** 0.5
            low, high = (low, middle) if self.at(middle)[1] else (middle, high)
        return float((low * high) ** 0.5)

    @cached_property
    def _shift(self) -> Shift:
        return Shift(self._truth, self._is_allowed, self._length)

    @cached_property
    def _remainder(self) -> Remainder:
        return Remainder(self._truth, self._used_first, self._length)
