"""The search when an array, a fixed value or a known state gives each index a meaning."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.columns import UNKNOWN
from vbhmm.emissions.endings import NO_ENDINGS
from vbhmm.inference.layout import Counts
from vbhmm.optimize.halving import screen
from vbhmm.search import edits, settings, sizes, twins
from vbhmm.search.search import Search


def choose(search: Search, max_states: int) -> None:
    """Add states to the known ones, until the free energy has stopped falling."""
    free = _unconstrained(search)
    for size in range(search.priors.least_size, max_states + 1):
        reach(search, size, free)
        if size - search.lowest_size() >= settings.SIZES_WITHOUT_GAIN or _is_all_known(search):
            break


def reach(search: Search, size: int, free: Search | None = None) -> None:
    """Fit without constraints, assign the states found to the named ones, then refine."""
    search.offer(size, [search.objective(size).prior])
    if size == 1 or _is_all_known(search):
        return
    free = free or _unconstrained(search)
    if size not in free.best:
        sizes.reach(free, size)
    _assign_states(search, free.best[size].counts)
    _reseed(search, size)
    _arrange_twins(search, free, size)


def _moved(counts: Counts, state: int, place: int) -> Counts:
    others = np.delete(np.arange(len(counts.start)), state)
    return counts.select(np.insert(others, place, state))


def _assign_states(search: Search, found: Counts) -> None:
    size = len(found.start)
    orders = [np.arange(size), *(search.rng.permutation(size) for _ in range(settings.ASSIGNMENTS))]
    search.offer(size, [_swapped(search, found.select(order)) for order in orders])


def _swapped(search: Search, counts: Counts) -> Counts:
    """Swap states for as long as that lowers the free energy under the real prior."""
    objective = search.objective(len(counts.start))
    for _ in range(objective.n_states):
        options = [counts, *_swaps(counts)]
        if (best := int(screen(objective, options).free_energy.argmin())) == 0:
            break
        counts = options[best]
    return counts


def _swaps(counts: Counts) -> list[Counts]:
    return [edits.swap(counts, *pair) for pair in combinations(range(len(counts.start)), 2)]


def _reseed(search: Search, size: int) -> None:
    """Give up one state and let it return, in its own place, as the twin of another."""
    while True:
        counts, starts = search.best[size].counts, []
        for pair in search.rng.permutation(size * (size - 1))[: settings.MOST_RESEEDS]:
            freed, state = divmod(int(pair), size - 1)
            kind = search.rng.choice(list(settings.SPLITS))
            split = search.split(edits.prune(counts, freed), state, kind)
            starts.append(_moved(split, state + 1, freed))
        starts += search.likeliest(size, _swaps(counts), settings.ASSIGNMENTS)
        if not search.offer(size, starts):
            return


def _arrange_twins(search: Search, free: Search, size: int) -> None:
    """If the data need fewer states than are active, look for better twins than these."""
    n_active, needed = (len(each.best[size].counts.active_states()) for each in (search, free))
    is_plain = not (search.priors.fixed or search.priors.n_known) and search.is_heavy(size)
    if not (is_plain and needed < n_active and free.explains_data(needed)):
        return
    # The search without names finds twins, if its prior is too large to empty them.
    large = np.array(max(search.priors.transition.max(), size + search.emissions.width))
    sizes.reach(crowded := free.afresh(priors=replace(free.priors, transition=large)), n_active)
    log_weights = free.objective(needed).log_weights(free.best[needed].counts)
    found = _swapped(search, edits.pad(crowded.best[n_active].counts, size))
    for start in (search.best[size].counts, found):
        search.offer(size, [start, twins.climb(search, size, start, log_weights)])


def _is_all_known(search: Search) -> bool:
    known = search.trellis.data.known
    return known is not None and UNKNOWN not in known


def _unconstrained(search: Search) -> Search:
    def typical(prior: Floats) -> Floats:
        return np.array(min(1.0, np.median(prior[prior > 0])))

    given = search.priors
    priors = replace(
        given,
        start=typical(given.start),
        transition=typical(given.transition),
        emission=typical(given.emission),
        fixed=None,
        n_known=0,
        endings=NO_ENDINGS,
    )
    return Search(search.trellis, priors, search.rng, search.make_objective)
