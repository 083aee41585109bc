"""Plain Markov chains, as rivals of an HMM.

A chain of order k predicts each channel from all channels of the k steps before, in which a gap
is one more symbol and a number is one of five ranges. The first steps of a sequence have shorter
contexts, of their own.
"""

from typing import Protocol

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, stack
from vbhmm.data.classes import classes_of, columns_of
from vbhmm.data.coded import step_positions
from vbhmm.data.outcomes import Column, numbered
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.evidence import CONCENTRATIONS, Evidence, dirichlet_evidence, log_mean
from vbhmm.diagnostics.scoring import log_score
from vbhmm.emissions.family import Family
from vbhmm.emissions.latent import Latent

_LATENT_STEPS = 10
_MOST_UNROUNDED = 128  # contexts, which are all those of order 3 for one channel


def _numbers(parts: list[Ints]) -> Ints:
    return numbered(parts, np.zeros(len(parts[0]), dtype=bool))[0]


def contexts(data: Sequences, highest: int) -> list[Ints]:
    """For each order from 0, the number of each step's context."""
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
        """Exact, as nothing is hidden."""
        return -sum(part.log_evidence(weights[part.is_seen]) for part in self.parts)

    def predict(self, weights: Floats) -> Floats:
        """Each step's log-probability, and in how many channels its likeliest symbol is right."""
        scores = np.zeros((2, len(weights)))
        for part in self.parts:
            scores[:, part.is_seen] += part.predict(weights[part.is_seen])
        return scores


def markov_chain(
    data: Sequences, channels: list[Family], context: Ints, prior: float | None = None
) -> Chain:
    """`prior` is the concentration in the free energy of symbols, if it is not to be chosen."""
    parts: list[Predicted] = []
    for channel, column in zip(channels, columns_of(data), strict=True):
        given = channel, context, column.take(data.codes), ~column.is_gap[data.codes]
        parts.append(_OfSymbols(*given, prior) if channel.symbols else _OfNumbers(*given))
    return Chain(parts)


class _OfSymbols:
    """It counts only the pairs of a context and a symbol that occur."""

    def __init__(
        self, channel: Family, context: Ints, steps: Column, is_seen: Flags, prior: float | None
    ) -> None:
        self.is_seen, self._width = is_seen, channel.width
        self._priors = CONCENTRATIONS if prior is None else [prior]
        pairs, self._pair = np.unique(
            (context * channel.width + steps.values)[is_seen], return_inverse=True
        )
        self._context, self._symbol = np.divmod(pairs, channel.width)

    def _evidence(self, counts: Floats, prior: float) -> float:
        totals = np.bincount(self._context, counts).astype(float)
        return dirichlet_evidence(counts, totals, self._width, prior)

    def log_evidence(self, weights: Floats) -> float:
        counts = np.bincount(self._pair, weights).astype(float)
        return log_mean([self._evidence(counts, prior) for prior in self._priors])

    def predict(self, weights: Floats) -> Floats:
        """With the prior that suits the training steps best, so that the rival is no straw man."""
        counts = np.bincount(self._pair, weights).astype(float)
        prior = max(CONCENTRATIONS, key=lambda prior: self._evidence(counts, prior))
        totals = np.bincount(self._context, counts)[self._context]
        overall = np.bincount(self._symbol, counts, self._width)
        order = np.lexsort([overall[self._symbol], counts, self._context])
        last = order[self._context[order].searchsorted(self._context, "right") - 1]
        likeliest = np.where(totals > 0, self._symbol[last], overall.argmax())
        log_probs = np.log((counts + prior) / (totals + self._width * prior))
        return np.array([log_probs, likeliest == self._symbol])[:, self._pair]


class _OfNumbers:
    def __init__(self, channel: Family, context: Ints, steps: Column, is_seen: Flags) -> None:
        self.is_seen, self._context = is_seen, context[is_seen]
        self._evidence = Evidence(channel, steps.take(is_seen))

    def _counted(self, weights: Floats) -> tuple[Floats, float]:
        """As `Evidence.counted`. A latent variable is found by EM."""
        evidence = self._evidence
        family, values = evidence.family, evidence.column.values

        def summed(by_value: Floats) -> Floats:
            sums = (np.bincount(self._context, weights * t, 1) for t in by_value.T)
            return np.column_stack(list(sums)).astype(float)

        statistics, log_base = summed(evidence.by_value), float(weights @ evidence.log_base)
        if family.is_coarse and len(values):
            return self._unrounded(statistics, weights)
        if not isinstance(family, Latent):
            return statistics, log_base
        for _ in range(_LATENT_STEPS):
            prior = evidence.best_prior(statistics.sum(axis=0, keepdims=True))
            natural = family.expected_natural(statistics, prior)[0]
            statistics = summed(stack(*family.completed(natural[self._context], values)))
            log_base = float(weights @ family.log_weight(natural[self._context], values))
            log_base -= float((statistics * natural).sum())
        return statistics, log_base

    def _unrounded(self, statistics: Floats, weights: Floats) -> tuple[Floats, float]:
        """The commonest contexts find where in their intervals the values lay, as states do."""
        evidence, family = self._evidence, self._evidence.family
        common = np.argsort(-statistics[:, 0], kind="stable")[:_MOST_UNROUNDED]
        values, which = np.unique(evidence.column.values, return_inverse=True)
        row = np.full(len(statistics), len(common))
        row[common] = np.arange(len(common))
        visits = np.zeros((len(common) + 1, len(values)))
        np.add.at(visits, (row[self._context], which), weights)
        hidden = family.hidden(family.column(values))
        assert hidden
        prior = evidence.best_prior(statistics.sum(axis=0, keepdims=True))
        for _ in range(_LATENT_STEPS):
            natural = family.expected_natural(statistics[common], prior)[0]
            statistics[common] = hidden.statistics(natural, visits[:-1])
        own = (visits[:-1] * hidden.log_weights(natural)).sum() - (
            statistics[common] * natural
        ).sum()
        rest = weights * (row[self._context] == len(common))
        return statistics, float(own + rest @ evidence.log_base)

    def log_evidence(self, weights: Floats) -> float:
        return self._evidence.log_evidence(*self._counted(weights))

    def predict(self, weights: Floats) -> Floats:
        """Each context also gets two average steps, or a rare one would be far too narrow."""
        evidence, own = self._evidence, self._counted(weights)[0]
        overall = own.sum(axis=0, keepdims=True)
        own += 2 * overall / max(weights.sum(), 1e-100)
        parameters = evidence.family.estimate(own, evidence.best_prior(overall))[self._context]
        log_probs = log_score(evidence.family, parameters, evidence.column)
        return np.array([log_probs, np.zeros(len(log_probs))])
