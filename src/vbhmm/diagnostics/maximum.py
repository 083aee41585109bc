"""The maximum of the likelihood that lies uphill from a fit.

If every sequence counts w times, then F̄ / w tends to −log p(data | θ) as w grows, and the posterior
narrows to the maximum. So the usual descent finds it, and keeps the structure of any model: its
zeros, its fixed values, its clusters, and the rows that its groups share.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.data.sequences import Sequences
from vbhmm.models.hmm import HMM
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.predictor import counted_total, in_batches
from vbhmm.posterior.structured import predictor_of
from vbhmm.priors.conjugate import Held

_COUNTED_STEPS = 1e12  # in all; no prior shows beside them, and the families are still precise
_LEAST_WEIGHT = 1e3
_TOLERANCE, _NOTICEABLE = 2e-3, 0.1  # nats
_SHUNNED = 30.0  # nats that a value costs in an empty state, whose parameters are not counted
_BUDGET = 1e7  # microseconds for all passes, as estimated from the size of the data
_MOST_PASSES, _PASSES_IN_A_STEP = 1_000, 3
# An entry that a small prior has killed gets so much of one observation, or EM would seem to stall
# on it. All entries together get at most such a share of the data.
_NUDGE, _MOST_NUDGED = 0.1, 0.01


class Maximum(NamedTuple):
    log_likelihood: float
    is_reached: bool
    at_the_fit: float  # the log-likelihood from which it climbed


def climb(
    parameters: Parameters,
    data: Sequences,
    is_held: Flags,
    is_empty: Flags,
    given_lags: bool = False,
) -> Maximum:
    """Climb from the fit. Any known states count as data.

    The states that are held keep their emissions, and those of them that are empty stay empty.
    With `given_lags`, a value is not scored unless all the earlier noise that it needs is known.
    """
    parameters = replace(parameters, structure=parameters.structure._replace(given_lags=given_lags))
    at_the_fit = _log_likelihood(parameters, data, is_held)
    if (groups := parameters.form.groups) and not data.groups:  # they then share every row
        data = data.replace(groups=groups[:1] * len(data))
    n_steps = float(data.counts @ data.lengths)
    weight = max(_COUNTED_STEPS / n_steps, _LEAST_WEIGHT)
    objective = parameters.objective(weighted := data.replace(counts=weight * data.counts))
    fitted = objective.pack(parameters.fit)
    is_unused = parameters.endings.unused_exceptions(parameters.posterior)
    stays = _hold(objective, fitted, is_unused | is_held[:, None], is_empty)

    nudge = weight * min(_NUDGE, _MOST_NUDGED * n_steps / objective.size)
    start = objective.conjugate.nudged(objective.evaluate(fitted[None]).expected, nudge)
    descent = Descent(objective, start, extrapolated_step, weight * _TOLERANCE, PATIENCE)
    n_affordable = int(min(_BUDGET / _microseconds(objective), _MOST_PASSES) / _PASSES_IN_A_STEP)
    descent.advance(n_affordable - PATIENCE)
    before = float(descent.points.free_energy[0])
    descent.advance(min(n_affordable, PATIENCE))
    has_settled = n_affordable > 0 and before - descent.points.free_energy[0] < weight * _NOTICEABLE

    top = objective.as_fit(np.where(stays, fitted, descent.points.expected[0]))
    at_the_top = _log_likelihood(parameters.after(top, weighted), data, is_held)
    is_reached = bool(descent.converged[0] or has_settled)
    return Maximum(max(at_the_top, at_the_fit), is_reached, at_the_fit)


def _hold(objective: Objective, fitted: Floats, is_held: Flags, is_empty: Flags) -> Flags:
    """Keep these (K, W) emissions at their weights in the fit, and mark them in the vector."""
    emissions, n_before = objective.emissions, objective.dynamics.size
    n_after = objective.size - n_before - objective.emission_prior.size
    # Each value adds 1 to the count of its symbol, or to the first statistic of its family.
    is_count = emissions.is_symbol | np.isin(np.arange(emissions.width), emissions.edges)
    stays, is_shunned = (
        np.pad(objective.emission_prior.pack(each), (n_before, n_after))
        for each in (is_held, is_empty[:, None] & is_count)
    )
    natural = objective.conjugate.mean_natural_and_kl(fitted)[0] - _SHUNNED * is_shunned
    objective.conjugate = Held(objective.conjugate, stays, np.where(stays, natural, 0.0))
    return stays


def _microseconds(objective: Objective) -> float:
    """Estimate the time of a pass. A clock would make the result depend on the machine."""
    trellis = objective.trellis
    of_states = objective.n_states * (trellis.n_nodes + trellis.n_outcomes)
    of_chain = objective.dynamics.floats_for(trellis.cases)
    return 100 + 30 * trellis.n_levels + of_states / 50 + of_chain / 25


def _log_likelihood(parameters: Parameters, data: Sequences, is_held: Flags) -> float:
    """Score the posterior mean, with what it learned kept within each family's bounds.

    Without those bounds, a state of tied values would have an infinite density.
    """
    mean, tables = parameters.hmm(), []
    for component, table in zip(parameters.components, mean.tables, strict=True):
        is_learned, family = np.isnan(component.fixed) & ~is_held[:, None], component.family
        highest = family.highest * (1 - 1e-15)  # so that a probability leaves room
        lowest = np.maximum(family.lowest, -highest)
        tables.append(np.where(is_learned, table.clip(lowest, highest), table))
    bounded = HMM.of(mean.start, mean.transition, tables, parameters.emissions)
    scores = np.concatenate(
        list(map(predictor_of(parameters, hmm=bounded).log_prob, in_batches(data)))
    )
    return counted_total(scores, data)
