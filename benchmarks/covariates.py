"""Emission covariates through a link: on simulated truths, and beside depmixS4.

    python benchmarks/covariates.py [SECTION ...]

The section `depmix` needs Rscript, with the package depmixS4.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from common import (
    FRESH,
    in_r,
    matched,
    on_all_cores,
    print_setup,
    share,
    sticky_path,
    table,
    timed,
    with_error,
)
from scipy.special import expit

from vbhmm import VBHMM, Sequences, check

# How each kind is drawn at its link, and how far apart its states lie there.
KINDS = {
    "poisson": (lambda rng, eta: rng.poisson(3 * np.exp(eta)), 1.0),
    "negative-binomial": (lambda rng, eta: rng.negative_binomial(5 * np.exp(eta), 0.5), 1.2),
    "gamma": (lambda rng, eta: rng.gamma(5, np.exp(eta)).round(3), 1.2),
    "student": (lambda rng, eta: (eta + rng.standard_t(4, len(eta)) / 2).round(2), 1.6),
    "gaussian": (lambda rng, eta: rng.normal(eta, 0.5).round(2), 1.5),
    "von-mises": (lambda rng, eta: rng.vonmises(eta, 8).round(3), 1.5),
    "categorical": (lambda rng, eta: 1 * (rng.random(len(eta)) < expit(eta - 1.3)), 2.6),
}


def drawn(kind, size, n_steps, rng, is_own=(True, False)):
    """One covariate is skewed and lingers, and one is a label."""
    states, (draw, apart) = sticky_path(n_steps, size, rng.uniform(0.93, 0.98), rng), KINDS[kind]
    x = np.convolve(rng.gamma(2, 1, n_steps + 3), np.ones(4) / 3, "valid").round(1)
    is_b = rng.random(n_steps) < 0.4
    effects = [
        rng.normal(0, 0.2) + is_own_ * rng.permutation(np.linspace(-0.15, 0.15, size)) * (size - 1)
        for is_own_ in is_own
    ]
    effects = np.array(effects) * apart
    eta = apart * states + effects[0, states] * (x - x.mean()) + effects[1, states] * (is_b - 0.4)
    return draw(rng, eta), {"x": x, "site": np.where(is_b, "b", "a")}, states, effects


def _one_truth(seed):
    rng, kind = np.random.default_rng(seed), list(KINDS)[seed % len(KINDS)]
    size, is_own = 2 if kind == "categorical" else rng.integers(2, 4), (rng.random() < 0.5, False)
    values, covariates, states, effects = drawn(kind, size, 2000, rng, is_own)
    data = Sequences.from_channels({"y": np.where(rng.random(2000) < 0.05, np.nan, values)}, kind)
    model = VBHMM(n_jobs=1).fit(data, emission_covariates=covariates)
    modes = model.structure_.get("covariates", {"x": "own", "site": "own"})
    if model.n_states_ != size:
        return False, False, 0.0
    order = matched(model.decode(data, emission_covariates=covariates)[0], states)[0]
    rows, hits = model.credible_intervals(), []
    for name, truth in zip(covariates, effects, strict=True):
        own = rows[rows.outcome.astype(str).str.startswith(f"effect of {name}")].iloc[order]
        hits.append(((own.lower < truth) & (truth < own.upper)).mean())
    return True, tuple(each == "own" for each in modes.values()) == is_own, np.mean(hits)


def truths():
    """A wrong size counts as a miss of all."""
    sizes, modes, hits = np.transpose(on_all_cores(_one_truth, range(FRESH, FRESH + 42)))
    header = ["size found", "own and shared told apart", "% of effects covered"]
    table(
        "Six truths of each kind",
        header,
        [(share(sizes > 0), share(modes > 0), with_error(100 * hits, ".0f"))],
    )


# It tries random starts until five have not failed. It prints their mean seconds, their highest
# log L, how many of them came within 0.1 of that, and how many others failed.
_IN_R = """
suppressMessages(library(depmixS4)); given <- commandArgs(TRUE); rows <- read.csv(given[1])
one <- function(seed) {
  set.seed(seed)
  model <- depmix(y ~ x + site, rows, nstates = as.integer(given[3]), family = get(given[2])())
  took <- system.time(capture.output(found <- try(fit(model, verbose = FALSE), silent = TRUE)))
  if (!inherits(found, "try-error")) c(took[[1]], logLik(found))
}
done <- NULL
for (seed in 1:100) if (NROW(done <- rbind(done, one(seed))) == 5) break
best <- max(done[, 2])
cat(mean(done[, 1]), sprintf("%.4f", best), sum(done[, 2] > best - 0.1), seed - nrow(done))
"""


def depmix():
    """Both are told the size, and give each state its own effects."""

    def one(kind, size, n_steps, seed):
        values, covariates, *_ = drawn(
            kind, size, n_steps, np.random.default_rng(seed), (True, True)
        )
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            pd.DataFrame(covariates | {"y": values}).to_csv(file.name, index=False)
            their_seconds, theirs, *counts = in_r(
                _IN_R, file.name, {"categorical": "binomial"}.get(kind, kind), size
            )
        data, side = (
            Sequences.from_channels({"y": values}, kind),
            {"emission_covariates": covariates},
        )
        seconds, model = timed(lambda: VBHMM(size, structure="plain", n_jobs=1).fit(data, **side))
        return (
            check(model, data, **side).criteria["log_likelihood"] - theirs,
            seconds / their_seconds,
            *counts,
        )

    def row(case):
        return *case, *map(with_error, np.transpose([one(*case, FRESH + n) for n in range(4)]))

    VBHMM(2).fit(
        np.random.default_rng(0).normal(size=100), emission_covariates={"z": np.arange(100)}
    )
    header = [
        "kind",
        "states",
        "steps",
        "our log L less its best",
        "our time over one of its starts",
        "its starts at its best, of 5",
        "its failed starts",
    ]
    table("Beside depmixS4", header, map(row, [("poisson", 3, 3000), ("categorical", 2, 3000)]))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (truths, depmix)}
    print_setup()
    for section in sys.argv[1:] or sections:
        sections[section]()
