"""The posterior of a state's parameters, given that some of them are fixed.

Split the parameters into the fixed φ and the free ψ. The log-density is still η(φ, ψ) · T(x) +
log h(x), with the same T. So the statistics S still sum up the data, and the best posterior is

    r(ψ) = p(ψ | φ) exp(η(φ, ψ) · S) / Z(S).

The rest of a fit sees only ⟨η⟩ under r and KL(r ‖ p). With those two, F̄ bounds the evidence of
the model in which φ is known, and no step of EM raises it. Gaps, rounding and latent variables
act through ⟨η⟩ alone, so they need nothing more.

A family's prior is a product, such as p(sd) p(mean | sd). A fixed parameter drops its factor, and
the other factors stay as they are. `Family.conditional` builds r from these parts:

- `Known` has no free parameter, and `Factors` joins parts that are independent.
- `Curve`, in `quadrature.py`, integrates any one parameter out. It is the default.
- `partly_normal.py` and `stages.py` have the closed forms of normal values and of regressions.

In the shapes below, K counts states, W statistics and P parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import Floats

_NUDGE = 1e-5  # of the root of a statistic, for a finite difference


class Conditional(ABC):
    """This turns statistics into a posterior. A `Family` is the case in which nothing is fixed."""

    @abstractmethod
    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean of η as (..., W), and KL(posterior ‖ prior) as (...)."""

    @abstractmethod
    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        """(K, W) → (K, P): return this quantile of each parameter's posterior."""

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        """(K, W) → (K, P): return the parameters with which a fitted model predicts."""
        return self.quantile(statistics, prior, 0.5)

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        """(..., K, W): return the prior whose log evidence less its price is highest, and that
        price."""
        return prior, 0.0

    def log_evidence(self, statistics: Floats, prior: Floats) -> Floats:
        """(..., W) → (...): return log Z, which leaves out the values' log h(x)."""
        natural, kl = self.expected_natural(statistics, prior)
        return np.vecdot(statistics, natural) - kl

    def fisher_root(self, statistics: Floats, prior: Floats) -> Floats:
        """(..., W) → (..., W, W): return L, with L Lᵀ = ∂⟨η⟩/∂statistics."""
        fisher = jacobian(lambda each: self.expected_natural(each, prior)[0], statistics)
        values, vectors = np.linalg.eigh((fisher + fisher.mT) / 2)
        return vectors * np.sqrt(np.maximum(values, 0.0))[..., None, :]


class Known(Conditional):
    """These parameters are all fixed, and add this term to η."""

    def __init__(self, parameters: Floats, natural: Floats) -> None:
        self._parameters, self._natural = parameters, natural

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return np.broadcast_to(self._natural, statistics.shape), np.zeros(statistics.shape[:-1])

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        return np.tile(self._parameters, (len(statistics), 1))


class Factors(Conditional):
    """η is the sum of a term in the first parameters and one in the last, so their posteriors are
    independent. Only the prior of the first is tuned."""

    def __init__(self, first: Conditional, last: Conditional) -> None:
        self._parts = first, last

    def expected_natural(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats]:
        first, last = (part.expected_natural(statistics, prior) for part in self._parts)
        return first[0] + last[0], first[1] + last[1]

    def quantile(self, statistics: Floats, prior: Floats, probability: float) -> Floats:
        return np.hstack([part.quantile(statistics, prior, probability) for part in self._parts])

    def estimate(self, statistics: Floats, prior: Floats) -> Floats:
        return np.hstack([part.estimate(statistics, prior) for part in self._parts])

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        return self._parts[0].best_prior(statistics, prior)


def jacobian(function: Callable[[Floats], Floats], statistics: Floats) -> Floats:
    """Differentiate it, as (..., outputs, W). A step goes up only, so no count turns negative."""
    steps, here = _NUDGE * np.sqrt(1 + np.abs(statistics)), function(statistics)
    moved = [function(statistics + steps * axis) - here for axis in np.eye(statistics.shape[-1])]
    return np.stack(moved, axis=-1) / steps[..., None, :]
