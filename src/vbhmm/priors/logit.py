"""The posterior of multinomial logits, each of which takes the place of a Dirichlet row.

At a step with the inputs x, a row leads to state j with the probability exp(z_j) / Σ_k exp(z_k),
where z_j = β_j · x. The prior and the posterior of a row's coefficients are both Gaussian.

⟨log Σ exp z⟩ has no closed form. For any probabilities a, Jensen's inequality bounds it:

    ⟨log Σ_k exp z_k⟩ = a·⟨z⟩ + ⟨log Σ_k exp(z_k − a·z)⟩ ≤ log Σ_k exp(⟨z_k⟩ + ½ Var(z_k − a·z)).

So F̄ stays a bound on the evidence. Here a is the row's mean probabilities, near which the bound is
tightest. With p the shares of the terms of that sum, and γ the expected visits to the row, the
best precision is the prior's plus Σ_k (e_k − a)(e_k − a)ᵀ ⊗ G_k, for G_k = Σ_t γ_t p_tk x_t x_tᵀ.

A posterior is kept as its means and a root of each G_k: for each row and state, a table of shape
(1 + Q, Q), where Q is the width of the design. Any numbers in such tables are a valid posterior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, zeta

from vbhmm.common.arrays import TINY, Flags, Floats, Ints, log, lower_root, normalise
from vbhmm.common.batch import Batch

EFFECT_SD = 2.5  # the prior's, of the effect of a standardised input on the log-odds of two states
USUAL_PRIOR, SMALLEST_PRIOR = 0.5, 0.1  # of the Dirichlet that the intercepts' prior follows
# The shares of a step that are tried in turn. G also moves a, so its step need not gain at all.
_OF_CURVATURES, _OF_MEANS = [0.25**n for n in range(3)], [0.25**n for n in range(7)]
_LONGEST_STEP = 10.0  # of a coefficient; where a row has no curvature, Newton's has no bound
_ROUNDING = 1e-13  # of a row's part of F̄


class LogitPrior(NamedTuple):
    """A Gaussian for the coefficients of each row."""

    allowed: Flags  # (rows, K)
    means: Floats  # (rows, K, Q)
    precision: Floats  # (rows, K · Q, K · Q)
    log_determinant: Floats

    @classmethod
    def of(cls, allowed: Flags, means: Floats, precision: Floats) -> "LogitPrior":
        return cls(allowed, means, precision, np.linalg.slogdet(precision)[1])

    @classmethod
    def like(cls, dirichlet: Floats, width: int) -> "LogitPrior":
        """A Dirichlet is normalised gammas. An intercept has the moments of one's logarithm."""
        shapes = np.where(allowed := dirichlet > 0, dirichlet, 1.0)
        means = np.zeros((*shapes.shape, width))
        precisions = np.full(means.shape, 2 / EFFECT_SD**2)
        means[..., 0], precisions[..., 0] = digamma(shapes), 1 / zeta(2, shapes)
        flat = precisions.reshape(len(means), -1)
        return cls.of(allowed, means, flat[..., None] * np.eye(flat.shape[1]))

    def take(self, rows: Ints) -> "LogitPrior":
        return LogitPrior._make(part[rows] for part in self)

    def pull(self, means: Floats) -> Floats:
        """Return the gradient of −log prior at these means."""
        offsets = (means - self.means).reshape(len(means), -1, 1)
        return (self.precision @ offsets).reshape(means.shape)


@dataclass
class LogitRows(Batch):
    """Posteriors of rows, at the distinct inputs of the data."""

    number: Ints  # among the rows of the prior
    means: Floats  # (rows, K, Q)
    curvatures: Floats  # (rows, K, Q, Q): G
    covariance: Floats  # (rows, K · Q, K · Q)
    kl: Floats
    log_weights: Floats  # (rows, K, tables): below ⟨log probability⟩; finite if forbidden
    shares: Floats  # p

    def evidence(self, moves: Floats) -> Floats:
        """Return each row's part of −F̄, for these expected moves."""
        return np.vecdot(moves, self.log_weights).sum(axis=1) - self.kl


def softmax(scores: Floats, allowed: Flags) -> tuple[Floats, Floats]:
    """Of (rows, K, tables) along the states: the shares, and the logarithm of the sum."""
    shares = scores + log(allowed.astype(float))[..., None]
    shares -= (peak := shares.max(axis=-2, keepdims=True))
    total = np.exp(shares, out=shares).sum(axis=-2, keepdims=True)
    shares /= total
    return shares, np.log(total) + peak


class Logit:
    """The arithmetic of some rows at the distinct `inputs` of the data.

    Wherever it takes `moves`, those are the expected ones, as (rows, K, tables).
    """

    def __init__(self, prior: LogitPrior, inputs: Floats) -> None:
        self.prior, self.inputs, (_, size, width) = prior, inputs, prior.means.shape
        self.shape = len(prior.means), size, 1 + width, width
        self._squares = (inputs[:, :, None] * inputs[:, None]).reshape(len(inputs), -1)

    def without_effects(self, counts: Floats, weights: Floats) -> Floats:
        """A posterior with about these counts of moves. `weights` has one for each input."""
        tables, seen = np.zeros(self.shape), counts + USUAL_PRIOR
        offset = np.where(self.prior.allowed, self.prior.means[..., 0] - np.log(seen), 0.0)
        offset = offset.sum(axis=1) / self.prior.allowed.sum(axis=1)
        intercepts = np.log(seen) + offset[:, None]
        tables[..., 0, 0] = np.where(self.prior.allowed, intercepts, self.prior.means[..., 0])
        square = (normalise(weights) @ self._squares).reshape(self.shape[-1], -1)
        tables[..., 1:, :] = np.sqrt(seen)[..., None, None] * lower_root(square)
        return tables

    def rows(self, tables: Floats) -> LogitRows:
        """Of a batch of posteriors, one after another."""
        tables = tables.reshape(-1, *self.shape[1:])
        number, roots = np.arange(len(tables)) % self.shape[0], tables[:, :, 1:]
        return self._rows(number, tables[:, :, 0].copy(), roots @ roots.mT)

    def _rows(self, number: Ints, means: Floats, curvatures: Floats) -> LogitRows:
        prior, (n_rows, size, width) = self.prior.take(number), means.shape
        curvatures = curvatures * prior.allowed[..., None, None]
        contrasts = np.eye(size) - normalise(curvatures[..., 0, 0] + TINY * prior.allowed)[:, None]
        pairs = (contrasts[..., None] * contrasts[:, :, None]).reshape(n_rows, size, -1)
        blocks = (pairs.mT @ curvatures.reshape(n_rows, size, -1)).reshape(
            -1, size, size, width, width
        )
        precision = prior.precision + blocks.swapaxes(2, 3).reshape(n_rows, size * width, -1)
        covariance = np.linalg.inv(precision).astype(float)
        blocks = covariance.reshape(n_rows, size, width, size, width).swapaxes(2, 3)
        halves = (pairs @ blocks.reshape(n_rows, size**2, -1)).reshape(n_rows * size, -1) / 2
        kl = (prior.precision * covariance).sum(axis=(1, 2)) - size * width
        kl += (prior.pull(means) * (means - prior.means)).sum(axis=(1, 2))
        kl = (kl + np.linalg.slogdet(precision)[1] - prior.log_determinant) / 2
        scores = (means.reshape(-1, width) @ self.inputs.T).reshape(n_rows, size, -1)
        raised = (halves @ self._squares.T).reshape(scores.shape)
        shares, log_total = softmax(np.add(raised, scores, out=raised), prior.allowed)
        scores -= log_total
        return LogitRows(number, means, curvatures, covariance, kl, scores, shares)

    def gradient(self, rows: LogitRows, moves: Floats) -> Floats:
        """Of −F̄ in the means."""
        prior, expected = self.prior.take(rows.number), moves.sum(1, keepdims=True) * rows.shares
        return (moves - expected) @ self.inputs - prior.pull(rows.means)

    def improved(self, rows: LogitRows, moves: Floats) -> Floats:
        """The M-step: one step in G and one of Newton's in the means. Neither raises F̄."""
        visits, size = moves.sum(axis=1), self.shape[1]
        expected = visits[:, None] * rows.shares
        wanted = (expected @ self._squares).reshape(rows.curvatures.shape)
        # The plain update overshoots by the factor 1 + Var / 2, which is large for a rare move.
        spread = np.log(np.maximum(rows.shares, TINY)) - rows.log_weights
        spread = np.vecdot(expected, np.maximum(spread, 0.0)) / (expected.sum(axis=-1) + TINY)
        change = (wanted - rows.curvatures) / (1 + spread[..., None, None])
        rows = self._along(rows, moves, np.zeros(rows.means.shape), change, _OF_CURVATURES)

        matrix = self.prior.take(rows.number).precision + information(
            rows.shares, visits, self.inputs
        )
        step = newton(matrix, self.gradient(rows, moves))
        rows = self._along(rows, moves, step, np.zeros(change.shape), _OF_MEANS)
        tables = np.concatenate([rows.means[:, :, None], lower_root(rows.curvatures)], axis=2)
        return tables.reshape(-1, self.shape[0], size, *self.shape[2:])

    def _along(
        self, rows: LogitRows, moves: Floats, step: Floats, change: Floats, shares: list[float]
    ) -> LogitRows:
        """Each row goes as far along these as lowers F̄, if at all."""

        least, left = rows.evidence(moves), np.arange(len(moves))
        least -= _ROUNDING * (1 + np.abs(least))
        for share in shares:
            means = rows.means[left] + share * step[left]
            tried = self._rows(
                rows.number[left], means, rows.curvatures[left] + share * change[left]
            )
            gains = tried.evidence(moves[left]) >= least[left]
            rows.put(left[gains], tried.take(gains))
            if not len(left := left[~gains]):
                break
        return rows


def information(shares: Floats, visits: Floats, inputs: Floats) -> Floats:
    """(rows, K · Q, K · Q): Σ visits · (diag p − p pᵀ) ⊗ x xᵀ, which is Fisher's."""
    (n_rows, size, n_tables), width = shares.shape, inputs.shape[1]
    weighted = np.sqrt(visits)[:, None] * np.ascontiguousarray(inputs.T)
    spread = (shares[:, :, None] * weighted[:, None]).reshape(n_rows, -1, n_tables)
    own = (spread @ weighted.mT).reshape(n_rows, size, width, 1, width)
    blocks = (own * np.eye(size)[:, None, :, None]).reshape(n_rows, size * width, -1)
    return blocks - spread @ spread.mT


def newton(matrix: Floats, gradient: Floats) -> Floats:
    """The step for each row, shaped as its gradient."""
    step = np.linalg.solve(matrix, gradient.reshape(len(matrix), -1, 1))
    longest = np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1.0)
    return (step / longest).reshape(gradient.shape)
