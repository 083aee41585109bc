"""An HMM's score at each step, and what its states score without their order.

Both have the same states, and so the same shape of distribution. Whatever that shape gets wrong,
the difference between them is due to the dependence of a state on the one before.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, log, log_sum, normalise, sum_by
from vbhmm.data.labels import group_numbers
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.scoring import log_score
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.weights import moved
from vbhmm.models.stepwise import PREDICTED
from vbhmm.posterior.model import Posterior

_MOST_FLOATS = 2**22  # at a time
_WORST_SCORE = -1e6  # of one step in a running sum, which must stay finite


class Scorer:
    """Scores steps as `Chain.predict` does, given the probabilities of states that emit them."""

    def __init__(self, data: Sequences, emissions: Emissions, emission: list[Floats]) -> None:
        columns, self._codes = emissions.distinct_rows(data)
        self._emitted = np.zeros((len(columns[0].values), 1))
        self._of_symbols, channels = [], emissions.families
        for channel, own, column in zip(channels, emission, columns, strict=True):
            self._emitted = self._emitted + log_score(channel, own[:, None], column).T
            if channel.symbols:
                self._of_symbols.append((own, column.values))
        self._width = max(len(emission[0]), *(channel.width for channel in channels))

    def __call__(self, rows: Floats, row_of: Ints, first: int = 0) -> Floats:
        """Score the steps from the `first` on, each under its row of probabilities."""
        codes = self._codes[first : first + len(row_of)]
        scores, size = np.zeros((2, len(codes))), 1 + _MOST_FLOATS // self._width
        for piece in (slice(begin, begin + size) for begin in range(0, len(codes), size)):
            used, place = np.unique(row_of[piece], return_inverse=True)
            scores[0, piece] = log_sum(log(rows[used])[place] + self._emitted[codes[piece]])
            for emission, values in self._of_symbols:
                likeliest = (rows[used] @ emission).argmax(axis=1)
                scores[1, piece] += likeliest[place] == values[codes[piece]]
        return scores


class Scores(NamedTuple):
    in_order: Floats  # (2, steps), as `Chain.predict` gives them
    independent: Floats  # the same, of the states as a mixture with shares for each group
    unordered: Floats  # (steps,): that mixture, which also knows the clusters and the covariates


def scores_of(model: Posterior, data: Sequences, weights: Floats) -> Scores:
    """Score every step, with the mixture's shares taken from the steps that have these weights.

    Those shares are the mean of what the HMM expects there. By Jensen's inequality, the HMM cannot
    hope to beat that if the steps are independent.
    """
    numbers = group_numbers(data.groups, data)[0] if data.groups else np.zeros(len(data), int)
    group, in_order = np.repeat(numbers, data.lengths), np.zeros((2, data.n_steps))
    score = Scorer(data, model.parameters.emissions, model.hmm.tables)
    weights = weights * ~data.is_blank + TINY
    predictor, parameters = model.predictor, model.parameters
    if parameters.structure.has_effects:
        return _with_effects(model, data, weights, score)
    shares, starts = np.zeros((group.max() + 1, len(predictor.state_of))), []
    for steps, sub_states in predictor.sub_state_windows(data, PREDICTED):
        states = predictor.by_state(sub_states)
        in_order[:, steps] = score(states, np.arange(len(states)), steps.start)
        np.add.at(shares, group[steps], sub_states * weights[steps, None])
        firsts = data.offsets[slice(*data.offsets.searchsorted([steps.start, steps.stop]))]
        starts.append(
            sum_by(states[firsts - steps.start], model.cluster_of_state, model.n_clusters)
        )
    rows, row_of = predictor.by_state(normalise(shares)), group
    independent, cases = score(rows, row_of), parameters.dynamics.cases(data)
    if cases.of_step is not None:  # the sub-state before is drawn afresh from its group's shares
        row_of, group_of_case = cases.of_step, np.zeros(cases.of_step.max() + 1, int)
        group_of_case[row_of] = group
        first = weights[data.offsets].sum() / weights.sum()
        before = np.insert((1 - first) * normalise(shares), 0, first, axis=1)[group_of_case]
        tables = parameters.dynamics.mean(parameters.chain, cases)
        tables = np.exp(cases.of_steps(tables, predictor.state_of, as_drawn=True))
        rows = predictor.by_state(moved(before, tables))
    in_cluster = model.cluster_of_state == np.arange(model.n_clusters)[:, None]
    by_cluster = np.array([score(normalise(rows * each), row_of)[0] for each in in_cluster])
    unordered = _in_one_cluster(by_cluster, np.vstack(starts).T, data)
    return Scores(in_order, independent, unordered)


def _with_effects(model: Posterior, data: Sequences, weights: Floats, score: Scorer) -> Scores:
    """Without their order the states keep their effects, and the histories that the HMM expects."""
    found, size = list(model.predictor.expectations(data)), model.n_states
    by_state = np.vstack(
        [each.chances.reshape(len(each.chances), size, -1).sum(axis=2) for each in found]
    )
    shares, in_order, unordered = (
        normalise(weights @ by_state),
        np.zeros((2, data.n_steps)),
        np.empty(data.n_steps),
    )
    for steps, chances, parameters, log_densities in found:
        assert log_densities
        emitted, histories = (
            log_densities(log_score).T,
            chances.reshape(len(chances), size, -1).sum(axis=1),
        )
        in_order[0, steps] = log_sum(log(chances) + emitted)
        unordered[steps] = log_sum(
            log(shares[:, None] * histories[:, None]).reshape(chances.shape) + emitted
        )
        for channel, column in zip(model.parameters.emissions.marginals, data.columns, strict=True):
            if channel.symbols:
                likeliest = (chances.T[..., None] * parameters(channel)).sum(axis=0).argmax(axis=1)
                in_order[1, steps] += likeliest == column.values[steps]
    return Scores(in_order, score(shares[None], np.zeros(data.n_steps, int)), unordered)


def _in_one_cluster(scores: Floats, chances: Floats, data: Sequences) -> Floats:
    """Mix the clusters' scores, (clusters, steps), by what a sequence's earlier steps suggest."""
    scores = np.maximum(scores, _WORST_SCORE)
    before = scores.cumsum(axis=1) - scores
    before += np.repeat(log(chances) - before[:, data.offsets], data.lengths, axis=1)
    return log_sum((before + scores).T) - log_sum(before.T)
