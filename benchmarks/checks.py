"""Are the verdicts of `check` right? Do rounding and codes leave a fit as it was?"""

from functools import partial

import numpy as np
from common import fresh, on_all_cores, table
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from vbhmm import HMM, VBHMM, Sequences, check

VERDICTS = {
    "order": "gains from the order",
    "shape": "miss the shape",
    "level": "the level depends",
    "spread": "the spread depends",
    "not normal": "are not normal",
    "another model": "another model",
    "beats all rivals": "This model predicts held-out data better",
}


KINDS = {
    "gaussian": lambda rng, level: rng.normal(level),
    "poisson": lambda rng, level: rng.poisson((1.5 + level / 2) ** 2),
    "gamma": lambda rng, level: rng.gamma(4, np.exp(level / 2)),
    "rounded": lambda rng, level: rng.normal(level).round(),
    "categorical": lambda rng, level: np.digitize(rng.normal(level), [0, 1.5, 3]),
}


def levels(rng, is_ordered=True):
    """Return the level of each step, in deviations, and the number of states."""
    size, n_sequences = rng.integers(2, 4), rng.choice([1, 4, 25])
    leaves = np.exp(rng.uniform(np.log(1 / 30), np.log(1 / 3), (size, 1)))
    moves = np.where(np.eye(size, dtype=bool), 1 - leaves, leaves / (size - 1))
    chain = HMM(np.full(size, 1 / size), moves, np.eye(size))
    states = chain.sample_paths(n_sequences, rng.choice([300, 1000]) // n_sequences, rng)[1]
    states = states if is_ordered else rng.permutation(states.ravel()).reshape(states.shape)
    return rng.uniform(1.5, 4) * states, size


def of_a_kind(rng, seed, is_ordered=True):
    kind, (level, size) = list(KINDS)[seed % len(KINDS)], levels(rng, is_ordered)
    return KINDS[kind](rng, level), kind.replace("rounded", "gaussian"), size


def with_noise(draw):
    def make(rng, seed):
        level, size = levels(rng)
        return level + draw(rng, level.shape), "gaussian", size

    return make


def with_a_spare_state(rng, seed):
    values, kind, size = of_a_kind(rng, seed)
    return values, kind, size + 1


def skewed(rng, shape):
    return rng.exponential(size=shape)


def autocorrelated(rng, shape):
    return lfilter([np.sqrt(0.75)], [1, -0.5], rng.normal(size=shape))


def volatile(rng, shape):
    slow = lfilter([np.sqrt(0.19)], [1, -0.9], rng.normal(size=shape))
    return np.exp(0.7 * slow - 0.49) * rng.normal(size=shape)


def awkward_and_independent(rng, seed):
    """Steps with no order, in shapes that call for several states. The fit chooses their number."""
    shape = [(1, 100), (1, 1000), (25, 8), (3, 150), (50, 20)][seed % 5]
    is_open = rng.random(shape) < rng.uniform(0.3, 0.8)
    values, kind = [
        (rng.lognormal(0, rng.uniform(0.5, 1.2), shape), "gaussian"),
        (rng.standard_t(rng.uniform(1, 4), shape), "gaussian"),
        (is_open * rng.gamma(rng.uniform(0.7, 3), 1, shape).round(1), "gaussian"),
        (rng.laplace(0, rng.uniform(0.4, 1.5), shape).round(), "gaussian"),
        (rng.negative_binomial(rng.uniform(1, 4), 0.3, shape), "poisson"),
        (is_open * rng.poisson(rng.uniform(2, 8), shape), "poisson"),
    ][seed % 6]
    return values, kind, None


SETS = {
    "true HMMs of five kinds": of_a_kind,
    "the same, shuffled": lambda rng, seed: of_a_kind(rng, seed, is_ordered=False),
    "independent steps of awkward shapes": awkward_and_independent,
    "true HMMs, fitted with a spare state": with_a_spare_state,
    "exponential noise": with_noise(skewed),
    "noise with an autocorrelation of 0.5": with_noise(autocorrelated),
    "noise whose sd wanders by a factor of 2": with_noise(volatile),
}


def _verdicts(name, seed):
    values, kind, size = SETS[name](np.random.default_rng(seed), seed)
    data = Sequences.from_channels({"x": values}, kind)
    # A structure would take up the fault that the row is about.
    model = VBHMM(size, structure="plain" if size else "auto", effort=0, n_jobs=1).fit(data)
    said = " ".join(check(model, data).remarks)
    return [words in said for words in VERDICTS.values()]


def verdicts(chosen):
    def row(name):
        number = 100 if name in list(SETS)[:3] else 30
        return name, number, *np.sum(on_all_cores(partial(_verdicts, name), fresh(number)), axis=0)

    table("Sets that get each verdict", ["data", "sets", *VERDICTS], map(row, chosen(SETS)))


STEPS, NOISE_STEPS = 500, 1000
CODES = {
    "gaussian": (0, -999, 9999, 2**31 - 1, 9.97e36),
    "student": (0, -999, 9999, 2**31 - 1, 9.97e36),
    "gamma": (0, 999, 9999, 2**31 - 1),
    "von-mises": (0, np.pi, -2 * np.pi),
    "poisson": (0, 999, 9999, 999_999),
    "negative-binomial": (0, 999, 9999, 999_999),
}


def of_states(kind, states, rng):
    """Return values for these states, and the sd of the narrowest state."""
    size, n = states.max() + 1, len(states)
    if kind in ("gaussian", "student"):
        sds = 10 ** rng.uniform(-1, 1) * rng.uniform(1, 1.5, size)
        means = rng.uniform(-50, 50) + np.cumsum(rng.uniform(2.5, 5, size)) * sds.max()
        noise = rng.normal(size=n) if kind == "gaussian" else rng.standard_t(rng.uniform(3, 8), n)
        return means[states] + sds[states] * noise, sds.min()
    if kind == "von-mises":
        means, sharp = (
            rng.uniform(-3, 3) + 2 * np.pi * np.arange(size) / size,
            rng.uniform(4, 12, size),
        )
        return rng.vonmises(means[states], sharp[states]), sharp.max() ** -0.5
    means, shape = (
        rng.uniform(2, 6) * np.cumprod([1, *rng.uniform(3, 5, size - 1)]),
        rng.uniform(2, 8),
    )
    if kind == "poisson":
        return rng.poisson(means[states]), np.sqrt(means[0])
    amounts = rng.gamma(shape, means[states] / shape)
    return amounts if kind == "gamma" else rng.poisson(amounts), means[0] / np.sqrt(shape)


def rounded(kind, values, step, rng):
    if kind in ("poisson", "negative-binomial"):  # a count midway goes either way
        step, values = max(round(step), 2), values + rng.choice([-0.1, 0.1], len(values))
    step = 2 * np.pi / np.ceil(2 * np.pi / step) if kind == "von-mises" else step
    return (values / step).round() * step + 0.0


def fitted(kind, values):
    """Return the decoded path, and the mean and the sd of each state."""
    data = Sequences.from_channels({"x": values}, kind)
    model = VBHMM(structure="plain", n_jobs=1).fit(data)
    means, variances = model.hmm_.emissions.families[0].moments(model.hmm_.tables[0])
    return model.decode(data)[0], means, np.sqrt(variances)


def is_same(kind, before, after, is_code):
    (old, means, sds), (new, moved, _) = before, after
    real = [k for k in np.unique(new) if is_code[new == k].mean() <= 0.5]
    shared = np.array(
        [[np.sum((old == j) & (new == k) & ~is_code) for k in real] for j in np.unique(old)]
    )
    rows, columns = linear_sum_assignment(-shared)
    shifts = means[used := np.unique(old)[rows]] - moved[np.take(real, columns)]
    shifts = np.angle(np.exp(1j * shifts)) if kind == "von-mises" else shifts
    agreement = shared[rows, columns].sum() / (~is_code).sum()
    return len(shared) == len(real) and (np.abs(shifts) < sds[used] / 4).all() and agreement >= 0.95


def _with_ties(kind, seed):
    """Return whether rounding and the code change nothing, and whether noise gets one state."""
    rng = np.random.default_rng([seed, list(CODES).index(kind)])
    size = rng.integers(2, 4)
    moves = 0.95 * np.eye(size) + 0.05 * (1 - np.eye(size)) / (size - 1)
    states = HMM(np.ones(size) / size, moves, np.eye(size)).sample(1, STEPS, rng).codes.astype(int)
    values, sd = of_states(kind, states, rng)
    is_code = rng.permutation(STEPS) < STEPS // 100
    coarse = rounded(kind, values, sd * rng.uniform(0.5, 1), rng)
    coded = np.where(is_code, rng.choice(CODES[kind]), values)
    noise, sd = of_states(kind, np.zeros(NOISE_STEPS, int), rng)
    noise = rounded(kind, noise, sd * rng.uniform(0.5, 3), rng)
    before = fitted(kind, values)
    return (
        is_same(kind, before, fitted(kind, coarse), np.zeros(STEPS, bool)),
        is_same(kind, before, fitted(kind, coded), is_code),
        len(fitted(kind, noise)[1]) == 1,
    )


def rounding(chosen):
    rows = (
        (kind, *np.sum(on_all_cores(partial(_with_ties, kind), fresh(50)), axis=0))
        for kind in chosen(CODES)
    )
    table(
        "Of 50 truths", ["kind", "same if rounded", "same with a code", "noise has one state"], rows
    )


TABLES = verdicts, rounding
