"""The variational free energy, or negative ELBO, as a function of the posterior r(θ).

The equations are those of Hosino, Watanabe and Watanabe, "Stochastic Complexity of Variational
Bayesian Hidden Markov Models". Their eq. 7, before the data are averaged out and nS taken off, is

    F̄ = −Σ ⟨log p(X, Y | θ) − log q(Y)⟩ + KL(r ‖ prior).

Eq. 6 gives the best q(Y) for any r. For an HMM that is eq. 9: a Boltzmann chain with the weights
exp⟨log θ⟩, which sum to Z over the paths of a sequence. Putting it in leaves

    F̄ = −Σ count · log Z(sequence) + KL(r ‖ prior).

Eq. 5 gives the best r for any q: the prior plus N, the expected counts under q. So r is kept as
the counts that were added to the prior, and a step of VB-EM is counts ← N(counts).

A posterior is one vector: that of its `Dynamics`, and then the statistics of its emissions.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.batch import Batch
from vbhmm.common.threads import ONE_THREAD, Threads
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.markov import ChainPrior, Markov
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.emissions.prior import EmissionPrior
from vbhmm.inference.covariance import count_covariance
from vbhmm.inference.e_step import EStep, Expected
from vbhmm.inference.forward_backward import marginals
from vbhmm.inference.layout import Counts, Layout
from vbhmm.inference.memory import batches
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.priors.conjugate import Priced, Tuned
from vbhmm.structures.terms import Effects

# The rounding error of F̄ stays below the first times (|F̄| + the counted steps), plus the second.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 2e-15, 2e-10
_BATCHES_IN_STORE = 4  # an array of a batch then takes 8 MB
Answer = TypeVar("Answer")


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


@dataclass(frozen=True, eq=False)
class Fit:
    """One posterior, less its prior. A start that has not been evaluated has F̄ = inf."""

    dynamics: Dynamics
    chain: Floats  # its q
    emission: Floats  # (K, W)
    free_energy: float = np.inf
    converged: bool = False
    effects: Effects = field(default_factory=dict)  # any that the states share

    @cached_property
    def counts(self) -> Counts:
        """Those of all groups together, between the states."""
        return Counts.of(self.dynamics.counts(self.chain).sum(axis=0), self.emission)


def _outcomes_of(emitting: EmissionPrior, trellis: Trellis) -> OutcomeTable:
    emissions = emitting.emissions
    table = OutcomeTable(emissions, trellis.outcomes, emitting.known_as)
    if emissions.is_wide and trellis.outcomes.known is None:  # all sizes share its arrays
        return trellis.tables.setdefault(emissions, table)
    return table


def _chosen(dynamics: Dynamics, emitting: EmissionPrior, counts: Floats) -> tuple[Floats, Floats]:
    """Return the best prior for each of these posteriors, and its price."""
    of_chain, rest = counts[..., : dynamics.size], counts[..., dynamics.size :]
    emission, price = emitting.chosen(emitting.unpack(rest[..., : emitting.size]))
    chain, cost = dynamics.chosen(of_chain)
    return np.concatenate([chain, emitting.pack(emission)], axis=-1), price + cost


class Objective:
    """F̄ for one chain, one prior of the emissions, and one set of distinct sequences.

    Where parts of the prior are chosen for each posterior, F̄ includes their price.
    """

    may_prune = False
    total_steps: Any  # a number, or one for each data set
    _earlier: tuple[Floats, Floats] | None = None

    def __init__(
        self,
        trellis: Trellis,
        dynamics: Dynamics,
        emission_prior: EmissionPrior,
        threads: Threads = ONE_THREAD,
    ) -> None:
        self.trellis, self.dynamics, self.emission_prior = trellis, dynamics, emission_prior
        self.emissions, self.n_states = emission_prior.emissions, dynamics.n_states
        self.n_nodes, self.size = trellis.n_nodes, dynamics.size + emission_prior.size
        self._chain, self._emission = (
            np.s_[..., : dynamics.size],
            np.s_[..., dynamics.size : self.size],
        )
        self.is_conjugate = dynamics.is_conjugate
        # No part refers back to the objective, so its large arrays are freed along with it.
        outcomes_of = partial(_outcomes_of, emission_prior)
        self.outcomes = outcomes_of(trellis)
        self._e_step = EStep(trellis, self.outcomes, outcomes_of, dynamics, threads)
        self._chosen = partial(_chosen, dynamics, emission_prior)
        self.conjugate = dynamics.conjugate.beside(emission_prior.conjugate)
        if dynamics.is_tuned or emission_prior.choices.parts:
            self.conjugate = Tuned(self.conjugate, self._chosen)
        self.set_counts(trellis.counts)

    @classmethod
    def plain(cls, trellis: Trellis, emissions: Emissions, prior: Counts) -> Self:
        """Return that of a plain HMM under this prior, in which a zero forbids its entry."""
        chain = ChainPrior(table := prior.chain(), np.full(table.shape, np.nan))
        return cls(trellis, Markov(chain), EmissionPrior(emissions, prior.emission))

    def pruning(self, may_prune: bool) -> Self:
        """A pass that may prune is often far faster, and gives a bound that is seldom higher."""
        other = copy(self)
        other.may_prune = may_prune
        return other

    def held_for(self, counts: Floats) -> Self:
        """Return the objective whose priors are the best ones for these posteriors."""
        other = copy(self)
        if isinstance(self.conjugate, Tuned):
            other.conjugate = Priced(*self.conjugate.chosen_for(counts))
        return other

    def set_counts(self, seen: Floats) -> None:
        self.seen = seen
        self.total_steps = self.trellis.counted_steps(seen)

    def with_counts(self, seen: Floats) -> Self:
        """Return the objective of a plain HMM if each distinct sequence is seen this often.

        With a row for each of several data sets, a batch is divided evenly among them, in order.
        """
        other = copy(self)
        other.set_counts(seen)
        return other

    def carrying(self, earlier: Floats, at: Floats, free_energy: float, n_steps: float) -> Self:
        """Add earlier data, whose paths keep their distribution and so their expected counts.

        Their part of F̄ is then linear in ⟨η⟩. It has this value `at` their own posterior.
        """
        other, (natural, kl) = copy(self), self.conjugate.mean_natural_and_kl(at)
        other._earlier = earlier, free_energy + natural @ earlier - kl  # noqa: SLF001
        other.total_steps = self.total_steps + n_steps
        return other

    def responding(self, fit: Fit) -> tuple["Objective", Floats]:
        """Return the objective of the chain's `Dynamics.responding`, and this fit in it."""
        dynamics, chain = self.dynamics.responding(fit.chain, float(self.total_steps))
        if dynamics is self.dynamics:
            return self, self.pack(fit)
        other = Objective(self.trellis, dynamics, self.emission_prior)
        other.total_steps = self.total_steps
        if self._earlier:
            earlier, constant = self._earlier
            other._earlier = np.append(np.zeros(dynamics.size), earlier[self._emission]), constant
        return other, self._joined(chain, fit.emission)

    def reseated(self, fit: Fit) -> Fit:
        """Return the fit with each of any subjects at its best optimum."""
        return fit

    def _joined(self, chain: Floats, emission: Floats) -> Floats:
        return np.concatenate([chain, self.emission_prior.pack(emission)], axis=-1)

    def pack(self, start: Counts | Fit) -> Floats:
        if isinstance(start, Fit):
            return self._joined(start.chain, start.emission)
        chain = self.dynamics.starting_from(start.chain()[..., None, :, :], self.trellis.cases)
        return self._joined(chain, start.emission)

    def pack_all(self, starts: list[Counts] | list[Fit]) -> Floats:
        return np.array([self.pack(start) for start in starts])

    def unpack(self, vector: Floats) -> Counts:
        chain = self.dynamics.counts(vector[self._chain]).sum(axis=-3)
        return Counts.of(chain, self.emission_prior.unpack(vector[self._emission].copy()))

    def as_fit(self, vector: Floats, free_energy: float = np.inf, converged: bool = False) -> Fit:
        vector = vector.copy()
        emission = self.emission_prior.unpack(vector[self._emission])
        return Fit(self.dynamics, vector[self._chain], emission, free_energy, converged)

    @property
    def prior(self) -> Counts:
        """The prior as counts, where it is given. It also serves as a start."""
        return self.unpack(self._joined(self.dynamics.prior, self.emission_prior.prior))

    @cached_property
    def _floats_for_a_member(self) -> int:
        is_tabled = self.outcomes.features is None or not self.trellis.suits_batch
        width = max(self.emissions.width, self.trellis.n_outcomes * is_tabled)
        floats = self.dynamics.floats_for(self.trellis.cases) + self.n_states * width
        if passages := self.trellis.cases.passages:
            floats += passages.floats(len(self.dynamics.state_of)) // _BATCHES_IN_STORE
            what = f"{len(passages.case):,} distinct times between the steps"
            checks.memory(
                8 * _BATCHES_IN_STORE * floats, what, "Use fewer states, or round the times"
            )
        return max(_BATCHES_IN_STORE * floats, self._e_step.floats_for_blocks)

    def batches(self, n_members: int) -> list[slice]:
        """Large models go a few at a time, because a step takes some 30 arrays of their size."""
        return batches(n_members, self._floats_for_a_member)

    def evaluate(self, counts: Floats) -> Points:
        """Return eq. 7 at these posteriors, and the counts of eq. 5 under the q(Y) of eq. 6."""
        if self.seen.ndim > 1 or len(parts := self.batches(len(counts))) == 1:
            return self._evaluate(counts)
        points = Points(np.empty(counts.shape), np.empty(len(counts)), np.empty(counts.shape))
        for part in parts:
            points.put(part, self._evaluate(counts[part]))
        return points

    def _evaluate(self, counts: Floats) -> Points:
        n_steps = self._for_each(self.total_steps, counts)[..., None]
        counts, seen = self.conjugate.feasible(counts, n_steps), self._for_each(self.seen, counts)
        natural, kl = self.conjugate.mean_natural_and_kl(counts)
        chain = self.dynamics.weights(natural[self._chain], self.trellis.cases)
        emission = self.emission_prior.unpack(natural[self._emission], -np.inf)
        found = self._e_step.expected(chain.tables, emission, seen, self.may_prune)
        free_energy = kl + chain.divergence - found.log_weight
        expected = self._joined(chain.update(found.moves), found.statistics)
        if self._earlier:
            earlier, constant = self._earlier
            return Points(counts, free_energy + constant - natural @ earlier, expected + earlier)
        return Points(counts, free_energy, expected)

    def take_step(self, step: Callable[..., Answer], points: Points, stride: Floats) -> Answer:
        """A descent does all its work here and in `evaluate`, for a subclass to schedule."""
        return step(self, points, stride)

    def rounding(self, free_energy: Floats) -> Floats:
        """Bound the rounding error of these values, in nats."""
        return _RELATIVE_ROUNDING * (np.abs(free_energy) + self.total_steps) + _ABSOLUTE_ROUNDING

    def _for_each(self, per_data_set: Floats, members: Floats) -> Floats:
        if self.seen.ndim == 1:
            return per_data_set
        return np.repeat(per_data_set, len(members) // len(self.seen), axis=0)

    def _weights(self, counts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the tables of eq. 9, the emissions' ⟨η⟩, and the KL term."""
        natural, kl = self.conjugate.mean_natural_and_kl(counts)
        tables, divergence, _ = self.dynamics.weights(natural[self._chain], self.trellis.cases)
        return tables, self.emission_prior.unpack(natural[self._emission], -np.inf), kl + divergence

    def kl(self, counts: Floats) -> float:
        """Return the second term of F̄ at this one posterior."""
        return float(self._weights(counts[None])[2][0])

    def by_stratum(self, start: Fit) -> Expected:
        """Return the E-step at this one posterior, with each case's moves apart."""
        found = self._e_step.by_stratum(*self._weights(self.pack(start)[None])[:2], self.may_prune)
        return Expected(*(part[0] for part in found))

    def memberships(self, start: Counts | Fit) -> tuple[Floats, Floats]:
        """Return q(cluster) for each of the trellis's `pairs`, as (C, pairs); and their log Z."""
        found = self._e_step.memberships(*self._weights(self.pack(start)[None])[:2], self.may_prune)
        return found[0][:, 0], found[1][0]

    def natural_of_emissions(self, fit: Fit) -> Floats:
        return self._weights(self.pack(fit)[None])[1][0]

    def marginals(self, fit: Fit) -> Floats:
        """Return q(state) at each step of the data, as (steps, K), for a plain HMM."""
        tables, natural, _ = self._weights(self.pack(fit)[None])
        weights = Weights(tables[:, 0, 0], tables[:, 0, 1:], self.outcomes.log_weights(natural))
        return marginals(Trellis(self.trellis.data, share=False), weights)[0]

    def log_weights(self, start: Counts | Fit) -> Floats:
        return self.memberships(start)[1]

    def free_energy(self, start: Counts) -> float:
        """With no backward pass, this takes a third of `evaluate`'s time."""
        is_seen = self.seen > 0
        return self.kl(self.pack(start)) - float(
            self.log_weights(start)[is_seen] @ self.seen[is_seen]
        )

    @property
    def has_curvature(self) -> bool:
        """Only numpy computes it, for one table, and it leaves out hidden parts of values."""
        is_plain = self.is_conjugate and self._e_step.is_plain
        return is_plain and not (self.trellis.has_long or self.outcomes.hidden)

    @property
    def curvature_size(self) -> int:
        """The side of the matrices behind `curvature`, which count each outcome apart."""
        return self.size + self.n_states * max(self.trellis.n_outcomes - self.emissions.width, 0)

    def curvature(self, counts: Floats) -> tuple[Floats, Floats]:
        """C = ∂N/∂⟨log θ⟩, and a root L of the Fisher matrix ∂⟨log θ⟩/∂u. Both are (B, D, D)."""
        natural, trellis = self.conjugate.mean_natural_and_kl(counts)[0], self.trellis
        tables, _, update = self.dynamics.weights(natural[self._chain], trellis.cases)
        emitted = self.outcomes.log_weights(
            self.emission_prior.unpack(natural[self._emission], -np.inf)
        )
        weights = Weights(tables[:, 0, 0], tables[:, 0, 1:], emitted, None, self.may_prune)
        layout, outcomes = Layout(self.n_states, trellis.n_outcomes), np.arange(trellis.n_outcomes)

        def as_statistics(by_outcome: Floats) -> Floats:
            """Along the last axis, from a count for each outcome to the vector's."""
            moves = by_outcome[..., : layout.chain_size].reshape(
                *by_outcome.shape[:2], *tables.shape[1:]
            )
            emission = self.outcomes.sufficient_statistics(layout.split(by_outcome)[2], outcomes)
            return self._joined(update(moves), emission)

        by_outcome = count_covariance(trellis, weights, self._for_each(self.seen, counts))
        return as_statistics(as_statistics(by_outcome).mT).mT, self.conjugate.fisher_root(counts)
