"""What a structure pays for having been chosen, and what it may cost in work."""

from collections.abc import Collection, Mapping
from math import isclose, log

from vbhmm.data.clock import Clock
from vbhmm.dynamics.durations import MOST_STAGES
from vbhmm.emissions.mixed import MOST_PARTS
from vbhmm.structures import structure as names
from vbhmm.structures.structure import Structure

MARGIN = log(20)  # by which each structure must win
_N_VALUES = {
    names.CONTINUOUS_TIME: 1,
    names.COVARIATES: 1,
    names.SUBJECTS: len(names.OF_SUBJECTS),
    names.TREND: names.HIGHEST_DEGREE,
    names.AUTOCORRELATION: names.HIGHEST_ORDER,
    names.DURATIONS: MOST_STAGES - 1,
    names.SHAPES: MOST_PARTS - 1,
}
_N_HARMONICS = (names.MOST_HARMONICS + 1) * (names.MOST_HARMONICS_OF_MOVES + 1) - 1
_PERIODS_IN_A_STEP = 16  # for each step of the span, so many frequencies can be told apart


def of_period(period: float, clock: Clock) -> float:
    """Those of the calendar, whole numbers and all others each have a third of the probability."""
    if any(isclose(period, each) for each in clock.calendar.values()):
        return log(3 * len(clock.calendar))
    of_any = log(3 * _PERIODS_IN_A_STEP * max(clock.span, 1.0))
    return min(of_any, log(3 * period * (period - 1))) if period == round(period) else of_any


def margin_of(structure: Structure, required: Collection[str]) -> float:
    """Continuous time and shared effects add no parameter, and so need none."""
    return MARGIN * len(structure.held.keys() - {*required, *names.OF_MORE_DATA})


def price_of(structure: Structure, required: Mapping[str, object]) -> float:
    """Return minus the log-probability of the values that were not given."""
    chosen = [name for name in structure.held if required.get(name) is None]
    total = sum(log(_N_VALUES[name]) for name in chosen if name != names.CYCLE)
    if names.CYCLE in chosen:
        total += of_period(structure.cycle, structure.clock)
    return total + log(_N_HARMONICS) * bool(structure.cycle)


def cost_of(structure: Structure, required: Mapping[str, object]) -> float:
    """Return what a structure must gain to be chosen."""
    return price_of(structure, required) + margin_of(structure, required)
