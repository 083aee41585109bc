"""Rebuild what a stored fit was: its expected counts, and the objective that it lowered."""

import numpy as np

from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.replication.plan.cells import Cell
from vbhmm.replication.stored.npz import Arrays


def objective_of(cell: Cell, data: Sequences) -> Objective:
    priors = cell.priors()
    return Objective.plain(Trellis(data), priors.emissions, priors.of_size(cell.K))


def posterior_and_counts(stored: Arrays, row: int, prior: Counts) -> tuple[Counts, Counts]:
    """Return the posterior in this row, and the expected counts that it adds to the prior."""
    posterior = Counts(*(stored[name][row] for name in Counts._fields))
    return posterior, Counts(*map(np.subtract, posterior, prior))
