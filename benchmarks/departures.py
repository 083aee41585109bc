"""Simulated data that depart from a plain HMM in one way or in several, as real data do.

Each truth has 2 to 4 states, which lie about 3 sds apart, and about 750 steps for each. None is
drawn from the library's own models: the noise is rounded and has holes, and the drifts, cycles,
stays and shapes are of other forms than those that it fits.
"""

import numpy as np
from scipy.special import expit, logit
from truths import Truth

from vbhmm import Sequences

OF_SUBJECTS = "levels", "small levels", "pace"
OF_COUNTS = "cycle in counts", "extra zeros"
SINGLE = (
    *OF_SUBJECTS,
    *("trend", "cycle", "cycle in counts", "autocorrelation", "regular stays"),
    *("skew", "extra zeros", "proportions"),
)
COMBINED = "levels", "pace", "trend", "cycle", "autocorrelation", "regular stays", "skew"
_STEPS, _LENGTH, _HOLES = 750, 50, 0.01


def _path(transition, length, is_regular, pace, rng):
    size = len(transition)
    leaving = expit(logit(1 - transition.diagonal()) + pace)
    away, path, state = transition * (1 - np.eye(size)), [], rng.integers(size)
    while len(path) < length + 50:
        mean = 1 / leaving[state]
        path += [state] * (1 + rng.poisson(mean - 1) if is_regular else rng.geometric(1 / mean))
        state = rng.choice(size, p=away[state] / away[state].sum())
    return path[50 : 50 + length]


def _noise(shape, departures, rng):
    noise = rng.normal(size=shape)
    if "skew" in departures:
        noise = (rng.gamma(2.0, size=shape) - 2) / np.sqrt(2)
    if "autocorrelation" in departures:
        noise[:, 1:] *= 0.8
        for step in range(1, shape[1]):
            noise[:, step] += 0.6 * noise[:, step - 1]
    return noise


def draw(departures, seed, steps=_STEPS):
    rng = np.random.default_rng([seed, *" ".join(departures).encode()])
    size = 2 + seed % 3
    leaving = 1 / rng.uniform(7, 12, size)
    away = rng.uniform(0.5, 1.5, (size, size)) * (1 - np.eye(size))
    transition = np.diag(1 - leaving) + away * (leaving / away.sum(axis=1))[:, None]
    is_panel = bool(set(departures) & set(OF_SUBJECTS)) or (not departures and seed % 2)
    n, length = (size * steps // _LENGTH, _LENGTH) if is_panel else (1, size * steps)
    paces = rng.normal(0, 1.2, n) * ("pace" in departures)
    states = np.array(
        [_path(transition, length, "regular stays" in departures, u, rng) for u in paces]
    )
    time, shift = np.arange(length), np.zeros((n, length))
    shift += rng.normal(size=(n, 1)) * (
        ("levels" in departures) + ("small levels" in departures) / 2
    )
    if "trend" in departures:
        shift += rng.choice([-3, 3]) * ((time / length) ** rng.uniform(0.7, 1.6) - 0.5)
    if {"cycle", "cycle in counts"} & set(departures):
        wave = np.exp(0.5 * np.sin(2 * np.pi * (time / 24 + rng.random())))
        shift += (wave - wave.mean()) / wave.std()
    means, kind = np.cumsum(rng.uniform(2.8, 3.4, size)), "gaussian"
    if set(departures) & set(OF_COUNTS):
        means, kind = (means / 2 + 0.5) ** 2, "poisson"
        values = rng.poisson(means[states] * np.exp(0.35 * shift)).astype(float)
        values *= rng.random(values.shape) >= 0.2 * ("extra zeros" in departures)
    elif "proportions" in departures:
        means = np.linspace(0.1, 0.9, size)
        weight = {2: 6, 3: 14, 4: 30}[size]
        values = rng.beta(weight * means[states], weight * (1 - means[states])).round(3)
    else:
        values = (means[states] + shift + _noise(states.shape, departures, rng)).round(2)
    values[rng.random(values.shape) < _HOLES] = np.nan
    data = Sequences.from_channels({"x": list(values)}, kind)
    if set(departures) <= {*OF_SUBJECTS, "autocorrelation"}:  # the others shift what these mean
        return Truth(data, states, {("x", "mean"): means}, transition)
    return Truth(data, states)


def plain(seed, steps=_STEPS):
    """A plain HMM of measurements, counts or symbols."""
    rng, size = np.random.default_rng([seed, 0]), 2 + seed % 3
    leaving = 1 / rng.uniform(3, 30, size)
    away = rng.uniform(0.2, 1.5, (size, size)) * (1 - np.eye(size))
    transition = np.diag(1 - leaving) + away * (leaving / away.sum(axis=1))[:, None]
    n = rng.choice([1, 5, 30])
    states = np.array([_path(transition, size * steps // n, False, 0.0, rng) for _ in range(n)])
    means, kind = (
        np.cumsum(rng.uniform(2.2, 4, size)),
        rng.choice(["gaussian"] * 2 + ["poisson", ""]),
    )
    if not kind:
        is_own = rng.random(states.shape) < 0.7
        symbols = np.where(is_own, states, rng.integers(6, size=states.shape))
        return Truth(Sequences(symbols.tolist()), states, {}, transition)
    values = rng.normal(means[states], rng.uniform(0.8, 1.2, size)[states]).round(2)
    if kind == "poisson":
        values = rng.poisson((means[states] / 2 + 0.5) ** 2).astype(float)
    values[rng.random(values.shape) < _HOLES] = np.nan
    return Truth(Sequences.from_channels({"x": list(values)}, str(kind)), states, {}, transition)
