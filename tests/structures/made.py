"""Data with each structure, drawn with numpy alone."""

from functools import cache

import numpy as np
from scipy.special import expit

from vbhmm import VBHMM, Sequences


def paths(n, length, rng, leaving=0.1):
    """Two states. `leaving` may differ between sequences or steps."""
    switches = rng.random((n, length)) < leaving
    return (rng.integers(2, size=(n, 1)) + switches.cumsum(axis=1)) % 2


def regular(length, rng, mean=8):
    return np.repeat(np.arange(length) % 2, 1 + rng.poisson(mean - 1, length))[None, :length]


def lingering(shape, rng, phi=0.6):
    noise = rng.normal(size=shape)
    for step in range(1, shape[1]):
        noise[:, step] = phi * noise[:, step - 1] + np.sqrt(1 - phi**2) * noise[:, step]
    return noise


def emitted(kind, states, shift, rng):
    """Values of this kind, whose link is shifted by so much."""
    if kind == "categorical":
        return np.where(rng.random(states.shape) < expit(4 * states - 2 + 2 * shift), "b", "a")
    means = np.array([3.0, 20.0])[states] * np.exp(shift / 2)
    return {
        "gaussian": lambda: rng.normal(3.0 * states + shift),
        "student": lambda: 4.0 * states + shift + rng.standard_t(4, states.shape),
        "poisson": lambda: rng.poisson(means),
        "negative-binomial": lambda: rng.poisson(rng.gamma(means, 1.0)),
        "gamma": lambda: rng.gamma(6, means / 6) * (rng.random(states.shape) > 0.05),
        "von-mises": lambda: rng.vonmises(2.5 * states - 1 + shift / 3, 9),
    }[kind]()


def values_of(name, seed=0):
    """Return the values as (sequences, steps), and their states."""
    rng, time = np.random.default_rng(seed), np.arange(1200)
    states = paths(1, 1200, rng)
    if name in ("levels", "pace"):
        states = paths(30, 60, rng, expit(rng.normal(-2, 1.5 * (name == "pace"), (30, 1))))
    if name == "moves":
        switches, states = rng.random(1200), np.zeros((1, 1200), int)
        for step in time[1:]:
            wanted = expit(3 * np.sin(2 * np.pi * step / 20) + 3 * states[0, step - 1] - 1.5)
            states[0, step] = switches[step] < wanted
    if name == "durations":
        states = regular(1200, rng)
    noise = {
        "levels": lambda: rng.normal(rng.normal(size=(30, 1)), size=states.shape),
        "trend": lambda: rng.normal(3 * time / 1200),
        "cycle": lambda: rng.normal(1.5 * np.sin(2 * np.pi * time / 24)),
        "autocorrelation": lambda: lingering(states.shape, rng),
        "shapes": lambda: rng.exponential(size=states.shape) - 1,
    }.get(name, lambda: rng.normal(size=states.shape))()
    values = (3.0 * states + noise).round(2)
    values[rng.random(states.shape) < 0.02] = np.nan
    return values, states


def as_data(values, kind="gaussian"):
    return Sequences.from_channels({"x": list(values)}, kind)


STRUCTURE_OF = {"levels": "subjects", "pace": "subjects", "moves": "cycle"}
DEPARTURES = "levels", "pace", "trend", "cycle", "moves", "autocorrelation", "durations", "shapes"


@cache
def fitted(name):
    """A default fit, its data and their states."""
    values, states = values_of(name)
    return VBHMM(n_jobs=1).fit(data := as_data(values)), data, states
