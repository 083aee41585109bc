"""The two lines of F̄ + log p₀, with spare states emptied or in use, and where they cross."""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.data.patterns import coupled_multinomial
from vbhmm.inference.layout import ACTIVE_EXPONENT, Counts
from vbhmm.inference.patterns import weights_of_patterns
from vbhmm.optimize.priors import Priors
from vbhmm.theory import blends
from vbhmm.theory.code_length import divergence
from vbhmm.theory.dividing import Dividing
from vbhmm.theory.emptied import Remainder
from vbhmm.theory.placements import placements
from vbhmm.theory.price import Price
from vbhmm.theory.shift import Shift
from vbhmm.theory.twins import Twins

SMALLEST_N, LARGEST_N = 1.0, 1e15
_N_PRECISION = 1.2  # a factor; a tenth of a nat in either line moves n* further
_TIE = 1e-3  # nats; twins whose shares shrink to nothing are the pruned line over again
_SEARCHED = 4  # placements; equal shares rank them, and only the cheapest get a search
_STARTS, _STARTS_WITH_NOISE = 16, 8  # of the search for blends, on each rung and data set


class Lines:
    """For one truth, which holds probabilities, and one learner."""

    def __init__(self, truth: Counts, priors: Priors, n_states: int, length: int) -> None:
        self._truth, self._length, size = truth, length, len(truth.start)
        self._placed = placements(truth, priors, n_states, length)
        self._twins = [Twins(truth, each.parent, each.prior) for each in self._placed]
        used = np.array([len(each.parent) for each in self._placed])
        self._pruned, self._active = np.flatnonzero(used == size), np.flatnonzero(used > size)
        if not len(self._pruned):
            raise InputError("that start, topology or prior forbids something that the truth does")
        self._shifts: dict[bytes, Shift] = {}
        self._remainders: dict[int, Remainder] = {}
        prior, is_plain = (
            self._placed[0].prior,
            priors.topology.is_symmetric and not priors.has_arrays,
        )
        divides = (
            is_plain and priors.starts_in_first and n_states > size and prior.emission.max() < 0.5
        )
        self._dividing = Dividing(truth, prior, length) if divides else None

    def pruned(self, n: float) -> float:
        return min(
            self._shift(price := self._price(place, n)).lowest(price) + self._remainder(place).at(n)
            for place in self._cheapest(self._pruned, n)
        )

    def with_twins(self, n: float) -> float:
        """Infinite if there is no spare state to use."""
        values = (
            self._twins[place].lowest(self._price(place, n))
            for place in self._cheapest(self._active, n)
        )
        divided = self._dividing.lowest(n) if self._dividing else np.inf
        return float(min([divided, *values]))

    def at(self, n: float) -> tuple[float, bool]:
        """The lower line, and whether that is the pruned one."""
        pruned, active = self.pruned(n), self.with_twins(n)
        if self._can_blend and (active < pruned - _TIE or self._ends_active):
            active = min(active, float(self._blends.lowest(n)[0, 0]))
        if self._ends_active:  # a matrix of priors may use some spare states and empty others
            active += self._remainder(self._best).at(n)
        return min(pruned, active), pruned <= active + _TIE

    def noise_gains(self, ladder: Floats, seeds: list[np.random.SeedSequence]) -> Floats:
        """(ladder, seeds, 2): what noise takes off the free energy, and off its first term.

        It is for active spare states. Each seed simulates a ladder of data sets.
        """

        @cache
        def simulated(n: float) -> Floats:
            rngs = map(np.random.default_rng, seeds)
            return np.array([coupled_multinomial(int(n), self._true, rng) for rng in rngs]) / n

        noisy = self._search(simulated, _STARTS_WITH_NOISE, min(ladder) / 100)
        of_truth = np.array([n * divergence(simulated(n), self._true) for n in ladder])
        gains = np.array([self._blends.lowest(n) - noisy.lowest(n) for n in ladder])
        return gains + of_truth[..., None]

    def kept_visits(self) -> float:
        """The visits that the busiest emptied state keeps, however large n is."""
        return self._remainder(self._cheapest(self._pruned, LARGEST_N)[0]).visits

    def fading(self) -> float:
        """The n from which those visits are too few for the state to count as active."""
        return float(self.kept_visits() ** (1 / ACTIVE_EXPONENT) / self._length)

    def crossing(self) -> float:
        """The n from which the pruned line stays below that of twins."""
        if self._ends_active:
            return np.inf
        high = LARGEST_N
        # From above, as the lines can cross again where n is too small for either to hold.
        for low in 1e10, 1e7, 1e5, 1e4, 1e3, 1e2, 1e1, SMALLEST_N:
            if self._twins_win(low):
                break
            high = low
        while high > _N_PRECISION * low:
            middle = (low * high) ** 0.5
            low, high = (middle, high) if self._twins_win(middle) else (low, middle)
        return float((low * high) ** 0.5)

    def _twins_win(self, n: float) -> bool:
        return self.with_twins(n) + _TIE < self.pruned(n)

    @cached_property
    def _ends_active(self) -> bool:
        return self._twins_win(LARGEST_N)

    def _price(self, place: int, n: float) -> Price:
        prior, parent = self._placed[place]
        return Price(prior, len(parent), n, self._length)

    def _equal_twins(self, place: int) -> Floats:
        return self._twins[place].model(self._twins[place].equal_shares)

    def _cheapest(self, places: np.ndarray, n: float) -> list[int]:
        ranked = sorted(places, key=lambda place: self._price(place, n)(self._equal_twins(place)))
        return ranked[:_SEARCHED]

    def _shift(self, price: Price) -> Shift:
        is_allowed = price.prior > 0
        if (key := is_allowed.tobytes()) not in self._shifts:
            self._shifts[key] = Shift(self._truth, is_allowed, self._length)
        return self._shifts[key]

    def _remainder(self, place: int) -> Remainder:
        if place not in self._remainders:
            model = self._price(place, 1).layout.split(self._equal_twins(place))
            self._remainders[place] = Remainder(model, self._placed[place].prior, self._length)
        return self._remainders[place]

    @cached_property
    def _can_blend(self) -> bool:
        return len(self._active) > 0 and blends.are_in_reach(
            len(self._placed[self._best].parent), self._truth.layout.width, self._length
        )

    @cached_property
    def _best(self) -> int:
        """The placement with twins that is cheapest in the limit."""
        return self._cheapest(self._active, LARGEST_N)[0]

    @cached_property
    def _true(self) -> Floats:
        return weights_of_patterns(self._truth, self._length)

    @cached_property
    def _blends(self) -> blends.Blends:
        return self._search(lambda n: self._true[None], _STARTS)

    def _search(
        self, frequencies: Callable[[float], Floats], n_starts: int, lowest_rung: float = 0.0
    ) -> blends.Blends:
        """From each placement that has the prior and the size of the best."""
        prior, parent = self._placed[self._best]
        alike = [
            place
            for place, each in enumerate(self._placed)
            if len(each.parent) == len(parent) and np.array_equal(each.prior.flat(), prior.flat())
        ]
        twins = np.array([self._equal_twins(each) for each in self._cheapest(np.array(alike), 1e8)])
        price_at = partial(self._price, self._best)
        seeds = self._dividing.models if self._dividing else lambda n: twins[:0]
        return blends.Blends(twins, seeds, price_at, frequencies, n_starts, lowest_rung)
