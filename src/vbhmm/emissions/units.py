"""The centre, the scale and the rounding of some values, which a few odd ones hardly change."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError

# Of a state's distance from the centre. Squares would lose a narrower width to rounding.
FINEST = 1e-6
_REACH = 8.0  # times the geometric mean of the deviations, which is 4.2 sds of normal values
_FARTHEST = 1e100  # in scales; the square of more could overflow
_SAME = 1e-13  # of their size: values this close differ only by a float's rounding
_SAME_DIFFERENCE = 1e-8  # the same for differences, which are small beside what was subtracted
_OF_A_CONSTANT = 0.3  # its resolution, in scales; any would do
_NO_STEP = 11.0  # between the only two values, if that is also as much as the commoner one
_OFF_THE_GRID = 1 / 3  # at most, of the votes for a resolution
_CLEAR, _SHARP = 3.0, 0.1  # a peak, in standard errors; and as that of an sd of two intervals
_FALSE_PEAKS = 0.03  # their chance among all values; one makes a pass several times as dear
MOST_PIECES, FEWEST_PIECES = 16, 4  # of an interval
_ALL_PIECES = 4096  # of all distinct values; with more, they would take most of a fit's time
COARSEST_COUNTS = 100  # each whole number of an interval is a piece
_ALONE = 5.0  # scales between a code and any other value
_NO_CHANCE = 15.0  # nats against so many counts being multiples of one step by chance


def standard_units(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """Return the centre, the scale and the resolution of values that are each seen so often."""
    values, seen = _distinct(values, weights)
    if len(values) < 2:
        centre = float(values.sum())
        scale = max(abs(centre), 1.0)
        return centre, scale, _OF_A_CONSTANT * scale
    shares = seen / seen.sum()
    below, above = np.cumsum(shares), np.cumsum(shares[::-1])[::-1]
    # The mean of the lower and the upper median, so that a change of sign changes nothing.
    centre = float(values[np.minimum(below, above) > 0.5 - 1e-9].mean())
    is_off = (deviations := values - centre) != 0
    reach = _REACH * np.exp(np.average(np.log(np.abs(deviations[is_off])), weights=seen[is_off]))
    tamed = deviations.clip(-reach, reach) / reach
    scale = float(reach * np.sqrt(shares @ (tamed - shares @ tamed) ** 2))
    if abs(deviations[farthest := np.abs(deviations).argmax()]) > _FARTHEST * scale:
        raise InputError(
            f"{values[farthest]:g} lies over {_FARTHEST:g} deviations from the other values; "
            "if it marks a missing value, make it a gap"
        )
    return centre, scale, _resolution(values, seen)


def _distinct(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each is counted at least once, as weights may be fractions."""
    values, which = np.unique(values, return_inverse=True)
    sizes, quarter = np.abs(values), len(values) // 4
    spread = values[-quarter - 1] - values[quarter] if quarter else 0.0
    same = np.maximum(_SAME * sizes, _SAME_DIFFERENCE * np.minimum(sizes, spread))
    is_new = np.diff(values, prepend=-np.inf) > same
    seen = np.bincount((is_new.cumsum() - 1)[which], weights).astype(float)
    return values[is_new], seen / seen.min(initial=1.0)


def resolution_of(values: Floats, weights: Floats) -> float:
    """Return the width of the interval that rounds to each of these values, on any scale."""
    values, seen = _distinct(values, weights)
    if len(values) < 2:
        return _OF_A_CONSTANT * float(np.abs(values).sum() or 1.0)
    return _resolution(values, seen)


def _resolution(values: Floats, seen: Floats) -> float:
    """Each value votes for its distance from the nearest one that is about as common, or more so.

    On a grid that is mostly one step. A value off the grid spoils only its own vote, and a vote
    weighs as the logarithm of its count, so no single code can carry it. The lowest votes are
    overruled only as far as values recur. Without ties the least gap wins, because the others
    say how sparse a wide state is, and could be wider than a whole narrow one.
    """
    usual = abs(float(values[seen.argmax()]))
    if len(values) == 2 and np.ptp(values) >= max(usual, _NO_STEP):  # a constant, and a code
        return _OF_A_CONSTANT * max(usual, 1.0)
    ranks, votes = np.log2(seen).astype(int), np.empty(len(values))
    for rank in np.unique(ranks):
        gaps = np.diff(values[is_rival := ranks >= rank], prepend=-np.inf, append=np.inf)
        votes[ranks == rank] = np.minimum(gaps[:-1], gaps[1:])[ranks[is_rival] == rank]
    votes, seen = np.delete([votes, seen], seen.argmax(), axis=1)  # it may be the only tie
    overruled = _OFF_THE_GRID * (1 - len(seen) / seen.sum())
    return float(np.quantile(votes, overruled, weights=1 + np.log(seen), method="inverted_cdf"))


def codes_among(values: Floats, weights: Floats) -> list[float]:
    """Return the values that lie far from all others, as a code for a missing value does."""
    centre, scale, _ = standard_units(values, weights)
    gaps = np.diff(values := np.unique(values), prepend=-np.inf, append=np.inf)
    apart = np.min([gaps[:-1], gaps[1:], np.abs(values - centre)], axis=0)
    return values[apart > _ALONE * scale].tolist() if len(values) > 2 else []


class Histogram(NamedTuple):
    """The distinct values, with how often each is seen."""

    values: Floats
    seen: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Histogram":
        return cls(*_distinct(values, weights))

    def between(self, low: Floats | float, high: Floats | float) -> Floats:
        """Count the values in each range, with both ends: for a huge value they are equal."""
        running, find = np.append(0.0, self.seen.cumsum()), self.values.searchsorted
        return running[find(high, "right")] - running[find(low)]

    def has_peak(self, resolution: float) -> bool:
        """Whether some state seems to be only a few intervals wide.

        A value with no neighbour at all shows no rounding, and has nothing to be told apart from.
        """
        values, seen = (each[self.seen > 1] for each in self)
        beside = self.between(values - 1.5 * resolution, values + 1.5 * resolution) - seen
        clear = max(_CLEAR, -ndtri(_FALSE_PEAKS / max(len(values), 1)))
        least = np.maximum(clear * np.sqrt(4 * seen + beside), _SHARP * 2 * seen)
        return bool(((2 * seen - beside > least) & (beside > 0)).any())


def affordable_pieces(n_values: int) -> int:
    """Return into how many pieces the intervals of so many distinct values may be cut."""
    return int(np.clip(_ALL_PIECES // max(n_values, 1), FEWEST_PIECES, MOST_PIECES))


def step_of_counts(values: Floats, weights: Floats) -> int:
    """Return the step to which these counts were rounded, which is mostly 1."""
    values, seen = _distinct(values, weights)
    if len(values) < 3 or (step := round(_resolution(values, seen))) > COARSEST_COUNTS:
        return 1
    is_multiple = values % step == 0
    is_clear = seen[is_multiple & (values > 0)].sum() * np.log(step) > _NO_CHANCE
    return step if is_clear and np.average(is_multiple, weights=seen) > 1 - _OFF_THE_GRID / 2 else 1


def pieces_for(values: Floats, weights: Floats, resolution: float) -> int:
    """Return into how many pieces the intervals of these values have to be cut."""
    histogram = Histogram.of(values, weights)
    return affordable_pieces(len(histogram.values)) if histogram.has_peak(resolution) else 1
