"""Split and merge, one size at a time, for priors that treat all states alike.

The best fit of every size is kept. Splitting a state proposes fits one size up, and merging two
proposes fits one size down. When that improves the smaller size, it is split again.
"""

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.search import (
    divisions,
    edits,
    odd_values,
    orders,
    parting,
    settings,
    subsample,
    trades,
    twins,
)
from vbhmm.search.search import Search


def reach(search: Search, n_states: int) -> None:
    """Search for the best fit of exactly this size."""
    if parting.suits(search):
        parting.grow(search, n_states, is_given=True)
        return
    if _reached_on_part(search, n_states):
        return
    for size in range(1, n_states + 1):
        _explore(search, size)
    _look_beyond(search, n_states)
    trades.trade(search, n_states)
    orders.reorder(search, n_states)
    twins.arrange(search, n_states)
    divisions.share_out_symbols(search, n_states)
    orders.put_empty_states_first(search, n_states)


def choose(search: Search, max_states: int) -> None:
    """Add states until the free energy has stopped falling, or up to the bound."""
    if parting.suits(search):
        parting.grow(search, max_states, is_given=False)
        return
    for size in range(1, max_states + 1):
        _explore(search, size)
        if size < max_states and _stops_at(search, size):
            return
        if size - search.lowest_size() >= settings.SIZES_WITHOUT_GAIN:
            break
    while trades.trade(search, size := search.lowest_size()) and size < max_states:
        _explore(search, size + 1)
        if search.lowest_size() == size:
            break
    orders.reorder(search, search.lowest_size())


def take_over(search: Search, starts: list[Counts], largest: int, chooses_size: bool) -> None:
    """Descend from the fits of each size that another form of the model has, in place of a search.

    A form that is less rich may call for more states than those have.
    """
    search.enter_one_state()
    for start in starts:
        search.challenge(len(start.start), [start])
    while chooses_size and (size := max(search.best)) < largest and not _stops_at(search, size):
        if size - search.lowest_size() >= settings.SIZES_WITHOUT_GAIN:
            return
        _explore(search, size + 1)


def _stops_at(search: Search, size: int) -> bool:
    """It may, if the last of many states gains as little as those that mimic a structure."""
    if search.stops_early and search.lowest_size() == size >= settings.STATES_TO_STOP_EARLY:
        gain = search.best[size - 1].free_energy - search.best[size].free_energy
        if gain < settings.FIRM_GAIN * search.objective(size).total_steps:
            search.stopped_at = size
    return search.stopped_at is not None


def _look_beyond(search: Search, size: int) -> None:
    """A model with a state to spare escapes optima that trap one of the right size."""
    if size < settings.FEWEST_TO_TRADE or search.is_brief:
        return
    if search.is_full(size) and not search.explains_data(size):
        _explore(search, size + 1)


def _reached_on_part(search: Search, size: int) -> bool:
    """If a part of large data already calls for so many states, the whole only refines them."""
    if search.trellis.n_nodes < settings.NODES_FOR_A_PART or size == 1:
        return False
    for part in subsample.draws_for_search(search.trellis, search.may_cut, search.rng):
        reach(rough := search.afresh(part), size)
        if rough.best[size - 1].free_energy - rough.best[size].free_energy >= settings.CLEAR_GAIN:
            scale = search.objective(size).total_steps / rough.objective(size).total_steps
            search.offer(size, [rough.best[size].counts.times(scale)])
            return True
    return False


def _explore(search: Search, size: int) -> None:
    if size == 1:
        search.enter_one_state()
        return
    while _grow(search, size) and size > 2 and _shrink(search, size - 1):
        pass


def _grow(search: Search, size: int) -> bool:
    """Split the best fit one size down. True if that beats leaving new states empty."""
    smaller = [edits.pad(search.in_use(k), size) for k in _in_play(search, size)]
    # With counted patterns, an empty state's own counts are part of what is studied.
    (search.offer if search.is_heavy(size) else search.enter_as_they_are)(size, smaller)
    base, explained = search.in_use(size - 1), search.explains_data(size - 1)
    starts = _splits(search, base, explained or search.is_brief, search.is_full(size - 1))
    if not explained:
        pooled = search.best[1].counts.emission[0]
        starts += search.random_starts(pooled, size, settings.RANDOM_STARTS)
        if search.topology.is_symmetric:
            starts += _cycles(search, size) + _rare_states(search, base, size)
            starts += [odd_values.with_state(base, *each) for each in search.odd_states]
            if not search.is_heavy(size):
                starts += _lines(search, size)
        else:
            starts += orders.insertions(search, base)
    return search.offer(size, [edits.pad(each, size) for each in starts])


def _in_play(search: Search, size: int) -> list[int]:
    """Twins can pay at one size and not at the next, so smaller adequate fits stay in play."""
    return [*search.adequate_sizes(below=size - 1), size - 1]


def _splits(search: Search, base: Counts, few_will_do: bool, is_full: bool) -> list[Counts]:
    """Of each state in turn, and of each kind in turn."""
    n_used, kinds = len(base.start), list(settings.SPLITS)
    per_state = settings.TOKEN_SPLITS if few_will_do else len(kinds)
    wanted = max(settings.FEWEST_SPLITS, n_used, min(per_state * n_used, settings.MOST_SPLITS))
    first_kind, starts = search.rng.integers(len(kinds)), []
    for trial in range(wanted if is_full else settings.TOKEN_SPLITS):
        state = n_used - 1 - trial % n_used
        kind = kinds[(first_kind + trial // n_used + state) % len(kinds)]
        starts.append(search.split(base, state, search.topology.split_kind(kind)))
    return starts


def _rare_states(search: Search, base: Counts, size: int) -> list[Counts]:
    """Each takes over part of one symbol of a state. Very many counts can call for that."""
    if not (search.is_heavy(size) and search.emissions.is_symbol.all()):
        return []
    shares = base.emission / np.maximum(base.emission.sum(axis=1, keepdims=True), 1.0)
    pairs = search.rng.permutation(np.argwhere((shares > 0) & (shares < settings.RARE)))
    halves = np.eye(search.emissions.width) / 2
    return [edits.hand_over(base, k, halves[symbol]) for k, symbol in pairs[: settings.RARE_STATES]]


def _cycles(search: Search, size: int) -> list[Counts]:
    """Smaller fits with one state made a cycle, which pays only when it is whole."""
    longest = min(size, settings.LONGEST_CYCLE, int(search.typical_length / settings.FEWEST_TURNS))
    starts = []
    for period in range(2, longest + 1):
        base = search.in_use(size - period + 1)
        for state in search.rng.permutation(len(base.start))[: settings.CYCLES_OF_A_PERIOD]:
            starts.append(edits.cycle(search.emissions, base, state, period, search.rng))
    return starts


def _lines(search: Search, size: int) -> list[Counts]:
    """The fit two sizes down, with a state split along with the one that mostly follows it."""
    base = search.in_use(max(size - 2, 1))
    shares = base.transition / np.maximum(base.visits(), 1.0)[:, None]
    pairs = np.argwhere((shares > 0.5) & ~np.eye(len(shares), dtype=bool))
    return [
        edits.split_in_line(search.emissions, base, state, then, search.rng)
        for state, then in search.rng.permutation(pairs)[: settings.LINES].tolist()
        for _ in range(settings.SPLITS_OF_A_LINE)
    ]


def _shrink(search: Search, size: int) -> bool:
    """Merge two states of the best fit one size up. True if that improves this size."""
    larger = search.best[size + 1].counts
    starts = [edits.merge(larger, *pair) for pair in search.topology.mergeable(size + 1)]
    return search.offer(size, search.likeliest(size, starts, settings.REDUCTIONS), False)
