"""The best way to use states that the data do not need.

Under a large transition prior, a spare state costs less as a twin of a needed one than empty.
All arrangements of twins fit the data, so their free energies lie within a few nats, and sampling
noise decides between them: twins use their freedom to fit it. Each optimum lies at the end of a
valley that narrows as the counts grow, and takes ever more steps to reach.

So the search climbs a ladder of miniatures of the data, which have fewer counts and the same
noise. On each rung new starts join the optima from the rung below, because optima appear and
change places on the way up.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement, cycle, islice
from math import comb

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import choose_step, newton_work
from vbhmm.optimize.halving import successive_halving
from vbhmm.optimize.objective import Objective
from vbhmm.search import edits, settings
from vbhmm.search.search import Search

Arrangement = tuple[int, ...]  # for each spare state, the needed one whose twin it is


def arrange(search: Search, size: int) -> None:
    """If the data need fewer states, look for the best way to use the others as twins."""
    if not (adequate := search.adequate_sizes(below=size)):
        return
    needed = min(adequate, key=search.best.to_beat)
    base = search.best[needed].counts
    if may_pay(search, size, base, _equal_twins(search, size, base)):
        log_weights = search.objective(needed).log_weights(base)
        search.offer(size, [climb(search, size, base, log_weights)])


def _equal_twins(search: Search, size: int, base: Counts) -> Iterator[Counts]:
    number = min(_n_arrangements(base, size), settings.MOST_TWIN_STARTS)
    for each in _arrangements(base, size, number, search.rng):
        yield edits.duplicate(base, each)


def may_pay(search: Search, size: int, base: Counts, exact: Iterable[Counts]) -> bool:
    """Judged by twins of `base` that change no probability, which takes no descent.

    Unless the topology is symmetric, a state cannot have such twins, only successors.
    """
    if len(search.in_use(size).start) > len(base.start):
        return True
    if not search.topology.is_symmetric:
        return False
    objective = search.objective(size)
    lowest = objective.evaluate(objective.pack_all(list(exact))).free_energy.min()
    # A parameter fits half a nat of noise on average; allow each extra one twice that.
    n_extra = objective.size - search.objective(len(base.start)).size
    return lowest - n_extra <= search.best.to_beat(size)


def ladder(search: Search, size: int, log_weights: Floats) -> list[tuple[float, Objective]]:
    """The scale and the objective of each rung. The last has the real data."""
    full = search.objective(size)
    n_rungs = int(np.ceil(np.log(full.total_steps / settings.LOWEST_RUNG) / np.log(settings.RUNG)))
    scales = [settings.RUNG**-rung for rung in range(n_rungs, 0, -1)]
    lower = [full.with_counts(search.patterns.miniature(log_weights, each)) for each in scales]
    return [*zip(scales, lower, strict=True), (1.0, full)]


def climb(search: Search, size: int, base: Counts, log_weights: Floats) -> Counts:
    """The best twins of `base`, a fit that explains the data with these weights of the patterns."""
    full = search.objective(size)
    optima = np.empty((0, full.size))
    for scale, objective in ladder(search, size, log_weights):
        starts = optima * settings.RUNG
        if objective.total_steps < settings.NARROW_RUNG:
            new = scale * _new_starts(search, objective, base)
            starts = np.vstack([starts, objective.evaluate(new).expected])
        optima = best_optima(objective, starts, settings.WINDOW if scale < 1 else 0.0)
    return full.unpack(optima[0])


def n_affordable(objective: Objective) -> int:
    """Of starts on one rung."""
    number = int(settings.AFFORDABLE_TWINS // newton_work(objective))
    return max(min(number, settings.MOST_TWIN_STARTS), settings.FEWEST_TWIN_STARTS)


def _new_starts(search: Search, objective: Objective, base: Counts) -> Floats:
    """For each arrangement in turn: twins that hardly differ, and twins that differ more."""
    size, rng, in_order = objective.n_states, search.rng, not search.topology.is_symmetric
    wanted = settings.STARTS_PER_ARRANGEMENT * _n_arrangements(base, size)
    number = min(max(wanted, settings.FEWEST_TWIN_STARTS), n_affordable(objective))
    is_wide = objective.total_steps < settings.WIDE_RUNG
    # Twins that differ by δ change probabilities by δ², and the noise is N^(−½).
    spread, starts = min(3 * objective.total_steps**-0.25, 1.0), []
    for each in _arrangements(base, size, number // 2 if is_wide else max(number // 3, 3), rng):
        equal = objective.pack(edits.duplicate(base, each))
        if is_wide or in_order:
            starts.append(objective.pack(_split_twins(search, base, each)))
        else:  # a split would land far up the side of a narrow valley
            starts.append(equal * rng.lognormal(0, 3 * spread, objective.size))
        if not in_order:
            starts.append(equal * rng.lognormal(0, spread, objective.size))
    return np.array(starts)


def _n_arrangements(base: Counts, size: int) -> int:
    return comb(size - 1, size - len(base.start))


def _arrangements(
    base: Counts, size: int, number: int, rng: np.random.Generator
) -> list[Arrangement]:
    """All of them in turn or, if they are too many, a random choice."""
    n_needed, n_spare = len(base.start), size - len(base.start)
    if _n_arrangements(base, size) > number:
        drawn = rng.integers(n_needed, size=(number, n_spare))
        return [tuple(sorted(row)) for row in drawn.tolist()]
    return list(islice(cycle(combinations_with_replacement(range(n_needed), n_spare)), number))


def _split_twins(search: Search, counts: Counts, arrangement: Arrangement) -> Counts:
    for state in reversed(arrangement):  # a split moves the later states up by one
        kind = search.topology.split_kind(search.rng.choice(list(settings.SPLITS)))
        counts = search.split(counts, state, kind)
    return counts


def best_optima(objective: Objective, starts: Floats, window: float) -> Floats:
    """The distinct optima from these starts that are within `window` nats of the lowest."""
    schedule = settings.AMONG_TWINS._replace(margin=window + settings.AMONG_TWINS.margin)
    step = choose_step(objective, finishing=True)
    counts, reached, _ = successive_halving(objective, starts, schedule, step).points
    order = distinct(reached)
    return counts[order[reached[order] <= reached.min() + window][: settings.CARRIED]]


def distinct(free_energy: Floats) -> Ints:
    """The places of the values that differ, from the lowest up."""
    order = np.argsort(free_energy)
    with np.errstate(invalid="ignore"):  # starts that cannot explain the data stay at inf
        return order[np.diff(free_energy[order], prepend=-np.inf) > settings.SAME_OPTIMUM]
