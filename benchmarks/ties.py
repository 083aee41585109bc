"""Do rounding and a code for missing values leave a default fit as it was?

    uv run python benchmarks/ties.py [--first SEED] [--truths 100] [--kinds gaussian gamma]

Each truth has two or three states that last about 20 steps, and gives 500 steps. It is fitted as
it is, rounded to between half and all of its narrowest sd, and with 1% of its values replaced by
one code. Counts are rounded to a whole step of at least 2. A fit is *the same* if it
has as many real states, none of whose means has moved by a quarter of its sd, and if it decodes 95%
of the other steps as before. A state is real if most of its steps are not the code.
"""

import argparse
import warnings

import numpy as np
from common import table
from scipy.optimize import linear_sum_assignment

from vbhmm import HMM, VBHMM, Sequences

STEPS, NOISE_STEPS = 500, 1000
CODES = {
    "gaussian": (0, -999, 9999, 2**31 - 1, 9.97e36),
    "student": (0, -999, 9999, 2**31 - 1, 9.97e36),
    "gamma": (0, 999, 9999, 2**31 - 1),
    "von-mises": (0, np.pi, -2 * np.pi),
    "poisson": (0, 999, 9999, 999_999),
    "negative-binomial": (0, 999, 9999, 999_999),
}


def draw(kind, states, rng):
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
    model = VBHMM(random_state=0).fit(data)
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


def trial(kind, seed):
    """Return whether rounding and the code change nothing, and whether noise gets one state."""
    rng = np.random.default_rng([seed, list(CODES).index(kind)])
    size = rng.integers(2, 4)
    moves = 0.95 * np.eye(size) + 0.05 * (1 - np.eye(size)) / (size - 1)
    states = HMM(np.ones(size) / size, moves, np.eye(size)).sample(1, STEPS, rng).codes.astype(int)
    values, sd = draw(kind, states, rng)
    is_code = rng.permutation(STEPS) < STEPS // 100
    coarse = rounded(kind, values, sd * rng.uniform(0.5, 1), rng)
    coded = np.where(is_code, rng.choice(CODES[kind]), values)
    noise, sd = draw(kind, np.zeros(NOISE_STEPS, int), rng)
    noise = rounded(kind, noise, sd * rng.uniform(0.5, 3), rng)
    before = fitted(kind, values)
    return (
        is_same(kind, before, fitted(kind, coarse), np.zeros(STEPS, bool)),
        is_same(kind, before, fitted(kind, coded), is_code),
        len(fitted(kind, noise)[1]) == 1,
    )


def row(kind, seeds):
    passed = np.array([trial(kind, seed) for seed in seeds])
    failed = ([seed for seed, ok in zip(seeds, each, strict=True) if not ok] for each in passed.T)
    return kind, *passed.sum(axis=0), " / ".join(map(str, failed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=2000)
    parser.add_argument("--truths", type=int, default=100)
    parser.add_argument("--kinds", nargs="+", choices=CODES, default=CODES)
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    seeds = range(given.first, given.first + given.truths)
    header = "kind", "same if rounded", "same with a code", "noise has one state", "seeds that fail"
    table(f"Of {given.truths} truths", header, (row(kind, seeds) for kind in given.kinds))
