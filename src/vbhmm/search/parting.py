"""The search for many correlated channels, where a pass is dear and random splits go nowhere.

Among many channels, most steps clearly belong to one state. So a state's own steps show how it
should part: by their level, their spread or their correlations, at single steps or over stretches.
Each such parting is judged without a pass, and only the best ones descend.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats, sum_by
from vbhmm.data.coded import step_positions
from vbhmm.emissions.family import Family
from vbhmm.inference.layout import Counts
from vbhmm.optimize.halving import consistent, successive_halving
from vbhmm.priors.dirichlet import best_log_likelihood
from vbhmm.search import edits, settings
from vbhmm.search.search import Search


def _family(search: Search) -> Family | None:
    return next((each for each in search.emissions.families if each.has_many_channels), None)


def suits(search: Search) -> bool:
    return _family(search) is not None and search.topology.is_symmetric


def grow(search: Search, largest: int, is_given: bool) -> None:
    """Add states while that gains, or up to a size that is given. Any fit so far is a start."""
    search.enter_one_state()
    for size in range(2, largest + 1 + is_given):
        while _part(search, size) and size > 2 and _merge(search, size - 1):
            pass
        is_past = size >= max(search.best) and size > max(
            search.lowest_size(), search.priors.least_size
        )
        if is_past and (not is_given or size >= largest):
            return


def _descend(search: Search, size: int, starts: list[Counts], to_beat: float) -> bool:
    objective = search.objective(size)
    vectors = consistent(objective, starts)
    fit = successive_halving(objective, vectors, settings.AMONG_PARTINGS, to_beat=to_beat).best()
    return search.enter(size, fit) and fit.free_energy < to_beat


def _part(search: Search, size: int) -> bool:
    fit, smaller = search.best[size - 1], search.objective(size - 1)
    if size not in search.best:
        search.enter_as_they_are(size, [edits.pad(fit.counts, size)])
    visits, found = smaller.marginals(fit).T, []
    natural, whole = smaller.natural_of_emissions(fit), _evidence(search, fit.emission)
    paths = best_log_likelihood(_chain(search, visits)).sum()
    for state in range(search.n_ending if size > search.n_ending + 1 else 0, size - 1):
        order = np.insert(np.arange(size - 1), state, state)
        for side in _sides(search, visits[state] > 0.5):
            parted, emission = visits[order], fit.emission[order]
            parted[state : state + 2] *= [side, 1 - side]
            emission[state : state + 2] = _emitted(
                search, parted[state : state + 2], natural[[state] * 2]
            )
            chain = _chain(search, parted)
            gain = _evidence(search, emission[state : state + 2]).sum() - whole[state]
            found.append(
                (gain + best_log_likelihood(chain).sum() - paths, Counts.of(chain, emission))
            )
    found.sort(key=lambda each: -each[0])
    number = 1 if found and found[0][0] > settings.CLEAR_GAIN else settings.PARTINGS
    starts = [counts for _, counts in found[:number]]
    return bool(starts) and _descend(search, size, starts, search.best.to_beat(size))


def _merge(search: Search, size: int) -> bool:
    """Only a merge that loses less than the last parting gained can mend the smaller fit."""
    larger = search.best[size + 1]
    emission, whole = larger.emission, _evidence(search, larger.emission)
    pairs = [pair for pair in search.topology.mergeable(size + 1) if min(pair) >= search.n_ending]
    if not pairs:
        return False
    merged = np.array(
        [_evidence(search, emission[list(pair)].sum(0, keepdims=True))[0] for pair in pairs]
    )
    losses = whole[np.array(pairs)].sum(axis=1) - merged
    start = edits.merge(larger.counts, *pairs[losses.argmin()])
    paths = [best_log_likelihood(each.chain()).sum() for each in (larger.counts, start)]
    hoped = larger.free_energy + losses.min() + paths[0] - paths[1]
    to_beat = search.best.to_beat(size)
    return hoped < to_beat - settings.CLEAR_GAIN and _descend(search, size, [start], to_beat)


def from_visits(search: Search, visits: Floats) -> Counts:
    """Return the counts of states that have these visits, (K, steps)."""
    return Counts.of(_chain(search, visits), _emitted(search, visits, None))


def _evidence(search: Search, statistics: Floats) -> Floats:
    parts = search.emissions.each(statistics)
    return np.sum(
        [family.log_evidence(own, family.usual_prior + 0 * own) for family, own in parts], axis=0
    )


def _chain(search: Search, visits: Floats) -> Floats:
    data = search.trellis.data
    later = visits * (data.step_counts * (step_positions(data.lengths) > 0))
    return np.vstack([visits[:, data.offsets] @ data.counts, visits[:, :-1] @ later[:, 1:].T])


def _emitted(search: Search, visits: Floats, natural: Floats | None) -> Floats:
    trellis, table = search.trellis, search.objective(1).outcomes
    by_outcome = sum_by(visits * trellis.data.step_counts, trellis.codes, trellis.n_outcomes + 1)
    if table.hidden and natural is not None:
        return table.completed(by_outcome, natural)
    return table.sufficient_statistics(by_outcome, np.arange(trellis.n_outcomes + 1))


def _sides(search: Search, is_own: Flags) -> Iterator[Floats]:
    """Yield each step's share of the first half, for each way to part the steps of a state."""
    family, data = _family(search), search.trellis.data
    assert family
    column = search.emissions.by_family(data)[search.emissions.families.index(family)]
    if len(steps := np.flatnonzero(is_own & ~column.is_gap)) < settings.FEWEST_TIES:
        return
    for contrast in _contrasts(family.residuals(column.take(steps))):
        side = np.full(data.n_steps, 0.5)
        side[steps] = _is_above_the_cut(contrast)
        yield side


def _contrasts(residuals: Floats) -> Iterator[Floats]:
    z = residuals / (residuals.std(axis=0) + TINY**0.5)
    spreads, axes = np.linalg.eigh(z.T @ z / len(z))
    white = z @ axes / np.sqrt(np.maximum(spreads, 0.0) + z.shape[1] / len(z) / 10)
    yield white[:, -1]
    yield (sizes := np.vecdot(white, white))
    white = white.clip(-settings.WILD / 2, settings.WILD / 2)
    leading = white[:, -settings.LEADING_COMPONENTS :]
    rows, columns = np.tril_indices(leading.shape[1])
    products = leading[:, rows] * leading[:, columns] / np.sqrt(1 + (rows == columns))
    products = np.column_stack([products, np.log(sizes + 1) * np.sqrt(z.shape[1] / 2)])
    yield _main_axis(products)
    for width in settings.STRETCHES_OF_A_PARTING:
        if width < len(z):
            yield _main_axis(np.hstack([_smoothed(white, width), _smoothed(products, width)]))


def _smoothed(rows: Floats, width: int) -> Floats:
    sums = np.pad(rows - rows.mean(axis=0), ((width // 2 + 1, width // 2), (0, 0))).cumsum(axis=0)
    return sums[width:] - sums[:-width]


def _main_axis(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]


def _is_above_the_cut(values: Floats) -> Flags:
    """The cut leaves the least variance within the two sides."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    between = (ordered - ordered.mean()).cumsum()[:-1] ** 2 / below / below[::-1]
    return values > ordered[between.argmax()]
