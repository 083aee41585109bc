"""The log-likelihood, AIC and BIC, for those who must report them."""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.classes import has_values
from vbhmm.data.sequences import Sequences
from vbhmm.posterior.model import Posterior


def _free(posterior: Floats, fixed: Floats) -> np.ndarray:
    """For each Dirichlet row."""
    is_learned = (posterior > 0) & np.isnan(fixed)
    return np.maximum(is_learned.sum(axis=-1) - 1, 0)


def n_parameters(model: Posterior) -> int:
    parameters, n_groups = model.parameters, max(1, len(model.groups))
    start, transition, _ = parameters.held
    in_cluster = model.cluster_of_state == np.arange(model.n_clusters)[:, None]
    rows = {
        "start": _free(parameters.posterior.start * in_cluster, start),
        "transition": _free(parameters.posterior.transition, transition),
    }
    total = sum(each.sum() for each in rows.values()) + n_groups * (model.n_clusters - 1)
    total += (n_groups - 1) * sum(rows[kind][index] for kind, index in model.differing_rows)
    if logits := parameters.logits:
        total *= logits.design.width
    for family, posterior, _, fixed in parameters.components:
        total += (_free(posterior, fixed) if family.symbols else np.isnan(fixed)).sum()
    return int(total)


def criteria(model: Posterior, data: Sequences, log_likelihood: float) -> dict[str, float]:
    """BIC's n is the number of steps that the model explains: no gaps, nor those it is given."""
    is_seen = has_values(model.parameters.emissions.explained(data))
    n_steps = float(np.add.reduceat(is_seen, data.offsets, dtype=np.int32) @ data.counts)
    size = n_parameters(model)
    return {
        "log_likelihood": log_likelihood,
        "parameters": size,
        "steps": n_steps,
        "AIC": 2 * size - 2 * log_likelihood,
        "BIC": size * float(np.log(n_steps)) - 2 * log_likelihood,
    }
