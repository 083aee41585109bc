"""Search for the posterior of a problem, and say what may keep it from being the best."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.errors import warn
from vbhmm.common.threads import ONE_THREAD, threads_for
from vbhmm.dynamics.form import PLAIN
from vbhmm.emissions.emissions import LOW_RANK
from vbhmm.fitting import structures
from vbhmm.fitting.assembly import assemble
from vbhmm.fitting.problem import Problem
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.priors import MakeObjective
from vbhmm.posterior.model import Posterior
from vbhmm.search import parting
from vbhmm.search.leaderboard import OnGain
from vbhmm.search.limits import estimated_bytes
from vbhmm.search.repeats import Repeatable, Repeats
from vbhmm.search.search import Search
from vbhmm.search.settings import (
    HOPELESS,
    MOST_CHOSEN_CLUSTERS,
    MOST_STEPS_WITH_SIGNS,
    SEARCHES_FOR_EFFORT,
    STEPS_TO_STOP_EARLY,
    THOROUGH_UP_TO,
)
from vbhmm.search.strategy import SearchResult, Strategy
from vbhmm.search.structures.strategy import Stages
from vbhmm.structures.structure import OF_MORE_DATA

_NODES_FOR_THREADS = 5000  # with fewer, a fit's time is Python's, which threads cannot share
_MOST_STEPS_TO_TAKE_OVER = 10**6  # the states' probabilities at all of them take up to 100 MB


class _Earlier(NamedTuple):
    """What the other forms of covariance have reached."""

    free_energy: float
    hint: Fit | None
    starts: list[Counts]


def search(
    problems: list[Problem],
    objective_type: type[Objective],
    progress: OnGain | None,
    keep: Callable[[Posterior], None],
) -> None:
    """`keep` gets the lowest posterior. If a search is interrupted, it gets the best one so far.

    The more data, the more plain states stand in for a structure, at great cost. So a search of
    large data stops at such states, and is made in full only if no structure replaces them.
    """
    first = [replace(each, stops_early=_may_stop_early(each)) for each in problems]
    problem, posterior, has_stopped = _lowest(first, objective_type, progress, keep)
    if has_stopped and not _needs_no_more_states(posterior):
        stopped = _with_report(posterior, converged=False, hit_max_states=False)

        def keep_lower(new: Posterior) -> None:
            nonlocal posterior
            is_lower = structures.score(new, problem) <= structures.score(stopped, problem)
            posterior = new if is_lower else _with_report(stopped, converged=new.search.converged)
            keep(posterior)

        keep(stopped)
        _lowest(problems, objective_type, progress, keep_lower)
    _warn_of_limits(problem, posterior)


def _with_report(posterior: Posterior, **changes: Any) -> Posterior:
    return replace(posterior, search=posterior.search._replace(**changes))


def _may_stop_early(problem: Problem) -> bool:
    is_large = STEPS_TO_STOP_EARLY <= problem.data.n_steps <= MOST_STEPS_WITH_SIGNS
    is_free = problem.chooses_size and problem.is_plain and not problem.start
    return is_large and is_free and problem.asked.is_open and problem.largest <= THOROUGH_UP_TO


def _needs_no_more_states(posterior: Posterior) -> bool:
    """A model with structures includes the plain one, so it would use a state that was lacking."""
    sizes = posterior.search.free_energy_by_size
    return bool(posterior.parameters.structure.held) and posterior.n_states < max(sizes)


def _lowest(
    problems: list[Problem],
    objective_type: type[Objective],
    progress: OnGain | None,
    keep: Callable[[Posterior], None],
) -> tuple[Problem, Posterior, bool]:
    """Search, and choose the structures. The flag is set if a plain search stopped early."""
    found: list[tuple[Problem, Posterior]] = []
    tried: dict[str, float] = {}

    def offer(problem: Problem, posterior: Posterior) -> None:
        found.append((problem, posterior))
        found.sort(key=lambda each: (structures.score(*each[::-1]), each[1].free_energy))
        keep(found[0][1])

    try:
        results: list[tuple[Problem, Posterior, SearchResult]] = []
        for problem in problems:
            rival = found[0][1].free_energy if found else np.inf
            hint = _hint(problem, found[0][1]) if found else None
            if (
                hint
                and hint.free_energy > rival + HOPELESS
                and found[0][1].parameters.emissions.is_wide
            ):
                continue
            starts = _taken_over(problem, results[0][0], results[0][2]) if results else []
            earlier = _Earlier(rival, hint, starts)
            ended = _search(problem, objective_type, progress, partial(offer, problem), earlier)
            bound = ended[1].stopped_at or problem.largest
            searched = replace(problem, largest=bound, stops_early=bound < problem.largest)
            results.append((searched, *ended))
        plain = found[0][1].free_energy
        for problem, posterior, result in sorted(results, key=lambda each: each[1].free_energy):
            given = posterior, result, found[0][1], progress
            for label, reached in structures.choose(
                problem, *given, partial(offer, problem)
            ).items():
                tried[label] = min(reached, tried.get(label, np.inf))
    except (KeyboardInterrupt, MemoryError):
        if found:
            keep(_with_report(found[0][1], converged=False))
        raise
    if tried:
        best = found[0][1]
        tried |= {PLAIN: plain, best.parameters.structure.label: best.free_energy}
        if found[0][0].asked.required.keys() & OF_MORE_DATA:
            del tried[PLAIN]
        ranked = dict(sorted(tried.items(), key=lambda each: each[1]))
        keep(_with_report(best, free_energy_by_structure=ranked))
    return *found[0], any(each.stops_early for each, *_ in results)


def _hint(problem: Problem, other: Posterior) -> Fit | None:
    """Return the states of another form's fit under this one, if either is of low rank."""
    theirs, ours = other.parameters.emissions, problem.priors.emissions
    is_diagonal = theirs.covariance == LOW_RANK and not any(theirs.ranks)
    if (
        LOW_RANK not in (theirs.covariance, ours.covariance)
        or is_diagonal
        or problem.n_clusters != 1
    ):
        return None
    search = Search(Trellis(problem.data), problem.priors, np.random.default_rng(0))
    counts = other.parameters.fit.counts
    if ours.width != theirs.width:
        windows = other.predictor.state_windows(problem.data)
        counts = parting.from_visits(search, np.vstack([rows for _, rows in windows]).T)
    endings = problem.priors.endings
    if endings.states and not problem.priors.names_states:  # a search has them first
        counts = counts.select(np.roll(np.arange(other.n_states), len(endings.states)))
    search.enter_as_they_are(other.n_states, [counts])
    fit = search.best[other.n_states]
    return fit if problem.is_plain or fit.free_energy < other.free_energy + HOPELESS else None


def _taken_over(problem: Problem, first: Problem, result: SearchResult) -> list[Counts]:
    """Return the states that the first form's search found at each size, under this form."""
    trellis, priors = Trellis(problem.data), problem.priors
    search = Search(trellis, priors, np.random.default_rng(0))
    is_small = problem.largest <= THOROUGH_UP_TO and trellis.n_steps <= _MOST_STEPS_TO_TAKE_OVER
    is_usual = problem.is_plain and not (problem.start or priors.names_states)
    if not (is_small and is_usual) or first.priors.emissions.is_wide or parting.suits(search):
        return []
    return [
        parting.from_visits(search, first.priors.objective(Objective, trellis, k).marginals(fit).T)
        for k, fit in (result.fits or {}).items()
        if 1 < k <= problem.largest
    ]


def _search(
    problem: Problem,
    objective_type: type[Objective],
    progress: OnGain | None,
    keep: Callable[[Posterior], None],
    earlier: _Earlier,
) -> tuple[Posterior, SearchResult]:
    settings = problem.settings
    rng, trellis = checks.generator(settings.random_state), Trellis(problem.data)
    is_settled = parting.suits(Search(trellis, problem.priors, rng))  # it draws no random number
    effort = 0 if problem.start or is_settled else int(settings.effort)
    effort -= effort > 0 and _is_only_a_start(problem)
    # Each search has random numbers of its own, so that it can run at any time.
    rngs = [rng, *rng.spawn(SEARCHES_FOR_EFFORT * effort)]
    # Each thread may hold a whole search, and all of them must fit into the limit on memory.
    each = estimated_bytes(problem.data, problem.largest, problem.priors.emissions)
    most = max(1, int(checks.MAX_BYTES // each))
    with threads_for(settings.n_jobs, trellis.n_nodes >= _NODES_FOR_THREADS, most) as threads:
        make = partial(objective_type, threads=threads)
        repeats = Repeats(partial(_strategy, problem, trellis, rngs, make, earlier), progress)
        try:
            # A wide search is seldom repeated, so none is started on the chance that it is.
            early = threads if problem.largest <= THOROUGH_UP_TO else ONE_THREAD
            limits = int(settings.max_iter), float(settings.tol)
            result = repeats.run(effort, limits, early, earlier.free_energy)
            keep(posterior := assemble(problem, result, repeats))
        except (KeyboardInterrupt, MemoryError):
            if so_far := repeats.so_far():
                keep(assemble(problem, so_far, repeats))
            raise
    return posterior, result


def _is_only_a_start(problem: Problem) -> bool:
    """A plain fit that lacks the times or the covariates is no rival, and gets a brief search."""
    return problem.n_clusters == 1 and bool(problem.asked.required.keys() & OF_MORE_DATA)


def _warn_of_limits(problem: Problem, posterior: Posterior) -> None:
    report = posterior.search
    if report.hit_max_states:
        warn(
            f"the free energy is lowest at the bound of {problem.largest} states, "
            "so a larger max_states may fit better"
        )
    if problem.n_clusters is None and posterior.n_clusters == MOST_CHOSEN_CLUSTERS:
        warn(f"at most {MOST_CHOSEN_CLUSTERS} clusters are chosen; a larger number may fit better")
    if disagreement := report.disagreement:
        warn(f"the searches disagree: {disagreement}, so a larger effort may fit better")


def _strategy(
    problem: Problem,
    trellis: Trellis,
    rngs: list[np.random.Generator],
    make_objective: MakeObjective,
    earlier: _Earlier,
    report: OnGain | None,
    n_earlier: int,
) -> Repeatable:
    """For one independent search."""
    search = Search(trellis, problem.priors, rngs[n_earlier], make_objective, report)
    if earlier.hint and parting.suits(search):
        search.adopt(earlier.hint)
    start = problem.start.clusters[0] if problem.start and problem.is_plain else None
    found = None if n_earlier else earlier.starts
    single = Strategy(search, problem.largest, problem.chooses_size, n_earlier, start, found)
    search.stops_early = problem.stops_early
    search.is_brief |= not n_earlier and _is_only_a_start(problem)
    return (
        single
        if problem.is_plain
        else Stages(single, problem.form, problem.n_clusters, problem.start)
    )
