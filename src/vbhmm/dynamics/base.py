"""The one interface for chains. CONTRIBUTING.md builds a new kind on it.

A chain has K states, which emit, and S ≥ K *sub-states*, between which it moves. The sub-states of
a state lie side by side. Its posterior is a vector q, and it gives the kernel a table of
log-weights for each of the data's T `Cases`. Its parameters lie in *rows*, such as the moves out of
one state, and each row may differ between groups.

In the shapes below, B counts the posteriors of a batch, and G the groups, of which there is at
least one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple, Self

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.entries import ByName
from vbhmm.dynamics.rates import Timing
from vbhmm.inference.cases import ANY_GROUP, ONE_CASE, Cases
from vbhmm.priors.conjugate import Conjugate
from vbhmm.priors.variances import Variances

Tails = tuple[float, float]  # the probabilities below the two ends of an interval


class Weighed(NamedTuple):
    tables: Floats  # (B, T, 1 + S, S): ⟨log probability⟩, or a bound below it
    divergence: Floats | float  # any KL term that the conjugate leaves out
    update: Callable[[Floats], Floats]  # the M-step, from the expected moves in that shape to q


class Estimate(NamedTuple):
    """One line of a table of intervals."""

    parameter: str
    state: int | None
    outcome: Hashable
    mean: float
    lower: float
    upper: float


class Dynamics(ABC):
    """A kind of chain at one size, with its prior. It holds no data and no posterior."""

    size: int  # of q
    conjugate: Conjugate  # it turns q into the `natural` that `weights` takes
    prior: Floats  # as that conjugate's `under` takes it
    state_of: Ints  # of each sub-state
    sizes: tuple[int, ...]  # the states of each cluster
    blocks: list[slice]  # the sub-states of each cluster
    differs: Flags  # for each row, whether each group has its own
    groups: tuple[Hashable, ...] = ()
    only_shares_differ = True
    timing: Timing | None = None  # in continuous time, where its tables are those of one tick
    is_tuned = False  # whether `chosen` has anything to choose
    is_conjugate = True  # then the M-step is linear, and follows the natural gradient

    @property
    def n_states(self) -> int:
        return sum(self.sizes)

    @property
    def cluster_of_state(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    @abstractmethod
    def row_names(self) -> list[tuple[str, int]]:
        """The parameter of each row, and its state or else its cluster."""

    @property
    @abstractmethod
    def cluster_of_row(self) -> Ints:
        """It is −1 for the clusters' shares."""

    # What a descent needs.

    def cases(self, data: Sequences, is_needed: bool | None = None) -> Cases:
        """Say which table each step uses. `is_needed` says whether covariates may have no gap."""
        found = self.circumstances(data, is_needed)
        return self.timing.with_passages(found, data) if self.timing else found

    def circumstances(self, data: Sequences, is_needed: bool | None = None) -> Cases:
        """Return the `cases` with no regard to the time between the steps."""
        return ONE_CASE

    @abstractmethod
    def weights(self, natural: Floats, cases: Cases) -> Weighed: ...

    def chosen(self, q: Floats) -> tuple[Floats, Floats | float]:
        """Return the best `prior` for each posterior, and its price."""
        return np.broadcast_to(self.prior, q.shape), 0.0

    def floats_for(self, cases: Cases) -> int:
        """Count the numbers in the largest arrays that one posterior's `weights` take."""
        return len(cases.groups) * len(self.state_of) * (1 + len(self.state_of))

    # What a search needs. It edits counts, and knows nothing of q.

    @abstractmethod
    def counts(self, q: Floats) -> Floats:
        """(..., size) → (..., G, 1 + K, K): the starts and moves of each group, between states."""

    @abstractmethod
    def starting_from(self, counts: Floats, cases: Cases) -> Floats:
        """Return a posterior with about these `counts`. A table for all groups will do, and
        so will tables between the sub-states."""

    @abstractmethod
    def fitted(self, moves: Floats, cases: Cases) -> tuple[Floats, Floats]:
        """Return the best q for these moves, (T, 1 + S, S), and each row's log evidence."""

    @abstractmethod
    def taken_from(self, other: Self, q: Floats, states: Ints) -> Floats:
        """Return the posterior q of the same chain, whose `states` are here in this order."""

    # What a fitted model needs. The group `ANY_GROUP` stands for all of them together.

    @abstractmethod
    def mean(self, q: Floats, cases: Cases) -> Floats:
        """(T, 1 + S, S): the log-probabilities at the posterior mean."""

    @abstractmethod
    def average(self, q: Floats, group: int = ANY_GROUP) -> Floats:
        """(1 + K, K): the probabilities between states for a usual step, over all the fit."""

    @abstractmethod
    def kept(self, q: Floats) -> Floats:
        """Return q as it is after saving and loading."""

    @abstractmethod
    def n_free(self, is_used: Flags) -> int:
        """Count the free parameters that concern only these states."""

    @abstractmethod
    def estimates(self, q: Floats, tails: Tails, inflation: ByName | None) -> Iterator[Estimate]:
        """Yield each parameter that is learned, for all groups together."""

    def as_prior(self, q: Floats) -> tuple["Dynamics", Floats, Floats]:
        """Return the chain that learns on from q, its first posterior, and what each step adds."""
        return self, q, q

    def responding(self, q: Floats, n_steps: float) -> tuple["Dynamics", Floats]:
        """Return the chain whose fixed point is tilted for corrected intervals, and its q."""
        return self, q

    @abstractmethod
    def no_inflation(self) -> ByName:
        """Return the `inflation` that leaves VB's intervals as they are."""

    @abstractmethod
    def inflation(self, q: Floats, variances: Variances, moves: Floats, cases: Cases) -> ByName:
        """Return what `estimates` needs of the `variances` of the `responding` chain."""

    @abstractmethod
    def inflation_after(self, before: ByName, now: ByName, old: Floats, new: Floats) -> ByName:
        """Join the inflation of an update from the posterior `old` to that from `before` it."""
