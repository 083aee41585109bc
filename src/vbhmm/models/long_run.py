"""What a chain does in the long run."""

import numpy as np

from vbhmm.common.arrays import Floats, normalise

_SQUARINGS = 64  # a move that is not made in 2⁶⁴ steps is lost in rounding


def long_run_shares(start: Floats, transition: Floats) -> Floats:
    # Staying half of the time keeps the shares, and stops a periodic chain from cycling.
    power = (np.eye(len(start)) + transition) / 2
    for _ in range(_SQUARINGS):
        power = normalise(power @ power)
    return start @ power


def mean_stays(transition: Floats) -> Floats:
    leaving = (transition * (1 - np.eye(len(transition)))).sum(axis=1)
    with np.errstate(divide="ignore"):
        return 1 / leaving
