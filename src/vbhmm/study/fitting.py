"""Fit one cell. The learner gets the data and the priors; the truth stays out of its sight."""

import numpy as np

from vbhmm.learning.estimator import VBHMM
from vbhmm.study.cells import Cell, seed_for
from vbhmm.study.sampling import data_sets
from vbhmm.study.storage import Arrays

_STORED = {
    "free_energy": "free_energy_",
    "converged": "converged_",
    "start": "start_posterior_",
    "transition": "transition_posterior_",
    "emission": "emission_posterior_",
    "active_states": "n_active_states_",
}


def fit_cell(cell: Cell, stored: Arrays) -> Arrays:
    """Each stored quantity, with a first axis over the cell's data sets."""
    models = [
        VBHMM(
            cell.K,
            random_state=seed_for(cell.sample.seed, "search", cell.name, *label),
            **cell.learner(),
        ).fit(data)
        for label, data in zip(cell.sample.data_sets(), data_sets(cell.sample, stored), strict=True)
    ]
    return {
        key: np.array([getattr(model, name) for model in models]) for key, name in _STORED.items()
    }
