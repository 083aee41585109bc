"""The centre, the scale and the resolution of some measurements."""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError

# Of a state's distance from the centre. Squares would lose a narrower width to rounding.
FINEST = 1e-6
_TAIL = 0.01  # on each side, which the scale ignores, so that outliers do not set it
_FARTHEST = 1e6  # in scales
_SAME = 1e-13  # of their size: values this close differ only by a float's rounding
_OF_A_CONSTANT = 0.3  # its resolution, in scales; any would do


def standard_units(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """Each value is seen so often. The centre is their median, which no outlier moves."""
    values, seen = _distinct(values, weights)
    if len(values) < 2:
        centre = float(values.sum())
        scale = max(abs(centre), 1.0)
        return centre, scale, _OF_A_CONSTANT * scale
    shares = seen / seen.sum()
    below, above = np.cumsum(shares), np.cumsum(shares[::-1])[::-1]
    # The mean of the lower and the upper median, so that a change of sign changes nothing.
    centre = float(values[np.minimum(below, above) > 0.5 - 1e-9].mean())
    inner = values[np.minimum(below, above) > _TAIL * (1 + 1e-9)]
    tamed = values.clip(inner[0], inner[-1]) if len(inner) > 1 else values
    scale = float(np.sqrt(shares @ (tamed - shares @ tamed) ** 2))
    if abs(farthest := values[np.abs(values - centre).argmax()] - centre) > _FARTHEST * scale:
        raise InputError(
            f"{farthest + centre:g} lies over {_FARTHEST:g} deviations from the other values; "
            "if it marks a missing value, make it a gap"
        )
    return centre, scale, _resolution(values, seen)


def _distinct(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    values, which = np.unique(values, return_inverse=True)
    is_new = np.diff(values, prepend=-np.inf) > _SAME * np.abs(values)
    return values[is_new], np.bincount((is_new.cumsum() - 1)[which], weights).astype(float)


def resolution_of(values: Floats, weights: Floats) -> float:
    """Of values on any scale."""
    values, seen = _distinct(values, weights)
    if len(values) < 2:
        return _OF_A_CONSTANT * float(np.abs(values).sum() or 1.0)
    return _resolution(values, seen)


def _resolution(values: Floats, seen: Floats) -> float:
    """How far a value that recurs usually lies from its nearest neighbour.

    Only such values show rounding. The gaps among the others say how sparse a wide state is,
    and could be wider than a whole narrow one.
    """
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    nearest, recurs = np.minimum(gaps[:-1], gaps[1:]), seen > 1.5 * min(seen.min(), 1.0)
    return float(np.median(nearest[recurs]) if recurs.any() else nearest.min())
