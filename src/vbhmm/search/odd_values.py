"""Starts in which a new state takes one odd value: a code that recurs, or the wildest value.

No split leads there if a state with heavy tails has made room for that value.
"""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import Floats, normalise
from vbhmm.emissions.outcome_table import OutcomeTable
from vbhmm.emissions.units import Histogram, standard_units
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.search import edits, settings


def odd_states(trellis: Trellis, table: OutcomeTable) -> list[tuple[float, Floats]]:
    """Return the number of steps and the statistics of each such state, the largest first."""
    if not trellis.data.channels or (outcomes := trellis.outcomes).known is not None:
        return []
    codes = trellis.codes_of(trellis.offsets, trellis.lengths)
    weights, found = trellis.counts.repeat(trellis.lengths), []
    seen = np.bincount(codes, weights, len(outcomes) + 1)[:-1].astype(float)
    for column in (each for each in outcomes.columns if not each.alphabet):
        is_used = ~column.is_gap & (seen > 0)
        for value in _odd(column.values[is_used], seen[is_used]):
            own = np.flatnonzero(column.values == value)
            found.append((float(seen[own].sum()), table.sufficient_statistics(seen[own], own)))
    return sorted(found, key=lambda each: -each[0])[: settings.ODD_VALUES]


def _odd(values: Floats, weights: Floats) -> Iterator[float]:
    if len((histogram := Histogram.of(values, weights)).values) < 2:
        return
    centre, scale, resolution = standard_units(values, weights)
    distinct, seen = histogram
    beside = histogram.between(distinct - 1.5 * resolution, distinct + 1.5 * resolution) - seen
    is_odd = seen >= settings.FEWEST_TIES
    farthest = np.abs(distinct - centre).argmax()
    is_odd[farthest] |= abs(distinct[farthest] - centre) > settings.WILD * scale
    is_odd &= beside == 0  # the end of a long tail has neighbours
    yield from distinct[is_odd][np.argsort(-seen[is_odd])[: settings.ODD_VALUES]].tolist()


def with_state(base: Counts, n_steps: float, statistics: Floats) -> Counts:
    """Add a state that any other may enter. The next E-step takes its steps from the others."""
    counts, shares = edits.pad(base, len(base.start) + 1), normalise(base.visits())
    counts.transition[-1, :-1] = counts.transition[:-1, -1] = n_steps * shares
    counts.transition[-1, -1] = n_steps * shares.min()
    counts.emission[-1] = statistics
    return counts
