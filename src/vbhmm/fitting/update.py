"""Learn from further sequences, with the posterior so far as their prior.

That posterior is the first prior plus the earlier statistics N₀. Only the paths of the new
sequences are inferred, so the new posterior's statistics u solve u = N₀ + N(u). The free energy is
that of all the data, with the earlier paths' distribution left as it was. No statistics sum up
the data of a logit, so its Gaussian posterior stands for them. Shared effects, and the spread of
the subjects, stay as they are.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from vbhmm.common.arrays import TINY
from vbhmm.data.sequences import Sequences
from vbhmm.fitting import new_values
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.posterior.correction import MOST_SAVED, Correction
from vbhmm.posterior.linear_response import TooLarge, by_response
from vbhmm.posterior.model import Posterior, correct_if_quick
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.settings import SearchReport
from vbhmm.posterior.stays import stays
from vbhmm.priors.variances import after_update
from vbhmm.search import limits

_MOST_ROUNDS = 20  # a state that is far too narrow about doubles its width in each


def updated(model: Posterior, data: Sequences) -> Posterior:
    """Return the model after these data, which its predictor has encoded."""
    coded, old = data.replace(known=None), model.parameters
    limits.check_data(coded)
    limits.check_memory(coded, old.emissions, model.n_states)
    model.predictor.viterbi(data)  # it names a step that the model forbids
    # A state that widens may come to explain more, so what is left out only shrinks.
    is_wild = new_values.unexplained(old, coded)
    for _ in range(_MOST_ROUNDS):
        kept = new_values.without(old.emissions, coded, is_left_out := is_wild)
        objective, fit, new = _descended(model, kept.replace(known=data.known))
        if is_wild.any():
            is_wild = is_wild & new_values.unexplained(new, coded)
        if np.array_equal(is_wild, is_left_out):
            break
    new_values.report(coded, is_left_out)

    correct_if_quick(model)
    inflation = None
    if before := model.correction.inflation:
        with suppress(TooLarge):
            now = by_response(
                objective, replace(new, effects=fit.effects), MOST_SAVED, lambda *_: None
            )
            inflation = _together(before, now, old, new)
    search = SearchReport.of_a_descent(
        model.n_states, model.n_clusters, new.free_energy, fit.converged
    )
    return replace(
        model, parameters=new, search=search, correction=Correction(new, None, inflation)
    )


def _descended(model: Posterior, data: Sequences) -> tuple[Objective, Fit, Parameters]:
    old = new_values.refined(model.parameters, data)
    (dynamics, first, added), before = old.dynamics.as_prior(old.chain), old.fit
    objective = replace(old, dynamics=dynamics).objective(data, holds_effects=True)
    before = replace(before, effects={**before.effects, **model.predictor.subjects(data)})
    start, earlier = (objective.pack(replace(before, chain=each)) for each in (first, added))
    n_steps = max(before.counts.visits().sum(), old.emissions.n_observed(before.emission).sum())
    objective = objective.carrying(earlier, start, before.free_energy, n_steps)
    descent = Descent(objective, start[None], extrapolated_step, model.settings.tol, PATIENCE)
    descent.advance(int(model.settings.max_iter))
    new = old.after(fit := descent.best())
    if old.fixed:  # it has lost their counts
        new = replace(new, n_active_states=max(new.n_active_states, old.n_active_states))
    return objective, fit, new


def _together(before: Inflation, now: Inflation, old: Parameters, new: Parameters) -> Inflation:
    emission = [
        after_update(earlier, latest, *(c.family.n_observed(c.statistics)[:, None] for c in both))
        for earlier, latest, *both in zip(
            before.emission, now.emission, old.components, new.components, strict=True
        )
    ]
    chain = new.dynamics.inflation_after(before.chain, now.chain, old.chain, new.chain)
    found = before._replace(chain=chain, emission=emission)
    if not new.form.n_stages:
        return found
    n_steps = [each.fit.counts.visits().sum() for each in (old, new)]
    # The stays keep their ratio to visible ones. `after_update` would need VB's own variances.
    shrinks_by = stays(new, None)[1] / (stays(old, None)[1] + TINY)
    return found._replace(
        stays=np.maximum(stays(old, before)[1] * shrinks_by, now.stays),
        odds=after_update(before.odds, now.odds, *n_steps),
    )
