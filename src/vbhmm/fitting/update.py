"""Learn from further sequences, with the posterior so far as their prior.

That posterior is the first prior plus the earlier statistics N₀. Only the paths of the new
sequences are inferred, so the new posterior's statistics u solve u = N₀ + N(u). The free energy is
that of all the data, with the earlier paths' distribution left as it was.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.covariates import NO_COVARIATES, Covariates
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.fitting import new_values
from vbhmm.fitting.assembly import posteriors
from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.objective import Points
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.posterior.correction import MOST_SAVED, Correction, Training, at_work, by_response
from vbhmm.posterior.linear_response import TooLarge
from vbhmm.posterior.model import Posterior, correct_if_quick
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.settings import SearchReport
from vbhmm.search import limits, moves
from vbhmm.search.mixtures.objective import Mixture, MixtureObjective

_MOST_ROUNDS = 20  # a state that is far too narrow about doubles its width in each
_NEXT_TO_NOTHING = 1e-30  # the count of a blank that stands in for a group with no new sequence


class _Carried(MixtureObjective):
    def __init__(self, parameters: Parameters, training: Training) -> None:
        strata, mixture, parts = at_work(parameters, training)
        super().__init__(strata, mixture, parts)
        self.earlier = self.pack(mixture)[None]
        self.total_steps += max(
            _statistics(parameters).visits().sum(), _n_observed(parameters).sum()
        )
        divergence = self._posteriors(self.earlier)[2]
        fitted = np.vecdot(self.natural(self.earlier), self.earlier) - divergence
        self._constant = parameters.free_energy - parameters.price + fitted

    def _evaluate(self, counts: Floats) -> Points:
        counts, free_energy, expected = super()._evaluate(counts)
        of_earlier = self._constant - np.vecdot(self.natural(counts), self.earlier)
        return Points(counts, free_energy + of_earlier, expected + self.earlier)


def updated(
    model: Posterior,
    data: SequencesLike,
    lengths: ArrayLike | None = None,
    groups: GroupsLike = None,
    states: SequencesLike | None = None,
    covariates: Covariates = NO_COVARIATES,
) -> Posterior:
    if model.parameters.logits:
        raise InputError(
            "a model with transition covariates cannot be updated, as their posterior does not "
            "sum up the earlier data: fit all the data, with this model as init"
        )
    coded, old = model.predictor.encode(data, lengths, groups, covariates), model.parameters
    limits.check_data(coded)
    limits.check_memory(coded, old.emissions, model.n_states)
    known = model.predictor.encode_states(states, coded)
    model.predictor.viterbi(coded, known)  # it names a step that the model forbids
    # A state that widens may come to explain more, so what is left out only shrinks.
    is_wild = new_values.unexplained(old, coded)
    for _ in range(_MOST_ROUNDS):
        kept = new_values.without(old.emissions, coded, is_left_out := is_wild)
        objective, mixture, new = _descended(model, kept, known)
        if is_wild.any():
            is_wild = is_wild & new_values.unexplained(new, coded)
        if np.array_equal(is_wild, is_left_out):
            break
    new_values.report(coded, is_left_out)

    correct_if_quick(model)
    inflation = None
    if before := model.correction.inflation:
        with suppress(TooLarge):
            now = by_response(objective, mixture, new, MOST_SAVED, lambda *_: None)
            inflation = _together(before, now, old, new)
    energy = new.free_energy
    search = SearchReport({model.n_states: energy}, (energy,), mixture.converged, False, None)
    return replace(
        model, parameters=new, search=search, correction=Correction(new, None, inflation)
    )


def _descended(
    model: Posterior, data: Sequences, known: Ints | None
) -> tuple[_Carried, Mixture, Parameters]:
    old = new_values.refined(model.parameters, data)
    objective = _Carried(old, _with_every_group(Training.of(old, data, known), len(model.groups)))
    descent = Descent(objective, objective.earlier, extrapolated_step, model.settings.tol, PATIENCE)
    descent.advance(int(model.settings.max_iter))
    return objective, (mixture := descent.best()), _parameters(old, mixture)


def _with_every_group(training: Training, n_groups: int) -> Training:
    data = training.data
    absent = np.setdiff1d(np.arange(n_groups), training.groups[training.data.counts > 0])
    if not len(absent):
        return training
    codes = np.append(data.codes, np.full(len(absent), len(data.alphabet)))
    lengths = np.append(data.lengths, np.ones(len(absent), int))
    counts = np.append(data.counts, np.full(len(absent), _NEXT_TO_NOTHING))
    longer = Sequences.from_codes(codes, lengths, counts, data.alphabet)
    return Training(longer, np.append(training.groups, absent))


def _parameters(old: Parameters, mixture: Mixture) -> Parameters:
    prior = list(map(old.cluster_prior, range(len(mixture.clusters))))
    is_held = old.fixed.held(old.emissions)[0] if old.fixed else None
    whole, (shares, start, transition) = posteriors(mixture, prior, is_held)
    free_energy, division = mixture.free_energy + old.price, old.division
    if division:
        division = division._replace(shares=shares, start=start, transition=transition)
        division = division._replace(free_energy_by_clusters={len(prior): free_energy})
    n_active = sum(len(moves.active_states(each.pooled())) for each in mixture.clusters)
    n_active = max(n_active, old.n_active_states) if old.fixed else n_active  # it lost their counts
    return replace(
        old, posterior=whole, free_energy=free_energy, n_active_states=n_active, division=division
    )


def _statistics(parameters: Parameters) -> Counts:
    return Counts(*map(np.subtract, parameters.posterior, parameters.prior))


def _n_observed(parameters: Parameters) -> Floats:
    return parameters.emissions.n_observed(_statistics(parameters).emission)


def _together(before: Inflation, now: Inflation, old: Parameters, new: Parameters) -> Inflation:
    """`now` takes the earlier paths as known. What they truly tell is `before` times less."""

    def joined(earlier: Floats, latest: Floats, seen: Floats, in_all: Floats) -> Floats:
        share = (seen + 1) / (np.maximum(in_all, seen) + 1)
        return np.maximum(1 / (share / earlier + np.maximum(1 / latest - share, TINY)), 1.0)

    starts = [_statistics(each).start.sum(keepdims=True) for each in (old, new)]
    exits = [_statistics(each).transition.sum(axis=1, keepdims=True) for each in (old, new)]
    emission = [
        joined(earlier, latest, *(c.family.n_observed(c.statistics)[:, None] for c in both))
        for earlier, latest, *both in zip(
            before.emission, now.emission, old.components, new.components, strict=True
        )
    ]
    return Inflation(
        joined(before.shares, now.shares, *starts),
        joined(before.start, now.start, *starts),
        joined(before.transition, now.transition, *exits),
        emission,
    )
