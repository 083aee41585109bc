"""The choice of structure: on simulated departures from a plain HMM, and on real data.

    python benchmarks/choice.py DIR [SECTION ...]

DIR holds the files that docs/performance.md lists. The section `mhsmm` needs Rscript, with that
package. The simulated truths have seeds from 2,000 on, and the search was developed on lower ones.
"""

import sys
import tempfile
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from common import FRESH, in_r, on_all_cores, print_setup, share, table, timed, with_error
from departures import COMBINED, SINGLE, draw, plain_truth
from scipy import stats

from vbhmm import VBHMM, check, read

warnings.simplefilter("ignore", UserWarning)  # plain fits hit the bound on their size


def _chosen(case):
    truth = draw(*case)
    seconds, model = timed(lambda: VBHMM(n_jobs=1).fit(truth.data))
    return model.n_states_ == len(truth.means), " + ".join(model.structure_) or "plain", seconds


def _plain_size(case):
    truth = draw(*case)
    return VBHMM(structure="plain", effort=0, n_jobs=1).fit(truth.data).n_states_ == len(
        truth.means
    )


def sizes(folder):
    def row(name):
        cases = [((name,), seed) for seed in range(FRESH, FRESH + 20)]
        hits, labels, seconds = zip(*on_all_cores(_chosen, cases), strict=True)
        usual = "{}: {}".format(*Counter(labels).most_common(1)[0])
        return (
            name,
            share(on_all_cores(_plain_size, cases)),
            share(hits),
            usual,
            f"{np.median(seconds):.1f}",
        )

    header = ["departure", "right size, plain", "right size, default", "usual choice", "median s"]
    table("One departure", header, map(row, SINGLE))


def pairs(folder):
    """Each pair of departures comes three times, once with each size."""
    both = list(combinations(COMBINED, 2))
    cases = [(pair, FRESH + size) for pair in both for size in range(3)]
    hits, _, seconds = zip(*on_all_cores(_chosen, cases), strict=True)
    missed = "; ".join(
        " and ".join(pair) for (pair, _), hit in zip(cases, hits, strict=True) if not hit
    )
    rows = [(share(hits), f"{np.median(seconds):.1f}", f"{max(seconds):.0f}", missed)]
    table("Two departures", ["right size", "median s", "longest s", "missed"], rows)


def _stays_plain(seed):
    data, size = plain_truth(seed)
    VBHMM(n_jobs=1).fit(data[:3] if len(data) > 1 else data.beginning(200))  # it loads the kernels
    fits = {
        name: VBHMM(structure=name, n_jobs=1) for name in ("plain", "auto")[:: 1 - seed % 2 * 2]
    }
    seconds = {
        name: timed(lambda m=model: m.fit(data.replace(memo={})))[0] for name, model in fits.items()
    }
    is_kept = not fits["auto"].structure_ and fits["auto"].n_states_ == size
    return (
        is_kept,
        fits["plain"].n_states_ == size,
        seconds["auto"] / seconds["plain"],
        *seconds.values(),
    )


def plain(folder):
    kept, by_plain, ratios, *_ = zip(
        *on_all_cores(_stays_plain, range(FRESH, FRESH + 100)), strict=True
    )
    times = with_error(ratios), f"{np.median(ratios):.2f}", share(np.array(ratios) <= 1.3)
    header = [
        "plain, of the right size",
        "right size if held plain",
        "time over plain's",
        "median",
        "at most 1.3",
    ]
    table("Plain truths", header, [(share(kept), share(by_plain), *times)])


def _covered(seed):
    truth, found = draw(("levels", "pace"), seed), []
    for model in (VBHMM(n_jobs=1), VBHMM(len(truth.means), structure="plain", n_jobs=1)):
        rows = model.fit(truth.data).credible_intervals()
        if model.n_states_ != len(truth.means):  # which counts as a miss of all
            found += [0.0, 0.0]
            continue
        for own, true in (
            (rows[rows.outcome == "mean"], truth.means),
            (rows[rows.parameter == "transition"], truth.transition.ravel()),
        ):
            found.append(((own.lower <= true) & (true <= own.upper)).mean())
    return found


def coverage(folder):
    found = 100 * np.array(on_all_cores(_covered, range(FRESH, FRESH + 60))).T
    rows = [
        (name, *(with_error(e, ".0f") for e in found[at : at + 2]))
        for at, name in ((0, "default"), (2, "plain"))
    ]
    table("Subjects that differ in level and pace", ["fit", "means, %", "transitions, %"], rows)


def published(folder):
    def hamilton():
        growth = pd.read_csv(folder / "gnp.csv").growth.to_numpy()
        model = VBHMM(2, structure={"autocorrelation": 4}, covariance="tied").fit(growth)
        top = check(model, growth).criteria["log_likelihood_given_lags"]
        yield "GNP: log L, given the first four values", "−181.26", f"{top:.2f}"
        yield "its means", "−0.36, 1.16", _listed(model.emission_table()["mean"], ".2f")

    def muskox():
        steps = read(folder / "muskox.csv", channels="step:gamma", time="")
        for label, model in (("durations", VBHMM(3, structure="durations")), ("default", VBHMM(3))):
            means = model.fit(steps).emission_table()["mean"]
            yield (
                f"muskox, {label}, {model.structure_}: means",
                "4.4, 55.5, 306.5",
                _listed(means, ".1f"),
            )
            yield "its mean stays", "3.5, 3.7, 6.5", _listed(model.mean_stays(), ".1f")

    def nonverbal():
        frame = pd.read_csv(folder / "nonverbal.csv")
        data = read(frame, id="id", channels=dict.fromkeys(frame.columns[1:], "categorical"))
        for structure in ("plain", "subjects"):
            model = VBHMM(2, structure=structure).fit(data)
            yield (
                f"pairs, {structure}: mean log L of a pair",
                "−1622.8",
                f"{model.log_prob(data).mean():.1f}",
            )

    table(
        "Published fits",
        ["", "published", "vbhmm"],
        (r for f in (hamilton, muskox, nonverbal) for r in f()),
    )


def _listed(values, spec):
    return ", ".join(format(each, spec) for each in values)


_IN_R = """
suppressMessages(library(mhsmm)); given <- commandArgs(TRUE); k <- as.integer(given[2])
x <- read.csv(given[1]); means <- unname(quantile(x$train, (1:k - 0.5) / k))
spec <- hsmmspec(rep(1 / k, k), (1 - diag(k)) / (k - 1), list(mu = means, sigma = rep(1, k)),
  list(shape = rep(2, k), scale = rep(as.numeric(given[3]) / 2, k), type = "gamma"),
  dnorm.hsmm, mstep = mstep.norm)
data <- function(values) structure(list(x = values, N = length(values)), class = "hsmm.data")
seconds <- system.time(fit <- hsmmfit(data(x$train), spec, M = 6 * as.numeric(given[3])))[1]
path <- rank(fit$model$parms.emission$mu)[predict(fit, data(x$train))$s] - 1
cat(seconds, tail(fit$loglik, 1), mean(path == x$state))
"""


def mhsmm(folder):
    """It is told the size, and starts from quantiles of the data and the true mean stay."""

    def one(size, stay, n_steps, seed):
        rng = np.random.default_rng(seed)
        states = np.cumsum(rng.integers(1, size, n_steps)) % size
        states = np.repeat(states, 1 + rng.negative_binomial(12, 12 / (11 + stay), n_steps))[
            :n_steps
        ]
        values = rng.normal(2.0 * states)
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            pd.DataFrame({"train": values, "state": states}).to_csv(file.name, index=False)
            theirs = in_r(_IN_R, file.name, size, stay)
        seconds, model = timed(lambda: VBHMM(size, structure="durations", n_jobs=1).fit(values))
        right = (model.decode(values)[0] == states).mean()
        return seconds / theirs[0], model.score(values) - theirs[1], 100 * right, 100 * theirs[2]

    def row(case):
        found = np.transpose([one(*case, seed) for seed in range(FRESH, FRESH + 5)])
        return *case, *(with_error(each, ".1f") for each in found)

    one(2, 8, 500, 0)  # it loads the kernels
    header = [
        "states",
        "mean stay",
        "steps",
        "our time over its",
        "our log L less its",
        "% right, ours",
        "its",
    ]
    table(
        "Durations beside mhsmm", header, map(row, [(2, 8, 2000), (3, 30, 6000), (2, 200, 30_000)])
    )


REAL = {
    "elk": ("elk.csv", {"id": "ID", "time": "day", "channels": "step:gamma,angle:von-mises"}),
    "Seattle": ("seattle-weather.csv", {"channels": "precipitation,temp_max,temp_min,wind"}),
    "geyser": ("geyser.csv", {"channels": "waiting:gaussian,duration:gaussian"}),
    "interest rate": ("fedfunds.csv", {"channels": "rate:gaussian"}),
    "life courses": ("biofam.csv", {"columns": "a15:a30"}),
}


def _held_out(case):
    """Return the log-probability of each sequence, or stretch of the end, that is held out."""
    data, structure, fold = case
    model = VBHMM(structure=structure, n_jobs=1)
    if len(data) > 1:
        is_out = np.arange(len(data)) % min(len(data), 5) == fold
        return model.fit(data[~is_out]).log_prob(data[is_out])
    edges = np.linspace(0.8 * data.n_steps, data.n_steps, 11).astype(int)
    model.fit(data.stretch(slice(edges[0])))
    return np.diff([model.score(data.stretch(slice(end))) for end in edges])


def held_out(folder):
    def row(name):
        data = read(folder / REAL[name][0], **REAL[name][1])
        seconds, model = timed(lambda: VBHMM().fit(data))
        plain = VBHMM(structure="plain").fit(data)
        folds = range(min(len(data), 5 if len(data) < 5 else 2))
        ours, theirs = (
            np.hstack(on_all_cores(_held_out, [(data, s, f) for f in folds]))
            for s in ("auto", "plain")
        )
        gain = f"{(ours - theirs).sum():.0f} ± {stats.sem(ours - theirs) * len(ours):.0f}"
        lower = f"{plain.free_energy_ - model.free_energy_:.0f}"
        return (
            name,
            plain.n_states_,
            model.n_states_,
            model.structure_,
            lower,
            gain,
            f"{seconds:.0f}",
        )

    header = ["data", "plain states", "states", "structure", "F̄ lower by", "held-out gain", "CPU s"]
    table("Real data", header, map(row, REAL))


if __name__ == "__main__":
    sections = {f.__name__: f for f in (sizes, pairs, plain, coverage, published, mhsmm, held_out)}
    print_setup()
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]).resolve())
