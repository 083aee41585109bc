"""A rounded value stands for its interval, whose width δ is the data's resolution.

Its likelihood is the probability of that interval, over δ. Where it lay within the interval is
hidden, and any distribution q for that gives a bound, as `hidden.py` explains.

The plainest q is uniform. T is then its mean over the interval, which we call *blurred*, and a
step costs nothing more. But the bound is too high by about δ²/24σ² for each step of a state with
the sd σ, and where σ is below δ, spare states would fit the corners of the histogram. So the
intervals of such data are cut into J *pieces*. q is uniform within each piece, and each state
weighs the pieces as it likes best. That leaves 1/J² of the slack.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats, Ints, log, sum_by
from vbhmm.data.columns import Column
from vbhmm.emissions.family import Family
from vbhmm.emissions.hidden import Hidden, remembering
from vbhmm.emissions.units import MOST_PIECES, Histogram

_FLAT = 0.01  # a log-density that changes less across an interval gives its probability to 10⁻⁵


def middles(n_pieces: int) -> Floats:
    """Return those of the pieces of an interval from −½ to ½."""
    return (np.arange(n_pieces) + 0.5) / n_pieces - 0.5


def log_mean_normal(z: Floats, width: Floats) -> Floats:
    """Return the log of the standard normal density's mean over an interval around z."""
    z, width = np.broadcast_arrays(np.abs(z), width)
    with np.errstate(over="ignore", invalid="ignore"):  # such a value has density zero
        result = -(z**2) / 2 - np.log(np.sqrt(2 * np.pi))
        is_steep = (width * (1 + z) > _FLAT) & (width > 0) & np.isfinite(result)
    z, width = z[is_steep], width[is_steep]
    near, far = log_ndtr(width / 2 - z), log_ndtr(-width / 2 - z)
    fall = np.minimum(far - near, -width * z)  # far out, the difference is lost to rounding
    result[is_steep] = near + log(-np.expm1(fall)) - np.log(width)
    return result


class Pieces(NamedTuple):
    """The pieces of some values, end to end."""

    hidden: Hidden  # it takes each piece for a value
    sizes: Ints  # how many each value has
    log_shares: Floats | float  # what turns a piece's weight into its part of the value's


@dataclass
class Rounded(Family):
    """A subclass has the field `resolution`, and its `statistics` are blurred."""

    n_pieces: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        self.resolution: float = checks.number("resolution", self.resolution)
        self.n_pieces = checks.whole_number("n_pieces", self.n_pieces, 1, MOST_PIECES)
        self.is_coarse = self.n_pieces > 1
        # A narrower state gives one value all the probability, or has a density that does.
        self.sd_of_one_value = self.resolution / (6 if self.is_coarse else np.sqrt(2 * np.pi))

    @abstractmethod
    def log_density_at(self, parameters: Floats, values: Floats) -> Floats:
        """As `log_density`, before the rounding."""

    @property
    def of_pieces(self) -> Self:
        """The same family, for values that were rounded to the pieces."""
        return self._rounded_to(self.resolution / self.n_pieces, 1)

    def _rounded_to(self, resolution: float, n_pieces: int) -> Self:
        return replace(self, resolution=resolution, n_pieces=n_pieces)  # type: ignore[call-arg]

    @property
    def half_width(self) -> float:
        """How far a value's own probability reaches on each side. A density reaches nowhere."""
        return self.resolution / 2 * self.is_coarse

    def pieces(self, values: Floats) -> Pieces:
        fine, size = self.of_pieces, self.n_pieces
        column = self.column((values[:, None] + self.resolution * middles(size)).ravel())
        return Pieces(hidden_or_tabled(fine, column), np.full(len(values), size), -np.log(size))

    def hidden(self, column: Column) -> Hidden | None:
        if not self.is_coarse or column.is_gap.all():
            return super().hidden(column)
        return InPieces(column.values, self.pieces)

    def finer_for(self, values: Floats, weights: Floats) -> Self:
        """Return this family, or a finer one if most of these values would share an interval."""
        is_used = ~np.isnan(values) & (weights > 0)
        gaps = np.diff(Histogram.of(values[is_used], weights[is_used]).values)
        if len(gaps) < 2 or np.median(gaps) >= self.resolution / 2:
            return self
        own = self.for_data(self.column(values[is_used]), weights[is_used])
        return self._rounded_to(own.resolution, own.n_pieces)

    def refined(self, statistics: Floats, column: Column, weights: Floats) -> tuple[Self, Floats]:
        finer = self.finer_for(column.values, weights)
        return finer, statistics if finer is self else self.sharpened(statistics, finer)

    @abstractmethod
    def sharpened(self, statistics: Floats, finer: Self) -> Floats:
        """(K, W): return these statistics with the blur of a finer family in place of its own."""

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        if not self.is_coarse:
            return self.log_density_at(parameters, column.values)
        return self.log_mean_density(self.for_scoring(parameters), np.nan_to_num(column.values))

    def log_mean_density(self, parameters: Floats, values: Floats) -> Floats:
        """Return the log of each interval's probability, over its width."""
        return self.log_mean_over(parameters, values, self.resolution)

    def log_mean_over(self, parameters: Floats, values: Floats, widths: Floats | float) -> Floats:
        total = np.array(-np.inf)
        for middle in middles(MOST_PIECES):
            total = np.logaddexp(total, self.log_density_at(parameters, values + widths * middle))
        return total - np.log(MOST_PIECES)

    def has_mass(self, column: Column) -> Flags | bool:
        return self.is_coarse


class Tabled(Hidden):
    """Values of which nothing is hidden, with their T(x) and log h(x)."""

    def __init__(self, statistics: Floats, log_base: Floats) -> None:
        self._statistics, self._log_base = statistics, log_base

    def log_weights(self, natural: Floats) -> Floats:
        return natural @ self._statistics.T + self._log_base

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        return visits @ self._statistics


def hidden_or_tabled(family: Family, column: Column) -> Hidden:
    """Return the family at work on these values, whether they hide anything or not."""
    return family.hidden(column) or Tabled(*family.observed_statistics(column))


class InPieces(Hidden):
    """Equal values share their work. `cut` gets the distinct ones in order, without gaps."""

    def __init__(self, values: Floats, cut: Callable[[Floats], Pieces]) -> None:
        distinct, self._which = np.unique(values, return_inverse=True)  # the gaps come last
        self._pieces = pieces = cut(distinct[~np.isnan(distinct)])
        self._firsts = pieces.sizes.cumsum() - pieces.sizes

    @remembering
    def _weighed(self, natural: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each value's largest log-weight; and over that, its pieces' and their sum."""
        hidden, sizes, log_shares = self._pieces
        weights = hidden.log_weights(natural) + log_shares
        peaks = np.maximum.reduceat(weights, self._firsts, axis=-1)
        weights -= peaks.repeat(sizes, axis=-1)
        np.exp(weights.clip(-50, None, out=weights), out=weights)  # underflow is slow
        return peaks, weights, np.add.reduceat(weights, self._firsts, axis=-1)

    def log_weights(self, natural: Floats) -> Floats:
        peaks, _, totals = self._weighed(natural)
        with_gap = np.concatenate([peaks + np.log(totals), np.zeros_like(peaks[..., :1])], axis=-1)
        return with_gap.take(self._which, axis=-1)

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        (_, weights, totals), (hidden, sizes, _) = self._weighed(natural), self._pieces
        by_value = sum_by(visits, self._which, len(sizes) + 1)[..., :-1]
        by_piece = (by_value / totals).repeat(sizes, axis=-1)
        by_piece *= weights
        return hidden.statistics(natural, by_piece)
