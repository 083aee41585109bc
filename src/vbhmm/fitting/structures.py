"""From a plain fit to one with structures; and the descent from a model that has some."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vbhmm.common import checks
from vbhmm.common.errors import warn
from vbhmm.data.clock import Clock, are_uneven, with_instants
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import LOW_RANK
from vbhmm.fitting.assembly import assemble_chosen
from vbhmm.fitting.problem import Problem
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.priors import PRIOR_NAMES, is_auto
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.settings import SearchReport, Settings
from vbhmm.search import settings as of_search
from vbhmm.search.choice.choice import Choice, Scope
from vbhmm.search.choice.prices import MARGIN, margin_of
from vbhmm.search.leaderboard import OnGain
from vbhmm.search.search import Search
from vbhmm.search.strategy import SearchResult
from vbhmm.search.structures.groups import price
from vbhmm.structures.structure import CONTINUOUS_TIME, SUBJECTS, Asked, Structure

_OF_THE_FORM = (
    *PRIOR_NAMES,
    *(
        "channel_priors",
        "start",
        "topology",
        "n_clusters",
        "covariance",
        "lags",
        "exposure",
        "fixed",
    ),
)


def score(posterior: Posterior, problem: Problem) -> float:
    """Return what the choice lowers. A model that lacks a required structure loses to any other.

    So does a covariance of low rank that has no factor, as it is the diagonal one.
    """
    held, required = posterior.parameters.structure.held.keys(), problem.asked.required.keys()
    if (
        posterior.covariance == LOW_RANK
        and is_auto(problem.settings.covariance)
        and not problem.start
        and not any(posterior.ranks)
    ):
        return np.inf
    margins = margin_of(posterior.parameters.structure, required) + MARGIN * len(
        posterior.differing_rows
    )
    return posterior.free_energy + margins if held >= required else np.inf


def choose(
    problem: Problem,
    plain: Posterior,
    result: SearchResult,
    best: Posterior,
    progress: OnGain | None,
    keep: Callable[[Posterior], None],
) -> dict[str, float]:
    """`keep` gets any model with structures. Return the free energies of all that were tried.

    `plain` and `result` are this problem's, and `best` is the lowest model of any so far.
    """
    asked, settings, size = problem.asked, problem.settings, result.fit.dynamics.n_states
    if asked.is_open and problem.data.n_steps > of_search.MOST_STEPS_WITH_SIGNS:
        warn(
            f"no structure is chosen for over {of_search.MOST_STEPS_WITH_SIGNS:,} steps; name any "
            "that the data have, or pass structure='plain'"
        )
        asked = asked._replace(is_open=False)
    keeps_states = bool(problem.start or problem.priors.names_states or problem.n_clusters != 1)
    most = size if asked.required else min(size, of_search.MOST_STATES_WITH_SIGNS)
    fits = {size: result.fit} if keeps_states else result.fits or {}
    fits = {k: fit for k, fit in fits.items() if problem.priors.least_size <= k <= most}
    if not (fits and (asked.is_open or asked.required)):
        return {}
    data = with_instants(problem.data)
    least = problem.priors.least_size if problem.chooses_size else problem.largest
    empty = Structure(clock=Clock.for_data(data), inputs=problem.inputs)
    is_timed = CONTINUOUS_TIME in asked.required or are_uneven(data)
    names = tuple(each for each in problem.structures if is_timed or each != CONTINUOUS_TIME)
    sizes = range(least, problem.largest + 1)
    scope = Scope(asked, names, sizes, keeps_states, empty, problem.stops_early)
    # Its own stream, so that the plain search is the same with and without it.
    rng = checks.generator(settings.random_state).spawn(1)[0].spawn(1)[0]
    choice = Choice(
        Search(Trellis(data), problem.priors, rng, on_gain=progress),
        problem.form,
        scope,
        fits,
        score(best, problem) + _gain_of_groups(result),
    )
    try:
        chosen = choice.run(int(settings.max_iter), float(settings.tol), best.parameters.structure)
    except (KeyboardInterrupt, MemoryError):
        if chosen := choice.so_far():
            keep(assemble_chosen(problem, chosen, plain))
        raise
    if chosen:
        keep(assemble_chosen(problem, chosen, plain))
    return choice.free_energies


def _gain_of_groups(result: SearchResult) -> float:
    """Trials have groups that share every row, and may hope to gain as much when those differ."""
    if not result.fit.dynamics.differs.any() or not result.fits:
        return 0.0
    return max(min(each.free_energy for each in result.fits.values()) - price(result.fit), 0.0)


def continuation(model: Posterior, settings: Settings, data: Sequences) -> Sequences | None:
    """Return the coded data, if a fit from this `init` keeps its structures and all its form."""
    own, asked = model.parameters, Asked.of(settings.structure)
    values = own.structure.held
    is_kept = asked.required.keys() == values.keys() and all(
        asked.required[n] in (None, values[n]) for n in values
    )
    defaults, given, before = (
        Settings().arguments(),
        settings.arguments(),
        model.settings.arguments(),
    )
    is_same = all(
        repr(given[name]) in (repr(defaults[name]), repr(before[name])) for name in _OF_THE_FORM
    )
    has_same_sides = bool(data.groups) == bool(own.form.groups) and all(
        {each.name for each in getattr(data, role)} == dict(coding).keys()
        for role, coding in model.predictor.codings.items()
    )
    if not (values and (is_kept or is_auto(settings.structure)) and is_same and has_same_sides):
        return None
    return (
        model.predictor.encode(data) if settings.n_states in (None, own.dynamics.sizes[0]) else None
    )


def continued(model: Posterior, settings: Settings, data: Sequences) -> Posterior:
    """Descend from a model on these coded data, under its structures, priors and scales."""
    old = model.parameters
    objective = old.objective(data)
    start = old.fit
    if old.structure.subjects:
        others = {key: q for key, q in old.effects.items() if not key.startswith(SUBJECTS)}
        start = replace(start, effects=others | model.predictor.subjects(data))
    descent = Descent(
        objective, objective.pack(start)[None], extrapolated_step, settings.tol, PATIENCE
    )
    descent.advance(int(settings.max_iter))
    new = old.after(fit := descent.best(), data)
    energy = new.free_energy
    search = SearchReport.of_a_descent(model.n_states, model.n_clusters, energy, fit.converged)
    kept = {name: getattr(model.settings, name) for name in (*_OF_THE_FORM, "structure")}
    return Posterior(
        new, model.state_labels, replace(settings, **kept), search, Correction(new, data)
    )
