"""The variational free energy, or negative ELBO, as a function of the posterior r(θ).

The equations are those of Hosino, Watanabe and Watanabe, "Stochastic Complexity of Variational
Bayesian Hidden Markov Models". Their eq. 7, before the data are averaged out and nS taken off, is

    F̄ = −Σ ⟨log p(X, Y | θ) − log q(Y)⟩ + KL(r ‖ prior).

Eq. 6 gives the best q(Y) for any r. For an HMM that is eq. 9: a Boltzmann chain with the weights
exp⟨log θ⟩, which sum to Z over the paths of a sequence. Putting it in leaves

    F̄ = −Σ count · log Z(sequence) + KL(r ‖ prior).

Eq. 5 gives the best r for any q: the prior plus N, the expected counts under q. So r is kept as
the counts that were added to the prior, and a step of VB-EM is counts ← N(counts).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.batch import Batch
from vbhmm.common.threads import ONE_THREAD, Threads
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.emissions.tuning import Tuning
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.forward_backward import expected_counts, log_weights
from vbhmm.inference.layout import Counts
from vbhmm.inference.memory import batches
from vbhmm.inference.recursion import counted_in_batch, suits_batch
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.priors.conjugate import Conjugate, Held, Priced, Tuned
from vbhmm.priors.dirichlet import DirichletRows

# The rounding error of F̄ stays below the first times (|F̄| + the counted steps), plus the second.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 2e-15, 2e-10
_GROUPS_IN_STORE = 4  # an array of a group then takes 8 MB
Answer = TypeVar("Answer")
Start = TypeVar("Start")  # of a descent
End = TypeVar("End")


@dataclass
class Points(Batch):
    """A batch of posteriors. Vectors hold the D entries that the prior allows."""

    counts: Floats  # (B, D): the posterior minus the prior
    free_energy: Floats  # (B,)
    expected: Floats  # (B, D): N, the counts after one more step of VB-EM

    def or_lower(self, other: "Points") -> "Points":
        """For each member, whichever of the two has the lower free energy."""
        if (lower := other.free_energy < self.free_energy).all():
            return other
        result = Points(*map(np.copy, self))
        result.put(lower, other.take(lower))
        return result


class Fit(NamedTuple):
    counts: Counts  # the posterior minus the prior
    free_energy: float
    converged: bool


class BaseObjective(ABC, Generic[Start, End]):
    """What a descent needs of a free energy: it is a function of vectors of `size` counts."""

    size: int
    conjugate: Conjugate
    n_nodes: int  # of the data's trellises, which sets the price of a pass
    total_steps: Any
    has_natural_steps = True  # a step of EM follows the natural gradient, as L-BFGS needs

    @abstractmethod
    def pack(self, start: Start, /) -> Floats: ...

    def pack_all(self, starts: list[Start]) -> Floats:
        return np.array([self.pack(start) for start in starts])

    @abstractmethod
    def as_fit(self, vector: Floats, free_energy: float, converged: bool) -> End: ...

    @abstractmethod
    def groups(self, n_members: int) -> list[slice]:
        """Large models go a few at a time, because a step takes some 30 arrays of their size."""

    @abstractmethod
    def _evaluate(self, counts: Floats) -> Points: ...

    def evaluate(self, counts: Floats) -> Points:
        """Eq. 7 at these posteriors, and the counts of eq. 5 under the q(Y) of eq. 6."""
        if len(groups := self.groups(len(counts))) == 1:
            return self._evaluate(counts)
        points = Points(np.empty(counts.shape), np.empty(len(counts)), np.empty(counts.shape))
        for group in groups:
            points.put(group, self._evaluate(counts[group]))
        return points

    def take_step(self, step: Callable[..., Answer], points: Points, stride: Floats) -> Answer:
        """A descent does all its work here and in `evaluate`, for a subclass to schedule."""
        return step(self, points, stride)

    def rounding(self, free_energy: Floats) -> Floats:
        """A bound on the rounding error of these values, in nats."""
        return _RELATIVE_ROUNDING * (np.abs(free_energy) + self.total_steps) + _ABSOLUTE_ROUNDING


class Constraints(NamedTuple):
    """Beyond the prior. The last two are the arguments of `Held`, for every entry."""

    obeys_known_states: bool = False
    is_held: Counts | None = None
    known: Counts | None = None


NO_CONSTRAINTS, NO_TUNING = Constraints(), Tuning()


class Objective(BaseObjective[Counts, Fit]):
    """F̄ for one prior and one set of distinct sequences. A prior of zero forbids its entry.

    With `tuning`, parts of the prior are chosen for each posterior, and F̄ includes their price.
    """

    may_prune = False

    def __init__(
        self,
        trellis: Trellis,
        emissions: Emissions,
        prior: Counts,
        threads: Threads = ONE_THREAD,
        constraints: Constraints = NO_CONSTRAINTS,
        tuning: Tuning = NO_TUNING,
    ) -> None:
        self.trellis, self.emissions, self.prior, self.threads = trellis, emissions, prior, threads
        self.outcomes = OutcomeTable(emissions, trellis.alphabet, constraints.obeys_known_states)
        self.layout = layout = prior.layout
        self.n_states, self.n_nodes = layout.n_states, trellis.n_nodes
        in_chain = np.flatnonzero(prior.flat()[: layout.chain_size])
        in_emission = layout.chain_size + np.flatnonzero(emissions.allowed(prior.emission))
        self._allowed = np.append(in_chain, in_emission)
        self.size, self.rows = len(self._allowed), layout.rows()[self._allowed]
        chain = DirichletRows(prior.flat()[in_chain], self.rows[: len(in_chain)])
        self.conjugate = chain.beside(emissions.conjugate(prior.emission))
        if constraints.is_held and constraints.known:
            is_held = self.pack(constraints.is_held) > 0
            self.conjugate = Held(self.conjugate, is_held, self.pack(constraints.known))
        if tuning.parts:
            self._choose = partial(tuning.chosen, emissions, prior, constraints.is_held)
            self.conjugate = Tuned(self.conjugate, self._chosen)
        self.set_counts(trellis.counts)

    def pruning(self, may_prune: bool) -> Self:
        """A pass that may prune is often far faster, and gives a bound that is seldom higher."""
        other = copy(self)
        other.may_prune = may_prune
        return other

    def held_for(self, counts: Floats) -> Self:
        """With the prior that suits each of these, for a batch of posteriors near them."""
        other = copy(self)
        if isinstance(self.conjugate, Tuned):
            other.conjugate = Priced(*self.conjugate.chosen_for(counts))
        return other

    def _chosen(self, counts: Floats) -> tuple[Floats, Floats]:
        prior, price = self._choose(self.unpack(counts))
        return self.pack(prior), price

    def set_counts(self, seen: Floats) -> None:
        self.seen = seen
        self.total_steps = self.trellis.counted_steps(seen)

    def with_counts(self, seen: Floats) -> Self:
        """The objective for other data: the same distinct sequences, each seen this often.

        With a row for each of several data sets, a batch is divided evenly among them, in order.
        """
        other = copy(self)
        other.set_counts(seen)
        return other

    def pack(self, counts: Counts) -> Floats:
        flat = counts.flat()
        return flat if self.size == flat.shape[-1] else flat[..., self._allowed]

    def unpack(self, vector: Floats, forbidden: float = 0.0) -> Counts:
        if self.size == self.layout.size:
            return self.layout.split(vector.copy())
        flat = np.full((*vector.shape[:-1], self.layout.size), forbidden)
        flat[..., self._allowed] = vector
        return self.layout.split(flat)

    def as_fit(self, vector: Floats, free_energy: float, converged: bool) -> Fit:
        return Fit(self.unpack(vector), free_energy, converged)

    def weights(self, natural: Floats) -> Weights:
        """Eq. 9."""
        return self._weights_of(self.unpack(natural, forbidden=-np.inf))

    def _weights_of(self, logs: Counts) -> Weights:
        start, transition, emission = logs
        return Weights(start, transition, self.outcomes.log_weights(emission), None, self.may_prune)

    def count(self, natural: Floats, seen: Floats) -> tuple[Floats, Floats]:
        """The E-step under the weights of eq. 9: Σ seen · log Z, and N."""
        logs, trellis, outcomes = self.unpack(natural, -np.inf), self.trellis, self.outcomes
        if suits_batch(trellis, logs, outcomes.features is not None):
            given = logs._replace(emission=outcomes.factors(logs.emission))
            total, found = counted_in_batch(trellis, given, outcomes.features, seen, self.threads)
            if np.isfinite(total).all():
                emission = outcomes.of_sums(found.emission, logs.emission)
                return total, self.pack(found._replace(emission=emission))
        weights = self._weights_of(logs)
        total, found = expected_counts(trellis, weights, seen, outcomes.counting, self.threads)
        emission = outcomes.completed(found.emission, logs.emission)
        return total, self.pack(found._replace(emission=emission))

    def _weights_and_kl(self, counts: Floats) -> tuple[Weights, Floats]:
        natural, kl = self.conjugate.mean_natural_and_kl(counts)
        return self.weights(natural), kl

    def _for_each(self, per_data_set: Floats, members: Floats) -> Floats:
        if self.seen.ndim == 1:
            return per_data_set
        return np.repeat(per_data_set, len(members) // len(self.seen), axis=0)

    def kl(self, counts: Floats) -> Floats:
        """The second term of F̄."""
        return self.conjugate.mean_natural_and_kl(counts)[1]

    def log_weights(self, counts: Counts) -> Floats:
        """log Z of each distinct sequence under this one posterior."""
        return log_weights(self.trellis, self._weights_and_kl(self.pack(counts)[None])[0])[0]

    def free_energy(self, counts: Counts) -> float:
        """Of this one posterior. With no backward pass, it takes a third of `evaluate`'s time."""
        is_seen = self.seen > 0
        return float(
            self.kl(self.pack(counts)) - self.log_weights(counts)[is_seen] @ self.seen[is_seen]
        )

    def evaluate(self, counts: Floats) -> Points:
        return self._evaluate(counts) if self.seen.ndim > 1 else super().evaluate(counts)

    @cached_property
    def floats_for_a_member(self) -> int:
        is_tabled = self.outcomes.features is None or not self.trellis.is_few
        width = max(self.emissions.width, self.trellis.n_outcomes * is_tabled)
        return _GROUPS_IN_STORE * self.layout._replace(width=width).size

    def groups(self, n_members: int) -> list[slice]:
        return batches(n_members, self.floats_for_a_member)

    def _evaluate(self, counts: Floats) -> Points:
        n_steps = self._for_each(self.total_steps, counts)[..., None]
        counts, seen = self.conjugate.feasible(counts, n_steps), self._for_each(self.seen, counts)
        natural, kl = self.conjugate.mean_natural_and_kl(counts)
        log_weight, expected = self.count(natural, seen)
        return Points(counts, kl - log_weight, expected)

    @property
    def curvature_size(self) -> int:
        """The side of the matrices behind `curvature`, which count each outcome apart."""
        return self.size + self.n_states * max(self.trellis.n_outcomes - self.emissions.width, 0)

    def curvature(self, counts: Floats) -> tuple[Floats, Floats]:
        """C = ∂N/∂⟨log θ⟩, and a root L of the Fisher matrix ∂⟨log θ⟩/∂u. Both are (B, D, D)."""
        weights, seen = self._weights_and_kl(counts)[0], self._for_each(self.seen, counts)
        by_outcome = count_covariance(self.trellis, weights, seen)
        covariance = self._as_statistics(self._as_statistics(by_outcome).mT).mT
        return covariance, self.conjugate.fisher_root(counts)

    def _as_statistics(self, by_outcome: Floats) -> Floats:
        """Along the last axis, from a count for each outcome to the allowed statistics."""
        n_outcomes = self.trellis.n_outcomes
        start, transition, visits = self.layout._replace(width=n_outcomes).split(by_outcome)
        emission = self.outcomes.sufficient_statistics(visits, np.arange(n_outcomes))
        return self.pack(Counts(start, transition, emission))
