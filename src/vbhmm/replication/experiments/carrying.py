"""Offer each fit of a ladder of expected counts to its neighbours, as one more start.

Twins can have many optima a few nats apart. If the searches at two n end in different ones, that
gap tilts the slope. These starts see no truth.
"""

from itertools import pairwise

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import finish
from vbhmm.replication.experiments.sampling import data_sets
from vbhmm.replication.experiments.stored_fits import objective_of, posterior_and_counts
from vbhmm.replication.plan.cells import Cell
from vbhmm.replication.stored.npz import Arrays
from vbhmm.search.settings import SAME_OPTIMUM

_FROM_N = 10**6  # below it, neighbouring optima have little in common
_STEPS, _TOLERANCE = 200, 1e-3


def carried(cell: Cell, fits: Arrays, data: Arrays) -> Arrays:
    """The fits, each replaced by any lower one that a neighbour leads to."""
    ladder, fits = cell.sample.n, {k: v.copy() for k, v in fits.items()}
    prior, sequences = cell.priors().of_size(cell.K), list(data_sets(cell.sample, data))
    upward = list(pairwise(rung for rung, n in enumerate(ladder) if n >= _FROM_N))
    pairs = upward + [pair[::-1] for pair in reversed(upward)]
    waiting = list(pairs)
    while waiting:
        source, target = waiting.pop(0)
        _, counts = posterior_and_counts(fits, source, prior)
        scaled = np.maximum(counts.flat(), 0) * (ladder[target] / ladder[source])
        objective = objective_of(cell, sequences[target])
        fit = finish(objective, prior.layout.split(scaled), _STEPS, _TOLERANCE)
        if fit.free_energy < fits["free_energy"][target] - SAME_OPTIMUM:
            found = vars(fit) | Counts(*map(np.add, prior, fit.counts))._asdict()
            found["active_states"] = len(fit.counts.active_states())
            for key, values in fits.items():
                values[target] = found[key]
            waiting += [pair for pair in pairs if pair[0] == target and pair not in waiting]
    return fits
