"""The numbers that describe a variational posterior, and its mean as an HMM."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise, sum_by
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import Endings
from vbhmm.emissions.family import Family
from vbhmm.emissions.fixed import Fixed, left_over
from vbhmm.inference.layout import Counts
from vbhmm.models.base import read_only
from vbhmm.models.channel_hmm import ChannelHMM
from vbhmm.models.hmm import HMM
from vbhmm.posterior.logits import Logits
from vbhmm.search import moves
from vbhmm.search.mixtures.objective import SHARE_PRIOR


class Division(NamedTuple):
    """Clusters and groups. The clusters' states are numbered on, and G is 1 without groups."""

    sizes: tuple[int, ...]  # the states of each cluster
    groups: tuple[Any, ...]
    shares: Floats  # (G, C); this and the next two are posteriors
    start: Floats  # (G, K)
    transition: Floats  # (G, K, K)
    differing: list[tuple[str, int]]  # "start" and a cluster, or "transition" and a state
    free_energy_by_clusters: dict[int, float]

    def pooled_shares(self) -> Floats:
        return (self.shares - SHARE_PRIOR).sum(axis=0) + SHARE_PRIOR


class Inflation(NamedTuple):
    """The true variances over VB's. The first three have each group's, and last the pooled."""

    shares: Floats
    start: Floats
    transition: Floats
    emission: list[Floats]  # (K, P) for each channel
    of_logits: Floats | None = None  # no ratio, but the true covariance of each of their rows


class Component(NamedTuple):
    """The emissions of one channel. Each table has a row for each state."""

    family: Family
    posterior: Floats
    prior: Floats
    fixed: Floats  # parameters, with NaN where they are learned

    @property
    def statistics(self) -> Floats:
        return self.posterior - self.prior

    def estimate(self) -> Floats:
        return _with(self.fixed, self.family.estimate(self.statistics, self.prior))

    def shown(self) -> Floats:
        """Return the estimate, with NaN for a number on which no data bear."""
        if self.family.symbols:
            return self.estimate()
        is_known = self.family.is_informed(self.statistics, self.prior) | ~np.isnan(self.fixed)
        return np.where(is_known, self.estimate(), np.nan)


@dataclass(frozen=True, eq=False)
class Parameters:
    """The start, the transitions and the emissions, each with its prior. None can be edited."""

    emissions: Emissions
    posterior: Counts  # of all groups together
    prior: Counts  # with the parts that were "auto" as chosen
    tuned: tuple[str, ...]  # those parts
    price: float  # of that choice, which the free energy includes
    free_energy: float
    n_active_states: int
    fixed: Fixed | None
    division: Division | None
    endings: Endings  # of each cluster
    # With these, the start and the transitions above only give the means over the data's steps.
    logits: Logits | None = None

    def __post_init__(self) -> None:
        by_group = (own.shares, own.start, own.transition) if (own := self.division) else ()
        fixed = (*self.fixed[:2], *self.fixed.emission) if self.fixed else ()
        of_logits = (self.logits.tables,) if self.logits else ()
        for array in (*self.posterior, *self.prior, *by_group, *fixed, *of_logits):
            read_only(array)

    @property
    def cluster_of_state(self) -> Ints:
        sizes = self.division.sizes if self.division else [len(self.posterior.start)]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def held(self) -> Fixed:
        """As `fixed`, with only NaN if nothing is."""
        return self.fixed or Fixed.nothing(self.emissions, len(self.posterior.start))

    @property
    def components(self) -> list[Component]:
        """Plain symbols count as one."""
        emissions, posterior, prior = self.emissions, self.posterior.emission, self.prior.emission
        parts = zip(emissions.families, emissions.places, self.held.emission, strict=True)
        return [Component(f, posterior[:, own], prior[:, own], fixed) for f, own, fixed in parts]

    def cluster_prior(self, cluster: int) -> Counts:
        return moves.select(self.prior, np.flatnonzero(self.cluster_of_state == cluster))

    def no_inflation(self) -> Inflation:
        size = len(self.posterior.start)
        n_groups, n_clusters = self.division.shares.shape if self.division else (1, 1)
        shapes = (n_clusters,), (size,), (size, size)
        shares, start, transition = (np.broadcast_to(1.0, (n_groups + 1, *each)) for each in shapes)
        emission = [np.ones((size, len(each.parameters))) for each in self.emissions.families]
        return Inflation(shares, start, transition, emission)

    def hmm(self, group: int | None = None) -> HMM | ChannelHMM:
        """The posterior mean, for one group or for all together."""
        start, transition, _ = self.posterior
        shares = self.division.pooled_shares() if self.division else np.ones(1)
        if self.division and group is not None:
            shares, start = self.division.shares[group], self.division.start[group]
            transition = self.division.transition[group]
        cluster = self.cluster_of_state
        start = start / sum_by(start, cluster, len(shares))[cluster] * normalise(shares)[cluster]
        held, tables = self.held, [each.estimate() for each in self.components]
        start, transition = _with(held.start, start), _with(held.transition, normalise(transition))
        if self.emissions.channels:
            return ChannelHMM(start, transition, tables, self.emissions)
        return HMM(start, transition, tables[0], self.emissions.alphabet)


def _with(fixed: Floats, learned: Floats) -> Floats:
    return np.where(np.isnan(fixed), learned * left_over(fixed), fixed)
