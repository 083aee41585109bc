"""From a search's result to a posterior: put clusters and states in order, and add the priors."""

from copy import deepcopy

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.fitting.problem import Problem
from vbhmm.inference.layout import Counts, joined
from vbhmm.optimize.priors import Priors
from vbhmm.posterior.correction import Correction, Training
from vbhmm.posterior.logits import Logits
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Division, Parameters
from vbhmm.posterior.settings import SearchReport
from vbhmm.search import moves
from vbhmm.search.mixtures.objective import SHARE_PRIOR, Cluster, Mixture
from vbhmm.search.repeats import Repeats
from vbhmm.search.strategy import Result


def assemble(problem: Problem, result: Result, repeats: Repeats) -> Posterior:
    priors, fit = problem.priors.for_logits() if problem.design else problem.priors, result.fit
    mixture = result.mixture or Mixture(np.ones((1, 1)), [Cluster.shared(fit.counts)])
    chosen = [priors.chosen(each.pooled()) for each in mixture.clusters]
    prior = [priors.endings.with_exceptions(each) for each, _ in chosen]
    if problem.start is None:
        mixture, prior = _in_order(mixture, prior, priors)
    clusters, sizes = mixture.clusters, tuple(each.size for each in mixture.clusters)

    whole, by_group = posteriors(mixture, prior, priors.constraints().is_held)
    division = None
    if problem.group_labels or problem.n_clusters != 1:
        differs = np.concatenate([each.differs[1:] for each in clusters])
        division = Division(
            sizes,
            problem.group_labels,
            *by_group,
            [("start", place) for place, each in enumerate(clusters) if each.differs[0]]
            + [("transition", state) for state in np.flatnonzero(differs).tolist()],
            repeats.lowest(result, "by_clusters", len(sizes)),
        )
    keeps_order = problem.start or priors.names_states
    logits = None
    if problem.design and mixture.logits is not None:
        logits = Logits.under(joined(prior), problem.design, mixture.logits)
    parameters = Parameters(
        priors.emissions,
        whole,
        joined(prior),
        tuned=priors.tuning.parts,
        price=sum(price for _, price in chosen),
        free_energy=fit.free_energy,
        n_active_states=sum(len(moves.active_states(each.pooled())) for each in clusters),
        fixed=problem.fixed,
        division=division,
        endings=priors.endings if keeps_order else priors.endings.moved_last(),
        logits=logits,
    )
    search = SearchReport(
        free_energy_by_size=repeats.lowest(result, "by_size", sum(sizes)),
        free_energy_by_search=tuple(repeats.free_energies),
        converged=fit.converged,
        hit_max_states=problem.chooses_size and max(sizes) == problem.largest,
        runner_up=_runner_up(result, repeats, sum(sizes)) if problem.chooses_size else None,
    )
    # Copies, as the user may go on to edit the data or an array of priors.
    data, settings = problem.data, deepcopy(problem.settings)
    groups = problem.population.groups if problem.population else np.zeros(len(data), int)
    correction = Correction(parameters, Training(data.recoded(data.codes, data.alphabet), groups))
    return Posterior(parameters, problem.state_labels, settings, search, correction)


def posteriors(
    mixture: Mixture, prior: list[Counts], is_held: Counts | None
) -> tuple[Counts, tuple[Floats, Floats, Floats]]:
    """That of all groups together; and each group's shares, start and transitions."""

    def posterior(counts: list[Counts]) -> Counts:
        return joined([_posterior(is_held, *pair) for pair in zip(prior, counts, strict=True)])

    clusters, groups = mixture.clusters, range(len(mixture.shares))
    each = [posterior([_of_group(own, group) for own in clusters]) for group in groups]
    start, transition = (np.array([own[part] for own in each]) for part in (0, 1))
    whole = posterior([own.pooled() for own in clusters])
    return whole, (mixture.shares + SHARE_PRIOR, start, transition)


def _runner_up(result: Result, repeats: Repeats, size: int) -> tuple[int, float] | None:
    others = repeats.lowest(result, "by_full_size", size)
    own = others.pop(size)
    return min(((k, each - own) for k, each in others.items()), key=lambda x: x[1], default=None)


def _in_order(
    mixture: Mixture, prior: list[Counts], priors: Priors
) -> tuple[Mixture, list[Counts]]:
    """The largest cluster first, and the states of each in order; with each cluster's prior."""
    order = np.argsort(-mixture.shares.sum(axis=0), kind="stable")
    firsts = np.cumsum([0, *(each.size for each in mixture.clusters)])
    clusters, ordered, in_all = [], [], []
    for place in order:
        cluster = mixture.clusters[place]
        states = _order_of_states(cluster.pooled(), prior[place], priors)
        counts = [moves.select(each, states) for each in cluster.counts]
        clusters.append(Cluster(counts, cluster.differs[np.append(0, states + 1)]))
        ordered.append(moves.select(prior[place], states))
        in_all += list(firsts[place] + states)
    if (logits := mixture.logits) is not None:
        logits = logits[np.ix_([0, *np.add(in_all, 1)], in_all)]
    return Mixture(mixture.shares[:, order], clusters, logits=logits), ordered


def _order_of_states(counts: Counts, prior: Counts, priors: Priors) -> Ints:
    """Unless their order has a meaning: the most visited first, and those that end sequences last.

    States visited equally, to 0.1%, are ordered by their emissions. With one channel of numbers,
    the states in use are ordered by its mean instead.
    """
    if priors.names_states:
        return np.arange(len(counts.start))
    others = priors.endings.others(len(counts.start))
    if priors.topology.is_symmetric:
        share = normalise(counts.visits()).round(3)[others]
        is_later = np.arange(len(others)) >= priors.starts_in_first
        ties = -normalise(counts.emission[others]).round(3).T[::-1]
        means = _means(counts, prior, priors)[others]
        others = others[np.lexsort([*ties, -share, means, is_later])]
    return np.append(others, np.array(priors.endings.states, int))


def _means(counts: Counts, prior: Counts, priors: Priors) -> Floats:
    """Of the only channel of numbers, with inf for a state that never shows it. Or else zeros."""
    parts = zip(priors.emissions.each(counts.emission), priors.emissions.places, strict=True)
    numeric = [(family, own, place) for (family, own), place in parts if not family.symbols]
    if sum(len(family.marginals) for family, *_ in numeric) != 1:
        return np.zeros(len(counts.start))
    ((family, own, place),) = numeric
    means = family.levels(own, family.estimate(own, prior.emission[:, place]))[:, 0, 0]
    seen = family.n_observed(own)
    return np.where(seen > min(1.0, seen.max()) / 2, means, np.inf)


def _of_group(cluster: Cluster, group: int) -> Counts:
    pooled, differs = cluster.pooled(), cluster.differs
    if not differs.any():
        return pooled
    start, transition, _ = cluster.counts[group]
    return pooled._replace(
        start=start if differs[0] else pooled.start,
        transition=np.where(differs[1:, None], transition, pooled.transition),
    )


def _posterior(is_held: Counts | None, prior: Counts, counts: Counts) -> Counts:
    if is_held:
        counts = Counts(*(np.where(h, 0.0, own) for h, own in zip(is_held, counts, strict=True)))
    return Counts(*map(np.add, prior, counts))
