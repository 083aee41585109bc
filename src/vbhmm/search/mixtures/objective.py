"""The free energy of a mixture of HMMs, over sequences in groups.

A sequence of group g picks cluster c with the share s_gc, and follows that cluster's HMM. So

    Z(sequence) = Σ_c exp⟨log s_gc⟩ · Z_c(sequence),

and each cluster's E-step is the usual one, with every sequence weighted by its membership. A
cluster's emissions are the same in all groups. Each of its start and transition rows either
*differs*, with a posterior for each group, or has one posterior, for the groups' counts together.
Counts are kept apart either way, so that a row can change from one to the other.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats, Ints, finite_or_zero, log, sum_by
from vbhmm.data.sequences import Sequences
from vbhmm.inference.forward_backward import HalfwayPass, log_weights
from vbhmm.inference.layout import Counts
from vbhmm.inference.memory import STORED_FLOATS, batches
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.optimize.objective import BaseObjective, Fit, Objective, Points
from vbhmm.priors.conjugate import Independent
from vbhmm.priors.dirichlet import DirichletRows

SHARE_PRIOR = 1.0
_IN_CACHE = 3  # a group's messages then take 11 MB; larger groups were slower


class Stratum:
    """Sequences that go through the kernel together, as pairs of a distinct one and a group."""

    def __init__(self, data: Sequences, groups: Ints) -> None:
        self.data, self.trellis = data, Trellis(data)
        size = len(self.trellis.counts)
        pairs, which = np.unique(groups * size + self.trellis.distinct_of, return_inverse=True)
        self.group, self.distinct = np.divmod(pairs, size)
        self.seen: Floats = np.bincount(which, data.counts).astype(float)

    def by_distinct(self, by_pair: Floats) -> Floats:
        if not self.group.any():
            return by_pair
        return sum_by(by_pair, self.distinct, len(self.trellis.counts))


class Cluster(NamedTuple):
    counts: list[Counts]  # of each stratum
    differs: Flags  # for the start, and then for each state's transitions

    @classmethod
    def shared(cls, *counts: Counts) -> "Cluster":
        return cls(list(counts), np.zeros(len(counts[0].start) + 1, dtype=bool))

    @property
    def size(self) -> int:
        return len(self.differs) - 1

    def pooled(self) -> Counts:
        return Counts(*(np.sum(parts, axis=0) for parts in zip(*self.counts, strict=True)))


class Mixture(NamedTuple):
    shares: Floats  # (G, C): the expected number of each group's sequences in each cluster
    clusters: list[Cluster]
    free_energy: float = np.inf
    converged: bool = False
    logits: Floats | None = None  # with transition covariates; `dynamics/logit.py` has their form

    @property
    def n_states(self) -> int:
        return sum(cluster.size for cluster in self.clusters)

    @property
    def uses_all_states(self) -> bool:
        return all(cluster.pooled().uses_all_states() for cluster in self.clusters)

    def as_fit(self) -> Fit:
        """With the counts of the first cluster."""
        return Fit(self.clusters[0].pooled(), self.free_energy, self.converged)

    def with_cluster(self, place: int, cluster: Cluster) -> "Mixture":
        return Mixture(self.shares, [*self.clusters[:place], cluster, *self.clusters[place + 1 :]])


class MixtureObjective(BaseObjective[Mixture, Mixture]):
    """For mixtures of the shape of `like`. There is one stratum, or one for each group.

    `parts` has an objective for each cluster and stratum.
    """

    def __init__(self, strata: list[Stratum], like: Mixture, parts: list[list[Objective]]) -> None:
        self.strata, self._like, self.parts = strata, like, parts
        n_groups, n_clusters = like.shares.shape
        rows = np.repeat(np.arange(n_groups), n_clusters)
        self._shares = DirichletRows(np.full(len(rows), SHARE_PRIOR), rows)
        priors = [self._shares, *(each.conjugate for part in self.parts for each in part)]
        edges = np.cumsum([0, *(each.size for each in priors)])
        self._cuts, self.size = edges[1 : -1 : len(strata)], int(edges[-1])
        # For the steps, which ask it for coordinates only.
        self.conjugate = Independent.of(zip(priors, map(np.arange, edges, edges[1:]), strict=True))
        self.n_nodes = sum(each.trellis.n_nodes for each in strata)
        self.total_steps = sum(each.total_steps for each in self.parts[0])

    def pack(self, mixture: Mixture) -> Floats:
        pairs = zip(self.parts, mixture.clusters, strict=True)
        vectors = (part[0].pack(counts) for part, cluster in pairs for counts in cluster.counts)
        return np.concatenate([mixture.shares.ravel(), *vectors])

    def unpack(self, vector: Floats) -> Mixture:
        shares, by_cluster = self._apart(vector[None])
        clusters = [
            Cluster(list(map(part[0].unpack, own[0])), like.differs)
            for part, own, like in zip(self.parts, by_cluster, self._like.clusters, strict=True)
        ]
        return Mixture(shares.reshape(self._like.shares.shape), clusters)

    def as_fit(self, vector: Floats, free_energy: float, converged: bool) -> Mixture:
        return self.unpack(vector)._replace(free_energy=free_energy, converged=converged)

    def groups(self, n_members: int) -> list[slice]:
        memberships = len(self.parts) * max(len(each.seen) for each in self.strata)
        tables = sum(part[0].floats_for_a_member for part in self.parts)
        kept = _IN_CACHE * max(map(self._kept_floats, self.strata))
        return batches(n_members, max(4 * memberships, 4 * self.size, tables, kept))

    def _apart(self, counts: Floats) -> tuple[Floats, list[Floats]]:
        """The shares, and each cluster's counts as (B, strata, D)."""
        shares, *rest = np.split(counts, self._cuts, axis=-1)
        return shares, [each.reshape(len(counts), len(self.strata), -1) for each in rest]

    def _posteriors(self, counts: Floats) -> tuple[Floats, list[Floats], Floats]:
        """⟨log s⟩ as (B, G, C), each cluster's ⟨η⟩ as (B, strata, D), and the KL divergence."""
        shares, by_cluster = self._apart(counts)
        log_shares, total = self._shares.mean_natural_and_kl(shares)
        naturals = []
        for (objective, *_), own, like in zip(
            self.parts, by_cluster, self._like.clusters, strict=True
        ):
            differs = np.append(like.differs, np.zeros(like.size, dtype=bool))[objective.rows]
            # A row without counts has no divergence, so each row counts once or for each group.
            pooled = own.sum(axis=1, keepdims=True)
            prior, price = objective.conjugate.chosen_for(pooled)  # one for all groups
            natural, kl = prior.mean_natural_and_kl(
                np.concatenate([pooled * ~differs, own * differs], 1)
            )
            naturals.append(np.where(differs, natural[:, 1:], natural[:, :1]))
            total = total + kl.sum(axis=1) + np.ravel(price)
        return log_shares.reshape(-1, *self._like.shares.shape), naturals, total

    def natural(self, counts: Floats) -> Floats:
        """⟨η⟩ of each statistic, in the order of the counts."""
        log_shares, naturals, _ = self._posteriors(counts)
        return np.hstack([each.reshape(len(counts), -1) for each in (log_shares, *naturals)])

    def _weights(self, naturals: list[Floats], place: int) -> list[Weights]:
        pairs = zip(self.parts, naturals, strict=True)
        return [part[place].weights(natural[:, place]) for part, natural in pairs]

    def _memberships(
        self, stratum: Stratum, log_shares: Floats, within: Floats
    ) -> tuple[Floats, Floats]:
        """From log Z as (C, B, distinct): q(cluster) as (C, B, pairs), and log Z of each pair."""
        joint = within.take(stratum.distinct, -1)
        joint += log_shares.transpose(2, 0, 1).take(stratum.group, -1)
        memberships = np.exp(joint - (peak := finite_or_zero(joint.max(axis=0))))
        total = memberships.sum(axis=0)
        return memberships / np.maximum(total, TINY), log(total) + peak

    def _within(self, stratum: Stratum, weights: list[Weights]) -> Floats:
        return np.array([log_weights(stratum.trellis, each) for each in weights])

    def _of_first_stratum(self, mixture: Mixture) -> tuple[Floats, Floats]:
        log_shares, naturals, _ = self._posteriors(self.pack(mixture)[None])
        within = self._within(self.strata[0], self._weights(naturals, 0))
        return self._memberships(self.strata[0], log_shares, within)

    def memberships(self, mixture: Mixture) -> Floats:
        """(C, pairs) of the first stratum."""
        return self._of_first_stratum(mixture)[0][:, 0]

    def log_weights(self, mixture: Mixture) -> Floats:
        """log Z of each of those pairs."""
        return self._of_first_stratum(mixture)[1][0]

    def _evaluate(self, counts: Floats) -> Points:
        counts = self.conjugate.feasible(counts, np.full((len(counts), 1), self.total_steps))
        log_shares, naturals, free_energy = self._posteriors(counts)
        expected = np.zeros(counts.shape)
        shares, by_cluster = self._apart(expected)
        for place, stratum in enumerate(self.strata):
            log_weight, seen, found = self._count(place, log_shares, naturals)
            free_energy = free_energy - log_weight
            in_groups = sum_by(seen, stratum.group, log_shares.shape[1])
            shares += in_groups.transpose(1, 2, 0).reshape(shares.shape)
            for cluster, own in zip(by_cluster, found, strict=True):
                cluster[:, place] = own
        return Points(counts, free_energy, expected)

    def _count(
        self, place: int, log_shares: Floats, naturals: list[Floats]
    ) -> tuple[Floats, Floats, list[Floats]]:
        """For one stratum: Σ log Z, the members as (C, B, pairs), and each cluster's counts."""
        stratum, parts = self.strata[place], [part[place] for part in self.parts]
        if len(parts) == 1:
            total, found = parts[0].count(naturals[0][:, place], stratum.by_distinct(stratum.seen))
            return total, np.tile(stratum.seen, (1, len(log_shares), 1)), [found]
        weights, halfway = self._weights(naturals, place), None
        if self._kept_floats(stratum):
            halfway = HalfwayPass(stratum.trellis, weights)
        within = halfway.log_weights if halfway else self._within(stratum, weights)
        memberships, log_weight = self._memberships(stratum, log_shares, within)
        members = stratum.by_distinct(seen := stratum.seen * memberships)
        if halfway:
            counts = halfway.counts(np.concatenate(members), parts[0].outcomes.counting)
            by_cluster = (np.split(each, len(parts)) for each in counts)
            packed = list(map(_packed, parts, (each[:, place] for each in naturals), *by_cluster))
        else:
            triples = zip(parts, naturals, members, strict=True)
            packed = [part.count(natural[:, place], own)[1] for part, natural, own in triples]
        return log_weight @ stratum.seen, seen, packed

    def _kept_floats(self, stratum: Stratum) -> int:
        """The messages of one mixture; or 0, if its forward pass is better run twice."""
        trellis, size = stratum.trellis, max(each.size for each in self._like.clusters)
        floats = len(self.parts) * size * trellis.n_nodes
        return 0 if len(trellis.loners) or trellis.is_few or floats > STORED_FLOATS else floats


def _packed(
    part: Objective, natural: Floats, start: Floats, transition: Floats, counted: Floats
) -> Floats:
    """Without the states that padded the cluster."""
    own = slice(part.n_states)
    emission = part.outcomes.completed(counted[:, own], part.unpack(natural).emission)
    return part.pack(Counts(start[:, own], transition[:, own, own], emission))
