"""Choose a prior from a grid, and pay for the choice.

The grid's values have probabilities that are fixed beforehand. A value's *price* is minus the log
of its probability. With that added, F̄ bounds the evidence of a model in which the prior was
drawn from the grid, so a model gains nothing merely by having more to choose.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from vbhmm.common.arrays import TINY, Flags, Floats, Ints

_OF_THE_USUAL = 0.5  # the probability of a grid's usual value
_OF_THE_COMMON = 0.8  # that a row has the concentration that is common to its table
APART = 0.01  # that a state of numbers has a prior of its own
# Of a move, in large and in small models. With less, an unused move would weigh so little that the
# kernel needs its slow arithmetic.
_SPARSEST_OF_MANY, _SPARSEST = 0.01, 0.03
# Above this, states that happen to look alike would lend each other a false certainty.
_DENSEST = 10.0
_LONG_ROW = 50
_AT_ONCE = 2**18  # numbers; larger tables take the grid's values one at a time
# The schemes of `_classes`. One's price also covers which of 64 frequencies the rare symbols have.
_RARE, _EXPONENTS = [2**power for power in range(1, 11)], (0.5, 1.0, 2.0)
_PRICE_OF_A_SCHEME = np.log(2 * len(_RARE) * len(_EXPONENTS) * 64)


class Grid(NamedTuple):
    values: Floats
    prices: Floats

    @classmethod
    def around(cls, values: Floats, usual: float) -> "Grid":
        place = np.abs(np.log(values / usual)).argmin()
        return cls(values, _prices(len(values), _OF_THE_USUAL)[place])


@cache
def _prices(size: int, share: float) -> Floats:
    """Row i gives value i that share. The rest falls with the square of the distance from it."""
    distance = np.abs(np.arange(size) - np.arange(size)[:, None])
    others = np.where(distance > 0, 1 / np.maximum(distance, 1) ** 2, 0.0)
    others *= (1 - share) / np.maximum(others.sum(axis=1, keepdims=True), 1.0)
    return -np.log(others + share * np.eye(size))


@cache
def _concentrations(lowest: float, highest: float = _DENSEST) -> Grid:
    values = np.array([float(f"{digit}e{power}") for power in range(-6, 2) for digit in (1, 3)])
    return Grid.around(values[(values >= lowest) & (values <= max(highest, _SPARSEST))], 1.0)


@cache
def _of_moves(n_states: int, floor: float) -> Grid:
    """The lowest value falls as states are added, so that their unused moves take no more mass."""
    values, prices = _concentrations(max(floor, _SPARSEST))
    lowest = np.clip(_lowest(n_states), _SPARSEST_OF_MANY, _SPARSEST)
    return Grid(np.where(values == _SPARSEST, lowest, values), prices)


def best_pair(evidence: Floats, rows: Grid, columns: Grid) -> tuple[Floats, Floats, Floats]:
    """From the log evidence of each pair of values, (..., rows, columns): both, and their price."""
    prices = (rows.prices[:, None] + columns.prices).ravel()
    best = (evidence.reshape(*evidence.shape[:-2], -1) - prices).argmax(axis=-1)
    row, column = np.divmod(best, len(columns.values))
    return rows.values[row], columns.values[column], prices[best]


def shared_by_most(evidence: Floats, prices: Floats) -> tuple[Ints, Floats]:
    """Choose each state's place in a grid from its log evidence, (..., K, places). Add the price.

    The states share a value, from which one departs if that pays. Otherwise a state of a few
    equal or wild values would set the prior of all the others. Several grids at once have their
    `prices` as (grids, 1, places).
    """
    alone = evidence - (prices - np.log(APART / (1 - APART)))
    net = np.maximum(evidence, alone.max(axis=-1, keepdims=True)).sum(axis=-2, keepdims=True)
    common = (net - prices).argmax(axis=-1)
    is_common = np.arange(evidence.shape[-1]) == common[..., None]
    places = np.where(is_common, evidence, alone).argmax(axis=-1)
    rows = np.arange(len(prices))[:, None] * prices.shape[-1] if prices.ndim > 1 else 0
    own, shared = prices.take(rows + places), prices.take(rows + common)[..., 0]
    by_state = np.where(places == common, -np.log1p(-APART), own - np.log(APART))
    return places, by_state.sum(axis=-1) + shared


def _rising(counts: Floats, start: Floats | float) -> Floats:
    """log Γ(start + counts) − log Γ(start), the factors of a Dirichlet's evidence."""
    return gammaln(start + counts) - gammaln(start)


def _of_rows(counts: Floats, widths: Floats, values: Floats, base: Floats | float = 1.0) -> Floats:
    """(..., rows, values): each row's log evidence under each value times `base`."""
    if counts.size * len(values) < _AT_ONCE:
        entries = _rising(counts[..., None, :], values[:, None] * base).sum(axis=-1)
    else:
        entries = np.stack([_rising(counts, each * base).sum(axis=-1) for each in values], axis=-1)
    totals = counts.sum(axis=-1, keepdims=True)
    return entries - _rising(totals, np.maximum(widths, TINY)[..., None] * values)


def for_one_row(counts: Floats, is_free: Flags, floor: float) -> tuple[Floats, Floats]:
    """The concentration for counts (..., M), as (..., 1); and its price."""
    values, prices = _of_moves(counts.shape[-1], floor)
    best = (_of_rows(counts, is_free.sum(), values) - prices).argmax(axis=-1)
    return values[best][..., None], prices[best]


class HeavyTail(NamedTuple):
    """Of an alphabet in which a few symbols are far commoner than the rest, as words are.

    A prior that treats all symbols alike suits it so badly that a model would gain from states
    that only part the common symbols from the rare. So the prior may follow their frequencies.
    """

    base: Floats  # the typical frequency in each symbol's class; these have the mean 1
    price: float  # of naming each symbol's class
    # For a flat prior. A symbol's first occurrence only put it in the alphabet, and does not show
    # that a state will emit a known symbol for the first time. So this is judged by the repeats.
    densest: float

    @classmethod
    def of(cls, seen: Floats) -> "HeavyTail | None":
        """From how often each symbol occurs; None if a flat prior suits all the data better."""
        values, width = _concentrations(_lowest(len(seen))).values, np.array(len(seen))
        repeats = _of_rows(np.maximum(seen - 1, 0), width, values)
        best, found = _of_rows(seen, width, values).max(), None
        for rare, exponent in product(_RARE, _EXPONENTS):
            base, price = _classes(seen, rare, exponent)
            if (evidence := _of_rows(seen, width, values, base).max() - price) > best:
                best, found = evidence, cls(base, price, float(values[repeats.argmax()]))
        return found


def _classes(seen: Floats, rare: int, exponent: float) -> tuple[Floats, float]:
    """One class holds the symbols seen up to `rare` times. The others are as narrow as the counts'
    own noise, so that they bend no estimate, and are named by a power law."""
    level = np.maximum(np.ceil(np.sqrt(seen) - np.sqrt(rare) - 1e-9), 0)
    is_rare, top = level == 0, np.sqrt(rare) + level
    typical = max(seen[is_rare].sum(), 1) / max(is_rare.sum(), 1)
    base = np.where(is_rare, 1.25 ** np.round(np.log(typical) / np.log(1.25)), (top - 0.5) ** 2)
    sizes = np.array([is_rare.sum(), (~is_rare).sum()], float)
    price = _PRICE_OF_A_SCHEME + _rising(sizes.sum(), 1.0) - _rising(sizes, 0.5).sum()
    above, below = ((rare / edge[~is_rare] ** 2) ** exponent for edge in (top - 1, top))
    return base / base.mean(), float(price - np.log(np.maximum(above - below, TINY)).sum())


def _lowest(width: int) -> float:
    """A row's whole prior weighs half a count or more.

    With less, states that only copy the symbols would cost less than those that truly overlap.
    """
    return 0.5 / width


def for_each_row(
    counts: Floats, is_free: Flags, floor: float, tail: HeavyTail | None
) -> tuple[Floats, Floats]:
    """The prior for counts (..., K, M), or a number for each row; and its price."""
    width = counts.shape[-1]  # a long row gets a lower floor, or the prior would drown its counts
    grid = _concentrations(lowest := max(floor if width < _LONG_ROW else floor / 4, _lowest(width)))
    if tail is None or floor:
        return _by_row(counts, is_free, grid, 1.0)[:2]
    flat = _by_row(counts, is_free, _concentrations(lowest, tail.densest), 1.0)
    base = tail.base / len(is_free)  # or each further state would bring as much prior again
    shaped = _by_row(counts, is_free, grid, base)
    is_flat = flat[2] - np.log(2) > shaped[2] - tail.price
    price = np.where(is_flat, flat[1] + np.log(2), shaped[1] + tail.price)
    return np.where(is_flat[..., None, None], flat[0], shaped[0] * base), price


def _by_row(
    counts: Floats, is_free: Flags, grid: Grid, base: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """Each row's value, their price, and the log evidence less that.

    The table has a common value, from which a row departs if that pays.
    """
    values, prices = grid
    departures = _prices(len(values), _OF_THE_COMMON)
    evidence = _of_rows(counts, (is_free * base).sum(axis=-1), values, base)
    net = (evidence[..., None, :] - departures).max(axis=-1).sum(axis=-2) - prices
    common = net.argmax(axis=-1)
    own = (evidence - departures[common][..., None, :]).argmax(axis=-1)
    price = prices[common] + departures[common[..., None], own].sum(axis=-1)
    return values[own][..., None], price, net.max(axis=-1)


def for_transitions(counts: Floats, is_free: Flags, floor: float) -> tuple[Floats, Floats]:
    """For counts (..., K, K), one concentration for staying and one for moving; and their price."""
    grid = _of_moves(len(is_free), floor)
    values, is_stay = grid.values, np.eye(len(is_free), dtype=bool)
    n_stays, n_moves = is_free.diagonal(), (is_free & ~is_stay).sum(axis=1)
    of_rows = n_stays[:, None, None] * values[:, None] + n_moves[:, None, None] * values
    evidence = -_rising(counts.sum(axis=-1)[..., None, None], np.maximum(of_rows, TINY)).sum(-3)
    entries = _rising(counts[..., None], values)
    stays = entries.trace(axis1=-3, axis2=-2)
    evidence += stays[..., None] + (entries.sum(axis=(-3, -2)) - stays)[..., None, :]
    staying, moving, price = best_pair(evidence, grid, grid)
    return np.where(is_stay, staying[..., None, None], moving[..., None, None]), price
