"""Gaussian channels that are correlated, or that depend on earlier values and on covariates.

In a state, the channels y are normal around Bx, where the inputs x begin with a 1. All are taken in
standard units, and the channels with the blur of `measured.py`. T is the products of w = (x, y),
and the prior in `normal_wishart.py` is conjugate.

Its column has values (U, D), and the other inputs as its covariates. A state's parameters are the
coefficients and the sd of each channel in turn, and then the correlation of each pair.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtri, stdtrit

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, diagonal, lower_root, stack
from vbhmm.common.errors import InputError
from vbhmm.data.columns import MEASUREMENTS, Column
from vbhmm.emissions import normal_wishart, products
from vbhmm.emissions.conditional import Conditional
from vbhmm.emissions.family import Choices, Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.measured import USUAL_VARIANCE, USUAL_WEIGHT
from vbhmm.emissions.partly_seen import PartlySeen, patterns
from vbhmm.emissions.products import as_matrix, as_statistics
from vbhmm.emissions.rounding import log_mean_normal, middles
from vbhmm.emissions.stages import Channel, RegressionStages
from vbhmm.emissions.units import FINEST
from vbhmm.emissions.vectors import Vectors
from vbhmm.priors.hyperpriors import Grid

MOST_IN_A_TABLE = 30  # channels; the products of more are not listed for each step

ScaledChannel = tuple[str, float, float, float, int]  # name, centre, scale, resolution and pieces
ScaledInput = tuple[str, float, float]  # label, centre and scale


@dataclass
class LinearGaussian(Family):
    """Its name is those of its channels, joined."""

    channels: Sequence[ScaledChannel]
    inputs: Sequence[ScaledInput]  # all but the first, which is 1

    kind, support = "linear-gaussian", MEASUREMENTS

    def __post_init__(self) -> None:
        self._normals = [Gaussian(*each[:-1], n_pieces=each[-1]) for each in self.channels]
        self._n_channels, self._n_inputs = len(self._normals), 1 + len(self.inputs)
        self._centres, self._scales = np.array([(g.centre, g.scale) for g in self._normals]).T
        # From the inputs in the data's units to standard ones.
        self._standardising = np.eye(self._n_inputs)
        for index, (_, centre, scale) in enumerate(self.inputs, 1):
            centre = checks.number("centre", centre, -np.inf)
            scale = checks.number("scale", scale, TINY)
            self._standardising[index, [0, index]] = -centre / scale, 1 / scale
        self.is_wide = self.has_many_channels = self._n_channels > MOST_IN_A_TABLE
        self._number_of = {each.name: number for number, each in enumerate(self._normals)}
        self._pairs = np.triu_indices(self._n_channels, 1)
        values = max((each.variances.values for each in self._normals), key=len)
        prices = np.full((self._n_channels, len(values)), np.inf)
        for row, each in zip(prices, self._normals, strict=True):
            row[-len(each.variances.prices) :] = each.variances.prices
        self._variances = Grid(values, prices)

    @classmethod
    def of(cls, channels: Sequence[Gaussian], inputs: Sequence[ScaledInput]) -> Self:
        described = [(g.name, g.centre, g.scale, g.resolution, g.n_pieces) for g in channels]
        return cls(", ".join(each.name for each in channels), described, inputs)

    @classmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        """Return the family of one channel with no inputs; `of` makes the others."""
        return cls.of([Gaussian.for_data(column, weights)], ())

    @property
    def marginals(self) -> Sequence[Gaussian]:
        return self._normals

    def gathered(self, columns: Sequence[Column], inputs: Floats | None) -> Column:
        values = np.column_stack([each.values for each in columns])
        inputs = np.empty((len(values), 0)) if inputs is None else inputs
        values[np.isnan(inputs).any(axis=1)] = np.nan
        return columns[0]._replace(name=self.name, values=values, covariates=np.nan_to_num(inputs))

    # Parameters.

    @cached_property
    def parameters(self) -> tuple[object, ...]:
        of_mean = ("intercept", *(each[0] for each in self.inputs)) if self.inputs else ("mean",)
        pairs = (f"correlation with {self._normals[other].name}" for other in self._pairs[1])
        return *(*of_mean, "sd") * self._n_channels, *pairs

    @property
    def owners(self) -> list[str]:
        channels = *np.repeat(np.arange(self._n_channels), self._n_inputs + 1), *self._pairs[0]
        return [self._normals[channel].name for channel in channels]

    def slice_of(self, channel: str) -> slice:
        first = self._number_of[channel] * (self._n_inputs + 1)
        return slice(first, first + self._n_inputs + 1)

    def _joined(
        self, coefficients: ArrayLike, deviations: ArrayLike, correlations: ArrayLike
    ) -> Floats:
        """Join (K, D, inputs), (K, D) and (K, pairs) into parameters; or numbers, for one state."""
        shape = (*np.shape(coefficients)[:-2], self._n_channels, self._n_inputs + 1)
        by_channel, pairs = np.empty(shape), np.empty((*shape[:-2], len(self._pairs[0])))
        by_channel[..., :-1], by_channel[..., -1], pairs[:] = coefficients, deviations, correlations
        return np.concatenate([by_channel.reshape(*shape[:-2], -1), pairs], axis=-1)

    def regression(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Turn (K, P) into the coefficients (K, D, inputs) and covariances, in the data's units."""
        size, first = self._n_channels, self._n_channels * (self._n_inputs + 1)
        by_channel = parameters[:, :first].reshape(len(parameters), size, -1)
        root = by_channel[..., -1:] * lower_root(self._as_matrix(parameters[:, first:]))
        return by_channel[..., :-1], root @ root.mT

    def _as_matrix(self, correlations: Floats) -> Floats:
        """Turn (K, pairs) into (K, D, D)."""
        one, other = self._pairs
        matrix = np.tile(np.eye(self._n_channels), (len(correlations), 1, 1))
        matrix[:, one, other] = matrix[:, other, one] = correlations
        return matrix

    def _blurred(self, statistics: Floats, prior: Floats) -> normal_wishart.NormalWishart:
        return normal_wishart.NormalWishart.of(statistics, prior, self._n_channels)

    def _posterior(self, statistics: Floats, prior: Floats) -> normal_wishart.NormalWishart:
        """Return the posterior, with the blur taken out of its scatter."""
        found = self._blurred(statistics, prior)
        squares = diagonal(as_matrix(statistics))[:, self._n_inputs :]
        blur = (
            statistics[:, :1] * [each.fitted_blur for each in self._normals] + FINEST**2 * squares
        )
        blur = np.maximum(blur, 0.0)[..., None] * np.eye(self._n_channels)
        scatter, coefficients = normal_wishart.deblurred(found.scatter, blur), found.coefficients
        for d, marginal in enumerate(() if self.inputs else self._normals):
            variance = scatter[:, d, d] / found.freedom[:, 0]
            coefficients[:, d, 0], factor = marginal.on_one_value(
                statistics[:, 0], coefficients[:, d, 0], variance
            )
            scatter[:, d] *= np.sqrt(factor)[:, None]
            scatter[:, :, d] *= np.sqrt(factor)[:, None]
        return found._replace(scatter=scatter, coefficients=coefficients)

    def _in_units(self, coefficients: Floats) -> Floats:
        found = self._scales[:, None] * coefficients @ self._standardising
        found[..., 0] += self._centres
        return found

    def _correlations(self, scatter: Floats) -> Floats:
        deviations, (one, other) = np.sqrt(diagonal(scatter)), self._pairs
        return scatter[:, one, other] / deviations[:, one] / deviations[:, other]

    def _as_parameters(self, coefficients: Floats, covariance: Floats) -> Floats:
        """Turn B and Σ in standard units, for each state, into its parameters."""
        deviations = self._scales * np.sqrt(diagonal(covariance))
        return self._joined(
            self._in_units(coefficients), deviations, self._correlations(covariance)
        )

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        coefficients, _, scatter, freedom = self._posterior(statistics, prior)
        return self._as_parameters(coefficients, scatter / freedom[..., None])

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """The quantile of a correlation takes Fisher's z to be normal."""
        coefficients, input_root, scatter, freedom = self._posterior(statistics, prior)
        squares = self._scales**2 * diagonal(scatter)
        leverage = (np.linalg.solve(input_root, self._standardising[None]) ** 2).sum(axis=1)
        errors = np.sqrt((squares / freedom)[..., None] * leverage[:, None])
        correlations = self._correlations(scatter)
        middle = _fisher_z(correlations) + correlations / 2 / (freedom + 1)
        return self._joined(
            self._in_units(coefficients) + stdtrit(freedom, probability)[..., None] * errors,
            np.sqrt(squares / 2 / gammaincinv(freedom / 2, 1 - probability)),
            np.tanh(middle + ndtri(probability) / np.sqrt(np.maximum(freedom - 1, 0.25))),
        )

    def widened(self, estimate: Floats, bounds: Floats, factor: Floats) -> Floats:
        middle = _fisher_z(estimate)
        correlations = np.tanh(middle + (_fisher_z(bounds) - middle) * factor)
        return np.where(self.highest == 1, correlations, super().widened(estimate, bounds, factor))

    @property
    def lowest(self) -> Floats:
        return self._joined(-np.inf, [each.least_sd for each in self._normals], -np.inf)

    @property
    def highest(self) -> Floats:
        return self._joined(np.inf, np.inf, 1.0)

    def levels(self, statistics: Floats, parameters: Floats) -> Floats:
        """With inputs, return the mean and the sd of the values that each state has seen."""
        if not self.inputs:
            return parameters[:, : 2 * self._n_channels].reshape(len(parameters), -1, 2)
        mean = as_matrix(statistics / (statistics[:, :1] + TINY))
        first, second = mean[:, 0, self._n_inputs :], diagonal(mean)[:, self._n_inputs :]
        deviations = self._scales * np.sqrt(np.maximum(second - first**2, 0.0))
        return np.stack([self._centres + self._scales * first, deviations], axis=-1)

    def natural(self, parameters: Floats) -> Floats:
        is_sd = np.isfinite(self.lowest)
        if (parameters[:, is_sd] <= 0).any() or (np.abs(parameters) > self.highest).any():
            raise InputError("an sd must be above 0, and a correlation between −1 and 1")
        coefficients, covariance = self.regression(np.maximum(parameters, self.lowest))
        minus = -coefficients @ np.linalg.inv(self._standardising)
        minus[..., 0] += self._centres
        scales = np.broadcast_to(np.diag(self._scales), covariance.shape)
        root = lower_root(covariance)
        rows = np.linalg.solve(root, np.concatenate([minus, scales], axis=-1))
        natural = products.as_natural(rows.mT @ rows)
        natural[:, 0] -= np.log(diagonal(root) / self._scales).sum(axis=-1)
        return natural

    def conditional(self, fixed: Floats) -> Conditional:
        first = self._n_channels * (self._n_inputs + 1)
        rows = np.maximum(fixed, self.lowest)[:first].reshape(self._n_channels, -1)
        channels = list(map(self._constraints, self._normals, rows[:, :-1], rows[:, -1]))
        return RegressionStages(
            channels, self._as_matrix(fixed[None, first:])[0], self._as_parameters
        )

    def _constraints(self, channel: Gaussian, coefficients: Floats, sd: float) -> Channel:
        """Each fixed coefficient is a linear equation in the standard ones."""
        is_free, shift = np.isnan(coefficients), np.eye(self._n_inputs)[0] * channel.centre
        wanted = (coefficients - shift)[~is_free] / channel.scale
        axes, triangle = np.linalg.qr(self._standardising[:, ~is_free], "complete")
        size = len(wanted)
        offset = axes[:, :size] @ np.linalg.solve(triangle[:size].T, wanted)
        fixed = is_free, offset, axes[:, size:].T, sd / channel.scale
        return Channel(channel.name, *fixed, channel.fitted_blur, channel.variances)

    # Priors and statistics.

    def _prior(self, weight: ArrayLike, variances: ArrayLike) -> Floats:
        entries = np.empty((*np.shape(weight)[:-1], self._n_inputs + self._n_channels))
        entries[..., : self._n_inputs], entries[..., self._n_inputs :] = weight, variances
        return as_statistics(entries[..., None] * np.eye(entries.shape[-1]))

    @cached_property
    def usual_prior(self) -> Floats:
        return self._prior(USUAL_WEIGHT, USUAL_VARIANCE)

    @property
    def candidate_priors(self) -> Floats:
        scales = max((each.candidate_scales for each in self._normals), key=len)
        return self._prior(scales[:, :1], scales[:, 2:])

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        *chosen, price = normal_wishart.tuned(statistics, self._variances, self._n_channels)
        return self._prior(*chosen), price

    def conjugate(self, prior: Floats) -> products.Products:
        return products.Products(self, prior, self.signed)

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return normal_wishart.expected_natural(statistics, prior, self._n_channels)

    def _with_one(self, column: Column) -> Floats:
        assert column.covariates is not None
        return np.column_stack([np.ones(len(column.values)), column.covariates])

    def at_inputs(self, parameters: Floats, column: Column, channel: int) -> Floats:
        """Return one channel's mean and sd at each of these steps, as (K, U, 2)."""
        coefficients, covariance = self.regression(parameters)
        means = coefficients[:, channel] @ self._with_one(column).T
        return stack(means, np.sqrt(covariance[:, channel, channel, None]))

    def standard_inputs(self, column: Column) -> Floats:
        return self._with_one(column) @ self._standardising.T

    def _products(
        self, column: Column, channels: Sequence[Gaussian], missing_square: float
    ) -> tuple[Floats, Floats]:
        pairs = [each.with_square(x) for each, x in zip(channels, column.values.T, strict=True)]
        w = np.column_stack([self.standard_inputs(column), *(np.nan_to_num(z) for z, _ in pairs)])
        rows, columns = products.triangle(w.shape[1])
        found = w[:, rows]
        found *= w[:, columns]
        squares = np.flatnonzero(rows == columns)[self._n_inputs :]
        found[:, squares] = np.nan_to_num(np.transpose([s for _, s in pairs]), nan=missing_square)
        return found, ~np.isnan(column.values) @ np.array([each.log_base for each in self._normals])

    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        """A missing value is guessed to be like any other."""
        return self._products(column, self._normals, 1.0)

    def _vectors(self, column: Column) -> Floats:
        """Return w for each step, with NaN for a gap."""
        return np.hstack(
            [self.standard_inputs(column), (column.values - self._centres) / self._scales]
        )

    def on_vectors(self, column: Column, is_blurred: bool = True) -> Vectors:
        w, blurs, log_bases = (
            self._vectors(column),
            *np.array([(g.blur, g.log_base) for g in self._normals]).T,
        )
        blur = (FINEST * w[:, self._n_inputs :]) ** 2 + blurs
        return Vectors(w, blur * is_blurred, ~np.isnan(column.values) @ log_bases)

    def summed(self, visits: Floats, column: Column) -> Floats:
        """A missing value is guessed to be like any other."""
        standard = products.as_natural(np.eye(self._n_inputs + self._n_channels))
        return self.on_vectors(column).statistics(
            np.tile(standard, (*visits.shape[:-1], 1)), visits
        )

    def hidden(self, column: Column) -> Hidden | None:
        if self.is_wide:
            return self.on_vectors(column)
        is_missing = np.isnan(column.values)
        shifts = {
            channel: middles(marginal.n_pieces) * marginal.resolution / marginal.scale
            for channel, marginal in enumerate(self._normals)
            if marginal.is_coarse
        }
        if not shifts and not is_missing[~column.is_gap].any():
            return None
        products = self._products(column, [marginal.of_pieces for marginal in self._normals], 0.0)
        return PartlySeen(is_missing, *products, shifts)

    def refined(self, statistics: Floats, column: Column, weights: Floats) -> tuple[Self, Floats]:
        finer = [
            g.finer_for(x, weights) for g, x in zip(self._normals, column.values.T, strict=True)
        ]
        if finer == self._normals:
            return self, statistics
        less = [
            old.fitted_blur - g.fitted_blur for old, g in zip(self._normals, finer, strict=True)
        ]
        blur = as_statistics(np.diag([0.0] * self._n_inputs + less))
        return self.of(finer, self.inputs), statistics - statistics[:, :1] * blur

    # Values.

    def for_scoring(self, parameters: Floats) -> Floats:
        least = [each.sd_of_one_value for each in self._normals]
        return np.maximum(parameters, self._joined(-np.inf, least, -np.inf))

    def log_density(self, parameters: Floats, column: Column) -> Floats:
        """The parameters are (K, 1, P).

        Each channel is taken given those before it, whose rounding counts as noise. A coarse one
        then gets the probability of its interval.
        """
        if self.is_wide:
            return self.on_vectors(column, False).log_weights(self.natural(parameters[:, 0]))
        widths = np.array([2 * each.half_width for each in self._normals])
        floored = np.maximum(parameters[:, 0], self._joined(-np.inf, widths / 6, -np.inf))
        (coefficients, covariance), x = self.regression(floored), self._with_one(column)
        covariance, result = covariance + np.diag(widths**2 / 12), np.zeros((len(floored), len(x)))
        for is_missing, steps in patterns(np.isnan(column.values)):
            seen = np.flatnonzero(~is_missing)
            roots = lower_root(covariance[:, seen[:, None], seen])
            values, width = column.values[steps][:, seen], widths[seen]
            for state, inverse in enumerate(np.linalg.inv(roots)):
                z = (values - x[steps] @ coefficients[state, seen].T) @ inverse.T
                rounded = diagonal(roots[state])
                sd = np.sqrt(np.maximum(rounded**2 - width**2 / 12, 1e-12 * rounded**2))
                by_channel = log_mean_normal(z * (rounded / sd), width / sd)
                result[state, steps] = by_channel.sum(axis=1) - np.log(sd).sum()
        return result

    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> Floats:
        (coefficients,), (covariance,) = self.regression(parameters[None])
        noise = rng.normal(size=column.values.shape) @ lower_root(covariance).T
        return self._with_one(column) @ coefficients.T + noise

    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return both as (K, D), for inputs that are all zero."""
        coefficients, covariance = self.regression(parameters)
        return coefficients[..., 0], diagonal(covariance)

    # Proposals.

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        n = statistics[..., :1]
        pivots = diagonal(lower_root(as_matrix(statistics / (n + TINY))))[..., self._n_inputs :]
        floors = [each.variances.values[0] for each in self._normals]
        return -(n / 2 * np.log(np.maximum(pivots**2, floors))).sum(axis=-1)

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        """In the state's own units the halves are (I ± E)/2, for a random E whose norm is below 1.

        The means get as much of E as all other coefficients, or as the covariance.
        """
        root, first = lower_root(as_matrix(statistics)), self._n_inputs
        apart = np.tril(rng.normal(size=root.shape)) * contrast / 2 / np.sqrt(self._n_channels)
        apart[:first] = 0
        apart[:, 1:first] /= np.sqrt(max(first - 1, 1))
        apart[:, first:] /= 2 * np.sqrt(self._n_channels)
        apart += np.tril(apart, -1).T
        norm = np.linalg.norm(apart, 2) + TINY
        change = as_statistics(root @ apart @ root.T) * np.tanh(norm) / norm
        return np.array([statistics + change, statistics - change]) / 2

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        size, first = self._n_inputs + self._n_channels, self._n_inputs
        mixing, channels = np.tile(np.eye(size), (n_states, 1, 1)), np.arange(first, size)
        coefficients = rng.normal(size=(n_states, len(channels), first))
        mixing[:, first:, :first] = coefficients / np.sqrt(first)
        mixing[:, channels, channels] = np.sqrt(rng.uniform(0.1, 1, (n_states, 1)))
        root = lower_root(as_matrix(statistics / (statistics[0] + TINY))) @ mixing
        return as_statistics(root @ root.mT)

    def residuals(self, column: Column) -> Floats:
        inputs, values = np.split(self._vectors(column), [self._n_inputs], axis=1)
        is_seen, values = ~np.isnan(values), np.nan_to_num(values)
        values = np.where(is_seen, values, values.sum(axis=0) / np.maximum(is_seen.sum(axis=0), 1))
        return values - inputs @ np.linalg.lstsq(inputs, values)[0]

    # Corrected intervals.

    def _state_root(self, statistics: Floats, prior: Floats) -> Floats:
        """w is this times a vector whose entries are uncorrelated, and of size 1 in the state."""
        root, first = lower_root(as_matrix(statistics + prior)), self._n_inputs
        root[..., :first] /= root[:, :1, :1].copy()
        root[..., first:] /= np.sqrt(1 + np.maximum(statistics[:, :1, None], 0.0))
        return root

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        return products.induced(self._state_root(statistics, prior))

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """In a state's own units, η holds the changes of its coefficients and of its precision."""
        root, first = self._state_root(statistics, prior), self._n_inputs
        noise = root[:, first:, first:] / np.linalg.norm(root[:, first:, first:], axis=2)[..., None]
        contrasts = np.linalg.solve(root[:, :first, :first], self._standardising[None])
        found = np.zeros((len(root), len(self.parameters), *root.shape[1:]))

        def outer(one: int, other: int) -> Floats:
            return noise[:, one, :, None] * noise[:, other, None, :]

        for channel in range(self._n_channels):
            of_channel = found[:, self.slice_of(self._normals[channel].name)]
            of_channel[:, :-1, first:, :first] = (
                noise[:, None, channel, :, None] * contrasts.mT[:, :, None]
            )
            of_channel[:, -1, first:, first:] = outer(channel, channel)
        for pair, (i, j) in enumerate(np.transpose(self._pairs).tolist(), -len(self._pairs[0])):
            correlation = np.vecdot(noise[:, i], noise[:, j])[:, None, None]
            mixed = outer(i, j) + outer(j, i) - correlation * (outer(i, i) + outer(j, j))
            found[:, pair, first:, first:] = mixed
        return as_statistics(found)


def _fisher_z(correlations: Floats) -> Floats:
    return np.arctanh(np.clip(correlations, -1 + 1e-16, 1 - 1e-16))
