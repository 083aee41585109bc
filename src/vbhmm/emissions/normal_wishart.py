"""The prior of a regression y ~ N(Bx, Λ⁻¹) of D channels, as statistics of w = (x, y).

Λ is Wishart with D degrees of freedom. Given Λ, each column of B is normal around 0, with the
weight of κ observations. As in `products.py`, the prior is a diagonal matrix: κ for each input, and
then a variance for each channel. Any one channel has the prior of `normal_gamma.py`.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, diagonal, lower_root
from vbhmm.emissions import gamma
from vbhmm.emissions.measured import WEIGHTS
from vbhmm.emissions.normal_gamma import SHAPE
from vbhmm.emissions.products import as_matrix, as_natural
from vbhmm.priors.hyperpriors import Grid, shared_by_most

_MOST_DEBLURRED = 0.999  # of the scatter in its narrowest direction


def expected_natural(statistics: Floats, prior: Floats, n_channels: int) -> tuple[Floats, Floats]:
    root, before = lower_root(as_matrix(statistics + prior)), diagonal(as_matrix(prior))
    return expectations(root, before, n_channels + statistics[..., :1], n_channels)


def expectations(
    root: Floats, before: Floats, freedom: Floats, n_channels: int
) -> tuple[Floats, Floats]:
    """Return ⟨η⟩ and the KL term, from the posterior's root and the diagonal of the prior."""
    size = root.shape[-1]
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


class NormalWishart(NamedTuple):
    """Of each state."""

    coefficients: Floats  # (K, D, inputs)
    input_root: Floats  # of the inputs' summed products, with the prior's
    scatter: Floats  # (K, D, D): of the residuals, with the prior's
    freedom: Floats  # (K, 1): of the variance of any one channel

    @classmethod
    def of(cls, statistics: Floats, prior: Floats, n_channels: int) -> "NormalWishart":
        root = lower_root(as_matrix(statistics + prior))
        x, y = slice(-n_channels), slice(-n_channels, None)
        coefficients = root[:, y, x] @ np.linalg.inv(root[:, x, x])
        freedom = 2 * SHAPE + np.maximum(statistics[:, :1], 0.0)
        return cls(coefficients, root[:, x, x], root[:, y, y] @ root[:, y, y].mT, freedom)


def deblurred(scatter: Floats, blur: Floats) -> Floats:
    """Take as much of the blur out of these summed products as leaves them positive definite."""
    whitening = np.linalg.inv(lower_root(scatter))
    largest = np.linalg.eigvalsh(whitening @ blur @ whitening.mT)[..., -1:, None]
    return scatter - _MOST_DEBLURRED / np.maximum(largest, _MOST_DEBLURRED) * blur


def tuned(statistics: Floats, variances: Grid, n_channels: int) -> tuple[Floats, Floats, Floats]:
    """(..., K, W) → κ as (..., K, 1), the variances as (..., K, D), and their price.

    `variances` has a row of prices for each channel. There are too many combinations to try, so
    each number is chosen in turn, with the others held.
    """
    sums, x, y = as_matrix(statistics), slice(-n_channels), slice(-n_channels, None)
    shapes, identity = (n_channels + statistics[..., :1]) / 2, np.eye(n_channels)
    spreads, axes = np.linalg.eigh(sums[..., x, x])
    spreads, along = np.maximum(spreads, 0.0)[..., None, :], axes.mT @ sums[..., x, y]
    shrinking = 1 / (spreads + WEIGHTS.values[:, None])
    # (..., K, weights, D, D): of the residuals.
    scatters = (
        sums[..., None, y, y]
        - (along.mT[..., None, :, :] * shrinking[..., None, :]) @ along[..., None, :, :]
    )
    gains = n_channels / 2 * np.log(variances.values)

    def best_variances(scatter: Floats, held: Ints) -> tuple[Ints, Floats]:
        """The determinant is a channel's variance given the others, times a factor without it."""
        added = variances.values[held]
        inverse = np.linalg.inv(lower_root(scatter + added[..., None] * identity))
        left = np.maximum(1 / np.vecdot(inverse.mT, inverse.mT) - added, 0.0)[..., None]
        evidence = gains - shapes[..., None] * np.log(variances.values + left)
        places, prices = shared_by_most(evidence.swapaxes(-2, -3), variances.prices[:, None])
        return places.mT, prices.sum(axis=-1)

    places, _ = best_variances(scatters[..., 0, :, :], np.isfinite(variances.prices).argmax(axis=1))
    added = variances.values[places][..., None, :, None] * identity
    misfits = shapes * np.linalg.slogdet(scatters + added)[1]
    misfits -= n_channels / 2 * np.log(shrinking * WEIGHTS.values[:, None]).sum(axis=-1)
    chosen, of_weights = shared_by_most(-misfits, WEIGHTS.prices)
    scatter = np.take_along_axis(scatters, chosen[..., None, None, None], axis=-3)
    places, of_variances = best_variances(scatter[..., 0, :, :], places)
    return WEIGHTS.values[chosen][..., None], variances.values[places], of_weights + of_variances
