"""From a search's outcome to a result: put clusters and states in order, and add the priors."""

import numpy as np

from vbhmm.common.arrays import Ints, normalise
from vbhmm.inference.layout import Counts
from vbhmm.learning.mixtures.objective import SHARE_PRIOR, Cluster, Mixture
from vbhmm.learning.priors import Priors
from vbhmm.learning.problem import Problem
from vbhmm.learning.result import Division, Result
from vbhmm.learning.search import moves
from vbhmm.learning.search.repeats import Repeats
from vbhmm.learning.search.strategy import Outcome


def assemble(problem: Problem, outcome: Outcome, repeats: Repeats) -> Result:
    priors, fit = outcome.priors, outcome.fit
    mixture = outcome.mixture or Mixture(np.ones((1, 1)), [Cluster.shared(fit.counts)])
    if problem.start is None:
        mixture = _in_order(mixture, priors)
    clusters, sizes = mixture.clusters, tuple(each.size for each in mixture.clusters)
    division = None
    if problem.population:
        by_group = [
            _joined([_posterior(priors, _of_group(each, group)) for each in clusters])
            for group in range(len(mixture.shares))
        ]
        differs = np.concatenate([each.differs[1:] for each in clusters])
        division = Division(
            sizes,
            problem.group_labels,
            mixture.shares + SHARE_PRIOR,
            np.array([each.start for each in by_group]),
            np.array([each.transition for each in by_group]),
            [("start", place) for place, each in enumerate(clusters) if each.differs[0]]
            + [("transition", state) for state in np.flatnonzero(differs).tolist()],
            repeats.lowest(outcome, "by_clusters", len(sizes)),
        )
    return Result(
        priors.family,
        _joined([_posterior(priors, each.pooled()) for each in clusters]),
        free_energy=fit.free_energy,
        free_energy_by_size=repeats.lowest(outcome, "by_size", sum(sizes)),
        free_energy_by_search=repeats.free_energies,
        n_active_states=sum(len(moves.active_states(each.pooled())) for each in clusters),
        converged=fit.converged,
        hit_max_states=problem.chooses_size and max(sizes) == problem.largest,
        priors=priors.by_argument(),
        fixed=problem.fixed,
        state_labels=problem.state_labels,
        division=division,
    )


def _in_order(mixture: Mixture, priors: Priors) -> Mixture:
    """The largest cluster first, and in each the states too, unless their order has a meaning."""
    order = np.argsort(-mixture.shares.sum(axis=0), kind="stable")
    clusters = []
    for cluster in (mixture.clusters[place] for place in order):
        if priors.allows_wide_search:
            states = _stable_order(cluster.pooled(), priors.starts_in_first)
            counts = [moves.select(each, states) for each in cluster.counts]
            cluster = Cluster(counts, cluster.differs[np.append(0, states + 1)])
        clusters.append(cluster)
    return Mixture(mixture.shares[:, order], clusters)


def _stable_order(counts: Counts, keep_first: bool) -> Ints:
    """Most visited first. States visited equally, to 0.1%, are ordered by their emissions."""
    share = normalise(counts.visits()).round(3)
    if keep_first:
        share[0] = np.inf
    return np.lexsort([*-normalise(counts.emission).round(3).T[::-1], -share])


def _of_group(cluster: Cluster, group: int) -> Counts:
    pooled, differs = cluster.pooled(), cluster.differs
    if not differs.any():
        return pooled
    start, transition, _ = cluster.counts[group]
    return pooled._replace(
        start=start if differs[0] else pooled.start,
        transition=np.where(differs[1:, None], transition, pooled.transition),
    )


def _posterior(priors: Priors, counts: Counts) -> Counts:
    if is_held := priors.constraints().is_held:
        counts = Counts(*(np.where(h, 0.0, own) for h, own in zip(is_held, counts, strict=True)))
    return Counts(*map(np.add, priors.of_size(len(counts.start)), counts))


def _joined(clusters: list[Counts]) -> Counts:
    """As one model, in which no transition leads from one cluster to another."""
    start, transitions, emission = zip(*clusters, strict=True)
    rows = [
        [own if other is own else np.zeros((len(own), len(other))) for other in transitions]
        for own in transitions
    ]
    return Counts(np.concatenate(start), np.block(rows), np.concatenate(emission))
