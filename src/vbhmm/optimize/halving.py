"""Successive halving: many starts descend side by side, and the worse ones drop out early."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import Descent
from vbhmm.optimize.objective import Fit, Objective, Points
from vbhmm.optimize.steps import Step, extrapolated_step


class Schedule(NamedTuple):
    """After each round, a start drops out if its rank is too low or its progress too slow.

    It is too slow if `horizon` more rounds with the same gain would not bring it to within
    `margin` nats of the lowest. A negative margin asks it to beat the lowest by that much.
    """

    rounds: int
    steps: int  # in a round
    tolerance: float  # this and the next are those of `Descent`
    patience: int = 1
    divisor: int = 1  # of the number of starts, in each round
    fewest: int = 1  # that go on, whatever the divisor
    horizon: int = 0
    margin: float = np.inf


def successive_halving(
    objective: Objective,
    starts: Floats,
    schedule: Schedule,
    step: Step = extrapolated_step,
    to_beat: float = np.inf,
) -> Descent:
    """`to_beat` is a free energy that has been reached before. It counts as a start's."""
    descent = Descent(objective, starts, step, schedule.tolerance, schedule.patience)
    places = len(starts)
    for _ in range(schedule.rounds):
        before = descent.points.free_energy.copy()
        descent.advance(schedule.steps)
        after = descent.points.free_energy
        places = max(schedule.fewest, -(-places // schedule.divisor))
        descent.running[np.argsort(after)[places:]] = False
        with np.errstate(invalid="ignore"):  # a start that cannot explain the data stays at inf
            hoped = after - schedule.horizon * (before - after)
        descent.running &= hoped < min(to_beat, after.min()) + schedule.margin
        if not descent.running.any():
            break
    return descent


def consistent(objective: Objective, starts: list[Counts] | list[Fit]) -> Floats:
    """After one EM step, which makes the counts of an edited model agree with each other."""
    return objective.evaluate(objective.pack_all(starts)).expected


def screen(objective: Objective, starts: list[Counts] | list[Fit]) -> Points:
    """Where each start stands after one EM step."""
    return objective.evaluate(consistent(objective, starts))
