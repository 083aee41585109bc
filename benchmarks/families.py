"""Synthetic truths of each further kind: is their size found, and do the intervals cover them?

uv run python benchmarks/families.py [gamma] [von-mises]

Every fit has the default arguments, and truth number i is drawn from seed i. It has 2 to 4 states
that last about 10 steps, 300 steps for each state, and a gap in one step of twenty.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import print_setup, random_hmm, table, timed
from richer import share
from scipy.optimize import linear_sum_assignment

from vbhmm import VBHMM, Sequences

N_TRUTHS = 20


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


KINDS = {"gamma": amounts, "von-mises": angles}


def covered(model, data, states, chain, truth):
    """The share of the emissions' intervals, and of the moves', that hold the true value."""
    confusion = pd.crosstab(np.concatenate(model.decode(data)), states.ravel())
    size = range(chain.n_states)
    true = linear_sum_assignment(-confusion.reindex(index=size, columns=size, fill_value=0))[1]

    def covers(row):
        if row.parameter == "transition":
            value = chain.transition[true[row.state], true[row.outcome]]
        else:
            value = truth[row.outcome][true[row.state]]
        if row.outcome == "mean" and "concentration" in truth:
            value = row.lower + (value - row.lower) % (2 * np.pi)
        return row.lower <= value <= row.upper

    rows = model.credible_intervals().query("parameter != 'start'")
    return pd.Series(list(map(covers, rows.itertuples()))).groupby(rows.parameter.values).mean()


def trial(kind, seed):
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    chain = random_hmm(size, 1, rng, stay=0.85)
    states = chain.sample_paths(size, 300, rng)[1]
    values, truth = KINDS[kind](rng, states, size)
    values[rng.random(values.shape) < 0.05] = np.nan
    data = Sequences.from_channels({"x": values}, kind, padded=False)
    seconds, model = timed(lambda: VBHMM().fit(data))
    found = {"is_found": model.n_states_ == size, "seconds": seconds}
    given = model if found["is_found"] else VBHMM(size).fit(data)
    return found | covered(given, data, states, chain, truth).to_dict()


def row(kind):
    trials = pd.DataFrame([trial(kind, seed) for seed in range(N_TRUTHS)])
    shares = (f"{trials[p].mean():.0%} ± {trials[p].sem():.0%}" for p in ("emission", "transition"))
    return kind, share(trials.is_found.tolist()), *shares, f"{trials.seconds.mean():.1f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print_setup()
    header = ["kind", "size found", "intervals cover: emissions", "moves", "CPU s"]
    table("Further kinds", header, map(row, sys.argv[1:] or KINDS))
