"""Continuous time: beside msm on its own data, and on simulated visits.

    python benchmarks/continuous.py DIR [SECTION ...]

DIR holds cav.csv and fev.csv. The section `msm` needs Rscript, with that package.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import FRESH, in_r, on_all_cores, print_setup, share, table, timed, with_error

from vbhmm import VBHMM, check, read

warnings.simplefilter("ignore", UserWarning)  # of tied times

# The starting values are those of msm's manual. It prints seconds, −2 log L and the rates' widths.
_IN_R = """
suppressMessages(library(msm)); model <- as.integer(commandArgs(TRUE)[1])
both <- rbind(c(0, .25, 0, .25), c(.166, 0, .166, .166), c(0, .25, 0, .25), 0)
onward <- rbind(c(0, .148, 0, .0171), c(0, 0, .202, .081), c(0, 0, 0, .126), 0)
errors <- rbind(c(0, .1, 0, 0), c(.1, 0, .1, 0), c(0, .1, 0, 0), 0)
fit <- function() switch(model,
  msm(state ~ years, PTNUM, cav, both), msm(state ~ years, PTNUM, cav, both, deathexact = 4),
  msm(state ~ years, PTNUM, cav, onward, ematrix = errors),
  msm(state ~ years, PTNUM, cav, onward, ematrix = errors, deathexact = 4),
  msm(fev ~ days, ptnum, fev, rbind(c(0, exp(-6), exp(-9)), c(0, 0, exp(-6)), 0), deathexact = 3,
      hmodel = list(hmmNorm(100, 16), hmmNorm(54, 18), hmmIdent(999)),
      hcovariates = list(~acute, ~acute, NULL), hcovinits = list(-8, -8, NULL),
      hconstraint = list(acute = c(1, 1))))
seconds <- replicate(5, system.time(found <<- fit())[[1]])
rates <- qmatrix.msm(found)
widths <- t(rates$U - rates$L)[t(rates$estimates) > 0]
cat(median(seconds), sprintf("%.4f", found$minus2loglik), widths)
"""
_BOTH_WAYS = np.array([[1, 1, 0, 1], [1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1]]) / 2
_NEIGHBOURS = np.array([[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]])


def _published(folder):
    cav = read(folder / "cav.csv", id="PTNUM", time="years", symbol="state")
    for name, moves, seen in (
        ("cav", _BOTH_WAYS, np.eye(4)),
        ("cav, misread", np.triu(_BOTH_WAYS), _NEIGHBOURS),
    ):
        for value in ("visits", "exact-endings"):
            given = {"transition_prior": moves, "emission_prior": seen, "start": "first"}
            yield f"{name}, {value}", cav, VBHMM(4, structure={"continuous-time": value}, **given)
    rows = pd.read_csv(folder / "fev.csv")
    rows = rows.assign(dead=rows.fev == 999, fev=rows.fev.mask(rows.fev == 999))
    fev = read(rows, id="ptnum", time="days", channels="fev,dead", emission_covariates="acute")
    structure = {"continuous-time": "exact-endings", "covariates": "shared"}
    yield "fev", fev, VBHMM(3, topology="forward", start="first", structure=structure)


def msm(folder):
    """Both times include the intervals."""

    def row(number, name, data, model):
        seconds, rows = timed(lambda: model.set_params(n_jobs=1).fit(data).credible_intervals(), 5)
        their_seconds, theirs, *widths = in_r(_IN_R, number)
        ours, rates = (
            -2 * check(model, data).criteria["log_likelihood"],
            rows[rows.parameter == "rate"],
        )
        ratios = (rates.upper - rates.lower) / widths
        spelled = ", ".join(f"{each:.2f}" for each in ratios)
        return name, f"{ours:.3f}", f"{theirs:.3f}", spelled, f"{seconds / their_seconds:.2f}"

    header = ["model", "our −2 log L", "msm's", "our widths over its", "our time over its"]
    table("Beside msm", header, (row(n, *each) for n, each in enumerate(_published(folder), 1)))


def visits(rng, size, n_subjects, spacing=(1.0,)):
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


def _one_truth(seed):
    rng = np.random.default_rng(seed)
    frame, rates, means = visits(rng, size := 2 + seed % 3, 40 * size)
    data = read(frame, id="id", time="time", channels="x")
    model, plain = (VBHMM(structure=each, n_jobs=1).fit(data) for each in ("auto", "plain"))
    is_timed = "continuous-time" in model.structure_
    if model.n_states_ != size or not is_timed:
        return model.n_states_ == size, is_timed, plain.n_states_ == size, 0.0, 0.0
    rows = model.credible_intervals()
    pairs = (
        (rows[rows.parameter == "rate"], rates[rates > 0]),
        (rows[rows.outcome == "mean"], means),
    )
    return (
        True,
        True,
        plain.n_states_ == size,
        *(((r.lower < x) & (x < r.upper)).mean() for r, x in pairs),
    )


def truths(folder):
    """A wrong size, or a fit in steps, counts as a miss of all."""
    *hits, rates, means = np.transpose(on_all_cores(_one_truth, range(FRESH, FRESH + 40)))
    header = ["size found", "continuous time", "size, plain", "% of rates covered", "% of means"]
    row = (
        *(share(each > 0) for each in hits),
        *(with_error(100 * each, ".0f") for each in (rates, means)),
    )
    table("Truths of 2 to 4 states", header, [row])


def _arms(seed):
    frame = visits(np.random.default_rng(seed), 2, 200, (1.0, 2.0))[0]
    data = read(frame, id="id", time="time", channels="x", group="arm")
    return [bool(VBHMM(structure=s, n_jobs=1).fit(data).differing_rows_) for s in ("auto", "plain")]


def schedules(folder):
    found = np.transpose(on_all_cores(_arms, range(FRESH, FRESH + 60)))
    table(
        "Equal arms, of which one is seen half as often",
        ["said to differ", "by a plain fit"],
        [map(share, found)],
    )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (msm, truths, schedules)}
    print_setup()
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]).resolve())
