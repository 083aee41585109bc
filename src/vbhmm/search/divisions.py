"""Twins that divide the symbols among them, as an emission prior below ½ rewards.

In eq. 11 of Hosino et al., each symbol that a state uses costs (½ − ξ₀) log n. A descent seldom
changes which twin emits what, so the divisions are listed. They change no probability, and so the
free energy ranks them well before any descent.

Twins may gain more as blends of several states. With many counts, barriers lie on the way there,
so the best divisions also climb the ladder of `twins.py`. None drops out on the way, because
a miniature has a smaller log n, and ranks them wrongly.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import choose_step, finish
from vbhmm.optimize.halving import successive_halving
from vbhmm.optimize.objective import Objective
from vbhmm.search import edits, settings, sparsity, twins
from vbhmm.search.search import Search


def share_out_symbols(search: Search, size: int) -> None:
    """If the data need fewer states, give the others some symbols, wholly or faintly."""
    if not (search.emissions.alphabet and search.priors.emission < 0.5):
        return
    _settle_smaller(search, size)
    if not (adequate := search.adequate_sizes(below=size)):
        return
    base = search.best[adequate[0]].counts
    fraction = min(1.0, settings.FAINT_VISITS / np.sqrt(base.visits().sum()))
    is_heavy, few = search.is_heavy(size), settings.FEWEST_DIVISIONS
    affordable = twins.n_affordable(search.objective(size)) if is_heavy else few
    number = min(affordable, settings.MOST_DIVISIONS)
    whole, faint = (_cheapest(search, base, size, each, number) for each in (1.0, fraction))
    if is_heavy and twins.may_pay(search, size, base, whole + faint):
        _pursue(search, size, base, whole, faint)
    else:
        search.offer(size, whole[:few] + faint[:few])


def _settle_smaller(search: Search, size: int) -> None:
    """With many counts, a fit that was only ranked can be far from explaining the data."""
    for smaller in range(size - 1, search.n_ending + 1, -1):
        if not (search.is_heavy(smaller) and search.explains_data(smaller + 1)):
            return
        if not (search.best[smaller].converged or search.explains_data(smaller)):
            held = search.best[smaller].counts
            search.adopt(finish(search.objective(smaller), held, *settings.SETTLING))


def _cheapest(
    search: Search, base: Counts, size: int, fraction: float, number: int
) -> list[Counts]:
    """So many ways to give `base` that size, by a beam search that adds one twin at a time."""
    beam = [base]
    for n_states in range(len(base.start) + 1, size + 1):
        grown = [new for each in beam for new in with_a_twin(each, fraction, search.rng)]
        if search.topology.is_symmetric:
            objective = search.objective(n_states)
            order = twins.distinct(objective.evaluate(objective.pack_all(grown)).free_energy)
        else:  # a twin loses its way back, so its free energy says little of where it leads
            order = search.rng.permutation(len(grown))
        beam = [grown[place] for place in order[:number]]
    return beam


def with_a_twin(counts: Counts, fraction: float, rng: np.random.Generator) -> Iterator[Counts]:
    """The twin takes this fraction of some of a state's symbols, or half as much of all.

    A faint state gets no faint twin, which would be empty.
    """
    for state in counts.times(fraction).active_states():
        emitted = counts.emission[state]
        used = np.flatnonzero(emitted > settings.FAINT)
        yield edits.hand_over(counts, state, np.full(len(emitted), fraction / 2))
        for part in _parts(len(used), fraction < 1, rng):
            handed = np.zeros(len(emitted))
            handed[used] = fraction * part
            yield edits.hand_over(counts, state, handed)


def _parts(n_symbols: int, are_single: bool, rng: np.random.Generator) -> Flags:
    """A row for each part: all ways to part so many symbols in two, or a random choice."""
    if are_single:
        return rng.permutation(n_symbols)[: settings.MOST_PARTS, None] == np.arange(n_symbols)
    if (n_ways := 2**n_symbols // 2 - 1) <= settings.MOST_PARTS:
        return np.arange(1, n_ways + 1)[:, None] // 2 ** np.arange(n_symbols) % 2 > 0
    return rng.integers(2, size=(settings.MOST_PARTS, n_symbols)) > 0


def _pursue(
    search: Search, size: int, base: Counts, whole: list[Counts], faint: list[Counts]
) -> None:
    """Descend from the divisions as they are, and from the ends of their climbs."""
    full, log_weights = search.objective(size), search.objective(len(base.start)).log_weights(base)
    rungs = twins.ladder(search, size, log_weights)[:-1]

    def enter(starts: Floats) -> None:
        search.challenge(size, [full.unpack(twins.best_optima(full, starts, 0.0)[0])])

    # Twins may seem to beat empty states only because the smaller fit has the wrong zeros.
    sparsity.revive(search, len(base.start))
    search.challenge(size, [edits.pad(search.best[len(base.start)].counts, size)])
    enter(full.pack_all(whole + faint))
    if rungs:
        enter(_climbed(rungs, full.pack_all(whole)))


def _climbed(rungs: list[tuple[float, Objective]], starts: Floats) -> Floats:
    """Where these lead on the rungs, with the counts of the real data."""
    for place, (scale, objective) in enumerate(rungs):
        starts = scale * starts
        if place:  # an entry that a smaller miniature could do without may be needed now
            starts = np.maximum(starts, np.sqrt(objective.total_steps))
        step, schedule = choose_step(objective, finishing=True), settings.AMONG_DIVISIONS
        starts = objective.evaluate(starts).expected
        counts, reached, _ = successive_halving(objective, starts, schedule, step).points
        starts = np.where(counts > settings.FAINT, counts / scale, counts)[twins.distinct(reached)]
    return starts
