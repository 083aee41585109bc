"""How the values of a column run within the sequences, which tells a time from a measurement."""

from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.data.grid import nearly_all, regular_grid

FEWEST_TO_RISE = 10  # rows; in fewer, measurements may rise by chance
_FEWEST_TO_SHOW_A_BELL = 20
_MOSTLY = 0.8  # of the rows have a time of their own in their sequence
_STRAY_SHARE = 0.05  # of the moves may go against the others
# The middle half over the middle 96% is 0.52 for even values, and 0.33 for normal ones.
_EVEN = 0.43


class Course:
    """`member` is the sequence of each row. A move leads from a row to the next of its sequence."""

    def __init__(self, values: np.ndarray, member: Ints) -> None:
        order = np.argsort(member, kind="stable")
        self.values, self._member = values[order], member[order]
        self._is_move = np.diff(self._member) == 0
        self.rises: Flags = (self.values[1:] > self.values[:-1])[self._is_move]
        self.falls: Flags = (self.values[1:] < self.values[:-1])[self._is_move]

    @cached_property
    def _sorted(self) -> np.ndarray:
        return self.values[np.lexsort((self.values, self._member))]

    @cached_property
    def differs(self) -> Flags:
        """For each move of the sorted rows, whether it is no tie."""
        return np.asarray(self._sorted[1:] != self._sorted[:-1])[self._is_move]

    @property
    def varies(self) -> bool:
        return bool(self.rises.any() or self.falls.any() or not self._is_move.any())

    @property
    def is_distinct(self) -> bool:
        return nearly_all(self.differs) or bool(self.differs.mean() >= _MOSTLY)

    @property
    def runs_one_way(self) -> bool:
        n_strays = max(1, _STRAY_SHARE * len(self.values)) * (len(self.values) >= FEWEST_TO_RISE)
        return bool(min(self.rises.sum(), self.falls.sum()) <= n_strays)

    @property
    def comes_round(self) -> bool:
        """As a month does: it rises, falls back by most of its range, and rises on from there."""
        moves = np.where(self._is_move, np.diff(self.values.astype(float)), 0)
        is_leap = np.pad(moves > (half := np.ptp(self.values) / 2), 1, constant_values=True)
        starts_again = (moves < -half) & ~is_leap[:-2] & ~is_leap[2:]
        return bool(starts_again.any() and nearly_all((moves >= 0) | starts_again))

    @property
    def is_even(self) -> bool:
        """Times cover their range evenly, whereas measurements crowd around a middle."""
        low, first, third, high = np.quantile(self.values, [0.02, 0.25, 0.75, 0.98])
        return len(self.values) < _FEWEST_TO_SHOW_A_BELL or third - first > _EVEN * (high - low)

    @property
    def is_regular(self) -> bool:
        return regular_grid(self._sorted, np.bincount(self._member)) is not None

    @property
    def is_a_shuffled_clock(self) -> bool:
        return self.is_even and self.is_distinct and self.is_regular
