"""What the families of counts share: counts that were rounded to tens, say, stand for intervals.

The pieces of such an interval, as in `rounding.py`, are its whole numbers, so nothing is blurred.
A number midway between two multiples belongs half to each.
"""

from abc import abstractmethod
from dataclasses import dataclass, field, replace

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.data.columns import COUNTS, Column
from vbhmm.emissions.family import Family
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.rounding import InPieces, Pieces, hidden_or_tabled
from vbhmm.emissions.units import COARSEST_COUNTS


@dataclass
class Counted(Family):
    resolution: int = field(default=1, kw_only=True)

    support = COUNTS

    def __post_init__(self) -> None:
        self.resolution = checks.whole_number("resolution", self.resolution, 1, COARSEST_COUNTS)
        self.is_coarse, reach = self.resolution > 1, self.resolution // 2
        self._shifts = np.arange(-reach, reach + 1)
        self._shares = np.where(2 * np.abs(self._shifts) == self.resolution, 0.5, 1.0)

    @abstractmethod
    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        """As `log_density`, before the rounding."""

    @abstractmethod
    def tails_at(self, parameters: Floats, values: Floats) -> tuple[Floats, Floats]:
        """As `tails`, before the rounding."""

    def _pieces(self, values: Floats) -> Pieces:
        counts, fine = values[:, None] + self._shifts, replace(self, resolution=1)
        column, shares = self.column(counts[counts >= 0]), self._shares / self.resolution
        log_shares = np.log(np.broadcast_to(shares, counts.shape)[counts >= 0])
        return Pieces(hidden_or_tabled(fine, column), (counts >= 0).sum(axis=1), log_shares)

    def hidden(self, column: Column) -> Hidden | None:
        if not self.is_coarse or column.is_gap.all():
            return super().hidden(column)
        return InPieces(column.values, self._pieces)

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        if not self.is_coarse:
            return self.log_density_at(parameters, column.values)
        total, values = np.array(-np.inf), np.nan_to_num(column.values)
        for shift, share in zip(self._shifts, self._shares / self.resolution, strict=True):
            own = self.log_density_at(parameters, np.maximum(values + shift, 0)) + np.log(share)
            total = np.where(values + shift < 0, total, np.logaddexp(total, own))
        return total

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        if not self.is_coarse:
            return self.tails_at(parameters, column.values)
        x, reaches = column.values, (self.resolution // 2, (self.resolution - 1) // 2)
        below = sum(self.tails_at(parameters, np.maximum(x - each, 0))[0] for each in reaches)
        above = sum(self.tails_at(parameters, x + each)[1] for each in reaches)
        return np.divide(below, 2), np.divide(above, 2)
