"""The cheapest way to divide a truth's states into twins that give the same distribution.

Twins emit as their parent does. Each state's move to a parent is shared among that parent's
twins, in shares of its own. Other models may give the truth too, so this is an upper bound.
"""

from itertools import combinations_with_replacement

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.inference.layout import Counts
from vbhmm.prediction.price import padded_price

_STARTS = 3  # equal shares, which are often a saddle, and two random ones
_SEARCHED = 4  # arrangements; equal shares rank them, and only the cheapest get a search
_LARGEST_LOG_ODDS = 30.0  # a share this small is an emptied state, which has its own line


def price_of_twins(
    truth: Counts, prior: Counts, n_twins: int, in_order: bool, n: float, length: int
) -> float:
    """States `in_order` can have twins only of the last, which is never left."""
    size = len(truth.start)
    parents = [size - 1] if in_order else range(size)
    divisions = [
        _Division(truth, np.array([*range(size), *extra]), prior, n, length)
        for extra in combinations_with_replacement(parents, n_twins)
    ]
    divisions.sort(key=lambda division: division.cost(np.zeros(division.n_shares)))
    return min(division.lowest_cost() for division in divisions[:_SEARCHED])


class _Division:
    """`parent` is the true state of which each state is a twin. The start is one more row."""

    def __init__(self, truth: Counts, parent: Ints, prior: Counts, n: float, length: int) -> None:
        self._emission, self._prior, self._n, self._length = (
            truth.emission[parent],
            prior,
            n,
            length,
        )
        size, self._is_twin = len(parent), (parent[:, None] == parent).astype(float)
        self._rows = np.vstack([truth.start, truth.transition[parent]])[:, parent]
        self._is_allowed = np.vstack([prior.start, prior.transition])[: size + 1, :size] > 0
        has_rivals = self._is_allowed @ self._is_twin > 1
        self._is_free = self._is_allowed & has_rivals & (self._rows > 0)
        self.n_shares = int(self._is_free.sum())

    def cost(self, log_odds: Floats) -> float:
        weights = self._is_allowed.astype(float)
        weights[self._is_free] = np.exp(log_odds)
        shared = self._rows * weights / np.maximum(weights @ self._is_twin, TINY)
        model = Counts(shared[0], shared[1:], self._emission)
        return padded_price(model, self._prior, self._n, self._length)

    def lowest_cost(self) -> float:
        from scipy.optimize import minimize  # slow to import

        starts = np.random.default_rng(0).normal(size=(_STARTS, self.n_shares))
        starts[0] = 0
        if not self.n_shares:
            return self.cost(starts[0])
        bounds = [(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)] * self.n_shares
        return min(float(minimize(self.cost, start, bounds=bounds).fun) for start in starts)
