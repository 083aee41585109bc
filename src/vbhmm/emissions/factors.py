"""The posterior of a factor analysis, from one state's summed products of w = (x, y).

Channel d is c_d · u plus noise of precision τ_d, where u is the inputs x and then some hidden
standard normal factors z. So the covariance is of low rank, plus a diagonal. The priors are

    τ_d ~ Gamma(½, v/2),    c_dj ~ N(0, 1 / (α_j τ_d)),    and vague gammas for v and each α_j.

Given w, the best q(z) is normal. Integrating z out leaves a quadratic form in w, so the weights
have the form of `products.py`, and F̄ stays a bound on the evidence.

The posterior is a function of the products alone. It starts from principal components and takes a
fixed number of steps of VB, at the few ranks that those components leave in doubt.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, lower_root
from vbhmm.emissions import gamma
from vbhmm.emissions.measured import USUAL_VARIANCE, USUAL_WEIGHT
from vbhmm.emissions.products import as_natural, as_statistics

_ROUNDS_OF_COMPONENTS, _ROUNDS_OF_VB = 3, 8
_SHAPE = 0.5  # of all the gamma priors
_RATE_OF_ALPHA, _RATE_OF_V = 0.01, 0.5
_LEAST_NOISE = 1e-8  # of a channel's variance, in a start
_IN_DOUBT = 0.5  # nats for each channel, behind the best rank's guess


class Factors(NamedTuple):
    rank: int
    natural: Floats
    kl: float  # with the price of the rank


def highest_rank(n_channels: int) -> int:
    """Beyond it, a full covariance has hardly more parameters."""
    return n_channels // 2


def fitted(sums: Floats, n_channels: int, rank: int | None = None) -> Factors:
    """By default, the rank is the one with the highest evidence."""
    x, y, n = slice(-n_channels), slice(-n_channels, None), max(sums[0, 0], 0.0)
    ridge = USUAL_WEIGHT * np.eye(len(sums) - n_channels)
    on_inputs = np.linalg.solve(sums[x, x] + ridge, sums[x, y]).astype(float)
    covariance = (sums[y, y] - sums[y, x] @ on_inputs) / (n + 1)
    variances = np.maximum(covariance.diagonal(), TINY**0.5) + USUAL_VARIANCE / (n + 1) ** 2
    np.fill_diagonal(covariance, variances)
    # What the other channels leave unexplained is nearly the noise, if the steps are many.
    scales, shrinking = np.sqrt(variances), max((n_channels / (n + 1)) ** 2 / 10, _LEAST_NOISE)
    correlations = covariance / scales / scales[:, None] + shrinking * np.eye(n_channels)
    noise = variances / (np.linalg.inv(lower_root(correlations)) ** 2).sum(axis=0)
    for _ in range(_ROUNDS_OF_COMPONENTS):
        roots = np.sqrt(noise)
        values, vectors = np.linalg.eigh(covariance / roots / roots[:, None])
        values, axes = np.maximum(values[::-1], _LEAST_NOISE), roots[:, None] * vectors[:, ::-1]
        guesses = _guesses(values, n)
        best = int(guesses.argmax())  # whatever the rank, so that holding it changes nothing
        noise = _start(values, axes, variances, best)[1]
        if not best:
            break
    is_near = (abs(np.arange(len(guesses)) - best) <= 1) & (
        guesses > guesses.max() - _IN_DOUBT * n_channels
    )
    found = [
        _improved(sums, on_inputs, *_start(values, axes, variances, each))
        for each in (np.flatnonzero(is_near).tolist() if rank is None else [rank])
    ]
    return max(found, key=lambda each: each.natural @ as_statistics(sums) - each.kl)


def _guesses(values: Floats, n: float) -> Floats:
    """Return about the log evidence of each rank, from the eigenvalues in units of the noise."""
    size = len(values)
    ranks = np.arange(1 + min(highest_rank(size), int(n / 3)))
    rest = values[::-1].cumsum()[::-1][ranks] / (size - ranks)
    fits = np.append(0, np.log(values).cumsum())[ranks] + (size - ranks) * np.log(rest)
    signals = np.maximum(values[ranks] / rest[:, None] - 1, 0.0)
    costs = np.tril(1 + np.log1p(n * signals / size), -1).sum(axis=1)
    return -(n * fits + size * costs) / 2


def _start(values: Floats, axes: Floats, variances: Floats, rank: int) -> tuple[Floats, Floats]:
    """Return the loadings, as (rank, channels), and the variances of the noise."""
    loadings = (axes[:, :rank] * np.sqrt(np.maximum(values[:rank] - values[rank:].mean(), 0.0))).T
    return loadings, np.maximum(variances - (loadings**2).sum(axis=0), _LEAST_NOISE * variances)


def _improved(sums: Floats, on_inputs: Floats, loadings: Floats, noise: Floats) -> Factors:
    (rank, size), n, first = loadings.shape, max(sums[0, 0], 0.0), len(on_inputs)
    x, z = slice(first), slice(first, None)  # of u; in w, the channels take the factors' place
    means, precisions, doubt = (
        np.vstack([on_inputs, loadings]),
        1 / noise,
        np.eye(first + rank) / (n + 1),
    )
    shape, of_priors = _SHAPE + n / 2, _SHAPE + size / 2

    def given_w() -> tuple[Floats, Floats, Floats]:
        """Return Σ ⟨τ c cᵀ⟩, the precision of z, and the matrix from w to the mean of z."""
        squares = (means * precisions) @ means.T + size * doubt
        inner = np.eye(rank) + squares[z, z]
        pull = np.hstack([-squares[z, x], means[z] * precisions])
        return squares, inner, np.linalg.solve(inner, pull)

    for _ in range(_ROUNDS_OF_VB):
        squares, inner, to_factors = given_w()
        alpha_rates, v_rate = (
            _RATE_OF_ALPHA + squares.diagonal() / 2,
            _RATE_OF_V + precisions.sum() / 2,
        )
        to_u = np.vstack([np.eye(first, len(sums)), to_factors])
        across = to_u @ sums
        matrix = across @ to_u.T + np.diag(of_priors / alpha_rates)
        matrix[z, z] += n * np.linalg.inv(inner)
        doubt = np.linalg.inv(matrix)
        means = doubt @ across[:, z]
        left = np.maximum(sums.diagonal()[z] - np.vecdot(means.T, across[:, z].T), 0.0)
        rates = (of_priors / v_rate + left) / 2
        precisions = shape / rates

    squares, inner, to_factors = given_w()
    form = np.block(
        [[squares[x, x], -means[x] * precisions], [-(means[x] * precisions).T, np.diag(precisions)]]
    )
    natural = as_natural(form - to_factors.T @ inner @ to_factors)
    mean_log_v, kl_of_v = _gamma(of_priors, np.array([v_rate]), _RATE_OF_V)
    mean_log_alpha, kl_of_alpha = _gamma(of_priors, alpha_rates, _RATE_OF_ALPHA)
    mean_log, kl = _gamma(shape, rates, (v := of_priors / v_rate) / 2)
    natural[0] += (mean_log.sum() - _log_determinant(inner)) / 2
    kl += kl_of_v + kl_of_alpha + size * _SHAPE * (np.log(v) - mean_log_v[0])
    kl += (of_priors / alpha_rates) @ squares.diagonal() / 2
    kl += size * (_log_determinant(matrix) - mean_log_alpha.sum() - len(matrix)) / 2
    return Factors(rank, natural, kl + float(np.log(1 + highest_rank(size))))


def _gamma(shape: float, rates: Floats, prior_rate: float) -> tuple[Floats, float]:
    """Return each ⟨log⟩, and the KL term of them all."""
    mean_log, kl = gamma.mean_log_and_kl(shape + 0 * rates, rates, _SHAPE, prior_rate + 0 * rates)
    return mean_log, float(kl.sum())


def _log_determinant(matrix: Floats) -> float:
    return 2 * float(np.log(lower_root(matrix).diagonal()).sum())
