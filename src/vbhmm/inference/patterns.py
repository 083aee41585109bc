"""The weight of every one of the Mᵀ patterns at once, with two derivatives in the log-weights.

A pattern's weight is the forward message of its first half times the backward message of its
second. Each half has only about √(Mᵀ) distinct values, so nearly all the work that a trellis
would do for each pattern becomes one matrix product.
"""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.inference.layout import Counts, Layout
from vbhmm.inference.weights import Weights

# With no weight much above 1, a product that underflows is negligible beside so large a sum.
_MOST_LOG_WEIGHT, _LEAST_WEIGHT = 1.0, 1e-140


class Patterns:
    """`models` holds plain weights, with one batch axis. Patterns are in lexicographic order."""

    def __init__(self, models: Counts, length: int) -> None:
        self._layout, n_first = models.layout, length // 2
        # [i, x, j]: state i emits x and then moves to j.
        steps = models.emission[..., None] * models.transition[:, :, None]
        self._first = _Half(models.start[:, None], steps, n_first)
        self._second = _Half(models.emission.mT, steps.swapaxes(1, 3), length - 1 - n_first)
        # The second half grew from its end.
        self._order = _reversed_digits(self._layout.width, length - n_first)
        self._forward = self._first.messages[-1]
        self._backward = self._second.messages[-1].take(self._order, axis=1)
        self.weights: Floats = (self._forward @ self._backward.mT).reshape(len(steps), -1)

    def counts(self, factors: Floats) -> Counts:
        """The gradient of Σ factor · weight. With factors of count / weight, it is the E-step."""
        of_first, of_second = self._adjoints(factors)
        start, early = self._first.counts(of_first)
        last, late = self._second.counts(of_second)
        steps = early + late.swapaxes(1, 3)
        return Counts(start[:, 0], steps.sum(axis=2), steps.sum(axis=3) + last.mT)

    @cached_property
    def slopes(self) -> Floats:
        """(B, patterns, D): each pattern's weight times its expected counts."""
        (forward, backward), (n_models, n_first, n_states) = self._slopes, self._forward.shape
        slopes = (self._backward[:, None] @ forward).reshape(n_models, n_first, -1)
        slopes += self._forward @ backward.swapaxes(1, 2).reshape(n_models, n_states, -1)
        return slopes.reshape(n_models, -1, self._layout.size)

    def curvature(self, factors: Floats) -> Floats:
        """(B, D, D): the Hessian of Σ factor · weight."""
        (forward, backward), shape = self._slopes, (len(factors), -1, self._layout.size)
        later = self._as_table(factors) @ backward.reshape(*backward.shape[:2], -1)
        pairs = forward.reshape(shape).mT @ later.reshape(shape)
        for half, adjoint in zip(self._derived, self._adjoints(factors), strict=True):
            pairs += half.pairs(adjoint)
        return pairs + pairs.mT

    def _as_table(self, factors: Floats) -> Floats:
        return factors.reshape(len(factors), self._forward.shape[1], -1)

    def _adjoints(self, factors: Floats) -> tuple[Floats, Floats]:
        table = self._as_table(factors)
        return table @ self._backward, (table.mT @ self._forward).take(self._order, axis=1)

    @cached_property
    def _derived(self) -> "tuple[_Derived, _Derived]":
        start, steps, last = _uses(self._layout)
        return _Derived(self._first, start, steps), _Derived(
            self._second, last, steps.swapaxes(0, 2)
        )

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        first, second = self._derived
        return first.slopes[-1], second.slopes[-1].take(self._order, axis=1)


def weights_of_patterns(models: Counts, length: int) -> Floats:
    """(..., patterns), for any batch axes."""
    flat = models.flat()
    batch = models.layout.split(flat.reshape(-1, flat.shape[-1]))
    return Patterns(batch, length).weights.reshape(*flat.shape[:-1], -1)


class Tabled(NamedTuple):
    """All patterns under some models."""

    table: "AllPatterns"
    patterns: Patterns
    each: Floats  # the weight of each distinct sequence


class AllPatterns:
    """Distinct sequences of one length, as places among all the patterns of that length."""

    def __init__(self, codes: Ints, n_outcomes: int) -> None:
        self.length = codes.shape[1]
        self.size: int = n_outcomes**self.length
        self.numbers: Ints = codes @ n_outcomes ** np.arange(self.length)[::-1]
        self._is_whole = np.array_equal(self.numbers, np.arange(self.size))

    def under(self, weights: Weights) -> "Tabled | None":
        """Return None if plain weights could lose precision."""
        logs = weights.start, weights.transition, weights.emission[..., :-1]
        if weights.end is not None or max(part.max() for part in logs) > _MOST_LOG_WEIGHT:
            return None
        patterns = Patterns(Counts(*map(np.exp, logs)), self.length)
        each = self.listed(patterns.weights)
        return Tabled(self, patterns, each) if each.min() > _LEAST_WEIGHT else None

    def listed(self, values: Floats) -> Floats:
        """From patterns to distinct sequences, along axis 1."""
        return values if self._is_whole else values.take(self.numbers, axis=1)

    def spread(self, values: Floats) -> Floats:
        """The reverse, with 0 for the other patterns."""
        if self._is_whole:
            return values
        spread = np.zeros((len(values), self.size))
        spread[:, self.numbers] = values
        return spread


class _Half:
    """Messages of shape (B, beginnings, K), which grow by a symbol with each step."""

    def __init__(self, first: Floats, steps: Floats, n_steps: int) -> None:
        n_models, n_states = steps.shape[:2]
        self.steps, self.messages = steps.reshape(n_models, n_states, -1), [first]
        for _ in range(n_steps):
            self.messages.append((self.messages[-1] @ self.steps).reshape(n_models, -1, n_states))

    def back(self, adjoint: Floats) -> Iterator[Floats]:
        """The adjoint of each message from the last, in a row for each beginning before it."""
        for message in self.messages[-2::-1]:
            yield (adjoint := adjoint.reshape(*message.shape[:2], -1))
            adjoint = adjoint @ self.steps.mT
        yield adjoint

    def counts(self, adjoint: Floats) -> tuple[Floats, Floats]:
        """Of the first message's entries, and of the steps'."""
        (*later, first), total = self.back(adjoint), np.zeros(self.steps.shape)
        for message, own in zip(self.messages[-2::-1], later, strict=True):
            total += message.mT @ own
        total *= self.steps
        return first * self.messages[0], total.reshape(*total.shape[:2], -1, total.shape[1])


class _Derived:
    """The slopes of a half's messages, with a last axis over the D log-weights."""

    def __init__(self, half: _Half, first_uses: Floats, step_uses: Floats) -> None:
        (n_models, n_states, _), size = half.steps.shape, first_uses.shape[-1]
        self._half, self._first_uses = half, first_uses
        self._step_uses = step_uses.reshape(n_states, -1, size)
        self._of_steps = half.steps[..., None] * self._step_uses
        self.slopes = [half.messages[0][..., None] * first_uses]
        for message in half.messages[:-1]:
            grown = half.steps.mT[:, None] @ self.slopes[-1]
            grown += (message @ self._of_steps.reshape(n_models, n_states, -1)).reshape(grown.shape)
            self.slopes.append(grown.reshape(n_models, -1, n_states, size))

    def pairs(self, adjoint: Floats) -> Floats:
        """(B, D, D): each step with those before it, and half of each with itself."""
        half, (n_models, *_, size) = self._half, self._of_steps.shape
        (*later, first), shape = half.back(adjoint), (n_models, -1, size)
        at_first = first[..., None] / 2 * self.slopes[0]
        pairs = self._first_uses.reshape(-1, size).T @ at_first.reshape(shape)
        if later:
            own = np.concatenate(later[::-1], axis=1)
            slopes, messages = (
                np.concatenate(each[:-1], axis=1) for each in (self.slopes, half.messages)
            )
            earlier = own.mT[:, None] @ slopes.swapaxes(1, 2)
            earlier += (messages.mT @ own / 2)[..., None] * self._step_uses
            pairs += self._of_steps.reshape(shape).mT @ earlier.reshape(shape)
        return pairs


@lru_cache(maxsize=8)
def _uses(layout: Layout) -> tuple[Floats, Floats, Floats]:
    """Which of the D log-weights add up to that of a start, of a step and of a last emission."""
    start, transition, emission = (
        np.moveaxis(each, 0, -1) for each in layout.split(np.eye(layout.size))
    )
    return start[None], emission[:, :, None] + transition[:, None], emission.swapaxes(0, 1)


@cache
def _reversed_digits(base: int, n_digits: int) -> Ints:
    numbers, powers = np.arange(base**n_digits), base ** np.arange(n_digits)
    return numbers[:, None] // powers % base @ powers[::-1]
