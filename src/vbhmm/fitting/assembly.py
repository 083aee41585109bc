"""From a search's result to a posterior: put clusters and states in order, and add the priors."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.dynamics.form import rows_of
from vbhmm.fitting.problem import Problem
from vbhmm.inference.layout import Counts, joined
from vbhmm.optimize.objective import Fit
from vbhmm.optimize.priors import Priors, chain_prior
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.settings import SearchReport
from vbhmm.search.choice.choice import Chosen
from vbhmm.search.repeats import Repeats
from vbhmm.search.strategy import SearchResult
from vbhmm.structures.shared import of_states
from vbhmm.structures.structure import EXACT_ENDINGS, NO_STRUCTURE, Structure


def assemble(problem: Problem, result: SearchResult, repeats: Repeats) -> Posterior:
    fit, parameters = result.fit, _parameters(problem, result.fit, NO_STRUCTURE)
    sizes = fit.dynamics.sizes
    search = SearchReport(
        free_energy_by_size=repeats.lowest(result, "by_size", sum(sizes)),
        free_energy_by_clusters=repeats.lowest(result, "by_clusters", len(sizes)),
        free_energy_by_search=tuple(repeats.free_energies),
        converged=fit.converged,
        hit_max_states=problem.chooses_size and max(sizes) == problem.largest,
        runner_up=_runner_up(result, repeats, sum(sizes)) if problem.chooses_size else None,
    )
    return _posterior(problem, parameters, search)


def assemble_chosen(problem: Problem, chosen: Chosen, plain: Posterior) -> Posterior:
    """The choice began from the `plain` model, and was not repeated."""
    structure, fit, price, by_size = chosen
    parameters, size = _parameters(problem, fit, structure), fit.dynamics.n_states
    # The priors were chosen once more, which can gain a little. The intervals check this figure.
    objective = parameters.objective(problem.data)
    point = objective.evaluate(objective.pack(parameters.fit)[None])
    price += parameters.price
    parameters = replace(parameters, price=price, free_energy=float(point.free_energy[0]) + price)
    by_size, energy = by_size | {size: parameters.free_energy}, parameters.free_energy
    others = ((k, each - energy) for k, each in by_size.items() if k != size)
    search = SearchReport(
        free_energy_by_size=by_size,
        free_energy_by_clusters={plain.n_clusters: energy},
        free_energy_by_search=(energy,),
        converged=fit.converged,
        hit_max_states=problem.chooses_size and max(fit.dynamics.sizes) == problem.largest,
        runner_up=min(others, key=lambda x: x[1], default=None) if problem.chooses_size else None,
    )
    return _posterior(problem, parameters, search)


def _posterior(problem: Problem, parameters: Parameters, search: SearchReport) -> Posterior:
    # Copies, as the user may go on to edit the data or an array of priors.
    data, settings = problem.data.replace(counts=problem.data.counts.copy()), problem.settings
    correction = Correction(parameters, data)
    return Posterior(parameters, problem.state_labels, deepcopy(settings), search, correction)


def _parameters(problem: Problem, fit: Fit, structure: Structure) -> Parameters:
    priors, found = problem.priors.holding(structure, problem.form), fit.dynamics
    clusters = fit.counts.clusters(found.sizes)
    of_clusters = priors.of_clusters(found.sizes)
    chosen, prices = zip(*map(Priors.chosen, of_clusters, clusters), strict=True)
    price = sum(prices) - priors.tuning.paid * (len(clusters) - 1)
    states = np.split(np.arange(found.n_states), np.cumsum(found.sizes)[:-1])
    if problem.start is None:
        order = np.argsort([-each.start.sum() for each in clusters], kind="stable")
        states = [states[c][_order_of_states(clusters[c], chosen[c], priors)] for c in order]
    # Beside a density in time, the weight of an exception would depend on the unit of time.
    is_strict = structure.continuous_time == EXACT_ENDINGS
    prior = joined(list(chosen if is_strict else map(priors.endings.with_exceptions, chosen)))
    in_order = np.concatenate(states)
    pooled = priors.form.pooled(
        [
            chain_prior(prior.select(at), each.fixed)
            for at, each in zip(states, of_clusters, strict=True)
        ]
    )
    rows = rows_of(found, fit.chain)[0]
    differs = rows.differs[
        rows.entries.row[pooled.entries_in(rows, in_order)[pooled.entries.firsts]]
    ]
    dynamics = priors.form.dynamics(pooled, differs)
    chain, prior = dynamics.taken_from(found, fit.chain, in_order), prior.select(in_order)
    keeps_order = problem.start or priors.names_states
    parameters = Parameters(
        priors.emissions.fitted_to(fit.emission[in_order]),
        priors.form,
        dynamics,
        chain,
        prior.emission,
        prior,
        tuned=priors.tuning.parts,
        price=price,
        free_energy=fit.free_energy,
        n_active_states=0,
        fixed=priors.fixed,
        endings=priors.endings if keeps_order else priors.endings.moved_last(),
        numbers_on=priors.numbers_on or not priors.n_known,
        structure=structure,
    )
    effects = of_states(fit.effects, in_order, len(in_order))
    learned = parameters.after(
        Fit(dynamics, chain, fit.emission[in_order], effects=effects), problem.data
    )
    return replace(learned, free_energy=fit.free_energy)


def _runner_up(result: SearchResult, repeats: Repeats, size: int) -> tuple[int, float] | None:
    others = repeats.lowest(result, "by_full_size", size)
    kept = others.pop(size)
    return min(((k, each - kept) for k, each in others.items()), key=lambda x: x[1], default=None)


def _order_of_states(counts: Counts, prior: Counts, priors: Priors) -> Ints:
    """Put the most visited states first and the ending ones last, unless the order has a meaning.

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
    """Return the means of the only channel of numbers, with inf where unseen; or else zeros."""
    parts = zip(priors.emissions.each(counts.emission), priors.emissions.slices, strict=True)
    numeric = [(family, statistics, at) for (family, statistics), at in parts if not family.symbols]
    if sum(len(family.marginals) for family, *_ in numeric) != 1:
        return np.zeros(len(counts.start))
    ((family, statistics, at),) = numeric
    means = family.levels(statistics, family.estimate(statistics, prior.emission[:, at]))[:, 0, 0]
    seen = family.n_observed(statistics)
    return np.where(seen > min(1.0, seen.max()) / 2, means, np.inf)
