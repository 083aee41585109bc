"""What it costs to use the paths of a model that gives the true distribution.

A model is a `Counts` of probabilities. It may have a first axis over a batch.
"""

import numpy as np
from scipy.special import digamma

from vbhmm.common.arrays import TINY, Floats
from vbhmm.inference.layout import Counts
from vbhmm.priors.dirichlet import log_gamma_remainder

# Counts are polynomials in the probabilities, so an imaginary step gives exact derivatives.
STEP = 1e-30j


def expected_counts(model: Counts, n: float, length: int) -> Counts:
    # By doubling, so that a million steps take sixty products.
    state, power = n * model.start[..., None, :], model.transition
    leaving, within_power = np.zeros_like(state), np.eye(power.shape[-1])
    for bit in reversed(f"{length - 1:b}"):
        if bit == "1":
            leaving, state = leaving + state @ within_power, state @ power
        within_power, power = within_power + within_power @ power, power @ power
    leaving, visits = leaving.swapaxes(-1, -2), (leaving + state).swapaxes(-1, -2)
    return Counts(n * model.start, leaving * model.transition, visits * model.emission)


class Price:
    """Σ over rows of Σ N log(N / N₊) − log B(prior + N) + log B(prior), at a model's counts N.

    Take the model's own posterior over paths for q(Y), and the best r(θ) for that. Its entropy
    then cancels against log p₀, and this is left of F̄ + log p₀. So it bounds the minimum above.
    The model has the first `size` of the prior's states, and the others are empty.
    """

    def __init__(self, prior: Counts, size: int, n: float, length: int) -> None:
        own = Counts(prior.start[:size], prior.transition[:size, :size], prior.emission[:size])
        totals = np.hstack([prior.start.sum(), *(part[:size].sum(axis=1) for part in prior[1:])])
        self.n, self.length, self.layout, self.prior = n, length, own.layout, own.flat()
        self.in_row = np.eye(len(totals))[own.layout.rows()]
        # A row's total has the term of an entry, negated. A forbidden entry never has a count.
        self.signs = np.repeat([1.0, -1.0], [len(self.prior), len(totals)])
        self.priors = np.hstack([np.where(self.prior > 0, self.prior, 1.0), totals])
        self._offset = log_gamma_remainder(self.priors)

    def counts(self, model: Floats) -> Floats:
        """Of a flat model: its entries, and then its rows' totals."""
        entries = expected_counts(self.layout.split(model), self.n, self.length).flat()
        return np.concatenate([entries, entries @ self.in_row], axis=-1)

    def __call__(self, model: Floats) -> Floats:
        return self._of_counts(self.counts(model))

    def with_slopes(self, stepped: Floats) -> tuple[float, Floats]:
        """The price and its derivatives, from copies of one model that each took a `STEP`."""
        counts = self.counts(stepped)
        real = counts[0].real
        by_count = self.signs * (np.log(np.maximum(real, TINY)) - digamma(self.priors + real))
        return float(self._of_counts(real)), counts.imag @ by_count / STEP.imag

    def _of_counts(self, counts: Floats) -> Floats:
        """N log N − N − log Γ(a + N) + log Γ(a), with Stirling's large terms cancelled on paper."""
        a = self.priors
        moved = counts * np.log1p(a / np.maximum(counts, TINY))
        remainders = log_gamma_remainder(a + counts) - self._offset
        return (-moved - (a - 0.5) * np.log1p(counts / a) - remainders) @ self.signs
