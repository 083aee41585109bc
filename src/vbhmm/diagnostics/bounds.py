"""Simulated numbers that lie beyond the evident range of the real ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.counted import Counted
from vbhmm.emissions.family import Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.rounding import Rounded

# Values that a typical simulation has beyond a bound. The data of a right model have none there
# with a chance of e⁻ⁿ. Zero takes fewer, as it is a likely bound and was not read off the data.
_PAST_ZERO, _PAST_EXTREME = 4, 8
_LEAST_SHARE = 0.005  # of the values
_SLACK = 1e-3  # of the channel's scale, for a narrow state on the bound itself


class Excess(NamedTuple):
    channel: str
    bound: float
    is_below: bool
    share: float  # of the simulated values


class Bounds:
    """Of one channel of numbers: zero if the data keep to one side of it, and their extremes."""

    def __init__(self, data: Sequences, place: int, channel: Family) -> None:
        self.place, self._name = place, channel.name
        self._slack = 0.5 * channel.support.is_whole
        if isinstance(channel, Rounded | Counted):
            self._slack = channel.resolution / 2
        if isinstance(channel, Gaussian):
            self._slack = max(self._slack, _SLACK * channel.scale)
        values = data.columns[place].values
        self._bounds: list[tuple[int, float, int]] = []
        for side in (-1, 1) if not np.isnan(values).all() else ():
            extreme = float(np.nanmax(side * values))
            self._bounds += [(side, 0.0, _PAST_ZERO)] * (extreme <= 0)
            self._bounds.append((side, side * extreme, _PAST_EXTREME))
        self._counts: list[list[int]] = []
        self._n_values = 0

    def count(self, values: Floats) -> None:
        """Those of one simulation."""
        beyond = (side * (values - bound) > self._slack for side, bound, _ in self._bounds)
        self._counts.append([int(each.sum()) for each in beyond])
        self._n_values = len(values)

    def excesses(self) -> Iterator[Excess]:
        """At most one on each side."""
        sides = set()
        for (side, bound, least), counts in zip(
            self._bounds, np.transpose(self._counts), strict=True
        ):
            share = float(counts.mean()) / max(self._n_values, 1)
            is_clear = np.median(counts) >= least and np.quantile(counts, 0.1) > 0
            if is_clear and share >= _LEAST_SHARE and side not in sides:
                sides.add(side)
                yield Excess(self._name, bound, side < 0, share)
