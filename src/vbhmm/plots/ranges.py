"""Where a channel's values can lie, so that no bar or band is drawn elsewhere."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import Family
from vbhmm.emissions.von_mises import VonMises

_TURN = 2 * np.pi


class Range(NamedTuple):
    lowest: float
    highest: float
    is_circle: bool = False

    def pieces(self, low: Floats, high: Floats) -> list[tuple[Floats, Floats]]:
        """Cut intervals off at the ends of the range. On a circle they go on at the other end."""
        shifts = (0.0, -_TURN, _TURN) if self.is_circle else (0.0,)
        return [(self.clipped(low + each), self.clipped(high + each)) for each in shifts]

    def clipped(self, values: Floats) -> Floats:
        return np.clip(values, self.lowest, self.highest)


def range_of(channel: Family, data: Sequences | None = None) -> Range:
    """Return the range of the channel's kind, which ends at zero if these data keep to one side.

    One value may lie on the other side, however often, as a code such as −999 does.
    """
    if isinstance(channel := channel.base, VonMises):
        lowest = -np.pi * channel.has_negatives
        return Range(lowest, lowest + _TURN, is_circle=True)
    if not channel.support.holds(np.array(-1.0)):
        return Range(0.0, np.inf)
    if data is not None:
        values = next(each.values for each in data.columns if each.name == channel.name)
        below, above = (values[side * values > 0] for side in (-1, 1))
        if _varies(above) != _varies(below):
            return Range(0.0, np.inf) if _varies(above) else Range(-np.inf, 0.0)
    return Range(-np.inf, np.inf)


def _varies(values: Floats) -> bool:
    return bool((values != values[:1]).any())
