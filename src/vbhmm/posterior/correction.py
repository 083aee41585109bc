"""By how much the intervals of a posterior must be widened; `linear_response.py` has the method."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.labels import group_numbers, labelled
from vbhmm.data.outcomes import Labelled
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import SYMBOLS
from vbhmm.inference.layout import Counts
from vbhmm.optimize.objective import Constraints, Objective
from vbhmm.posterior.linear_response import OtherData, Response, Tick, by_row
from vbhmm.posterior.logit_response import InMeans
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.search import moves
from vbhmm.search.mixtures.objective import SHARE_PRIOR, Cluster, Mixture, MixtureObjective, Stratum
from vbhmm.search.mixtures.strategy import Population

MAX_PARAMETERS = 3000  # each costs a pass over the data, and the matrices 72 MB each
MOST_SAVED = 1200  # for a correction that nobody asked for; a search makes a few thousand passes


class Training(NamedTuple):
    """The data of a fit, with any known states in their outcomes."""

    data: Sequences
    groups: Ints

    @classmethod
    def of(cls, parameters: Parameters, data: Sequences, known: Ints | None) -> "Training":
        """From data that are coded by the model."""
        labels = parameters.division.groups if parameters.division else ()
        if labels and not data.groups:
            raise InputError("the model has groups, so pass them too")
        groups = group_numbers(data.groups, data, labels)[0] if labels else np.zeros(len(data), int)
        return cls(data if known is None else labelled(data, known), groups)

    def hides_nothing(self, parameters: Parameters) -> bool:
        """Then VB's posterior is the exact one."""
        pairs = self.data.alphabet
        if isinstance(pairs, Labelled):
            return bool(pairs.states.min() >= 0 and self.data.codes.max() < len(pairs))
        return len(parameters.posterior.start) == 1


class Correction:
    """It is worked out on first use, as that takes a pass over the data for each parameter.

    The data are let go afterwards. They are never stored with it, not even in a pickle.
    """

    def __init__(
        self,
        parameters: Parameters,
        training: Training | None = None,
        inflation: Inflation | None = None,
    ) -> None:
        self._parameters, self._training, self._inflation = parameters, training, inflation

    @property
    def inflation(self) -> Inflation | None:
        """If it has been worked out."""
        return self._inflation

    @property
    def is_available(self) -> bool:
        return self._inflation is not None or self._training is not None

    def compute(self, most: int = MAX_PARAMETERS, tick: Tick = lambda *_: None) -> Inflation | None:
        """It raises `TooLarge` beyond `most` parameters."""
        if self._training is not None:
            self._inflation = _inflation(self._parameters, self._training, most, tick)
            self._training = None
        return self._inflation

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_training": None}


def _inflation(parameters: Parameters, training: Training, most: int, tick: Tick) -> Inflation:
    found = _for_hidden_paths(parameters, training, most, tick)
    if SYMBOLS not in parameters.tuned:
        return found
    # A prior that the data chose is no further evidence, so it counts as one observation at most.
    return found._replace(
        emission=[
            by * np.maximum(own.posterior / (own.statistics + 1), 1.0) if own.family.symbols else by
            for by, own in zip(found.emission, parameters.components, strict=True)
        ]
    )


def _for_hidden_paths(
    parameters: Parameters, training: Training, most: int, tick: Tick
) -> Inflation:
    is_large = np.count_nonzero(parameters.posterior.flat()) > MOST_SAVED
    if is_large and training.hides_nothing(parameters):
        return parameters.no_inflation()
    strata, mixture, parts = at_work(parameters, training)
    if parameters.logits:
        objective = InMeans(strata, mixture, parts, parameters)
        response = Response(objective, objective.mixture, parameters, most, tick)
        rows = list(map(response.covariance, np.asarray(response.places.logits)))
        return objective.inflation(rows, response.of_emissions())
    return by_response(MixtureObjective(strata, mixture, parts), mixture, parameters, most, tick)


def at_work(
    parameters: Parameters, training: Training
) -> tuple[list[Stratum], Mixture, list[list[Objective]]]:
    """The arguments of a `MixtureObjective` of these data, under the priors as they were chosen."""
    n_groups = len(parameters.division.shares) if parameters.division else 1
    if not (population := Population(*training, n_groups)).sizes.all():
        raise OtherData
    mixture = _as_mixture(parameters, population.sizes)
    held = parameters.fixed.held(parameters.emissions) if parameters.fixed else ()
    make = partial(
        Objective, constraints=Constraints(isinstance(training.data.alphabet, Labelled), *held)
    )
    parts = [
        [
            make(each.trellis, parameters.emissions, parameters.cluster_prior(place))
            for each in population.apart
        ]
        for place in range(len(mixture.clusters))
    ]
    return population.apart, mixture, parts


def by_response(
    objective: MixtureObjective, mixture: Mixture, parameters: Parameters, most: int, tick: Tick
) -> Inflation:
    """The prior stays as it was chosen: a tilt is too slight to change the choice."""
    response = Response(objective, mixture, parameters, most, tick)
    size, n_groups = len(parameters.posterior.start), len(mixture.shares)
    start, transition = np.ones((n_groups + 1, size)), np.ones((n_groups + 1, size, size))
    for cluster, (places, own) in enumerate(
        zip(response.places.clusters, mixture.clusters, strict=True)
    ):
        states, prior = (
            np.flatnonzero(parameters.cluster_of_state == cluster),
            parameters.cluster_prior(cluster),
        )
        where, counts = (Counts(*map(np.array, zip(*c.counts, strict=True))) for c in (places, own))
        start[:, states] = response.of_rows(where.start, counts.start, prior.start)
        for row, state in enumerate(states):
            transition[:, state, states] = response.of_rows(
                where.transition[:, row], counts.transition[:, row], prior.transition[row]
            )
    prior_shares = np.full(len(mixture.clusters), SHARE_PRIOR)
    shares = response.of_rows(response.places.shares, mixture.shares, prior_shares)
    return Inflation(shares, start, transition, response.of_emissions())


def _as_mixture(parameters: Parameters, sizes: Floats) -> Mixture:
    """Only the sum of a shared row's counts matters, so the groups get equal parts."""
    division, clusters = parameters.division, []
    differing = division.differing if division else []
    for cluster in range(parameters.cluster_of_state.max() + 1):
        states = np.flatnonzero(parameters.cluster_of_state == cluster)
        rows = [("start", cluster), *(("transition", state) for state in states.tolist())]
        differs, prior = (
            np.array([row in differing for row in rows]),
            parameters.cluster_prior(cluster),
        )
        pooled = Counts(*map(np.subtract, moves.select(parameters.posterior, states), prior))
        counts = [pooled.times(1 / len(sizes))] * len(sizes)
        for group in range(len(sizes)) if division and differs.any() else ():
            assert division
            start = division.start[group, states] - prior.start
            transition = division.transition[group][np.ix_(states, states)] - prior.transition
            counts[group] = by_row(
                differs, Counts(start, transition, pooled.emission), counts[group]
            )
        clusters.append(Cluster(counts, differs))
    return Mixture(division.shares - SHARE_PRIOR if division else sizes[:, None], clusters)
