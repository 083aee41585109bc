"""A search for large models.

It keeps one model. A round splits many of its states at once, descends, and merges again whatever
did not pay. The result replaces the model if its free energy is lower.
"""

from collections.abc import Callable
from functools import cache
from itertools import cycle

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.agreement import SAME_SHARE
from vbhmm.optimize.descent import Descent
from vbhmm.optimize.objective import Fit
from vbhmm.optimize.priors import Priors
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.search import edits, merges, settings
from vbhmm.search.search import Search


def headroom(bound: int) -> int:
    """The size that a round may reach, so that a model at its bound can still trade states."""
    return bound + max(1, bound // 8)


def choose(search: Search, max_states: int) -> None:
    """For full transitions. The model is the lowest fit of any size."""
    drawn = (search.subsample() for _ in range(settings.SUBSAMPLES))
    subsamples = cache(lambda: [each for each in drawn if each is not None])
    _adopt(search, _settle(search, search.objective(search.priors.least_size).prior))
    share, idle, is_usual, spent = 1.0, 0, True, 0.0
    while max_states > search.priors.least_size and idle < _patience(search, spent):
        held = search.best[size := search.lowest_size()]
        wanted = min(size, max(settings.FEWEST_AT_ONCE, round(share * size)))
        kinds = settings.USUAL_SPLITS if is_usual else tuple(settings.SPLITS)
        counts = _split_many(search, held.counts, min(wanted, headroom(max_states) - size), kinds)
        parted = _part_twins(search, counts, idle, subsamples)
        fit = _reduce(search, _settle(search, parted), max_states)

        spent += _work(search, len(counts.start)) * (
            1 + idle * settings.STEPS_FOR_IDLING / settings.ROUND_STEPS
        )
        gain = held.free_energy - fit.free_energy
        idle = 0 if gain > _least_gain(search) else idle + 1
        share = max(settings.LEAST_SPLIT_SHARE, 2 * (len(fit.counts.start) / size - 1))
        is_usual = share >= 1 or not is_usual
        if gain > 0:
            _adopt(search, fit)


def _work(search: Search, size: int) -> float:
    return float(search.trellis.n_nodes * size * (size + settings.LINEAR_STATES))


def _adopt(search: Search, fit: Fit) -> None:
    search.adopt(fit)
    search.report(len(fit.counts.start))


def _least_gain(search: Search) -> float:
    lowest = min((fit.free_energy for fit in search.best.values()), default=0.0)
    return max(settings.WORTHWHILE_GAIN, SAME_SHARE * abs(lowest))


def _patience(search: Search, spent: float) -> float:
    if spent > settings.AMPLE_WORK:
        return settings.LAST_IDLE
    work = search.trellis.n_nodes * search.lowest_size() ** 2
    return float(np.clip(settings.IDLE_WORK / work, settings.FEWEST_IDLE, settings.MOST_IDLE))


def _split_many(search: Search, counts: Counts, number: int, kinds: tuple[str, ...]) -> Counts:
    weights = np.sqrt(counts.visits() + 1)[search.n_ending :]
    number, chances = min(number, len(weights)), weights / weights.sum()
    chosen = search.n_ending + search.rng.choice(len(weights), number, replace=False, p=chances)
    for state in sorted(chosen, reverse=True):  # a twin shifts only the states after it
        counts = search.split(counts, state, kinds[search.rng.integers(len(kinds))])
    return counts


def _part_twins(
    search: Search, counts: Counts, idle: int, subsamples: Callable[[], list[Trellis]]
) -> Counts:
    """Under soft priors. On large data, each step of EM sees a subsample and goes part way."""
    soft, size = search.priors.softened, len(counts.start)
    if _work(search, size) < settings.WORK_FOR_SUBSAMPLES or not subsamples():
        return _descend(search, counts, soft, settings.PARTING_STEPS).counts
    parts = [search.objective_under(soft, size, each) for each in subsamples()]
    vector = parts[0].pack(counts)[None]
    for part, pace in zip(cycle(parts), settings.PACES):
        vector += pace * (part.evaluate(vector).expected - vector)
    return _descend(
        search, parts[0].unpack(vector[0]), soft, 1 + settings.STEPS_FOR_IDLING * idle
    ).counts


def _descend(search: Search, counts: Counts, priors: Priors, n_steps: int) -> Fit:
    objective = search.objective_under(priors, len(counts.start))
    tolerance = _least_gain(search) / 10
    descent = Descent(objective, objective.pack(counts)[None], extrapolated_step, tolerance, 2)
    descent.advance(n_steps)
    return descent.best()


def _settle(search: Search, counts: Counts) -> Fit:
    return _descend(search, counts, search.priors, 2 * settings.SETTLING_STEPS - 1)


def _reduce(search: Search, fit: Fit, max_states: int) -> Fit:
    """Drop the empty states, and merge for as long as that pays or the model is too large."""
    while True:
        visits = fit.counts.visits()
        is_used = (visits > 1) | (visits == visits[search.n_ending :].max())
        is_used[: search.n_ending + search.priors.starts_in_first] = True
        if not is_used.all():
            fit = _descend(search, fit.counts.select(np.flatnonzero(is_used)), search.priors, 1)
        size = len(fit.counts.start)
        if size == search.priors.least_size:
            return fit
        if not (merged := _merged(search, fit, at_least=size - max_states)):
            return fit
        fit = merged


def _merged(search: Search, fit: Fit, at_least: int) -> Fit | None:
    """Make all the merges that look hopeful, and fewer if together they do not pay.

    The fit has not converged, so a descent would hide the loss of a merge that has no hope.
    """
    size = len(fit.counts.start)
    smaller = search.objective_under(search.priors, size - 1)
    others = fit.counts.select(np.arange(first := search.n_ending, size))
    likeliest = merges.likeliest(search.emissions, others, max(settings.FEWEST_AT_ONCE, size // 2))
    loss = {
        pair: smaller.free_energy(edits.merge(fit.counts, *pair)) - fit.free_energy
        for pair in ((first + one, first + other) for one, other in likeliest)
    }
    pairs = merges.disjoint(sorted(loss, key=loss.__getitem__))
    number = max(at_least, sum(loss[pair] < settings.HOPEFUL_LOSS for pair in pairs))
    fewest = max(1, at_least, sum(loss[pair] < 0 for pair in pairs))
    while number:
        kept, absorbed = np.transpose(pairs[:number])
        merged = _descend(
            search, edits.merge(fit.counts, kept, absorbed), search.priors, settings.SETTLING_STEPS
        )
        if merged.free_energy < fit.free_energy or number == at_least:
            return merged
        number = max(fewest, number // 2) if number > fewest else 0
    return None
