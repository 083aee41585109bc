"""Read the signs of structures from a ladder's fits, and keep the proposals that may win."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import normalise
from vbhmm.search import settings
from vbhmm.search.choice.ladders import Ladder
from vbhmm.search.choice.prices import cost_of
from vbhmm.search.choice.signs import SIGNS, Proposal
from vbhmm.structures.structure import OF_MORE_DATA


class Hope(NamedTuple):
    score: float  # the lowest that it may reach
    size: int
    proposal: Proposal


def is_firm(ladder: Ladder, size: int) -> bool:
    """Whether the states all last, and the last one gained much.

    The smaller fits then show signs only because they lack states.
    """
    if size - 1 not in (fits := ladder.fits):
        return False
    counts, gain = fits[size].counts, fits[size - 1].free_energy - fits[size].free_energy
    needed = max(settings.SOFT_GAIN / 2, settings.FIRM_GAIN * counts.visits().sum())
    return bool(gain > needed and normalise(counts.transition).diagonal().min() > 0.5)


def _factor(ladder: Ladder, size: int) -> float:
    """States that stand in for a structure each gain little, and hide more of it."""
    is_soft = ladder.fits.to_beat(size - 2) < ladder.fits.to_beat(size) + settings.SOFT_GAIN
    return settings.HOPE_WHERE_SOFT if is_soft else settings.HOPE


def below(
    bar: float,
    held: Ladder,
    sizes: list[int],  # falling, from that of the best fit
    names: Iterable[str],
    required: Mapping[str, object],
    rng: np.random.Generator,
) -> dict[str, list[Hope]]:
    """Return each structure's proposals that may score below the bar, the smallest size first."""
    found: dict[str, list[Hope]] = {name: [] for name in names}
    best, held_cost = max(sizes, default=0), cost_of(held.structure, required)
    firm, factor = is_firm(held, best), _factor(held, best)
    for size in sizes:
        wanted = [name for name in found if size == best or found[name] or not firm]
        if not held.is_quick(size):
            wanted = [name for name in wanted if name in required or name in OF_MORE_DATA]
        if not wanted:
            continue
        view = held.view(size)  # one at a time, as it has many arrays as long as the data
        for name in wanted:
            hopes = []
            for each in SIGNS[name](view, required.get(name), rng):
                cost = cost_of(each.structure, required)
                by_chance = settings.SHARE_OF_THE_COST * (cost - held_cost)
                gain = each.gain + (factor - 1) * max(each.gain - by_chance, 0.0)
                hopes.append(Hope(view.fit.free_energy + cost - gain, view.size, each))
            found[name][:0] = [each for each in hopes if each.score < bar]
    return found
