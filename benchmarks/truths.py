"""Simulated truths. Each function draws one from a seed, and none is discarded."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from vbhmm import HMM, Sequences, read
from vbhmm.replication.plan.ensembles import draw_truth

KINDS = "categorical", "poisson", "gaussian"


class Truth(NamedTuple):
    data: Sequences
    states: np.ndarray | list[np.ndarray]  # a path for each sequence
    emission: dict = {}  # noqa: RUF012 - each state's value, by the channel and outcome of its interval
    moves: np.ndarray | None = None  # probabilities, or rates
    options: dict = {}  # noqa: RUF012 - what the estimator is told

    @property
    def size(self):
        return int(np.concatenate(self.states).max()) + 1


def random_hmm(n_states, n_symbols, rng, stay=0.5):
    moves = stay * np.eye(n_states) + (1 - stay) * rng.dirichlet(np.ones(n_states), n_states)
    return HMM(np.full(n_states, 1 / n_states), moves, rng.dirichlet(np.ones(n_symbols), n_states))


def sticky_path(n_steps, size, stay, rng):
    return ((rng.random(n_steps) > stay) * rng.integers(1, size, n_steps)).cumsum() % size


def _symbols(rng, rows, states):
    return (rows.cumsum(axis=1)[states, :-1] < rng.random((*states.shape, 1))).sum(axis=-1)


def _with_gaps(rng, values, share=0.05):
    return np.where(rng.random(np.shape(values)) < share, np.nan, values)


def symbols(seed):
    """Sticky, cyclic or sparse moves among 2 to 8 states, each with 2,000 steps."""
    rng, size, length = np.random.default_rng([2005, seed]), 2 + seed % 7, (20, 2000)[seed % 2]
    n_symbols = int(rng.integers(size, 13))
    own = np.eye(n_symbols)[rng.permutation(n_symbols)[:size]]
    emission = 0.55 * own + 0.45 * rng.dirichlet(np.ones(n_symbols), size)
    stay, onward = np.eye(size), np.roll(np.eye(size), 1, axis=1)
    share = rng.uniform(0.25, 0.4, (size, 1))
    moves = [
        0.9 * stay + 0.1 * rng.dirichlet(np.ones(size), size),
        0.15 * stay + 0.85 * onward,
        (1 - share) * onward + share * stay[rng.integers(size, size=size)],
    ][seed % 3]
    hmm = HMM(np.full(size, 1 / size), moves, emission)
    return Truth(*hmm.sample_paths(2000 * size // length, length, rng))


def counted(seed):
    """An HMM with three states, as those of config/random-truths.yaml are drawn."""
    return draw_truth(2005, "full", (1, 0.3)[seed % 2], 3, (3, 4)[seed // 2 % 2], seed // 4).hmm()


def mixed_scales(seed):
    """One or two channels of any kind, and 2 to 5 states with 300 steps each."""
    rng, size, length = np.random.default_rng(seed), 2 + seed % 4, (30, None)[seed // 12 % 2]
    kinds = [KINDS[seed % 3], *rng.choice(KINDS, rng.integers(2)).tolist()]
    chain = random_hmm(size, 1, rng, stay=rng.choice([0.0, 0.5, 0.9, 0.97]))
    shape = (300 * size // length, length) if length else (1, 300 * size)
    states, channels, truth = chain.sample_paths(*shape, rng)[1], {}, {}
    for name, kind in zip("xy", kinds, strict=False):
        if kind == "categorical":  # 2 to 1,000 symbols, in rows from sparse to even
            width, concentration = round(2 * 500 ** rng.random()), 10 ** rng.uniform(-1.3, 0.3)
            rows = rng.dirichlet(np.full(width, concentration), size)
            channels[name] = Sequences(_symbols(rng, rows, states), alphabet=range(width))
            truth |= {(name, symbol): own for symbol, own in enumerate(rows.T)}
        elif kind == "poisson":
            truth[name, "rate"] = rates = 10 ** rng.uniform(-2, 4, size)
            channels[name] = rng.poisson(rates[states])
        else:  # in units of 10⁻³ to 10³: widths that differ up to 1,000-fold, gaps of 1 to 1,000
            unit, sds = 10 ** rng.uniform(-3, 3), 10 ** rng.uniform(-1.5, 1.5, size)
            means = rng.permutation((10 ** rng.uniform(0, 3, size)).cumsum())
            channels[name] = unit * rng.normal(means[states], sds[states])
            truth |= {(name, "mean"): unit * means, (name, "sd"): unit * sds}
    data = Sequences.from_channels(channels, dict(zip(channels, kinds, strict=True)))
    return Truth(data, states, truth, chain.transition)


def overlapping(kind, seed):
    """Neighbouring states lie 1 to 2 sds apart, or draw their symbols from Dirichlet(2)."""
    rng, size, shape = np.random.default_rng(seed), 2 + seed % 2, ((200, 25), (1, 5000))
    chain = random_hmm(size, 1, rng, stay=rng.uniform(0.5, 0.9))
    states = chain.sample_paths(*shape[seed // 2 % 2], rng)[1]
    places, sds = rng.uniform(1, 2, size).cumsum(), rng.uniform(0.8, 1.2, size)
    if kind == "categorical":
        rows = rng.dirichlet(np.full(5, 2.0), size)
        values, truth = _symbols(rng, rows, states), dict(enumerate(rows.T))
    elif kind == "poisson":
        values, truth = rng.poisson((rates := (1 + places / 2) ** 2)[states]), {"rate": rates}
    else:
        values, truth = rng.normal(places[states], sds[states]), {"mean": places, "sd": sds}
    data = Sequences.from_channels({"x": values}, kind)
    return Truth(data, states, {("x", k): v for k, v in truth.items()}, chain.transition)


def amounts(rng, states, size):
    """Neighbouring means differ 3- to 6-fold. The shapes run from 0.7 to 8."""
    means = 10 ** rng.uniform(-3, 3) * rng.uniform(3, 6, size).cumprod()
    shapes, zeros = 0.7 * (8 / 0.7) ** rng.random(size), rng.uniform(0.01, 0.2, size)
    values = rng.gamma(shapes[states], (means / shapes)[states])
    values *= rng.random(states.shape) >= zeros[states]
    return values, {"mean": means, "sd": means / np.sqrt(shapes), "zero mass": zeros}


def angles(rng, states, size):
    """The directions are spread around the circle. The concentrations run from 1 to 10."""
    means = 2 * np.pi * (rng.random() + (np.arange(size) + rng.uniform(0, 0.3, size)) / size)
    concentrations = 10 ** rng.random(size)
    values = rng.vonmises(means[states], concentrations[states])
    return values, {"mean": means, "concentration": concentrations}


def counts(rng, states, size):
    """Neighbouring means differ 3- to 6-fold. The shapes run from 2 to 20."""
    means, shapes = (
        10 ** rng.uniform(-0.5, 1) * rng.uniform(3, 6, size).cumprod(),
        2 * 10 ** rng.random(size),
    )
    values = rng.negative_binomial(shapes[states], (shapes / (shapes + means))[states])
    return values.astype(float), {"mean": means, "shape": shapes}


def heavy_tails(rng, states, size):
    """Means lie 2 to 4 apart. The scales run from 0.5 to 1, and the freedom from 2 to 10."""
    means, scales = rng.uniform(2, 4, size).cumsum(), rng.uniform(0.5, 1, size)
    freedom = 2 * 5 ** rng.random(size)
    values = means[states] + scales[states] * rng.standard_t(freedom[states])
    return values, {"mean": means, "scale": scales, "degrees of freedom": freedom}


def lagged(rng, states, size):
    """The lag's coefficients run from −0.5 to 0.9, and the states' own means lie 2 to 4 apart."""
    slopes, sds = rng.uniform(-0.5, 0.9, size), rng.uniform(0.4, 1, size)
    intercepts = rng.uniform(2, 4, size).cumsum() * (1 - slopes)
    values = rng.normal(intercepts[states], sds[states])
    for step in range(1, states.shape[1]):
        values[:, step] += slopes[states[:, step]] * values[:, step - 1]
    return values, {"intercept": intercepts, "lag 1": slopes, "sd": sds}


def one_channel(kind, draw, seed, **options):
    """2 to 4 states that last about 10 steps, with 300 steps for each."""
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    chain = random_hmm(size, 1, rng, stay=0.85)
    values, truth = draw(rng, states := chain.sample_paths(size, 300, rng)[1], size)
    data = Sequences.from_channels({"x": _with_gaps(rng, values)}, kind, padded=False)
    return Truth(data, states, {("x", k): v for k, v in truth.items()}, chain.transition, options)


def correlated(widths, seed, steps=1000):
    """Each state adds factors of its own to some that all have.

    Their strengths fall as a power of their number, so no covariance is exactly of low rank.
    """
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    width, decay = rng.integers(*widths, endpoint=True), rng.uniform(0.7, 2)
    states = sticky_path(steps * size, size, rng.uniform(0.93, 0.99), rng)
    common, *own = rng.normal(size=(1 + size, width, width)) * np.arange(1, width + 1.0) ** -decay
    noise, means = np.diag(rng.uniform(0.3, 2, width)), rng.normal(0, 3 / width, (size, width))
    covariances = np.array([common @ common.T + 0.36 * each @ each.T + noise for each in own])
    values = np.empty((len(states), width))
    for state, given in enumerate(zip(means, covariances, strict=True)):
        values[states == state] = rng.multivariate_normal(*given, (states == state).sum())
    values, sds = (
        _with_gaps(rng, values.round(2), seed % 2 / 100),
        covariances.diagonal(0, 1, 2) ** 0.5,
    )
    truth = {(f"x{j}", "mean"): means[:, j] for j in range(width)}
    truth |= {(f"x{j}", "sd"): sds[:, j] for j in range(width)}
    for j, k in combinations(range(width), 2):
        truth[f"x{j}", f"correlation with x{k}"] = covariances[:, j, k] / sds[:, j] / sds[:, k]
    channels = {f"x{j}": [each] for j, each in enumerate(values.T)}
    return Truth(Sequences.from_channels(channels, "gaussian"), states[None], truth)


# How each kind is drawn at its link, and how far apart its states lie there.
LINKS = {
    "poisson": (lambda rng, eta: rng.poisson(3 * np.exp(eta)), 1.0),
    "negative-binomial": (lambda rng, eta: rng.negative_binomial(5 * np.exp(eta), 0.5), 1.2),
    "gamma": (lambda rng, eta: rng.gamma(5, np.exp(eta)).round(3), 1.2),
    "student": (lambda rng, eta: (eta + rng.standard_t(4, len(eta)) / 2).round(2), 1.6),
    "gaussian": (lambda rng, eta: rng.normal(eta, 0.5).round(2), 1.5),
    "von-mises": (lambda rng, eta: rng.vonmises(eta, 8).round(3), 1.5),
    "categorical": (lambda rng, eta: 1 * (rng.random(len(eta)) < expit(eta - 1.3)), 2.6),
}


def through_a_link(kind, size, n_steps, rng, is_own=(True, False)):
    """One covariate is skewed and lingers, and one is a label."""
    states, (draw, apart) = sticky_path(n_steps, size, rng.uniform(0.93, 0.98), rng), LINKS[kind]
    x = np.convolve(rng.gamma(2, 1, n_steps + 3), np.ones(4) / 3, "valid").round(1)
    is_b = rng.random(n_steps) < 0.4
    effects = [
        rng.normal(0, 0.2) + is_own_ * rng.permutation(np.linspace(-0.15, 0.15, size)) * (size - 1)
        for is_own_ in is_own
    ]
    effects = np.array(effects) * apart
    eta = apart * states + effects[0, states] * (x - x.mean()) + effects[1, states] * (is_b - 0.4)
    return draw(rng, eta), {"x": x, "site": np.where(is_b, "b", "a")}, states, effects


def covariates(seed, steps=2000):
    """Of each kind in turn. In half of them, the states share all effects."""
    rng, kind = np.random.default_rng(seed), list(LINKS)[seed % len(LINKS)]
    size, is_own = 2 if kind == "categorical" else rng.integers(2, 4), (rng.random() < 0.5, False)
    values, side, states, effects = through_a_link(kind, size, steps, rng, is_own)
    frame = pd.DataFrame({"y": _with_gaps(rng, values)} | side)
    data = read(frame, channels=f"y:{kind}", emission_covariates="x,site", id="", time="")
    on = " on 1.0" * (kind == "categorical")
    names = (("y", f"effect of {name}{on}") for name in ("x", "site = b"))
    return Truth(data, states[None], dict(zip(names, effects, strict=True)))


def visit_log(rng, size, n_subjects, spacing=(1.0,)):
    """Times are whole days, with some ties. A twentieth of the values are missing."""
    rates = rng.uniform(0.3, 1, (size, size)) * (1 - np.eye(size))
    rates *= rng.uniform(0.1, 0.5, (size, 1)) / rates.sum(axis=1, keepdims=True) / 100
    rows, leaving = [], rates.sum(axis=1)
    for subject in range(n_subjects):
        state, arm = rng.integers(size), subject % len(spacing)
        change = rng.exponential(1 / leaving[state])
        gaps = 100 * spacing[arm] * rng.lognormal(-0.3, 0.8, rng.integers(5, 35))
        for day in gaps.cumsum().round():
            while change < day:
                state = rng.choice(size, p=rates[state] / leaving[state])
                change += rng.exponential(1 / leaving[state])
            rows.append((subject, day, arm, state))
    frame = pd.DataFrame(rows, columns=["id", "time", "arm", "truth"])
    means = rng.uniform(2.5, 4, size).cumsum()
    values = rng.normal(means[frame.truth]).round(1)
    return frame.assign(x=np.where(rng.random(len(frame)) < 0.05, np.nan, values)), rates, means


def visits(seed, subjects=40):
    frame, rates, means = visit_log(
        np.random.default_rng(seed), size := 2 + seed % 3, subjects * size
    )
    paths = [own.to_numpy() for _, own in frame.groupby("id").truth]
    data = read(frame, id="id", time="time", channels="x")
    return Truth(data, paths, {("x", "mean"): means}, rates)


def mixed_channels(rng, size, kinds, n_sequences, length):
    """Nothing keeps the states apart but chance."""
    chain = random_hmm(size, 1, rng, stay=rng.choice([0.0, 0.5, 0.9]))
    states, channels = chain.sample_paths(n_sequences, length, rng)[1], []
    for kind in kinds:
        if kind == "categorical":
            channels.append(_symbols(rng, rng.dirichlet(np.full(5, 0.5), size), states))
        elif kind == "poisson":
            channels.append(rng.poisson(rng.lognormal(1.5, 1, size)[states]))
        else:
            means, sds = rng.normal(0, 2, size), rng.lognormal(0, 0.4, size)
            channels.append(rng.normal(means[states], sds[states]))
    return np.array(channels, float)


def as_channels(rng, kinds, values):
    """A tenth of each channel is missing."""
    names = {f"{kind} {place}": kind for place, kind in enumerate(kinds)}
    return Sequences.from_channels(
        dict(zip(names, _with_gaps(rng, values, 0.1), strict=True)), names
    )
