"""Plain Markov chains, as rivals of an HMM.

A chain of order k predicts each channel from all channels of the k steps before, in which a gap
is one more symbol and a number is one of five ranges. The first steps of a sequence have shorter
contexts, of their own. Order 0 makes the steps independent.
"""

import numpy as np
from scipy.special import gammaln

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.data.classes import classes_of, columns_of
from vbhmm.data.outcomes import numbered
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.channel import Channel

_PRIORS = np.logspace(-3, 3, 13)


def _numbers(parts: list[Ints]) -> Ints:
    return numbered(parts, np.zeros(len(parts[0]), dtype=bool))[0]


def contexts(data: Sequences, highest: int) -> list[Ints]:
    """For each order from 0, the number of each step's context."""
    step = 1 + _numbers([classes.of(data).astype(int) for classes in classes_of(data)])
    position = np.arange(len(step)) - np.repeat(data.offsets, data.lengths)
    found: list[Ints] = [np.zeros(len(step), int)]
    for back in range(1, highest + 1):
        found.append(_numbers([found[-1], np.roll(step, back) * (position >= back)]))
    return found


class Chain:
    """Its methods take the weight with which each step is trained on."""

    def __init__(self, data: Sequences, channels: list[Channel], context: Ints) -> None:
        self._parts = [
            (_OfSymbols if channel.alphabet else _OfNumbers)(
                channel, context, column.values[data.codes], ~column.is_gap[data.codes]
            )
            for channel, column in zip(channels, columns_of(data), strict=True)
        ]
        self._size = len(context)

    def free_energy(self, weights: Floats, prior: float | None) -> float:
        """Exact, as nothing is hidden. Without a prior, it takes the best."""
        return min(
            -sum(part.log_evidence(weights[part.is_seen], each) for part in self._parts)
            for each in (_PRIORS if prior is None else [prior])
        )

    def predict(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each step's log-probability, and in how many channels its likeliest symbol is right."""
        scores = np.zeros((2, self._size))
        for part in self._parts:
            scores[:, part.is_seen] += part.predict(weights[part.is_seen])
        return scores[0], scores[1]


class _OfSymbols:
    def __init__(self, channel: Channel, context: Ints, values: Ints, is_seen: Flags) -> None:
        self.is_seen, self._width = is_seen, channel.width
        pairs, self._pair = np.unique(
            (context * channel.width + values)[is_seen], return_inverse=True
        )
        self._context, self._symbol = np.divmod(pairs, channel.width)

    def _evidence(self, counts: Floats, prior: float) -> float:
        totals, whole = np.bincount(self._context, counts), self._width * prior
        by_entry = (gammaln(counts + prior) - gammaln(prior)).sum()
        return float(by_entry - (gammaln(totals + whole) - gammaln(whole)).sum())

    def log_evidence(self, weights: Floats, prior: float) -> float:
        return self._evidence(np.bincount(self._pair, weights).astype(float), prior)

    def predict(self, weights: Floats) -> Floats:
        """With the prior that suits the training steps best, so that the rival is no straw man."""
        counts = np.bincount(self._pair, weights).astype(float)
        prior = max(_PRIORS, key=lambda prior: self._evidence(counts, prior))
        totals = np.bincount(self._context, counts)[self._context]
        overall = np.bincount(self._symbol, counts, self._width)
        order = np.lexsort([overall[self._symbol], counts, self._context])
        last = order[self._context[order].searchsorted(self._context, "right") - 1]
        likeliest = np.where(totals > 0, self._symbol[last], overall.argmax())
        log_probs = np.log((counts + prior) / (totals + self._width * prior))
        return np.array([log_probs, likeliest == self._symbol])[:, self._pair]


class _OfNumbers:
    def __init__(self, channel: Channel, context: Ints, values: Floats, is_seen: Flags) -> None:
        self.is_seen, self._channel = is_seen, channel
        self._context, self._values = context[is_seen], values[is_seen]
        self._features, self._log_base = channel.features(self._values)
        self._prior = channel.prior(np.ones((context.max() + 1, 1)))

    def _statistics(self, weights: Floats) -> Floats:
        sums = (np.bincount(self._context, weights * t, len(self._prior)) for t in self._features.T)
        return np.column_stack(list(sums))

    def log_evidence(self, weights: Floats, prior: float) -> float:
        statistics = self._statistics(weights).ravel()
        natural, kl = self._channel.conjugate(self._prior).mean_natural_and_kl(statistics)
        return float(statistics @ natural - kl + weights @ self._log_base)

    def predict(self, weights: Floats) -> Floats:
        """Each context also gets two average steps, or a rare one would be far too narrow."""
        own = self._statistics(weights)
        own += 2 * own.sum(axis=0) / max(weights.sum(), 1e-100)
        parameters = self._channel.estimate(self._prior + own)[self._context]
        log_probs = self._channel.log_density(parameters, self._values[:, None])[:, 0]
        return np.array([log_probs, np.zeros(len(log_probs))])
