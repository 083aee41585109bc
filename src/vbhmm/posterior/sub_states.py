"""A chain of sub-states, seen as a plain chain of its states."""

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise

_DOUBLINGS = 64  # a move that is not made in 2⁶⁴ steps is lost in rounding
_UNREACHED = 1e-100  # the start of every sub-state, so that a state that no path enters has a row


def between_states(table: Floats, state_of: Ints) -> Floats:
    """Turn the start and the moves, (1 + S, S), into (1 + K, K).

    Each sub-state counts by its expected visits on an endless path. The plain chain then has the
    same visits and moves, and so the same long-run shares and mean stays.
    """
    members = np.eye(state_of[-1] + 1)[state_of]
    visits, power = table[0] + _UNREACHED, table[1:]
    for _ in range(_DOUBLINGS):
        visits, power = visits + visits @ power, normalise(power @ power)
    return np.vstack([table[0], normalise(members.T * visits) @ table[1:]]) @ members
