"""How often each verdict of `check` is given on true HMMs, and on data with the fault it names.

uv run python benchmarks/verdicts.py [FIRST_SEED N_TRUE N_EACH]

Set number i is drawn from seed i, and none is discarded. A true HMM has 2 or 3 states, which lie
1.5 to 4 deviations apart and last 3 to 30 steps. Each set has 300 or 1,000 steps in 1, 4 or 25
sequences. It is fitted with one search, at its true size unless the table's row says otherwise.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import print_setup, table
from scipy.signal import lfilter
from scipy.stats import binomtest

from vbhmm import HMM, VBHMM, Sequences, check

VERDICTS = {
    "order": "gains from the order",
    "shape": "miss the shape",
    "level": "the level depends",
    "spread": "the spread depends",
    "not normal": "are not normal",
    "another model": "another model",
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


def with_noise(draw, is_ordered=True):
    def make(rng, seed):
        level, size = levels(rng, is_ordered)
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


SETS = {
    "true HMMs of five kinds": of_a_kind,
    "the same, shuffled": lambda rng, seed: of_a_kind(rng, seed, is_ordered=False),
    "true HMMs, fitted with a spare state": with_a_spare_state,
    "exponential noise": with_noise(skewed),
    "exponential noise, shuffled": with_noise(skewed, is_ordered=False),
    "noise with an autocorrelation of 0.5": with_noise(autocorrelated),
    "noise whose sd wanders by a factor of 2": with_noise(volatile),
}


def trial(make, seed):
    values, kind, size = make(np.random.default_rng(seed), seed)
    data = Sequences.from_channels({"x": values}, kind)
    model = VBHMM(size, effort=0, n_jobs=1).fit(data)
    checks = check(model, data)
    found = {name: words in " ".join(checks.remarks) for name, words in VERDICTS.items()}
    return found | {"climb": checks.criteria["log_likelihood"] - model.score(data)}


def row(label, trials):
    def share(flags):
        low, high = binomtest(int(flags.sum()), len(flags)).proportion_ci()
        return f"{flags.sum()} ({low:.0%} to {high:.0%})"

    climbs = f"{trials.climb.median():.1f}, {trials.climb.max():.1f}"
    return label, len(trials), *(share(trials[name]) for name in VERDICTS), climbs


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    first, n_true, n_each = map(int, sys.argv[1:] or (2000, 100, 30))
    print_setup()
    numbers = [n_true, n_true] + [n_each] * (len(SETS) - 2)
    rows = (
        row(label, pd.DataFrame(trial(make, seed) for seed in range(first, first + number)))
        for (label, make), number in zip(SETS.items(), numbers, strict=True)
    )
    header = ["data", "sets", *VERDICTS, "`criteria` above `score`: median, most"]
    table("Sets that get each verdict, with exact 95% intervals", header, rows)
