"""The numbers that describe a variational posterior, and its mean as an HMM."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.entries import ByName
from vbhmm.dynamics.form import Form
from vbhmm.emissions.component import Component
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import Endings
from vbhmm.emissions.family import LEAST_SEEN, Family
from vbhmm.emissions.fixed import Fixed
from vbhmm.emissions.prior import EmissionPrior
from vbhmm.inference.cases import ANY_GROUP
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.models.base import read_only
from vbhmm.models.hmm import HMM
from vbhmm.models.records import ALL_RECORDED, Records
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.priors import known_as
from vbhmm.optimize.structured import StructuredObjective, responding_keys
from vbhmm.structures.structure import NO_STRUCTURE, SUBJECTS, Structure
from vbhmm.structures.terms import Effects, Rule, spread_of


class Inflation(NamedTuple):
    """The true variances over VB's."""

    chain: ByName  # as its dynamics keeps them
    emission: list[Floats]  # (K, P) for each family
    effects: Floats = np.empty((0, 0))  # no ratios, but the true covariance of any shared effects
    stays: Floats = np.empty((0, 0))  # and the true variances of any stays' moments, in logarithms
    # (`shared_gaussians`, K): how each state's level correlates with what makes it an intercept.
    intercepts: Floats = np.empty((0, 0))
    odds: Floats = np.empty((0, 0))  # for the coefficients of any `PlainOdds`


@dataclass(frozen=True, eq=False)
class Parameters:
    """The chain and the emissions, each with its prior. None can be edited."""

    emissions: Emissions
    form: Form
    dynamics: Dynamics  # under its prior as that was chosen
    chain: Floats  # its posterior
    emission: Floats  # (K, W): the prior plus the statistics
    prior: Counts  # with the parts that were "auto" as chosen
    tuned: tuple[str, ...]  # those parts
    price: float  # of that choice, which the free energy includes
    free_energy: float
    n_active_states: int
    fixed: Fixed | None
    endings: Endings  # of each cluster
    numbers_on: bool = True  # known states count through all clusters, and not within each
    structure: Structure = NO_STRUCTURE
    effects: Effects = field(default_factory=dict)  # with those of each subject of the fit
    # The shape and the rate of 1/σ², for each effect of the subjects.
    spreads: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        fixed = (*self.fixed[:2], *self.fixed.emission) if self.fixed else ()
        for array in (self.chain, self.emission, *self.prior, *fixed, *self.effects.values()):
            read_only(array)

    @cached_property
    def posterior(self) -> Counts:
        """The prior plus the counts of all groups, between the states and over all the steps."""
        chain = read_only(self.prior.chain() + self.dynamics.counts(self.chain).sum(axis=0))
        return Counts.of(chain, self.emission)

    @property
    def cluster_of_state(self) -> Ints:
        return self.dynamics.cluster_of_state

    @property
    def known_as(self) -> Ints:
        """The known state that each state matches."""
        return known_as(self.dynamics.sizes, self.numbers_on)

    @property
    def fixed_emissions(self) -> list[Floats]:
        """For each family and all the states, with NaN for what is learned."""
        if not self.fixed:
            return Fixed.nothing(self.emissions, self.dynamics.n_states).emission
        return [np.tile(each, (len(self.emission) // len(each), 1)) for each in self.fixed.emission]

    @property
    def components(self) -> list[Component]:
        """Plain symbols count as one."""
        emissions, posterior, prior = self.emissions, self.emission, self.prior.emission
        parts = zip(emissions.families, emissions.slices, self.fixed_emissions, strict=True)
        return [Component(f, posterior[:, at], prior[:, at], fixed) for f, at, fixed in parts]

    @property
    def emission_prior(self) -> EmissionPrior:
        fixed, sizes = self.fixed and self.fixed.emission, self.dynamics.sizes
        prior, known = self.prior.emission, self.known_as
        return EmissionPrior(self.emissions, prior, fixed=fixed, sizes=sizes, known_as=known)

    @property
    def fit(self) -> Fit:
        """The posterior as an objective packs it."""
        statistics = self.emission - self.prior.emission
        return Fit(
            self.dynamics,
            self.chain,
            statistics,
            self.free_energy - self.price,
            effects=self.effects,
        )

    def require_groups(self, data: Sequences) -> None:
        if self.form.groups and not data.groups:
            raise InputError("the model has groups, so pass them too")

    @property
    def precisions(self) -> dict[str, float]:
        """⟨1/σ²⟩ of each effect of the subjects."""
        return {key: shape / rate for key, (shape, rate) in self.spreads.items()}

    def objective(self, data: Sequences, holds_effects: bool = False) -> Objective:
        """Return that of these coded data, under the priors as they were chosen, less the price."""
        self.require_groups(data)
        trellis = Trellis(data, cases=self.dynamics.cases(data))
        if not self.structure.has_effects:
            return Objective(trellis, self.dynamics, self.emission_prior)
        rule = Rule(self.precisions if holds_effects else None, may_centre=self.fixed is None)
        return StructuredObjective(
            trellis, self.dynamics, self.emission_prior, self.structure, rule
        )

    def without_exceptions(self) -> "Parameters":
        """Return the model with no room for exceptions that its data never showed.

        No path of those data uses one. But its weight of e^−1,000,000 would force every pass into
        logarithms, which takes many times as long.
        """
        is_used = ~self.endings.unused_exceptions(self.posterior)
        prior = self.prior._replace(emission=self.prior.emission * is_used)
        return replace(self, emission=self.emission * is_used, prior=prior)

    def after(self, fit: Fit, data: Sequences | None = None) -> "Parameters":
        """Return the model at another posterior of such an objective.

        It takes the effects too, if it is told of which `data` they are.
        """
        effects, spreads = self.effects, self.spreads
        if data is not None:
            effects, keys = fit.effects, (key for key in fit.effects if key.startswith(SUBJECTS))
            spreads = {key: spread_of(effects[key], data.counts) for key in keys}
        clusters = fit.counts.clusters(fit.dynamics.sizes)
        return replace(
            self,
            dynamics=fit.dynamics,
            chain=fit.dynamics.kept(fit.chain),
            emission=self.prior.emission + self.emission_prior.learned(fit.emission),
            free_energy=fit.free_energy + self.price,
            n_active_states=sum(len(each.active_states()) for each in clusters),
            effects=effects,
            spreads=spreads,
        )

    def no_inflation(self) -> Inflation:
        emission = [np.ones(each.shape) for each in self.fixed_emissions]
        return Inflation(self.dynamics.no_inflation(), emission)

    def hmm(self, group: int = ANY_GROUP) -> HMM:
        """Return the posterior mean, with the chain's average over the steps of the fit."""
        chain = self.dynamics.average(self.chain, group)
        tables = [each.estimate() for each in self.components]
        return HMM.of(chain[0], chain[1:], tables, self.emissions, self._records(chain[1:]))

    def has_seen(self, channel: Family) -> Flags:
        """Mark the states that have any values of this channel."""
        family = self.emissions.family_of(channel.name)
        (own,) = (each for each in self.components if each.family is family)
        return family.n_observed(own.statistics) >= LEAST_SEEN

    def _records(self, transition: Floats) -> Records:
        """A state lacks a channel if it is never left, and has shown only other channels."""
        is_ending = np.count_nonzero(transition, axis=1) == 1
        if not (self.emissions.channels and is_ending.any()):
            return ALL_RECORDED
        seen = {each.name: self.has_seen(each) for each in self.emissions.marginals}
        is_ending &= (transition.diagonal() > 0) & np.any(list(seen.values()), axis=0)
        lacks = {name: is_ending & ~each for name, each in seen.items() if each.any()}
        return Records({name: ~each for name, each in lacks.items() if each.any()})


def covariance_of(parameters: Parameters, inflation: Inflation | None, key: str) -> Floats:
    """Return that of the coefficients under this key, and never less than VB's own."""
    own = np.exp(parameters.effects[key][1]).ravel()
    if not inflation or not inflation.effects.size:
        return np.diag(own)
    keys = responding_keys(parameters.effects)
    first = sum(parameters.effects[each][0].size for each in keys[: keys.index(key)])
    true = inflation.effects[first : first + len(own), first : first + len(own)]
    scales = np.sqrt(np.outer(own, own))
    ratios, axes = np.linalg.eigh((true + true.T) / 2 / scales)
    return (axes * np.maximum(np.abs(ratios), 1.0)) @ axes.T * scales
