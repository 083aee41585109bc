"""The variational free energy as a function of the Dirichlet posterior.

For a posterior r(θ) with parameters u, the best q(Y) is a Boltzmann chain with weights
exp⟨log θ⟩ (Hosino et al., eq. 9). Putting it in leaves

    F̄(u) = −Σ count · log Z(sequence) + KL(r ‖ prior),

and one step of VB-EM is u ← prior + N(u), where N are that chain's expected counts.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.dirichlet import DirichletRows
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.forward_backward import Mapper, distinct_log_weights, expected_counts
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Counts, Weights
from vbhmm.study.experiments.lockstep import batched

# The rounding error of F̄ stays below this many times (|F̄| + the number of counted steps).
RELATIVE_ROUNDING = 2e-15


class Points(NamedTuple):
    """A batch of posteriors. Vectors hold the D entries that the prior allows."""

    counts: Floats  # (B, D): the posterior minus the prior
    free_energy: Floats  # (B,)
    expected: Floats  # (B, D): N, the counts after one more step of VB-EM

    def take(self, chosen: np.ndarray) -> "Points":
        return Points(*(part[chosen] for part in self))

    def put(self, chosen: np.ndarray, other: "Points") -> None:
        for part, values in zip(self, other, strict=True):
            part[chosen] = values

    def or_lower(self, other: "Points") -> "Points":
        """For each member, whichever of the two has the lower free energy."""
        lower = other.free_energy < self.free_energy
        result = Points(*map(np.copy, self))
        result.put(lower, other.take(lower))
        return result


class Objective:
    """F̄ for one data set and one prior. A prior of zero forbids its entry."""

    def __init__(self, trellis: Trellis, prior: Counts, mapper: Mapper = map) -> None:
        self.trellis, self.prior, self._mapper = trellis, prior, mapper
        self.n_states, n_symbols = prior.emission.shape
        self._allowed = np.flatnonzero(prior.flat())
        self._prior = prior.flat()[self._allowed]
        row_sizes = [self.n_states] * (1 + self.n_states) + [n_symbols] * self.n_states
        self._rows = DirichletRows(
            self._prior, np.repeat(range(len(row_sizes)), row_sizes)[self._allowed]
        )
        self.size = len(self._allowed)
        self.prior_key = prior.flat().tobytes()
        self._data: Floats | None = None
        self.total_steps: Any = float(trellis.counts[trellis.owner] @ trellis.lengths)

    def with_counts(self, counts: Floats) -> "Objective":
        """The objective for the same distinct sequences, each seen this often."""
        trellis = copy(self.trellis)
        trellis.counts = counts
        return Objective(trellis, self.prior, self._mapper)

    def pooled(self, objectives: Sequence["Objective"], sizes: list[int]) -> "Objective":
        """One objective for a batch in which so many members belong to each of these."""
        pool = copy(self)
        pool._data = np.repeat([each.trellis.counts for each in objectives], sizes, axis=0)
        pool.total_steps = np.repeat([each.total_steps for each in objectives], sizes)
        return pool

    def pack(self, counts: Counts) -> Floats:
        return counts.flat()[..., self._allowed]

    def unpack(self, vector: Floats, forbidden: float = 0.0) -> Counts:
        flat = np.full((*vector.shape[:-1], sum(part.size for part in self.prior)), forbidden)
        flat[..., self._allowed] = vector
        return Counts.from_flat(flat, self.n_states)

    def rounding(self, free_energy: Floats) -> Floats:
        """A bound on the rounding error of these values, in nats."""
        return RELATIVE_ROUNDING * (np.abs(free_energy) + self.total_steps) + 1e-11

    def _weights_and_kl(self, counts: Floats) -> tuple[Weights, Floats]:
        mean_log, kl = self._rows.mean_log_and_kl(self._prior + counts)
        weights = Weights.of(self.unpack(mean_log, forbidden=-np.inf))
        return weights if self._data is None else weights._replace(
            data=_for_each(counts, self._data)
        ), kl

    def kl(self, counts: Floats) -> Floats:
        """The second term of F̄."""
        return self._rows.mean_log_and_kl(self._prior + counts)[1]

    def log_weights(self, counts: Counts) -> Floats:
        """log Z of each distinct sequence under this one posterior."""
        weights = self._weights_and_kl(self.pack(counts)[None])[0]
        return distinct_log_weights(self.trellis, weights)[0]

    @batched
    def evaluate(self, counts: Floats) -> Points:
        # No entry can be used more often than there are steps; far beyond that, F̄ is rounding.
        counts = np.clip(counts, 0.0, _for_each(counts, np.reshape(self.total_steps, (-1, 1))))
        weights, kl = self._weights_and_kl(counts)
        log_weight, expected = expected_counts(self.trellis, weights, self._mapper)
        return Points(counts, kl - log_weight, self.pack(expected))

    def curvature(self, counts: Floats) -> tuple[Floats, Floats]:
        """C = ∂N/∂⟨log θ⟩, and a root L of the Fisher matrix ∂⟨log θ⟩/∂u. Both are (B, D, D)."""
        covariance = count_covariance(self.trellis, self._weights_and_kl(counts)[0])
        allowed = covariance[:, self._allowed[:, None], self._allowed]
        return allowed, self._rows.fisher_root(self._prior + counts)


def _for_each(counts: Floats, per_member: Floats) -> Floats:
    """A step may evaluate several trials for each member, which then lie next to each other."""
    return np.repeat(per_member, len(counts) // len(per_member), axis=0)
