"""Dirichlet arithmetic for many rows laid end to end in one vector.

With 10¹⁰ counts, log Γ is near 2·10¹¹ and its rounding would show in a slope. The formulas
here cancel the large terms on paper, so only small remainders are computed.
"""

import numpy as np
from scipy.special import digamma, gammaln, xlogy, zeta

from vbhmm.common.arrays import Floats, Ints
from vbhmm.priors.conjugate import Conjugate

# Above this the first omitted terms of the two series are below 1e-17.
_SERIES_FROM = 200.0
PLAIN_UP_TO = 1e4  # the textbook's formulas are several times faster, and round to 1e-10 here


def digamma_remainder(u: Floats) -> Floats:
    """ψ(u) − log u."""
    inverse = 1 / np.maximum(u, _SERIES_FROM)
    square = inverse * inverse
    series = -inverse / 2 - square * (1 / 12 - square * (1 / 120 - square / 252))
    return np.where(u < _SERIES_FROM, digamma(u) - np.log(u), series)


def log_gamma_remainder(u: Floats) -> Floats:
    """log Γ(u) − (u − ½) log u + u."""
    inverse = 1 / np.maximum(u, _SERIES_FROM)
    square = inverse * inverse
    series = np.log(2 * np.pi) / 2 + inverse * (1 / 12 - square * (1 / 360 - square / 1260))
    return np.where(u < _SERIES_FROM, gammaln(u) - (u - 0.5) * np.log(u) + u, series)


def best_log_likelihood(counts: Floats) -> Floats:
    """Of each row of counts, under its own frequencies."""
    total = counts.sum(axis=-1)
    return xlogy(counts, counts).sum(axis=-1) - xlogy(total, total)


class DirichletRows(Conjugate):
    """Independent Dirichlet priors. Entry d has parameter `prior[d]` and lies in row `row[d]`.

    Rows are numbered 0, 1, ... in order. The posterior is u = prior + counts, and η is log θ.
    """

    def __init__(self, prior: Floats, row: Ints) -> None:
        self.row, self.size = row, len(row)
        self._first = row.searchsorted(np.arange(row[-1] + 1))
        # The KL divergence has a term for each entry, and the same term negated for each total.
        self._sign = np.array([1.0, -1.0]).repeat([len(row), len(self._first)])
        self._total = len(row) + row  # where each entry's total lies
        self.set_prior(prior)

    def set_prior(self, prior: Floats) -> None:
        self.prior, self._prior_and_totals = prior, (both := self._with_totals(prior))
        self._log_gamma = gammaln(both)
        self._offset: Floats | None = None

    def under(self, prior: Floats) -> Conjugate:
        other = self.copied()
        other.set_prior(prior)
        return other

    def absorbing(self, other: Conjugate) -> Conjugate | None:
        if not isinstance(other, DirichletRows):
            return None
        rows = np.append(self.row, len(self._first) + other.row)
        return DirichletRows(np.append(self.prior, other.prior), rows)

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        # No entry can be used more often than there are steps; far beyond that, F̄ is rounding.
        return np.minimum(np.maximum(counts, 0.0), n_steps)

    def nudged(self, counts: Floats, amount: float) -> Floats:
        return counts + amount

    def totals(self, u: Floats) -> Floats:
        return np.add.reduceat(u, self._first, axis=-1)

    def _with_totals(self, u: Floats) -> Floats:
        return np.concatenate([u, self.totals(u)], axis=-1)

    def _kl_terms(self, u: Floats, remainder: Floats) -> Floats:
        """(u − a) ψ(u) − log Γ(u) − u, where a is the prior."""
        a = self._prior_and_totals
        return (0.5 - a) * np.log(u) + (u - a) * remainder - log_gamma_remainder(u)

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        """⟨log θ⟩ = ψ(u) − ψ(Σu), and the KL divergence of Hosino et al.'s eq. 10."""
        u, size = self.prior + counts, self.size
        both = self._with_totals(u)
        if both.max() < PLAIN_UP_TO:
            psi = digamma(both)
            terms = (both - self._prior_and_totals) * psi - gammaln(both) + self._log_gamma
            return psi[..., :size] - psi.take(self._total, axis=-1), terms @ self._sign
        remainder = digamma_remainder(both)
        total = self._total
        mean_log = np.log(u / both[..., total]) + remainder[..., :size] - remainder[..., total]
        if self._offset is None:
            a = self._prior_and_totals
            self._offset = (0.5 - a) * np.log(a) - log_gamma_remainder(a)
        kl = ((self._kl_terms(both, remainder) - self._offset) * self._sign).sum(axis=-1)
        return mean_log, kl

    def fisher_root(self, counts: Floats) -> Floats:
        """A row's block is diag ψ′(u) − ψ′(Σu) 11ᵀ: a rank-one change of a diagonal matrix, which
        has a root in closed form."""
        u = self.prior + counts
        trigamma = zeta(2, u)
        scale = np.sqrt(trigamma)
        norm = self.totals(1 / trigamma)
        flatness = np.maximum(1 - zeta(2, self.totals(u)) * norm, 0.0)
        shrink = ((1 - np.sqrt(flatness)) / norm)[..., self.row]
        same_row = self.row[:, None] == self.row
        return np.eye(len(self.row)) * scale[..., None] - same_row * (shrink / scale)[..., None, :]
