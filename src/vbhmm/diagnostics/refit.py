"""The model fitted again, to a part of its data."""

from dataclasses import replace

from vbhmm.data.sequences import Sequences
from vbhmm.fitting.defaults import completed
from vbhmm.fitting.problem import pose_again
from vbhmm.fitting.run import search
from vbhmm.fitting.structures import continued
from vbhmm.optimize.objective import Objective
from vbhmm.posterior.model import Posterior

MAX_ITER, TOLERANCE = 50, 0.05  # far finer than a comparison's error


def refitted(model: Posterior, data: Sequences) -> Posterior:
    """Descend from the model, which keeps its scales and every level of its covariates."""
    settings = replace(
        model.settings,
        n_clusters=model.n_clusters,
        max_iter=MAX_ITER,
        tol=TOLERANCE,
        random_state=0,
    )
    coded, found = model.parameters.emissions.regressors.attached(data), list[Posterior]()
    if model.structure:
        return continued(model, settings, coded)
    search([completed(pose_again(model, settings, coded))], Objective, None, found.append)
    return found[-1]
