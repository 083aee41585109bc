"""Edits of a model's structure, made on its expected counts: split, merge, prune and pad."""

from collections.abc import Sequence

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, normalise
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.shares import random_shares
from vbhmm.inference.layout import Counts
from vbhmm.search import settings


def swap(counts: Counts, one: int, other: int) -> Counts:
    order = np.arange(len(counts.start))
    order[[one, other]] = other, one
    return counts.select(order)


def pad(counts: Counts, n_states: int) -> Counts:
    """Append empty states."""
    size, width = counts.emission.shape
    padded = Counts(np.zeros(n_states), np.zeros((n_states,) * 2), np.zeros((n_states, width)))
    padded.start[:size], padded.transition[:size, :size], padded.emission[:size] = counts
    return padded


def prune(counts: Counts, state: int) -> Counts:
    """Drop a state, and leave it to the next E-step to hand its visits to others."""
    return counts.select(np.delete(np.arange(len(counts.start)), state))


def merge(counts: Counts, kept: int | Ints, absorbed: int | Ints) -> Counts:
    """With arrays, many pairs at once. No state may be in two of them."""
    fold = np.eye(len(counts.start))
    fold[kept, absorbed] = 1
    fold = np.delete(fold, absorbed, axis=0)
    return Counts(fold @ counts.start, fold @ counts.transition @ fold.T, fold @ counts.emission)


def split(
    emissions: Emissions,
    counts: Counts,
    state: int,
    kind: str,
    typical_length: float,
    rng: np.random.Generator,
) -> Counts:
    """Share a state's counts with a twin, which comes right after it.

    The twins differ in their "emission"s; stay apart for long stretches of "time"; have their
    own neighbours ("context"); share out the "outcomes"; or follow in "succession".
    """
    n_states, stays = len(counts.start), counts.transition[state, state]
    emitted = emissions.split(counts.emission[state], settings.SPLITS[kind], rng)
    outside, inside = settings.SLIGHT, settings.SLIGHT
    if kind == "context":
        outside, inside = settings.NEIGHBOUR_CONTRAST, settings.WITHIN_CONTRAST
    arriving, leaving = (random_shares(n_states, outside, rng) for _ in range(2))
    within = normalise(np.exp(rng.normal(size=(2, 2)) * inside))
    first = np.array([0.5, 0.5])
    if kind == "time":
        switch = min(
            settings.MOST_SWITCHING, typical_length ** -rng.uniform(*settings.SPELL_POWERS)
        )
        within = np.array([[1 - switch, switch], [switch, 1 - switch]])
    if kind == "succession":
        # Each twin lasts half as long as the state did.
        onward = np.clip(
            2 * (counts.visits()[state] - stays) / max(stays, 1.0), *settings.ONWARD_RANGE
        )
        back = settings.OUT_OF_ORDER * onward
        within = np.array([[1 - onward, onward], [back, 1 - back]])
        first = np.array([1 - settings.OUT_OF_ORDER, settings.OUT_OF_ORDER])
        arriving = np.repeat(first[:, None], n_states, axis=1)
        leaving = np.full((2, n_states), 0.5) if rng.random() < 0.5 else arriving[::-1]

    order = np.insert(np.arange(n_states), state, state)
    start, transition, emission = counts.select(order)
    twins = slice(state, state + 2)
    start[twins] *= first
    transition[:, twins] *= arriving.T[order]
    transition[twins] *= leaving[:, order]
    transition[twins, twins] = stays * within / 2
    emission[twins] = emitted
    return Counts(start, transition, emission)


def cycle(
    emissions: Emissions, counts: Counts, state: int, period: int, rng: np.random.Generator
) -> Counts:
    """Share a state's counts among twins that follow each other like clockwork.

    EM seldom gets there from twins that mix, because a phase shows only over many turns.
    """
    start, transition, emission = duplicate(counts, [state] * (period - 1))
    twins = state + np.arange(period)
    onward = (1 - settings.SLIPS) * np.roll(np.eye(period), 1, axis=1) + settings.SLIPS / period
    transition[np.ix_(twins, twins)] *= period * onward
    for twin in twins:
        emission[twin] = 2 * emissions.split(emission[twin], 2 * settings.SLIGHT, rng)[0]
    return Counts(start, transition, emission)


def split_in_line(
    emissions: Emissions, counts: Counts, state: int, then: int, rng: np.random.Generator
) -> Counts:
    """Split a state and the one that follows it, so that each twin leads to a twin of its own.

    A split of either alone may gain nothing, as the other forgets which twin it was.
    """
    start, transition, emission = duplicate(counts, [state, then])
    twins, later = (
        each + (each > other) + np.arange(2) for each, other in ((state, then), (then, state))
    )
    emission[twins] = emissions.split(counts.emission[state], settings.SPLITS["outcomes"], rng)
    transition[np.ix_(twins, later)] *= 2 * np.abs(np.eye(2) - settings.OUT_OF_ORDER)
    return Counts(start, transition, emission)


def duplicate(counts: Counts, parents: Sequence[int]) -> Counts:
    """Give each of these states one more twin. Twins are equal, so no probability changes."""
    order = np.sort([*range(len(counts.start)), *parents])
    share = 1 / np.bincount(order)[order]
    start, transition, emission = counts.select(order)
    return Counts(start * share, transition * np.outer(share, share), emission * share[:, None])


def hand_over(counts: Counts, state: int, fractions: Floats) -> Counts:
    """Give a twin these fractions of the state's count of each outcome.

    The twin takes the same part of every transition, so the model's probabilities do not change.
    """
    emitted = counts.emission[state]
    given = (fractions @ emitted) / max(emitted.sum(), TINY)
    start, transition, emission = counts.select(
        np.insert(np.arange(len(counts.start)), state, state)
    )
    share = np.ones(len(start))
    share[state : state + 2] = 1 - given, given
    emission[state : state + 2] *= [1 - fractions, fractions]
    return Counts(start * share, transition * np.outer(share, share), emission)


def random_counts(
    emissions: Emissions, pooled: Floats, n_states: int, rng: np.random.Generator
) -> Counts:
    """A start from nothing but the statistics of all the data, with any stickiness."""
    visits = emissions.n_observed(pooled) / n_states
    stay = rng.choice(settings.STICKINESS)
    moves = (1 - stay) * rng.dirichlet(np.ones(n_states), n_states) + stay * np.eye(n_states)
    return Counts(
        np.ones(n_states), visits * moves, visits * emissions.random_states(pooled, n_states, rng)
    )
