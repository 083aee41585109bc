"""Each sequence has its own levels and its own pace, around those of the population."""

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.structures.terms import Term


def of_subjects(owner: Ints, counts: Floats) -> Term:
    return Term(np.ones((len(owner), 1)), owner, counts)


def pace_marks(n_sub_states: int) -> Floats:
    """Return (1, 1 + S, S): the pace is added to the log-odds of every move against staying."""
    return np.vstack([np.zeros(n_sub_states), 1 - np.eye(n_sub_states)])[None]
