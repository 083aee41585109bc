"""The log-likelihood, AIC and BIC, for those who must report them.

They are taken at the maximum of the likelihood, as long as that is still the model shown.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from vbhmm.common.arrays import Flags
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.maximum import climb
from vbhmm.diagnostics.small_states import EMPTY, small_states
from vbhmm.posterior.decoding import Decoding
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Parameters
from vbhmm.structures.covariates import MODES
from vbhmm.structures.terms import parts_of_key

_FEWEST_STEPS = 2  # for each parameter of a channel; a state with fewer can fit them exactly
_REJECTED = 0.01  # the level of a likelihood-ratio test of the fit against the maximum


class Criteria(NamedTuple):
    values: dict[str, float]
    is_reached: bool  # whether the climb ended at the maximum
    passed_over: float  # the nats by which a maximum that is another model lies higher, or zero


def n_parameters(parameters: Parameters, is_used: Flags) -> int:
    """Count those that are learned, and that concern only the states that are used."""
    total = parameters.dynamics.n_free(is_used)
    is_unused = parameters.endings.unused_exceptions(parameters.posterior)
    for component, columns in zip(parameters.components, parameters.emissions.slices, strict=True):
        is_free = np.isnan(component.fixed) & is_used[:, None]
        if component.family.symbols:  # the others in a row decide its last entry
            is_free &= (component.posterior > 0) & ~is_unused[:, columns]
            total -= int(is_free.any(axis=1).sum())
        total += int(is_free.sum()) - round(component.family.n_tied * is_used.sum())
        total -= int(component.family.is_shared.sum()) * (int(is_used.sum()) - 1)
    for key, q in parameters.effects.items():  # subjects count by their spread
        n_levels = q.shape[2] if parts_of_key(key)[0] in MODES else max(q.shape[2] - 1, 1)
        total += 1 if key in parameters.spreads else q.shape[1] * n_levels
    return total


def criteria(model: Posterior, data: Sequences, found: Decoding) -> Criteria:
    """BIC's n is the number of steps that the model explains: no gaps, nor those it is given."""
    is_seen = ~model.parameters.emissions.explained(data).is_blank
    n_steps = float(np.add.reduceat(is_seen, data.offsets, dtype=np.int32) @ data.counts)
    numeric = (each for each in model.parameters.emissions.families if not each.symbols)
    width = max((len(each.parameters) / len(each.marginals) for each in numeric), default=0)
    # Set free, a state with few steps would be filled or narrowed into one that nobody has seen.
    is_small = found.shares * n_steps < _FEWEST_STEPS * width
    is_empty = np.zeros(model.n_states, bool)
    for each in small_states(model, data, found):
        is_small[each.state], is_empty[each.state] = True, each.kind == EMPTY
    size = n_parameters(model.parameters, ~is_empty)
    top = climb(model.parameters, data, is_small, is_empty)
    gain = top.log_likelihood - top.at_the_fit
    is_another = 2 * gain > chdtri(max(size, 1), _REJECTED)
    log_likelihood = top.at_the_fit if is_another else top.log_likelihood
    values = {
        "log_likelihood": log_likelihood,
        "parameters": size,
        "steps": n_steps,
        "AIC": 2 * size - 2 * log_likelihood,
        "BIC": size * float(np.log(max(n_steps, 1))) - 2 * log_likelihood,
    }
    if model.parameters.structure.autocorrelation:
        given = climb(model.parameters, data, is_small, is_empty, given_lags=True)
        values["log_likelihood_given_lags"] = given.log_likelihood
    return Criteria(values, top.is_reached, gain if is_another else 0.0)
