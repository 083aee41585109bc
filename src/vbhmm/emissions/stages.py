"""The posterior of a regression y ~ N(Bx, Σ) in which some of B and Σ are fixed.

A channel's coefficients are b + Nγ, where b meets its fixed values, the columns of N are
orthonormal, and γ is free. Write u = y − b · x. The density of the channels is then taken as a
product of *stages*:

- First come the channels whose sds and correlations are all fixed. Their γ are jointly normal.
- Each other channel is a regression, with a precision τ, of its u on Nᵀx and on the u of its
  *parents*. Those are the earlier channels, but for any whose correlation with it is fixed at zero.
  It has the prior of `normal_gamma.py`, as if the parents were further inputs.

The stages share no parameter, so the posterior is their product, and it is exact. That takes an
order of the channels in which the stages give just the model that was asked for:

- Only a first stage has marginal sds as its parameters, so the fixed sds and their correlations
  must be one whole block. No other correlation is a stage's parameter, unless it is zero.
- A stage inherits its parents' dependence on x, which its own γ must be able to undo. So a
  coefficient that is free for a parent must be free for the child.
- It inherits their correlations too. So its other earlier channels must be independent of them.

In every stage, with w = (x, y) and c = (−γ, 1), the noise is √τ cᵀE w for a known table E.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from vbhmm.common.arrays import Flags, Floats, Ints, diagonal, lower_root
from vbhmm.common.errors import InputError
from vbhmm.emissions import gamma
from vbhmm.emissions.conditional import Conditional
from vbhmm.emissions.measured import WEIGHTS
from vbhmm.emissions.normal_gamma import SHAPE
from vbhmm.emissions.normal_wishart import deblurred
from vbhmm.emissions.products import as_matrix, as_natural, as_statistics
from vbhmm.emissions.units import FINEST
from vbhmm.priors.hyperpriors import Grid

_LEAST_EIGENVALUE = -1e-9  # of fixed correlations, which may have been rounded
_DRAWS = 20_000  # from several stages; a 2.5% quantile is then off by about 0.02 posterior sds


class Channel(NamedTuple):
    """This is what is fixed of one channel, in standard units."""

    name: str
    is_free: Flags  # for each coefficient in the data's units
    offset: Floats  # b
    basis: Floats  # Nᵀ
    deviation: float  # NaN if it is learned
    blur: float
    variances: Grid  # among which its prior is chosen


class _Stage(NamedTuple):
    table: Floats  # E, as (channels, entries of c, entries of w)
    channel: int | None  # whose τ is free; the first block has τ = 1
    log_factor: float = 0.0  # of that block's density

    def products(self, sums: Floats) -> Floats:
        """Return the sum of E w wᵀEᵀ, from that of w wᵀ."""
        return (self.table @ sums[..., None, :, :] @ self.table.mT).sum(axis=-3)

    def with_prior(self, sums: Floats, weight: Floats, variance: Floats) -> Floats:
        """Add the prior to the `products`. Where τ is known, a 1 keeps them definite."""
        size, last = self.table.shape[1], 1.0 if self.channel is None else variance[..., None]
        added = np.where(np.arange(size) < size - 1, weight[..., None], last)
        return self.products(sums) + added[..., None] * np.eye(size)


class RegressionStages(Conditional):
    """`correlations` is (D, D), with NaN for what is learned. `as_parameters` turns B and Σ, each
    with a leading axis, into rows of parameters."""

    def __init__(
        self,
        channels: Sequence[Channel],
        correlations: Floats,
        as_parameters: Callable[[Floats, Floats], Floats],
    ) -> None:
        self._channels, self._as_parameters = channels, as_parameters
        self._n_inputs, n_channels = len(channels[0].offset), len(channels)
        # For each channel, the rows that turn w into its u and into its Nᵀx.
        targets = np.hstack([[-each.offset for each in channels], np.eye(n_channels)])
        inputs = [np.pad(each.basis, ((0, 0), (0, n_channels))) for each in channels]
        deviations = np.array([each.deviation for each in channels])
        block = _block(~np.isnan(deviations), correlations)
        self._stages = [
            _Stage(np.vstack([inputs[d], targets[[*parents, d]]])[None], d)
            for d, parents in _parents(channels, correlations)
        ]
        if len(block):
            covariance = (correlations * np.outer(deviations, deviations))[np.ix_(block, block)]
            self._stages.append(_of_block(targets[block], [inputs[d] for d in block], covariance))

    def _prior_of(self, stage: _Stage, prior: Floats) -> tuple[Floats, Floats]:
        """Return the weight of the coefficients' prior, and the variance of the noise's."""
        entries = diagonal(as_matrix(prior))
        return entries[..., 0], entries[..., self._n_inputs + (stage.channel or 0)]

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        sums, shape = as_matrix(statistics), SHAPE + statistics[..., 0] / 2
        form, (constant, kl) = np.zeros(sums.shape), np.zeros((2, *shape.shape))
        for stage in self._stages:
            weight, variance = self._prior_of(stage, prior)
            root = lower_root(stage.with_prior(sums, weight, variance))
            inverse, squares = np.linalg.inv(root), diagonal(root) ** 2
            # Its last row becomes the mean of c, times the root of the mean of τ.
            inverse[..., -1, :] *= self._last_noise(stage, root, shape)[..., None]
            second = inverse.mT @ inverse  # ⟨τ c cᵀ⟩
            form += (stage.table.mT @ second[..., None, :, :] @ stage.table).sum(axis=-3)
            surprise = weight[..., None] * diagonal(second)
            kl += (surprise - 1 + np.log(squares / weight[..., None]))[..., :-1].sum(axis=-1) / 2
            constant += stage.log_factor
            if stage.channel is not None:
                rate = squares[..., -1] / 2
                mean_log, of_precision = gamma.mean_log_and_kl(shape, rate, SHAPE, variance / 2)
                constant, kl = constant + mean_log / 2, kl + of_precision
        natural = as_natural(form)
        natural[..., 0] += constant
        return natural, kl

    @staticmethod
    def _last_noise(stage: _Stage, root: Floats, standard_gamma: Floats) -> Floats:
        """Return √τ times the root's last entry, where τ is this gamma variable over its rate."""
        return root[..., -1, -1] if stage.channel is None else np.sqrt(2 * standard_gamma)

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        """Each state chooses for itself. Given the weight, the stages choose independently."""
        sums, shape = as_matrix(statistics)[..., None, :, :], SHAPE + statistics[..., :1] / 2
        weights, total = WEIGHTS.values, np.zeros((*statistics.shape[:-1], len(WEIGHTS.values)))
        entries = np.empty((*total.shape, sums.shape[-1]))  # of the prior, for each weight
        entries[:] = diagonal(as_matrix(prior))[..., None, :]
        entries[..., : self._n_inputs] = weights[:, None]
        prices = total + WEIGHTS.prices
        for stage in self._stages:
            variances, of_variances = self._channels[stage.channel or 0].variances
            root = lower_root(stage.with_prior(sums, weights, variances[:1]))
            squares = diagonal(root) ** 2
            total -= np.log(squares[..., :-1] / weights[:, None]).sum(axis=-1) / 2
            if stage.channel is None:
                total -= squares[..., -1] / 2
                continue
            rates = squares[..., -1:] + (variances - variances[0])
            evidence = SHAPE * np.log(variances) - shape[..., None] * np.log(rates)
            chosen = (evidence - of_variances).argmax(axis=-1)
            total += np.take_along_axis(evidence, chosen[..., None], axis=-1)[..., 0]
            prices += of_variances[chosen]
            entries[..., self._n_inputs + stage.channel] = variances[chosen]
        is_best = np.arange(len(weights)) == (total - prices).argmax(axis=-1)[..., None]
        best = (entries * is_best[..., None]).sum(axis=-2)
        price = (prices * is_best).sum(axis=(-2, -1))
        return as_statistics(best[..., None] * np.eye(best.shape[-1])), price

    def _parameters(
        self, statistics: Floats, prior: Floats, normal: Floats, standard_gamma: Floats
    ) -> Floats:
        """Turn standard variables into one state's parameters, with the blur taken out.

        `normal` has a column for each γ, and `standard_gamma` one for each stage.
        """
        sums, rows = as_matrix(statistics), []
        blur = np.zeros(len(sums))
        blur[self._n_inputs :] = FINEST**2 * diagonal(sums)[self._n_inputs :]
        blur[self._n_inputs :] += [statistics[0] * each.blur for each in self._channels]
        for stage, of_precision in zip(self._stages, standard_gamma.T, strict=True):
            products = stage.with_prior(sums, *self._prior_of(stage, prior))
            if stage.channel is not None:
                products = deblurred(products, stage.products(np.diag(np.maximum(blur, 0.0))))
            root = lower_root(products)
            noise, normal = np.split(normal, [len(root) - 1], axis=1)
            last = np.broadcast_to(self._last_noise(stage, root, of_precision), len(noise))
            scaled = np.column_stack([noise, last]) @ np.linalg.inv(root)  # √τ c
            rows.append((scaled @ stage.table).swapaxes(0, 1))
        of_inputs, of_channels = np.split(np.hstack(rows), [self._n_inputs], axis=-1)
        mixing = np.linalg.inv(of_channels)
        return self._as_parameters(-mixing @ of_inputs, mixing @ mixing.mT)

    @property
    def _n_coefficients(self) -> int:
        return sum(stage.table.shape[1] - 1 for stage in self._stages)

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        """Each stage has the mean of its coefficients and of its precision."""
        zeros, ones = np.zeros((1, self._n_coefficients)), np.ones((1, len(self._stages)))
        states = zip(*np.broadcast_arrays(statistics, prior), strict=True)
        return np.vstack([self._parameters(s, p, zeros, ones * _shape(s)) for s, p in states])

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """One stage has closed forms. Several mix their parameters, so they are sampled."""
        states = zip(*np.broadcast_arrays(statistics, prior), strict=True)
        find = self._closed_form if len(self._stages) == 1 else self._sampled
        return np.array([find(s, p, probability) for s, p in states])

    def _closed_form(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """The first row is the estimate, the last moves τ, and each other moves one γ by an sd."""
        size, shape = self._n_coefficients, _shape(statistics)
        of_precision = np.append(np.full(size + 1, shape), gammaincinv(shape, 1 - probability))
        rows = self._parameters(
            statistics, prior, np.eye(size + 2, size, -1), of_precision[:, None]
        )
        is_known = self._stages[0].channel is None
        reach = ndtri(probability) if is_known else stdtrit(2 * shape, probability)
        return rows[-1] + reach * np.linalg.norm(rows[1:-1] - rows[0], axis=0)

    def _sampled(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        rng = np.random.default_rng(0)
        normal = rng.normal(size=(_DRAWS, self._n_coefficients))
        of_precision = rng.gamma(_shape(statistics), size=(_DRAWS, len(self._stages)))
        drawn = self._parameters(statistics, prior, normal, of_precision)
        return np.quantile(drawn, probability, axis=0)


def _shape(statistics: Floats) -> float:
    return SHAPE + max(float(statistics[0]), 0.0) / 2


def _of_block(targets: Floats, inputs: list[Floats], covariance: Floats) -> _Stage:
    """Whiten the channels, and turn γ so that its prior is the same in every direction."""
    whitening = np.linalg.inv(lower_root(covariance)).astype(float)
    channel = np.repeat(np.arange(len(inputs)), [len(each) for each in inputs])
    free = whitening[:, channel, None] * np.vstack(inputs)
    free = np.linalg.inv(np.linalg.cholesky((free @ free.mT).sum(axis=0))) @ free
    table = np.concatenate([free, (whitening @ targets)[:, None]], axis=1)
    return _Stage(table, None, float(np.log(diagonal(whitening)).sum()))


def _block(has_sd: Flags, correlations: Floats) -> Ints:
    """Return the channels whose sds are fixed, if they form a whole block."""
    block, is_inside = np.flatnonzero(has_sd), np.outer(has_sd, has_sd)
    is_outside = ~is_inside & ~np.eye(len(has_sd), dtype=bool)
    if np.isnan(correlations[is_inside]).any() or (np.abs(correlations[is_outside]) > 0).any():
        raise InputError(
            "two fixed sds need a fixed correlation, and a correlation other than 0 needs both "
            "sds fixed. Only a whole block of a covariance leaves a conjugate prior for the rest"
        )
    if (np.linalg.eigvalsh(correlations[np.ix_(block, block)]) < _LEAST_EIGENVALUE).any():
        raise InputError("no covariance has these correlations")
    return block


def _parents(channels: Sequence[Channel], correlations: Floats) -> Iterator[tuple[int, list[int]]]:
    """Yield each channel whose sd is learned with its parents, from the last stage to the first.

    Any channel that may come last will do, as leaving it out breaks no rule among the others.
    """
    left = list(range(len(channels)))
    while candidates := [d for d in reversed(left) if np.isnan(channels[d].deviation)]:
        causes = []
        for d in candidates:
            parents = [e for e in left if np.isnan(correlations[d, e])]
            others = [e for e in left if correlations[d, e] == 0]
            freer = [e for e in parents if (channels[e].is_free & ~channels[d].is_free).any()]
            if freer:
                causes.append(
                    f"{channels[d].name!r} has a fixed mean or coefficient that is learned for "
                    f"{channels[freer[0]].name!r}"
                )
            elif (correlations[np.ix_(parents, others)] != 0).any():
                causes.append(f"{channels[d].name!r} has a correlation fixed at 0")
            else:
                left.remove(d)
                yield d, parents
                break
        else:
            raise InputError(
                "the likelihood does not split into one regression after another, and so has no "
                "conjugate prior. Its last channel must have a learned sd, and be free to follow "
                f"the others, but {', and '.join(causes)}. Fix more, or fix the correlations at 0"
            )
