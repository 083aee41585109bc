"""Independent steps from a mixture, as a rival of an HMM.

An HMM's states can describe a skewed or heavy-tailed distribution, or channels that go together,
even if the steps come in no order. Only what it gains over a mixture is due to their order.

A mixture is an HMM of sequences that have one step each, and its shares are that HMM's start. So
the usual search finds it, and it pays the same for its priors as the model does.
"""

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, normalise
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.order import Scorer
from vbhmm.diagnostics.refit import TOLERANCE
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import Descent, for_ranking
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.priors import AUTO, Priors
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.posterior.model import Posterior
from vbhmm.search import sizes
from vbhmm.search.search import Search

_MOST_COMPONENTS = 12
_MOST_SEARCHED = 2_000  # steps; the components that more would show, the HMM's states bring along
_MOST_STEPS = 10  # of one descent
_MOST_WORK = 3e6  # distinct values times components times steps, in one descent
_FEWEST_VISITS = 0.5  # of a component that is kept


class IndependentSteps:
    """The better of two mixtures: one that a search finds, and one that starts from the states.

    `weights` say how often each step counts. `concentration` is the prior of symbols, if it is not
    to be chosen.
    """

    def __init__(
        self,
        model: Posterior,
        data: Sequences,
        weights: Floats,
        concentration: float | None,
        rng: np.random.Generator,
    ) -> None:
        self._data, self._emissions = data, model.parameters.emissions.in_parts(1)
        self._priors = Priors.parse(
            self._emissions,
            start_prior=1.0,
            transition_prior=1.0,
            emission_prior=AUTO if concentration is None else concentration,
            start="learn",
            topology="full",
        )
        self._steps = np.flatnonzero(~data.is_blank)
        self._trellis = _apart(data, self._steps, weights)
        states = self._emissions.taken_from(
            model.parameters.emissions, model.parameters.fit.emission, rng
        )
        if len(families := self._emissions.families) == 1 and families[0].symbols:
            starts = [states.sum(axis=0, keepdims=True)]  # more components could do no better
        else:
            starts = [self._searched(weights, rng), states]
        fits = (self._descended(each, weights) for each in starts)
        self._best = min(fits, key=lambda fit: fit.free_energy)

    @property
    def free_energy(self) -> float:
        return self._best.free_energy

    def predict(self, weights: Floats) -> Floats:
        """Fit the mixture again with these weights, and score each step as `Chain.predict` does."""
        counts = self._descended(self._best.counts.emission, weights).counts
        prior, emissions = self._priors.chosen(counts)[0], self._emissions
        tables = [
            family.estimate(counts.emission[:, columns], prior.emission[:, columns])
            for family, columns in zip(emissions.families, emissions.slices, strict=True)
        ]
        shares = normalise(counts.start + prior.start) * _is_kept(counts.start)
        score = Scorer(self._data, emissions, tables)
        return score(normalise(shares)[None], np.zeros(len(weights), int))

    def _searched(self, weights: Floats, rng: np.random.Generator) -> Floats:
        """Return the statistics of the components that a sample of the steps calls for."""
        sample = _apart(self._data, rng.permutation(self._steps)[:_MOST_SEARCHED], weights)
        sizes.choose(search := Search(sample, self._priors, rng, is_brief=True), _MOST_COMPONENTS)
        return search.best[search.lowest_size()].counts.emission

    def _descended(self, statistics: Floats, weights: Floats) -> Fit:
        """Descend from components that have these statistics, but for the empty ones."""
        visits, trellis = self._emissions.n_observed(statistics), self._trellis
        size = int((is_kept := _is_kept(visits)).sum())
        start = Counts(visits[is_kept], np.zeros((size, size)), statistics[is_kept])
        seen = np.bincount(trellis.distinct_of, weights[self._steps]).astype(float)
        objective = self._priors.objective(Objective, trellis, size).with_counts(seen)
        step = for_ranking(objective, extrapolated_step)
        descent = Descent(objective, objective.pack(start)[None], step, TOLERANCE, patience=1)
        descent.advance(int(np.clip(_MOST_WORK / (trellis.n_nodes * size), 1, _MOST_STEPS)))
        return descent.best()


def _apart(data: Sequences, steps: Ints, weights: Floats) -> Trellis:
    """Make each of these steps a sequence, which keeps the step's lags and covariates."""
    return Trellis(data.take(steps, np.ones(len(steps), int), weights[steps]))


def _is_kept(visits: Floats) -> Flags:
    return visits >= min(_FEWEST_VISITS, visits.max())
