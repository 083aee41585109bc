"""How an effect that all states share acts on each family: as an *offset* on its link's scale.

| family | an offset o |
|---|---|
| Gaussian, Student's t, von Mises | is added to the mean, in standard units or in radians |
| Poisson, gamma | multiplies the mean by exp(o) |
| negative binomial | multiplies the mean and the shape by exp(o), as a longer exposure does |

The posterior of o is normal, with a mean m and a variance v. A value's log-weight is then at least
that at m, less h · (exp(v/2) − 1), where h is minus its second derivative while all that is hidden
keeps its distribution. For a log link that is exact.

A family has L *levels*, one for each of its channels. `offsets` are (U, L), for U values.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from vbhmm.common.arrays import TINY, Floats, diagonal, normalise, stack, unstack
from vbhmm.data.columns import Column
from vbhmm.emissions.family import Family
from vbhmm.emissions.gamma_with_zeros import GammaWithZeros
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.mixed import InParts, Mixed
from vbhmm.emissions.negative_binomial import NegativeBinomial
from vbhmm.emissions.poisson import Poisson
from vbhmm.emissions.products import as_form, as_matrix, as_statistics
from vbhmm.emissions.rounding import Tabled, hidden_or_tabled
from vbhmm.emissions.student import Student
from vbhmm.emissions.von_mises import VonMises

Slopes = tuple[Floats, Floats]  # the first derivative of the log-weights, and h; each is (K, U)


class Link(ABC):
    is_linear = False  # then values have standard units, and noise can be taken out of them
    is_logarithmic = False

    def __init__(self, family: Any) -> None:
        self.family = family
        self.scales = np.ones(len(family.marginals))  # from offsets to the data's units

    def bounded(self, offsets: Floats) -> Floats:
        return offsets.clip(-50, 50) if self.is_logarithmic else offsets

    @abstractmethod
    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        """Return the family at work on these values, at these offsets."""

    @abstractmethod
    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        """Differentiate the log-weights of that `hidden` by one level. Gaps are ignored."""

    @abstractmethod
    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        """Return the (K, W) statistics if each state's offsets vary so much, (K, L)."""

    @abstractmethod
    def displaced(self, parameters: Floats, offsets: Floats, variances: Floats | float) -> Floats:
        """Return the parameters of one channel at these offsets, against which they broadcast."""


class Linear(Link):
    """Gaussian and Student's t, whose last three statistics are the moments."""

    is_linear = True

    def __init__(self, family: Any) -> None:
        super().__init__(family)
        marginals = [each.base for each in family.marginals]
        self._centres, self.scales = np.array([(m.centre, m.scale) for m in marginals]).T

    def standard(self, column: Column) -> Floats:
        """Return the values in standard units, as (U, L)."""
        return (column.values.reshape(len(column.values), -1) - self._centres) / self.scales

    def in_units(self, standard: Floats) -> Floats:
        return self._centres + self.scales * standard

    def moved(self, column: Column, offsets: Floats) -> Column:
        shifts = (offsets * self.scales).reshape(column.values.shape)
        return column._replace(values=column.values - shifts)

    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        return hidden_or_tabled(self.family, self.moved(column, offsets))

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        z = self.standard(column)[:, 0] - offsets[:, 0]
        precision, product = -2 * natural[:, -1:], natural[:, -2:-1]
        weight = np.ones(1)
        if isinstance(self.family, Student):
            weight = self.family.completed(natural[:, None], self.moved(column, offsets).values)[2]
        return weight * (precision * z - product), weight * precision

    def coupling(self, natural: Floats) -> Floats:
        """Return (K, L, L): by how much an offset of one level lowers the gradient of each."""
        return -2 * natural[:, -1:, None]

    def centres(self, natural: Floats) -> tuple[Floats, Floats]:
        """Return each state's mean and variance in standard units, both as (K, L)."""
        variance = -0.5 / natural[:, -1:]
        return natural[:, -2:-1] * variance, variance

    def mean_of(self, statistics: Floats) -> Floats:
        return statistics[:, -2:-1] / (statistics[:, -3:-2] + TINY)

    def translated(self, statistics: Floats, shifts: Floats) -> Floats:
        """Return the statistics if each state's values move by so much, (K, L)."""
        (mass, total, squares), shift = unstack(statistics[:, -3:]), shifts[:, 0]
        moments = stack(total + mass * shift, squares + shift * (2 * total + mass * shift))
        return np.hstack([statistics[:, :-2], moments])

    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        return np.hstack(
            [statistics[:, :-1], statistics[:, -1:] + statistics[:, -3:-2] * variances]
        )

    def displaced(self, parameters: Floats, offsets: Floats, variances: Floats | float) -> Floats:
        (mean, deviation, *others), (scale,) = unstack(parameters), self.scales
        return stack(mean + scale * offsets, np.sqrt(deviation**2 + scale**2 * variances), *others)

    def stretched(self, parameters: Floats, centres: Floats, factors: Floats) -> Floats:
        """Return the parameters of values that lie so many times as far from these centres."""
        (mean, deviation, *others), centres = unstack(parameters), self.in_units(centres)
        return stack(centres + (mean - centres) * factors, deviation * factors, *others)


class _Joint(Linear):
    """A regression, whose channels are the last entries of w."""

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        if (kept := vars(hidden).get("gradients")) is None:  # all levels come at once
            vectors = self.family.on_vectors(self.moved(column, offsets))
            kept = vars(hidden)["gradients"] = vectors.gradients(natural), self.coupling(natural)
        return kept[0][:, level], kept[1][:, level, level, None]

    def coupling(self, natural: Floats) -> Floats:
        size = len(self.scales)
        return as_form(natural)[:, -size:, -size:]

    def centres(self, natural: Floats) -> tuple[Floats, Floats]:
        form = as_form(natural)
        covariance = np.linalg.inv(form[:, 1:, 1:]).astype(float)
        return -(covariance @ form[:, 1:, :1])[..., 0], diagonal(covariance)

    def mean_of(self, statistics: Floats) -> Floats:
        return as_matrix(statistics)[:, 0, 1:] / (statistics[:, :1] + TINY)

    def translated(self, statistics: Floats, shifts: Floats) -> Floats:
        sums = as_matrix(statistics)
        change = np.tile(np.eye(sums.shape[1]), (len(sums), 1, 1))
        change[:, 1:, 0] = shifts
        return as_statistics(change @ sums @ change.mT)

    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        sums = as_matrix(statistics)
        channels = np.arange(-variances.shape[1], 0)
        sums[:, channels, channels] += statistics[:, :1] * variances
        return as_statistics(sums)


class _Angles(Link):
    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        return hidden_or_tabled(self.family, column._replace(values=column.values - offsets[:, 0]))

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        x, cosine, sine = column.values - offsets[:, 0], natural[:, 1:2], natural[:, 2:]
        return cosine * np.sin(x) - sine * np.cos(x), np.hypot(cosine, sine)

    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        return statistics * np.exp(-variances / 2 * [0, 1, 1])

    def displaced(self, parameters: Floats, offsets: Floats, variances: Floats | float) -> Floats:
        mean, concentration = unstack(parameters)
        return stack(mean + offsets, concentration / (1 + concentration * variances))


class _Logarithmic(Link):
    is_logarithmic = True
    multiplied = 0  # the statistic that an offset multiplies
    powers: tuple[int, ...]  # of that factor, in each parameter

    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        return statistics * np.exp(variances / 2 * np.eye(statistics.shape[1])[self.multiplied])

    def displaced(self, parameters: Floats, offsets: Floats, variances: Floats | float) -> Floats:
        return parameters * np.exp(offsets + variances / 2)[..., None] ** np.array(self.powers)


class _Rates(_Logarithmic):
    powers = (1,)

    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        statistics, log_base = self.family.observed_statistics(column)
        statistics[:, 0] *= np.exp(offsets[:, 0])
        return Tabled(statistics, log_base + statistics[:, 1] * offsets[:, 0])

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        means = -natural[:, :1] * np.exp(offsets[:, 0])
        return column.values - means, means


class _Exposed(Hidden):
    """Negative-binomial counts, each of which has an η of its own."""

    def __init__(self, family: NegativeBinomial, column: Column, offsets: Floats) -> None:
        self._family, self._is_seen = family, ~column.is_gap
        self._values, self._offsets = np.nan_to_num(column.values), offsets

    def _natural(self, natural: Floats) -> Floats:
        first, power, rest = unstack(natural[:, None])
        return stack(first * np.exp(self._offsets), power + self._offsets, rest)

    def log_weights(self, natural: Floats) -> Floats:
        return self._family.log_weight(self._natural(natural), self._values) * self._is_seen

    def completed(self, natural: Floats) -> list[Floats]:
        _, *others = self._family.completed(self._natural(natural), self._values)
        return [np.exp(self._offsets), *others]

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        return stack(*(np.vecdot(visits * self._is_seen, each) for each in self.completed(natural)))


class _Dispersed(_Logarithmic):
    powers = 1, 1

    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        return _Exposed(self.family, column, offsets[:, 0])

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        assert isinstance(hidden, _Exposed)
        exposure, power, _ = hidden.completed(natural)
        return power + natural[:, :1] * exposure, -natural[:, :1] * exposure


class _Amounts(_Logarithmic):
    multiplied, powers = 2, (1, 1, 0)

    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        statistics, log_base = self.family.observed_statistics(column)
        statistics[:, 2] *= np.exp(-offsets[:, 0])
        statistics[:, 3] -= offsets[:, 0] * (column.values > 0)
        return Tabled(statistics, log_base)

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        scaled = -natural[:, 2:3] * column.values / self.family.typical * np.exp(-offsets[:, 0])
        return scaled - natural[:, 3:4] * (column.values > 0), scaled


class _OfParts(Linear):
    """All the parts of a mixture move together. It is linear only if its family is."""

    def __init__(self, family: Mixed, inner: Any) -> None:
        vars(self).update(vars(inner))
        self.family, self._inner = family, inner
        self.is_linear, self.is_logarithmic = inner.is_linear, inner.is_logarithmic

    def hidden(self, column: Column, offsets: Floats) -> Hidden:
        return InParts(self.family, self._inner.hidden(column, offsets), ~column.is_gap)

    def slopes(
        self, natural: Floats, column: Column, offsets: Floats, hidden: Hidden, level: int
    ) -> Slopes:
        assert isinstance(hidden, InParts)
        shares, in_line = hidden.weighed(natural)[0], self.family.in_line(natural)
        found = self._inner.slopes(in_line, column, offsets, hidden.inner, level)
        first, second = (
            (shares * each.reshape(*shares.shape[:2], -1)).sum(axis=1) for each in found
        )
        return first, second

    def _each(self, method: str, statistics: Floats, by_state: Floats) -> Floats:
        (counts, parts), size = self.family.apart(statistics), self.family.n_parts
        found = getattr(self._inner, method)(
            self.family.in_line(statistics), by_state.repeat(size, 0)
        )
        return self.family.joined(counts, found.reshape(parts.shape))

    def blurred(self, statistics: Floats, variances: Floats) -> Floats:
        return self._each("blurred", statistics, variances)

    def translated(self, statistics: Floats, shifts: Floats) -> Floats:
        return self._each("translated", statistics, shifts)

    def mean_of(self, statistics: Floats) -> Floats:
        shares = normalise(self.family.apart(statistics)[0])
        means = self._inner.mean_of(self.family.in_line(statistics)).reshape(shares.shape)
        return np.vecdot(shares, means)[:, None]

    def centres(self, natural: Floats) -> tuple[Floats, Floats]:
        shares = normalise(np.exp(self.family.apart(natural)[0]))
        of_parts = self._inner.centres(self.family.in_line(natural))
        means, variances = (each.reshape(shares.shape) for each in of_parts)
        mean = np.vecdot(shares, means)[:, None]
        return mean, np.vecdot(shares, variances + (means - mean) ** 2)[:, None]

    def _all(self, method: str, parameters: Floats, *given: Floats | float) -> Floats:
        (shares, parts), work = self.family.parts_of(parameters), getattr(self._inner, method)
        shown = work(parameters[..., : parts.shape[-1]], *given)
        parts = work(parts, *(np.asarray(each)[..., None] for each in given))
        return self.family.as_parameters(shown, shares, parts)

    def displaced(self, parameters: Floats, offsets: Floats, variances: Floats | float) -> Floats:
        return self._all("displaced", parameters, offsets, variances)

    def stretched(self, parameters: Floats, centres: Floats, factors: Floats) -> Floats:
        return self._all("stretched", parameters, centres, factors)


_LINKS: dict[type[Family], type[Link]] = {
    Gaussian: Linear,
    Student: Linear,
    LinearGaussian: _Joint,
    VonMises: _Angles,
    Poisson: _Rates,
    NegativeBinomial: _Dispersed,
    GammaWithZeros: _Amounts,
}


def link_of(family: Family) -> Link | None:
    """Return None for symbols, for a user's own family, and where coarse values would be scaled."""
    kind = next((link for each, link in _LINKS.items() if isinstance(family.base, each)), None)
    if kind is None or (kind.is_logarithmic and family.is_coarse):
        return None
    return _OfParts(family, kind(family.base)) if isinstance(family, Mixed) else kind(family)
