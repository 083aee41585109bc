"""A state's distribution as a small mixture of one family, for skew, extra zeros and bounds.

Which *part* drew a value is hidden, as `hidden.py` explains. The statistics are the count of each
part, and then the family's statistics for each. The shares of the parts have a Dirichlet prior.

The parameters begin with those of the family when it is fitted to all of a state's values. They
describe the state in tables, and have no part in its density. Then come each part's share and
parameters.
"""

from typing import Self

import numpy as np

from vbhmm.common.arrays import (
    TINY,
    Flags,
    Floats,
    draw_from_rows,
    log,
    log_normalise,
    log_sum,
    normalise,
)
from vbhmm.common.intervals import dirichlet_quantile
from vbhmm.data.columns import Column
from vbhmm.emissions.conditional import jacobian
from vbhmm.emissions.family import Choices, Family
from vbhmm.emissions.hidden import Hidden, remembering
from vbhmm.emissions.rounding import hidden_or_tabled
from vbhmm.priors.conjugate import Conjugate, Independent
from vbhmm.priors.dirichlet import DirichletRows

MOST_PARTS = 6
_SHARE_PRIOR = 0.5
_CONTRAST = 2.0  # between the parts of a start


class Mixed(Family):
    def __init__(self, base: Family, n_parts: int) -> None:
        self.name, self._base, self.n_parts, self.is_coarse = (
            base.name,
            base,
            n_parts,
            base.is_coarse,
        )
        firsts = n_parts + base.width * np.arange(n_parts)
        signed = tuple(int(first + each) for first in firsts for each in base.signed)
        vars(self).update(kind=base.kind, support=base.support, signed=signed)
        self._n_shown = len(base.parameters)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        raise TypeError("a mixture is made from the family of its parts")

    def __eq__(self, other: object) -> bool:
        return self is other

    @property
    def base(self) -> Family:
        return self._base

    def describe(self) -> dict[str, object]:
        return self._base.describe() | {"n_parts": self.n_parts}

    # The layout.

    def apart(self, statistics: Floats) -> tuple[Floats, Floats]:
        """(..., W) → the parts' counts as (..., C), and their statistics as (..., C, ·)."""
        size = self.n_parts
        return statistics[..., :size], statistics[..., size:].reshape(
            *statistics.shape[:-1], size, -1
        )

    def joined(self, counts: Floats, parts: Floats) -> Floats:
        flat = parts.reshape(*parts.shape[:-2], -1)
        counts = np.broadcast_to(counts, (*flat.shape[:-1], self.n_parts))
        return np.concatenate([counts, flat], axis=-1)

    def in_line(self, statistics: Floats) -> Floats:
        """(..., K, W) → (..., K · C, ·): the parts of all states, as the family takes states."""
        return statistics[..., self.n_parts :].reshape(*statistics.shape[:-2], -1, self._base.width)

    def parts_of(self, parameters: Floats) -> tuple[Floats, Floats]:
        """(..., P) → the shares as (..., C), and the parts' parameters as (..., C, ·)."""
        rows = parameters[..., self._n_shown :].reshape(
            *parameters.shape[:-1], self.n_parts, 1 + self._n_shown
        )
        return rows[..., 0], rows[..., 1:]

    def as_parameters(self, shown: Floats, shares: Floats | float, parts: Floats) -> Floats:
        rows = np.empty((*parts.shape[:-1], 1 + self._n_shown))
        rows[..., 0], rows[..., 1:] = shares, parts
        return np.concatenate([shown, rows.reshape(*rows.shape[:-2], -1)], axis=-1)

    def _for_all(self, values: Floats, share: float) -> Floats:
        return self.as_parameters(values, share, np.tile(values, (self.n_parts, 1)))

    @property
    def parameters(self) -> tuple[object, ...]:
        names, numbers = ("share", *self._base.parameters), range(self.n_parts)
        return *names[1:], *(f"{name} of part {part}" for part in numbers for name in names)

    @property
    def is_summary(self) -> Flags:
        return np.arange(len(self.parameters)) < self._n_shown

    @property
    def n_tied(self) -> float:
        return self._n_shown + 1

    def pooled(self, statistics: Floats) -> Floats:
        """Return the family's statistics of all a state's values."""
        return self.apart(statistics)[1].sum(axis=-2)

    def means_of_parts(self, statistics: Floats) -> tuple[Floats, Floats]:
        """(K, W) → the count and the mean of each part, both as (K, C)."""
        counts, parts = self.apart(statistics)[0], self.in_line(statistics)
        means = self._base.moments(self._base.estimate(parts, self._base.usual_prior + 0 * parts))[
            0
        ]
        return counts, means.reshape(counts.shape)

    def parted(self, parts: Floats, rng: np.random.Generator) -> Floats:
        """Return a start for a state, by splitting the largest of these (·, W) until enough."""
        while len(parts) < self.n_parts:
            largest = self._base.n_observed(parts).argmax()
            halves = self._base.split(parts[largest], _CONTRAST, rng)
            parts = np.vstack([np.delete(parts, largest, axis=0), halves])
        return self.joined(self._base.n_observed(parts), parts)

    # The posterior.

    @property
    def usual_prior(self) -> Floats:
        return self.joined(
            np.array(_SHARE_PRIOR), np.tile(self._base.usual_prior, (self.n_parts, 1))
        )

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        parts, usual = self.in_line(statistics), self.in_line(prior)
        chosen, price = self._base.tuned(parts, usual, np.ones(usual.shape, bool), choices)
        chosen = np.broadcast_to(chosen, parts.shape).reshape(self.apart(statistics)[1].shape)
        return self.joined(np.array(_SHARE_PRIOR), chosen), price

    def conjugate(self, prior: Floats) -> Conjugate:
        counts, parts = self.apart(np.arange(prior.size).reshape(prior.shape))  # type: ignore[arg-type]
        rows = np.repeat(np.arange(len(prior)), self.n_parts)
        shares = DirichletRows(self.apart(prior)[0].ravel(), rows)
        of_parts = self._base.conjugate(self.in_line(prior))
        return Independent.of(
            [(shares, counts.astype(int).ravel()), (of_parts, parts.astype(int).ravel())]
        )

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        counts, parts = self.apart(statistics)
        rows = DirichletRows(np.full(self.n_parts, _SHARE_PRIOR), np.zeros(self.n_parts, int))
        logs, kl = rows.mean_natural_and_kl(counts)
        natural, of_parts = self._base.expected_natural(parts, self.apart(prior)[1])
        return self.joined(logs, natural), kl + of_parts.sum(axis=-1)

    def _by_part(self, method: str, statistics: Floats, prior: Floats, *others: float) -> Floats:
        """Apply a method of the family to the whole states, and to their parts."""
        prior, work = np.broadcast_to(prior, statistics.shape), getattr(self._base, method)
        largest = np.arange(len(prior)), self.apart(statistics)[0].argmax(axis=1)
        shown = work(self.pooled(statistics), self.apart(prior)[1][largest], *others)
        parts = work(self.in_line(statistics), self.in_line(prior), *others)
        return self.as_parameters(shown, 1.0, parts.reshape(len(shown), self.n_parts, -1))

    def _with_shares(self, parameters: Floats, shares: Floats) -> Floats:
        return self.as_parameters(
            parameters[:, : self._n_shown], shares, self.parts_of(parameters)[1]
        )

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        shares = normalise(self.apart(statistics + prior)[0])
        return self._with_shares(self._by_part("estimate", statistics, prior), shares)

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        shares = dirichlet_quantile(self.apart(statistics + prior)[0], probability)
        return self._with_shares(self._by_part("quantile", statistics, prior, probability), shares)

    def is_informed(self, statistics: Floats, prior: Floats) -> Flags:
        return self._by_part("is_informed", statistics, prior) > 0

    @property
    def lowest(self) -> Floats:
        return self._for_all(self._base.lowest, 0.0)

    @property
    def highest(self) -> Floats:
        return self._for_all(self._base.highest, 1.0)

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        units, size = super().own_units(statistics, prior), self._base.width
        of_parts = self._base.own_units(self.in_line(statistics), self.in_line(prior))
        for part in range(self.n_parts):
            at = slice(first := self.n_parts + part * size, first + size)
            units[:, at, at] = of_parts[part :: self.n_parts]
        return units

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        units = self.own_units(statistics, prior)
        root = units.mT @ self.fisher_root(statistics, prior)
        gradient = jacobian(lambda each: self.estimate(each, prior), statistics) @ units
        return gradient @ np.linalg.pinv(root @ root.mT, hermitian=True)

    # Values.

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        """The parts are guessed to share each value evenly."""
        found, log_base = self._base.statistics(column)
        parts = np.repeat(found[:, None], self.n_parts, axis=1)
        return self.joined(np.ones(1), parts) / self.n_parts, log_base

    def hidden(self, column: Column) -> "InParts":
        return InParts(self, hidden_or_tabled(self._base, column), ~column.is_gap)

    def for_scoring(self, parameters: Floats) -> Floats:
        shares, parts = self.parts_of(parameters)
        shown = parameters[..., : self._n_shown]
        return self.as_parameters(shown, shares, self._base.for_scoring(parts))

    def _each(self, parameters: Floats) -> tuple[Floats, Floats]:
        shares, parts = self.parts_of(parameters)
        return np.moveaxis(shares, -1, 0), np.moveaxis(parts, -2, 0)

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        shares, parts = self._each(parameters)
        return log_sum(log(shares) + self._base.log_density(parts, column), axis=0)

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        shares, parts = self._each(parameters)
        below, above = self._base.tails(parts, column)
        return (shares * below).sum(axis=0), (shares * above).sum(axis=0)

    def has_mass(self, column: Column) -> Flags | bool:
        return self._base.has_mass(column)

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> np.ndarray:
        rows = np.broadcast_to(parameters.T, (size := len(column.values), len(parameters)))
        shares, parts = self.parts_of(rows)
        return self._base.sample(parts[np.arange(size), draw_from_rows(shares, rng)].T, column, rng)

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        shares, parts = self.parts_of(parameters)
        of_parts = self._base.moments(parts.reshape(-1, self._n_shown))
        means, variances = (each.reshape(shares.shape) for each in of_parts)
        mean, deviation = self.pooled_moments(means, variances, shares).values()
        return mean, deviation**2

    def pooled_moments(
        self, means: Floats, variances: Floats, states: Floats
    ) -> dict[object, Floats]:
        return self._base.pooled_moments(means, variances, states)

    # Proposals.

    def n_observed(self, statistics: Floats) -> Floats:
        return self.apart(statistics)[0].sum(axis=-1)

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        return self._base.best_log_likelihood(self.pooled(statistics))

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        """All parts divide in the same direction."""
        (counts, parts), seed = self.apart(statistics), rng.integers(2**63)
        halves = [self._base.split(each, contrast, np.random.default_rng(seed)) for each in parts]
        return self.joined(counts / 2, np.stack(halves, axis=1))

    def merged(self, statistics: Floats) -> Floats:
        """It has the parts of both. The most alike become one, until they are few enough."""
        parts, fit = self.in_line(statistics), self._base.best_log_likelihood
        while len(parts) > self.n_parts:
            pairs = np.transpose(np.triu_indices(len(parts), 1))
            pair = pairs[(fit(parts)[pairs].sum(axis=1) - fit(parts[pairs].sum(axis=1))).argmin()]
            parts = np.vstack([np.delete(parts, pair, axis=0), parts[pair].sum(axis=0)])
        return self.joined(self._base.n_observed(parts), parts)


class InParts(Hidden):
    """`inner` is the family at work on the same values."""

    def __init__(self, family: Mixed, inner: Hidden, is_seen: Flags) -> None:
        self._family, self.inner, self._is_seen = family, inner, is_seen

    @remembering
    def weighed(self, natural: Floats) -> tuple[Floats, Floats]:
        """Return each part's share of each value as (..., K, C, U), and the values' log-weights."""
        shares, of_parts = self._family.apart(natural)[0], self._family.in_line(natural)
        weights = self.inner.log_weights(of_parts).reshape(*shares.shape, -1) + shares[..., None]
        logs, total = log_normalise(weights, axis=-2)
        return np.exp(logs.clip(np.log(TINY))) * self._is_seen, total * self._is_seen

    def log_weights(self, natural: Floats) -> Floats:
        return self.weighed(natural)[1]

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        visits = self.weighed(natural)[0] * visits[..., None, :]
        in_line = visits.reshape(*visits.shape[:-3], -1, visits.shape[-1])
        parts = self.inner.statistics(self._family.in_line(natural), in_line)
        return self._family.joined(visits.sum(axis=-1), parts.reshape(*visits.shape[:-1], -1))
