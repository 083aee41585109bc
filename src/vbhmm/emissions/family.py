"""The one interface for emissions. CONTRIBUTING.md builds a family on it, step by step.

A family describes one channel, or a few together. In a state with parameters θ,

    log p(x) = η(θ) · T(x) + log h(x),

where T and h may also depend on the column's covariates. A state's *statistics* are the sum of
T(x) over its expected visits, and its posterior is the prior times
exp(η(θ) · statistics). So adding statistics merges two states, and scaling them scales the data.

In the shapes below, K counts states, U values, W statistics and P parameters.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import expit

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, Ints, normalise
from vbhmm.common.errors import InputError
from vbhmm.data.columns import KINDS, Column, Support
from vbhmm.emissions.conditional import Conditional, jacobian
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.per_state import PerState
from vbhmm.emissions.quadrature import Curve
from vbhmm.priors.conjugate import Conjugate
from vbhmm.priors.hyperpriors import HeavyTail

# What can be tuned: the concentration of symbols, and the scales of counts and measurements.
SYMBOLS, SCALES = "emission", "scales"
LEAST_SEEN = 0.5  # expected values; an estimate from fewer is only the prior's
_SIMULATED = 20, 10  # the length and the number of the sequences from which a split is made
_QUARTILES_APART = 10.4  # those of v − 1/v, for the value v of a `Curve` under its prior


class Choices(NamedTuple):
    """What is tuned, and among which values."""

    parts: tuple[str, ...] = ()  # of "start", "transition", `SYMBOLS` and `SCALES`
    floor: float = 0.0  # of every Dirichlet parameter that is chosen
    tails: tuple[tuple[str, HeavyTail], ...] = ()  # by the channel's name
    paid: float = 0.0  # the price of what was chosen outside the search


@dataclass
class Family(Conditional):
    """A subclass is a dataclass, whose fields a saved model keeps. It needs only the abstract
    methods, here and in `Conditional`. The others have defaults that a closed form can make faster
    or more precise."""

    name: str  # of the channel; plain symbols have none

    kind: ClassVar[str]
    support: ClassVar[Support]
    parameter_names: ClassVar[tuple[str, ...]]
    signed: ClassVar[tuple[int, ...]] = ()  # the statistics that can be negative
    is_wide = False  # then `statistics` is too large to list, and `hidden` and `summed` do its work
    # Then its states part by their `residuals`, and its intervals are not corrected.
    has_many_channels = False
    is_coarse = False  # whether its values were rounded so much that `rounding.py` has to cut them

    @classmethod
    @abstractmethod
    def for_data(cls, column: Column, weights: Floats) -> Self:
        """Return the family on the scale of these values, each seen so often. None is a gap."""

    @property
    @abstractmethod
    def usual_prior(self) -> Floats:
        """Return the (W,) numbers that describe a state's prior."""

    @abstractmethod
    def statistics(self, column: Column) -> tuple[Floats, Floats]:
        """Return T(x) as (U, W), with 1 as its first entry, and log h(x). Gaps are ignored."""

    @abstractmethod
    def log_density(self, parameters: Floats, column: Column) -> Floats:
        """Each parameter, (..., P), broadcasts against the values. That of a gap is ignored."""

    @abstractmethod
    def sample(self, parameters: Floats, column: Column, rng: np.random.Generator) -> np.ndarray:
        """Draw new values for this column, from one state with these (P,) parameters."""

    @abstractmethod
    def moments(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance of each state's values, from (K, P) parameters."""

    # What follows from those.

    @property
    def width(self) -> int:
        return len(self.usual_prior)

    @property
    def symbols(self) -> tuple[object, ...]:
        """Only a categorical channel has any."""
        return ()

    @property
    def parameters(self) -> tuple[object, ...]:
        """Return the labels of a state's parameters."""
        return self.symbols or self.parameter_names

    @property
    def base(self) -> "Family":
        """Return the family of a mixture's parts, or else this one."""
        return self

    @property
    def is_summary(self) -> Flags:
        """Mark the parameters that describe a state in the tables."""
        return np.ones(len(self.parameters), bool)

    @property
    def is_shared(self) -> Flags:
        """Mark the parameters that are one for all states."""
        return np.zeros(len(self.parameters), bool)

    @property
    def n_tied(self) -> float:
        """Count the numbers among a state's parameters that follow from the others."""
        return 0

    def column(self, values: np.ndarray) -> Column:
        return Column(self.name, self.kind, self.symbols, values)

    def hidden(self, column: Column) -> Hidden | None:
        """Return any part of T that these values leave unobserved. `statistics` then guesses it."""
        return None

    def refined(self, statistics: Floats, column: Column, weights: Floats) -> tuple[Self, Floats]:
        """Return the family that should go on to learn these values, and its (K, W) statistics."""
        return self, statistics

    def fitted_to(self, statistics: Floats) -> Self:
        """Return the family with what it has chosen for these states held from now on."""
        return self

    def describe(self) -> dict[str, object]:
        """Return the arguments of the constructor, with JSON values."""
        return asdict(self)

    def observed_statistics(self, column: Column) -> tuple[Floats, Floats]:
        """Return the `statistics`, with zeros for gaps."""
        (statistics, log_base), is_gap = self.statistics(column), column.is_gap
        return np.where(is_gap[:, None], 0.0, statistics), np.where(is_gap, 0.0, log_base)

    def summed(self, visits: Floats, column: Column) -> Floats:
        """(..., U) → (..., W): return the `statistics` of states with these visits."""
        return visits @ self.observed_statistics(column)[0]

    def log_likelihoods(self, parameters: Floats, column: Column) -> Floats:
        """(K, P) → (K, U): return the log-densities, with zero for a gap."""
        return np.where(column.is_gap, 0.0, self.log_density(parameters[:, None], column))

    def for_scoring(self, parameters: Floats) -> Floats:
        """Widen the states until no rounded value gets more than all the probability."""
        return parameters

    def emit(self, parameters: Floats, states: Ints, rng: np.random.Generator) -> Column:
        """Draw for states (length, sequences), and return the values sequence by sequence."""
        drawn = np.zeros(states.shape, np.intp if self.symbols else float)
        for state, row in enumerate(parameters):
            here = states == state
            drawn[here] = self.sample(row, self.column(drawn[here]), rng)
        return self.column(drawn.T.ravel())

    def forecast(self, parameters: Floats, states: Floats) -> dict[object, Floats]:
        """Return what to expect if the states have these probabilities, (..., K)."""
        return self.pooled_moments(*self.moments(parameters), states)

    def pooled_moments(
        self, means: Floats, variances: Floats, states: Floats
    ) -> dict[object, Floats]:
        """Return the mean and the sd of a mixture. All three broadcast, with the states last."""
        mean = np.vecdot(states, means)
        squares = np.where(states > 0, variances + (means - mean[..., None]) ** 2, 0.0)
        variance = (states * squares).sum(axis=-1)
        return {"mean": mean, "sd": np.sqrt(variance)}

    def tails(self, parameters: Floats, column: Column) -> tuple[Floats, Floats]:
        """Return P(X < x) and P(X > x), shaped as `log_density`. Each is precise where small."""
        raise InputError(f"the kind {self.kind!r} has no residuals")

    def has_mass(self, column: Column) -> Flags | bool:
        """Return whether each value has a probability, and not a density."""
        return self.support.is_whole

    # For a family of several channels.

    @property
    def marginals(self) -> Sequence["Family"]:
        """Return a family for each of its channels alone."""
        return [self]

    def gathered(self, columns: Sequence[Column], inputs: Floats | None) -> Column:
        """Build the column that its methods take, from its channels and the `Regressors`."""
        return columns[0]

    @property
    def owners(self) -> list[str]:
        """Return the channel under which each parameter is listed."""
        return [self.name] * len(self.parameters)

    def slice_of(self, channel: str) -> slice:
        """Return the slice of the parameters that concern this channel alone."""
        return slice(None)

    def levels(self, statistics: Floats, parameters: Floats) -> Floats:
        """Return the mean and the sd of each state's numbers, as (K, channels, 2)."""
        means, variances = self.moments(parameters)
        return np.column_stack([means, np.sqrt(variances)])[:, None]

    # Estimates.

    @property
    def lowest(self) -> Floats:
        """Return the lower bound of each parameter, with −inf for a location."""
        return np.zeros(len(self.parameters))

    @property
    def highest(self) -> Floats:
        """Return the upper bound of each parameter."""
        return np.full(len(self.parameters), np.inf)

    def is_informed(self, statistics: Floats, prior: Floats) -> Flags:
        """(K, W) → (K, P): return whether any data bear on each estimate."""
        is_seen = self.n_observed(statistics) >= LEAST_SEEN
        return np.repeat(is_seen[:, None], len(self.parameters), axis=1)

    def widened(self, estimate: Floats, bounds: Floats, factor: Floats) -> Floats:
        """Widen an interval: that of a location by differences, and any other by factors."""
        with np.errstate(all="ignore"):  # the unused branch, and bounds that become infinite
            scaled = estimate * (bounds / estimate) ** factor
        scaled = np.minimum(scaled, np.maximum(self.highest, bounds))
        return np.where(np.isinf(self.lowest), estimate + (bounds - estimate) * factor, scaled)

    # Fixed parameters.

    def natural(self, parameters: Floats) -> Floats:
        """(..., P) → (..., W): return η, for fixed parameters and for what is `hidden`."""
        raise InputError(
            f"the parameters of the kind {self.kind!r} cannot be fixed, as it defines no `natural`"
        )

    def conditional(self, fixed: Floats) -> Conditional:
        """Return the posterior of a state, given its (P,) parameters with NaN for the free ones.

        Some are fixed and some are free. This default takes one free parameter. It gets a wide
        prior around its usual prior's median, which is log-normal if it is positive.
        """
        if (is_free := np.isnan(fixed)).sum() > 1:
            raise InputError(
                f"the kind {self.kind!r} defines no `conditional`, so a state with a fixed "
                "parameter can learn only one other"
            )
        low, high = self.lowest[is_free], self.highest[is_free]
        nothing = np.zeros((1, self.width)), self.usual_prior[None]
        below, median, above = (self.quantile(*nothing, p)[0, is_free] for p in (0.25, 0.5, 0.75))

        def parameters(values: Floats) -> Floats:
            v = values[..., None]
            if np.isinf(low):
                free = median + (above - below) * (v - 1 / v) / _QUARTILES_APART
            else:  # the value multiplies the odds between the bounds
                free = low + (median - low) * v / (1 + (median - low) / (high - low) * (v - 1))
            return np.where(is_free, free, fixed)

        return Curve(parameters, self.natural)

    def rules_out(self, fixed: Floats, column: Column) -> Flags:
        """(K, P) → (K, U): mark the values that a state cannot emit, whatever it learns."""
        return np.zeros((len(fixed), len(column.values)), dtype=bool)

    # Priors.

    @property
    def candidate_priors(self) -> Floats:
        """Return a few priors, as (·, W), that span the scales that states may have."""
        return self.usual_prior[None]

    def best_prior(self, statistics: Floats, prior: Floats) -> tuple[Floats, Floats | float]:
        return self.tuned(statistics, prior, np.ones(prior.shape, bool), Choices())

    def tuned(
        self, statistics: Floats, prior: Floats, is_free: Flags, choices: Choices
    ) -> tuple[Floats, Floats | float]:
        """Return the best prior for these (..., K, W), shared or for each state, and its price."""
        if len(candidates := self.candidate_priors) == 1:
            return candidates, 0.0
        evidence = self.log_evidence(statistics[..., None, :], candidates).sum(axis=-2)
        return candidates[evidence.argmax(axis=-1)][..., None, :], float(np.log(len(candidates)))

    def conjugate(self, prior: Floats) -> Conjugate:
        """Return the posteriors of all states, as the optimiser sees them."""
        return PerState(self, prior, self.signed)

    # Proposals of the search. They need only be plausible, as a descent follows.

    def n_observed(self, statistics: Floats) -> Floats:
        return statistics[..., 0]

    def best_log_likelihood(self, statistics: Floats) -> Floats:
        """(..., W) → (...): return it roughly, up to terms that are linear in the statistics."""
        return self.log_evidence(statistics, self.usual_prior)

    def merged(self, statistics: Floats) -> Floats:
        """(2, W) → (W,): return one state in place of these."""
        return statistics.sum(axis=0)

    def split(self, statistics: Floats, contrast: float, rng: np.random.Generator) -> Floats:
        """(W,) → (2, W): return two halves of a state, which differ by about `contrast`."""
        parameters = self.estimate(statistics[None], self.usual_prior)
        drawn = self.statistics(self.emit(parameters, np.zeros(_SIMULATED, int), rng))[0]
        standard = (drawn - drawn.mean(axis=0)) / (drawn.std(axis=0) + TINY)
        side = expit(contrast * standard @ rng.normal(size=self.width))
        return statistics[0] / 2 * normalise(np.array([side, 1 - side]) + TINY) @ drawn

    def random_states(self, statistics: Floats, n_states: int, rng: np.random.Generator) -> Floats:
        """(W,) → (K, W): draw states near these statistics, with one observation each."""
        halves = np.array([self.split(statistics, 3.0, rng)[0] for _ in range(n_states)])
        return halves / (halves[:, :1] + TINY)

    def residuals(self, column: Column) -> Floats:
        """With many channels, return what one state leaves of these values, as (U, channels)."""
        raise NotImplementedError

    # Corrected intervals.

    def tilts(self, statistics: Floats, prior: Floats) -> Floats:
        """Return (K, P, W): for each parameter, weights δ such that δ · η rises and falls with it.

        They apply to statistics in `own_units`.
        """
        root = self.fisher_root(statistics, prior)
        gradient = jacobian(lambda each: self.estimate(each, prior), statistics)
        return gradient @ np.linalg.pinv(root @ root.mT, hermitian=True)

    def own_units(self, statistics: Floats, prior: Floats) -> Floats:
        """Return (K, W, W) lower triangles, which turn each state's own units into the usual."""
        return np.tile(np.eye(self.width), (len(statistics), 1, 1))


def checked_prior(given: object, ranges: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Return the numbers of a prior that the user gives, in the channel's units."""
    if not isinstance(given, Mapping) or set(given) != set(ranges):
        raise InputError(f"its prior must be a dict with the keys {list(ranges)}, not {given!r}")
    return {key: checks.number(f"the prior's {key}", given[key], *ranges[key]) for key in ranges}


FAMILIES: dict[str, type[Family]] = {}
_Registered = TypeVar("_Registered", bound=type[Family])


def register(family: _Registered) -> _Registered:
    """Make its `kind` known to `Sequences`, the readers, the command line and saved models."""
    FAMILIES[family.kind], KINDS[family.kind] = family, family.support
    return family
