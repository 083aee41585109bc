"""Synthetic truths of each further kind and of regressions: is their size found, and do the
intervals cover them?

uv run python benchmarks/families.py [CASE ...]

Every fit has the default arguments, but for the lag of its truth. Truth number i is drawn from
seed i. It has 2 to 4 states that last about 10 steps, 300 steps for each state, and a gap in one
value of twenty.
"""

import sys
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import print_setup, random_hmm, table, timed
from richer import share
from scipy.optimize import linear_sum_assignment

from vbhmm import VBHMM, Sequences

N_TRUTHS = 20


class Case(NamedTuple):
    channels: dict
    truth: dict  # each state's value, by channel and parameter
    kind: str = "gaussian"
    lags: int = 0
    covariates: dict | None = None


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


def one_channel(kind, draw):
    def case(rng, states, size):
        values, truth = draw(rng, states, size)
        return Case({"x": values}, {("x", name): own for name, own in truth.items()}, kind)

    return case


def correlated(rng, states, size):
    """Three channels, with random correlations and sds of 0.5 to 1.5. The means have sd 1.5."""
    means, deviations = rng.normal(0, 1.5, (size, 3)), rng.uniform(0.5, 1.5, (size, 3))
    roots = rng.normal(size=(size, 3, 4))
    roots /= np.linalg.norm(roots, axis=-1, keepdims=True)
    noise = np.einsum("stcr,str->stc", roots[states], rng.normal(size=(*states.shape, 4)))
    values, truth = means[states] + deviations[states] * noise, {}
    for place, name in enumerate("xyz"):
        truth |= {(name, "mean"): means[:, place], (name, "sd"): deviations[:, place]}
        for other, each in enumerate("xyz"):
            truth[name, f"correlation with {each}"] = np.vecdot(roots[:, place], roots[:, other])
    return Case(dict(zip("xyz", np.moveaxis(values, -1, 0), strict=True)), truth)


def lagged(rng, states, size):
    """The lag's coefficients run from −0.5 to 0.9, and the states' own means lie 2 to 4 apart."""
    slopes, deviations = rng.uniform(-0.5, 0.9, size), rng.uniform(0.4, 1, size)
    intercepts = rng.uniform(2, 4, size).cumsum() * (1 - slopes)
    values = rng.normal(intercepts[states], deviations[states])
    for step in range(1, states.shape[1]):
        values[:, step] += slopes[states[:, step]] * values[:, step - 1]
    truth = {("x", "intercept"): intercepts, ("x", "lag 1"): slopes, ("x", "sd"): deviations}
    return Case({"x": values}, truth, lags=1)


def regressed(rng, states, size):
    """A dose with a standard normal effect in each state, and five covariates without any."""
    intercepts, slopes = rng.uniform(1, 3, size).cumsum(), rng.normal(size=size)
    deviations, dose = rng.uniform(0.5, 1, size), rng.normal(size=states.shape)
    values = rng.normal(intercepts[states] + slopes[states] * dose, deviations[states])
    idle = {f"idle {number}": rng.normal(size=states.shape) for number in range(5)}
    truth = {"intercept": intercepts, "effect of dose": slopes, "sd": deviations}
    truth |= {f"effect of {name}": np.zeros(size) for name in idle}
    return Case(
        {"x": values}, {("x", k): v for k, v in truth.items()}, covariates={"dose": dose} | idle
    )


DRAWS = {"negative-binomial": counts, "student": heavy_tails, "gamma": amounts, "von-mises": angles}
CASES = {kind: one_channel(kind, draw) for kind, draw in DRAWS.items()}
CASES |= {"covariance": correlated, "lags": lagged, "covariates": regressed}


def covered(model, data, states, chain, case):
    """The share of the intervals that hold the true value: of emissions, moves and idle effects."""
    confusion = pd.crosstab(
        np.concatenate(model.decode(data, emission_covariates=case.covariates)), states.ravel()
    )
    size = range(chain.n_states)
    true = linear_sum_assignment(-confusion.reindex(index=size, columns=size, fill_value=0))[1]

    def covers(row):
        if row.parameter == "transition":
            value = chain.transition[true[row.state], true[row.outcome]]
        else:
            value = case.truth[row.channel, row.outcome][true[row.state]]
        if row.outcome == "mean" and case.kind == "von-mises":
            value = row.lower + (value - row.lower) % (2 * np.pi)
        return row.lower <= value <= row.upper

    rows = model.credible_intervals().query("parameter != 'start'")
    what = np.where(rows.outcome.astype(str).str.contains("idle"), "idle", rows.parameter)
    return pd.Series(list(map(covers, rows.itertuples()))).groupby(what).mean()


def trial(name, seed):
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    chain = random_hmm(size, 1, rng, stay=0.85)
    states = chain.sample_paths(size, 300, rng)[1]
    case = CASES[name](rng, states, size)
    for values in case.channels.values():
        values[rng.random(values.shape) < 0.05] = np.nan
    data = Sequences.from_channels(case.channels, case.kind, padded=False)

    def fit(n_states):
        return VBHMM(n_states, lags=case.lags).fit(data, emission_covariates=case.covariates)

    seconds, model = timed(lambda: fit(None))
    found = {"is_found": model.n_states_ == size, "seconds": seconds}
    given = model if found["is_found"] else fit(size)
    return found | covered(given, data, states, chain, case).to_dict()


def row(name):
    trials = pd.DataFrame([trial(name, seed) for seed in range(N_TRUTHS)])
    shares = (f"{trials[p].mean():.0%} ± {trials[p].sem():.0%}" for p in ("emission", "transition"))
    idle = f"{1 - trials.idle.mean():.1%} ± {trials.idle.sem():.1%}" if "idle" in trials else ""
    return name, share(trials.is_found.tolist()), *shares, idle, f"{trials.seconds.mean():.1f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print_setup()
    header = [
        "truths",
        "size found",
        "intervals cover: emissions",
        "moves",
        "false effects",
        "CPU s",
    ]
    table("Further kinds, and regressions", header, map(row, sys.argv[1:] or CASES))
