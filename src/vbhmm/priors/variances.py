"""VB's variances of ⟨η⟩ beside the true ones. `posterior/linear_response.py` measures them."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.common.intervals import the_rest

_UNBOUNDED = 1e12  # an inflation that leaves nothing of any counts


class Variances(NamedTuple):
    """Two covariance matrices. Their last row is zero, so the index −1 stands for a constant."""

    by_vb: Floats
    true: Floats

    def along(self, entries: Ints, tilts: Floats) -> Floats:
        """Return the true variance over VB's, for each row of weights on these entries."""
        by_vb, true = (np.vecdot(tilts @ each[np.ix_(entries, entries)], tilts) for each in self)
        return sensible(np.divide(true, by_vb, out=np.ones(len(true)), where=by_vb > TINY))


def log_odds(row: Floats) -> Floats:
    """Return, for each entry of a Dirichlet, the weights on η that come nearest to its log-odds."""
    tilts = -row / np.maximum(the_rest(row[None]).T, 1e-100)
    np.fill_diagonal(tilts, 1.0)
    return tilts


def sensible(ratios: Floats) -> Floats:
    """A ratio is negative only off a minimum, as between twins, where the data decide nothing."""
    return np.where(ratios > 0, np.maximum(ratios, 1.0), _UNBOUNDED)


def after_update(before: Floats, now: Floats, n_before: Floats, n_now: Floats) -> Floats:
    """Join the ratios of an update, which takes the earlier paths as known, to the earlier ones.

    The new mean follows the earlier one by the factor `now` · share. The update allowed for VB's
    variance of that, and not for the rest of its true one.
    """
    share = (n_before + 1) / (np.maximum(n_now, n_before) + 1)
    return np.minimum(now + now**2 * share * (before - 1), _UNBOUNDED)
