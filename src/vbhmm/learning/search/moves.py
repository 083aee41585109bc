"""Edits of a model's structure, made on its expected counts: split, merge, prune and pad."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.inference.weights import Counts

# Each kind of split, and how far apart it sets the twins' emissions, in log-odds.
_EMISSION_CONTRAST = {
    "emission": 1.0,
    "time": 0.3,
    "context": 0.1,
    "symbols": 5.0,
    "succession": 0.3,
}
SPLITS = tuple(_EMISSION_CONTRAST)


def active_states(counts: Counts) -> Ints:
    """The states that hold more than N^¼ of the N expected visits, and more than one.

    An emptied state keeps O(1) visits and a used one O(N). A state can also live on √N visits;
    it adds to the slope of the free energy, so it counts as active.
    """
    visits = counts.visits()
    is_active = visits > max(1.0, visits.sum() ** 0.25)
    is_active[visits.argmax()] = True
    return np.flatnonzero(is_active)


def select(counts: Counts, states: Ints) -> Counts:
    """Keep these states, in this order."""
    return Counts(
        counts.start[states], counts.transition[np.ix_(states, states)], counts.emission[states]
    )


def swap(counts: Counts, one: int, other: int) -> Counts:
    order = np.arange(len(counts.start))
    order[[one, other]] = other, one
    return select(counts, order)


def pad(counts: Counts, n_states: int) -> Counts:
    """Append empty states."""
    extra = (0, n_states - len(counts.start))
    return Counts(
        np.pad(counts.start, extra),
        np.pad(counts.transition, extra),
        np.pad(counts.emission, (extra, (0, 0))),
    )


def prune(counts: Counts, state: int) -> Counts:
    """Drop a state, and leave it to the next E-step to hand its visits to others."""
    return select(counts, np.delete(np.arange(len(counts.start)), state))


def merge(counts: Counts, kept: int, absorbed: int) -> Counts:
    fold = np.eye(len(counts.start))
    fold[kept, absorbed] = 1
    fold = np.delete(fold, absorbed, axis=0)
    return Counts(fold @ counts.start, fold @ counts.transition @ fold.T, fold @ counts.emission)


def split(
    counts: Counts, state: int, kind: str, typical_length: float, rng: np.random.Generator
) -> Counts:
    """Share a state's counts with a twin, which comes right after it.

    The twins differ in their "emission"s; stay apart for long stretches of "time"; have their
    own neighbours ("context"); share out the "symbols"; or follow in "succession".
    """
    n_states, n_symbols = counts.emission.shape
    stays = counts.transition[state, state]
    emitted = _shares(n_symbols, _EMISSION_CONTRAST[kind], rng, counts.emission[state])
    arriving, leaving = (
        _shares(n_states, 2.0 if kind == "context" else 0.3, rng) for _ in range(2)
    )
    within = normalise(np.exp(rng.normal(size=(2, 2)) * (1.0 if kind == "context" else 0.3)))
    first = np.array([0.5, 0.5])
    if kind == "time":
        switch = min(0.1, typical_length ** -rng.uniform(0.4, 1.0))
        within = np.array([[1 - switch, switch], [switch, 1 - switch]])
    if kind == "succession":
        onward = np.clip(2 * (counts.visits()[state] - stays) / max(stays, 1.0), 1e-6, 0.8)
        within = np.array([[1 - onward, onward], [0.02 * onward, 1 - 0.02 * onward]])
        first = np.array([0.98, 0.02])
        arriving = np.repeat(first[:, None], n_states, axis=1)
        leaving = np.full((2, n_states), 0.5) if rng.random() < 0.5 else arriving[::-1]

    order = np.insert(np.arange(n_states), state, state)
    start, transition, emission = select(counts, order)
    twins = slice(state, state + 2)
    start[twins] *= first
    transition[:, twins] *= arriving.T[order]
    transition[twins] *= leaving[:, order]
    transition[twins, twins] = stays * within / 2
    emission[twins] *= emitted
    return Counts(start, transition, emission)


def duplicate(counts: Counts, parents: Sequence[int]) -> Counts:
    """Give each of these states one more twin. Twins are equal, so no probability changes."""
    order = np.sort([*range(len(counts.start)), *parents])
    share = 1 / np.bincount(order)[order]
    start, transition, emission = select(counts, order)
    return Counts(start * share, transition * np.outer(share, share), emission * share[:, None])


def hand_over(counts: Counts, state: int, symbols: Floats) -> Counts:
    """Give a twin this fraction of the state's count of each symbol.

    The twin takes the same part of every transition, so the model's probabilities do not change.
    """
    emitted = counts.emission[state]
    given = (symbols @ emitted) / max(emitted.sum(), 1e-150)
    start, transition, emission = select(
        counts, np.insert(np.arange(len(counts.start)), state, state)
    )
    share = np.ones(len(start))
    share[state : state + 2] = 1 - given, given
    emission[state : state + 2] *= [1 - symbols, symbols]
    return Counts(start * share, transition * np.outer(share, share), emission)


def _shares(
    size: int, strength: float, rng: np.random.Generator, weight: Floats | None = None
) -> Floats:
    """(2, size): a random division of each entry, even on average."""
    noise = rng.normal(size=size)
    weight = np.full(size, 1 / size) if weight is None else normalise(weight + 1e-9)
    noise -= noise @ weight
    share = expit(strength * noise / np.maximum(np.sqrt(noise**2 @ weight), 0.1))
    return np.array([share, 1 - share])


def random_counts(frequencies: Floats, n_states: int, rng: np.random.Generator) -> Counts:
    """A start from nothing but the count of each symbol, with any stickiness."""
    visits = frequencies.sum() / n_states
    stay = rng.choice([0.0, 0.5, 0.95])
    moves = (1 - stay) * rng.dirichlet(np.ones(n_states), n_states) + stay * np.eye(n_states)
    emits = normalise(frequencies * rng.exponential(size=(n_states, len(frequencies))) ** 2)
    return Counts(np.ones(n_states), visits * moves, visits * emits)
