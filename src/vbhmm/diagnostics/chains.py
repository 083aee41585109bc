"""Plain Markov chains, as rivals of an HMM.

A chain of order k predicts each channel from all channels of the k steps before, in which a gap
is one more symbol and a number is one of five ranges. The first steps of a sequence have shorter
contexts, of their own.

The prior is one of a short list, and the evidence is the mean over that list. So a chain pays for
its choice, as the HMM does.
"""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from vbhmm.common.arrays import Flags, Floats, Ints, log_sum, stack
from vbhmm.common.numbering import numbered
from vbhmm.data.classes import classes_of
from vbhmm.data.coded import step_positions
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.scoring import log_score
from vbhmm.emissions.family import Family
from vbhmm.emissions.latent import Latent
from vbhmm.priors.hyperpriors import APART

_CONCENTRATIONS = np.logspace(-3, 3, 13).tolist()
_LATENT_STEPS = 10
_MOST_UNROUNDED = 128  # contexts, which are all those of order 3 for one channel


def log_mean(log_values: ArrayLike) -> float:
    return float(log_sum(np.array(log_values)) - np.log(np.size(log_values)))


def _numbers(parts: list[Ints]) -> Ints:
    return numbered(parts, np.zeros(len(parts[0]), dtype=bool))[0].astype(int)


def contexts(data: Sequences, highest: int) -> list[Ints]:
    """Return the number of each step's context, for each order from 0."""
    step = 1 + _numbers([classes.of(data).astype(int) for classes in classes_of(data)])
    position = step_positions(data.lengths)
    found: list[Ints] = [np.zeros(len(step), int)]
    for back in range(1, highest + 1):
        found.append(_numbers([found[-1], np.roll(step, back) * (position >= back)]))
    return found


class Predicted(Protocol):
    """One channel of a chain. Its methods take the weights of the steps at which it `is_seen`."""

    is_seen: Flags

    def log_evidence(self, weights: Floats) -> float: ...
    def predict(self, weights: Floats) -> Floats: ...


class Chain:
    """Its methods take the weight with which each step is trained on."""

    def __init__(self, parts: list[Predicted]) -> None:
        self.parts = parts

    def free_energy(self, weights: Floats) -> float:
        """It is exact, as no path is hidden."""
        return -sum(part.log_evidence(weights[part.is_seen]) for part in self.parts)

    def predict(self, weights: Floats) -> Floats:
        """Return each step's log-probability, and in how many channels the best guess is right."""
        scores = np.zeros((2, len(weights)))
        for part in self.parts:
            scores[:, part.is_seen] += part.predict(weights[part.is_seen])
        return scores


def markov_chain(
    data: Sequences, channels: list[Family], context: Ints, prior: float | None = None
) -> Chain:
    """`prior` is the concentration in the free energy of symbols, if it is not to be chosen."""
    parts: list[Predicted] = []
    for channel, column in zip(channels, data.columns, strict=True):
        given = channel, context, column, ~column.is_gap
        parts.append(_OfSymbols(*given, prior) if channel.symbols else _OfNumbers(*given))
    return Chain(parts)


class _OfSymbols:
    """It counts only the pairs of a context and a symbol that occur."""

    def __init__(
        self, channel: Family, context: Ints, steps: Column, is_seen: Flags, prior: float | None
    ) -> None:
        self.is_seen, self._width = is_seen, channel.width
        self._priors = _CONCENTRATIONS if prior is None else [prior]
        pairs, self._pair = np.unique(
            (context * channel.width + steps.values)[is_seen], return_inverse=True
        )
        self._context, self._symbol = np.divmod(pairs, channel.width)

    def _evidence(self, counts: Floats, prior: float) -> float:
        totals, of_row = np.bincount(self._context, counts), self._width * prior
        by_pair = (gammaln(counts + prior) - gammaln(prior)).sum()
        return float(by_pair - (gammaln(totals + of_row) - gammaln(of_row)).sum())

    def log_evidence(self, weights: Floats) -> float:
        counts = np.bincount(self._pair, weights).astype(float)
        return log_mean([self._evidence(counts, prior) for prior in self._priors])

    def predict(self, weights: Floats) -> Floats:
        """Use the prior that suits the training steps best, so that the rival is no straw man."""
        counts = np.bincount(self._pair, weights).astype(float)
        prior = max(_CONCENTRATIONS, key=lambda prior: self._evidence(counts, prior))
        totals = np.bincount(self._context, counts)[self._context]
        overall = np.bincount(self._symbol, counts, self._width)
        order = np.lexsort([overall[self._symbol], counts, self._context])
        last = order[self._context[order].searchsorted(self._context, "right") - 1]
        likeliest = np.where(totals > 0, self._symbol[last], overall.argmax())
        log_probs = np.log((counts + prior) / (totals + self._width * prior))
        return np.array([log_probs, likeliest == self._symbol])[:, self._pair]


class _OfNumbers:
    """Each context has a row of statistics, as a state does."""

    def __init__(self, channel: Family, context: Ints, steps: Column, is_seen: Flags) -> None:
        self.is_seen, self._context = is_seen, context[is_seen]
        self._family, self._column = channel, steps.take(is_seen)
        self._by_step, self._log_base = channel.observed_statistics(self._column)

    def _by_prior(self, statistics: Floats) -> Floats:
        """Return the log-evidence of each row under each prior, as (priors, rows)."""
        family = self._family
        return np.array([family.log_evidence(statistics, each) for each in family.candidate_priors])

    def _best_prior(self, statistics: Floats) -> Floats:
        """Return the prior that suits all contexts together."""
        pooled = statistics.sum(axis=0, keepdims=True)
        return self._family.candidate_priors[self._by_prior(pooled).argmax()]

    def _counted(self, weights: Floats) -> tuple[Floats, float]:
        """Return each context's statistics, and the sum of log h(x).

        A latent variable is found by EM, and its entropy is part of that sum.
        """
        family, values = self._family, self._column.values

        def summed(by_step: Floats) -> Floats:
            sums = (np.bincount(self._context, weights * t, 1) for t in by_step.T)
            return np.column_stack(list(sums)).astype(float)

        statistics, log_base = summed(self._by_step), float(weights @ self._log_base)
        if family.is_coarse and len(values):
            return self._unrounded(statistics, weights)
        if not isinstance(family, Latent):
            return statistics, log_base
        for _ in range(_LATENT_STEPS):
            natural = family.expected_natural(statistics, self._best_prior(statistics))[0]
            statistics = summed(stack(*family.completed(natural[self._context], values)))
            log_base = float(weights @ family.log_weight(natural[self._context], values))
            log_base -= float((statistics * natural).sum())
        return statistics, log_base

    def _unrounded(self, statistics: Floats, weights: Floats) -> tuple[Floats, float]:
        """The commonest contexts find where in their intervals the values lay, as states do."""
        family = self._family
        common = np.argsort(-statistics[:, 0], kind="stable")[:_MOST_UNROUNDED]
        values, which = np.unique(self._column.values, return_inverse=True)
        row = np.full(len(statistics), len(common))
        row[common] = np.arange(len(common))
        visits = np.zeros((len(common) + 1, len(values)))
        np.add.at(visits, (row[self._context], which), weights)
        hidden = family.hidden(family.column(values))
        assert hidden
        prior = self._best_prior(statistics)
        for _ in range(_LATENT_STEPS):
            natural = family.expected_natural(statistics[common], prior)[0]
            statistics[common] = hidden.statistics(natural, visits[:-1])
        of_common = (visits[:-1] * hidden.log_weights(natural)).sum()
        of_common -= (statistics[common] * natural).sum()
        rest = weights * (row[self._context] == len(common))
        return statistics, float(of_common + rest @ self._log_base)

    def log_evidence(self, weights: Floats) -> float:
        """A context may have a prior that differs from the others', as a state may."""
        statistics, log_base = self._counted(weights)
        shared = self._by_prior(statistics)
        apart = log_sum(shared, axis=0) + np.log(APART / len(shared))
        return log_mean(np.logaddexp(shared + np.log1p(-APART), apart).sum(axis=1)) + log_base

    def predict(self, weights: Floats) -> Floats:
        """Each context also gets two average steps, or a rare one would be far too narrow."""
        statistics = self._counted(weights)[0]
        average = statistics.sum(axis=0) / max(weights.sum(), 1e-100)
        parameters = self._family.estimate(statistics + 2 * average, self._best_prior(statistics))
        log_probs = log_score(self._family, parameters[self._context], self._column)
        return np.array([log_probs, np.zeros(len(log_probs))])
