"""The prior of a regression y ~ N(Bx, Λ⁻¹) of D channels, as statistics of w = (x, y).

Λ is Wishart with D degrees of freedom. Given Λ, each column of B is normal around 0, with the
weight of κ observations. As in `products.py`, the prior is a diagonal matrix: κ for each input, and
then a variance for each channel. Any one channel has the prior of `normal_gamma.py`.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.components import gamma
from vbhmm.components.hyperpriors import Grid
from vbhmm.components.measured import WEIGHTS
from vbhmm.components.normal_gamma import SHAPE
from vbhmm.components.products import as_matrix, as_natural, diagonal, lower_root

# Steps down the grid of variances. Channels that nearly copy each other leave less than each one's.
_SHIFTS = np.array([-1, 0, 1, 2, 4, 8, 12, 18])


def expected_natural(statistics: Floats, prior: Floats, n_channels: int) -> tuple[Floats, Floats]:
    root, before = lower_root(as_matrix(statistics + prior)), diagonal(as_matrix(prior))
    size, freedom = root.shape[-1], n_channels + statistics[..., :1]
    is_channel = np.arange(size) >= size - n_channels
    inverse = np.linalg.inv(root)
    form = (inverse.mT * np.where(is_channel, freedom, n_channels)[..., None, :]) @ inverse
    halves, logs = np.arange(n_channels) / 2, 2 * np.log(diagonal(root))
    one = np.ones(1)
    digammas, kl = gamma.mean_log_and_kl(freedom / 2 - halves, one, n_channels / 2 - halves, one)
    kl = kl.sum(axis=-1) + np.vecdot(diagonal(form), before) / 2
    kl += n_channels / 2 * ((logs - np.log(before)).sum(-1) - freedom[..., 0] - size + n_channels)
    natural = as_natural(form)
    natural[..., 0] += (digammas + np.log(2) - logs[..., is_channel]).sum(axis=-1) / 2
    return natural, kl


class Posterior(NamedTuple):
    """Of each state."""

    coefficients: Floats  # (K, D, inputs)
    input_root: Floats  # of the inputs' summed products, with the prior's
    scatter: Floats  # (K, D, D): of the residuals, with the prior's
    freedom: Floats  # (K, 1): of the variance of any one channel

    @classmethod
    def of(cls, statistics: Floats, prior: Floats, n_channels: int) -> "Posterior":
        root = lower_root(as_matrix(statistics + prior))
        x, y = slice(-n_channels), slice(-n_channels, None)
        coefficients = root[:, y, x] @ np.linalg.inv(root[:, x, x])
        freedom = 2 * SHAPE + np.maximum(statistics[:, :1], 0.0)
        return cls(coefficients, root[:, x, x], root[:, y, y] @ root[:, y, y].mT, freedom)


def tuned(statistics: Floats, variances: Grid, n_channels: int) -> tuple[Floats, Floats, Floats]:
    """(..., K, W) → κ as (..., 1), the variances as (..., D), and their price.

    `variances` has a row of prices for each channel. There are too many combinations to try, so
    κ and the variances are chosen in turn, as if the channels were independent. The variances then
    move together to where the true evidence is highest.
    """
    sums, x, y = as_matrix(statistics), slice(-n_channels), slice(-n_channels, None)
    shapes, n_states = SHAPE + statistics[..., :1, None] / 2, statistics.shape[-2]
    spreads, axes = np.linalg.eigh(sums[..., x, x])
    spreads, along = np.maximum(spreads, 0.0)[..., None, :], axes.mT @ sums[..., x, y]

    def left(weights: Floats) -> Floats:
        """(..., K, weights, D): the residuals' squares."""
        explained = 1 / (spreads + weights[..., None]) @ along**2
        return np.maximum(diagonal(sums)[..., None, y] - explained, 0.0)

    def best_variances(squares: Floats) -> Ints:
        fits = (shapes * np.log(variances.values + squares.mT)).sum(axis=-3)
        return (n_states * SHAPE * np.log(variances.values) - fits - variances.prices).argmax(-1)

    by_weight = left(WEIGHTS.values)
    first = variances.values[best_variances(by_weight[..., :1, :])][..., None, None, :]
    misfit = (shapes * np.log(first + by_weight)).sum(axis=(-3, -1)) + WEIGHTS.prices
    misfit += n_channels / 2 * np.log1p(spreads / WEIGHTS.values[:, None]).sum(axis=(-3, -1))
    weight = WEIGHTS.values[chosen := misfit.argmin(axis=-1)][..., None]
    places, channels = best_variances(left(weight[..., None])), np.arange(n_channels)
    if n_channels > 1:
        lowest = np.isfinite(variances.prices).argmax(axis=1)
        places = np.clip(places[..., None, :] - _SHIFTS[:, None], lowest, len(variances.values) - 1)
        scatter = sums[..., y, y] - (along.mT / (spreads + weight[..., None, None])) @ along
        added = variances.values[places][..., None, :, :, None] * np.eye(n_channels)
        volumes = np.linalg.slogdet(scatter[..., None, :, :] + added)[1]
        misfit = ((n_channels + statistics[..., :1]) / 2 * volumes).sum(axis=-2)
        of_prior = n_states * n_channels / 2 * np.log(variances.values[places])
        misfit += (variances.prices[channels, places] - of_prior).sum(axis=-1)
        places = np.take_along_axis(places, misfit.argmin(-1)[..., None, None], axis=-2)[..., 0, :]
    price = WEIGHTS.prices[chosen] + variances.prices[channels, places].sum(axis=-1)
    return weight, variances.values[places], price
