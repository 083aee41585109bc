"""Real data: beside published fits, plain fits and Markov chains. And beside R's packages."""

import tempfile
from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pandas as pd
import real
import truths
from common import fresh, in_r, on_all_cores, table, timed, with_error
from scipy import stats
from scipy.special import gammaln

from vbhmm import VBHMM, Sequences, check, read


def _highest(model, data, which="log_likelihood", **side):
    return check(model, data, **side).criteria[which]


def _listed(values, spec=".1f"):
    return ", ".join(format(each, spec) for each in values)


def published(chosen):
    def log_likelihood(load, size, **options):
        return (
            f"{_highest(VBHMM(size, structure='plain', **options).fit(data := load()), data):.2f}"
        )

    def hamilton():
        growth = pd.read_csv(real.path("gnp.csv")).growth.to_numpy()
        model = VBHMM(2, structure={"autocorrelation": 4}, covariance="tied").fit(growth)
        top = _highest(model, growth, "log_likelihood_given_lags")
        return f"{top:.2f}; {_listed(model.emission_table()['mean'], '.2f')}"

    def muskox():
        model = VBHMM(3, structure="durations").fit(real.load("muskox"))
        return f"{_listed(model.emission_table()['mean'])}; {_listed(model.mean_stays())}"

    def pairs():
        data = real.load("pairs")
        return f"{VBHMM(2, structure='subjects').fit(data).log_prob(data).mean():.1f}"

    quakes, times = (partial(real.load, name) for name in ("earthquakes", "response times"))
    elk = partial(real.load, "elk", transition_covariates="dist_water")
    rows = {
        "biofam": (
            "−14245.0",
            partial(log_likelihood, real.biofam_channels, 5, topology="forward"),
        ),
        "earthquakes, 2 states": ("−341.88", partial(log_likelihood, quakes, 2)),
        "earthquakes, 3 states": ("−328.53", partial(log_likelihood, quakes, 3)),
        "elk": ("−1884.8", partial(log_likelihood, elk, 2)),
        "response times": ("−88.73", partial(log_likelihood, times, 2)),
        "growth; its means": ("−181.26; −0.36, 1.16", hamilton),
        "muskox: mean steps; stays": ("4.4, 55.5, 306.5; 3.5, 3.7, 6.5", muskox),
        "pairs: the mean of a pair": ("−1622.8", pairs),
    }
    found = ((name, rows[name][0], rows[name][1]()) for name in chosen(rows))
    table("Published fits", ["data", "published", "ours"], found)


def _held_out(data, structure, fold):
    """Return the log-probability of each sequence, or stretch of the end, that is held out."""
    model = VBHMM(structure=structure, n_jobs=1)
    if len(data) > 1:
        is_out = np.arange(len(data)) % min(len(data), 5) == fold
        return model.fit(data[~is_out]).log_prob(data[is_out])
    edges = np.linspace(0.8 * data.n_steps, data.n_steps, 11).astype(int)
    model.fit(data.stretch(slice(edges[0])))
    return np.diff([model.score(data.stretch(slice(end))) for end in edges])


def _of_a_chain(data, order, prior):
    """The exact −log evidence. A sequence's first steps have shorter contexts, of their own."""
    after, n_symbols = defaultdict(Counter), len(data.alphabet)
    for codes in np.split(data.codes, data.offsets[1:]):
        row = codes.tolist()
        for step, symbol in enumerate(row):
            after[tuple(row[max(0, step - order) : step])][symbol] += 1
    counts = np.array([[each[symbol] for symbol in range(n_symbols)] for each in after.values()])
    totals = gammaln(counts.sum(axis=1) + n_symbols * prior) - gammaln(n_symbols * prior)
    return totals.sum() - (gammaln(counts + prior) - gammaln(prior)).sum()


def real_data(chosen):
    def row(name):
        data = real.load(name)
        seconds, model = timed(lambda: VBHMM(n_jobs=1).fit(data))
        plain, folds = VBHMM(structure="plain").fit(data), range(len(data) if len(data) < 5 else 2)
        ours, theirs = (
            np.hstack(on_all_cores(partial(_held_out, data, structure), folds))
            for structure in ("auto", "plain")
        )
        gain = f"{(ours - theirs).sum():.0f} ± {stats.sem(ours - theirs) * len(ours):.0f}"
        chain = ""
        if not data.channels:
            each = (
                _of_a_chain(data, order, a) for order in range(5) for a in np.logspace(-2, 1, 13)
            )
            chain = f"{min(each) - model.free_energy_:.0f}"
        lower = f"{plain.free_energy_ - model.free_energy_:.0f}"
        return (
            name,
            plain.n_states_,
            model.n_states_,
            model.structure_,
            lower,
            gain,
            chain,
            f"{seconds:.0f}",
        )

    header = ["data", "plain states", "states", "structures", "F̄ lower by", "held-out gain"]
    names = "elk", "Seattle", "geyser", "interest rate", "biofam", "pewee"
    table("Real data", [*header, "a chain is higher by", "CPU s"], map(row, chosen(names)))


# The starting values are those of msm's manual. It prints seconds, −2 log L and the rates' widths.
_MSM = """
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


def _models_of_msm():
    cav = read(real.path("cav.csv"), id="PTNUM", time="years", symbol="state")
    for name, moves, seen in (
        ("cav", _BOTH_WAYS, np.eye(4)),
        ("cav, misread", np.triu(_BOTH_WAYS), _NEIGHBOURS),
    ):
        for value in ("visits", "exact-endings"):
            given = {"transition_prior": moves, "emission_prior": seen, "start": "first"}
            yield f"{name}, {value}", cav, VBHMM(4, structure={"continuous-time": value}, **given)
    rows = pd.read_csv(real.path("fev.csv"))
    rows = rows.assign(dead=rows.fev == 999, fev=rows.fev.mask(rows.fev == 999))
    fev = read(rows, id="ptnum", time="days", channels="fev,dead", emission_covariates="acute")
    structure = {"continuous-time": "exact-endings", "covariates": "shared"}
    yield "fev", fev, VBHMM(3, topology="forward", start="first", structure=structure)


def msm(chosen):
    """Both times include the intervals."""

    def row(number, name, data, model):
        seconds, rows = timed(lambda: model.set_params(n_jobs=1).fit(data).credible_intervals(), 5)
        their_seconds, theirs, *widths = in_r(_MSM, number)
        ours, rates = (
            -2 * check(model, data).criteria["log_likelihood"],
            rows[rows.parameter == "rate"],
        )
        ratios = (rates.upper - rates.lower) / widths
        spelled = ", ".join(f"{each:.2f}" for each in ratios)
        return name, f"{ours:.3f}", f"{theirs:.3f}", spelled, f"{seconds / their_seconds:.2f}"

    header = ["model", "our −2 log L", "msm's", "our widths over its", "our time over its"]
    cases = {each[0]: (number, *each) for number, each in enumerate(_models_of_msm(), 1)}
    table("Beside msm", header, (row(*cases[name]) for name in chosen(cases)))


_MHSMM = """
suppressMessages(library(mhsmm)); given <- commandArgs(TRUE); k <- as.integer(given[2])
x <- read.csv(given[1]); means <- unname(quantile(x$train, (1:k - 0.5) / k))
spec <- hsmmspec(rep(1 / k, k), (1 - diag(k)) / (k - 1), list(mu = means, sigma = rep(1, k)),
  list(shape = rep(2, k), scale = rep(as.numeric(given[3]) / 2, k), type = "gamma"),
  dnorm.hsmm, mstep = mstep.norm)
data <- function(values) structure(list(x = values, N = length(values)), class = "hsmm.data")
seconds <- system.time(fit <- hsmmfit(data(x$train), spec, M = 6 * as.numeric(given[3])))[1]
cat(seconds, tail(fit$loglik, 1))
"""


def _beside_mhsmm(size, stay, n_steps, seed):
    """It starts from quantiles of the data, and from the true mean stay."""
    rng = np.random.default_rng(seed)
    states = np.cumsum(rng.integers(1, size, n_steps)) % size
    states = np.repeat(states, 1 + rng.negative_binomial(12, 12 / (11 + stay), n_steps))[:n_steps]
    values = rng.normal(2.0 * states)
    their_seconds, theirs = _on_a_table(_MHSMM, {"train": values}, size, stay)
    seconds, model = timed(lambda: VBHMM(size, structure="durations", n_jobs=1).fit(values))
    return model.score(values) - theirs, seconds / their_seconds


# It tries random starts until five have not failed. It prints their mean seconds and highest log L.
_DEPMIX = """
suppressMessages(library(depmixS4)); given <- commandArgs(TRUE); rows <- read.csv(given[1])
one <- function(seed) {
  set.seed(seed)
  model <- depmix(y ~ x + site, rows, nstates = as.integer(given[3]), family = get(given[2])())
  took <- system.time(capture.output(found <- try(fit(model, verbose = FALSE), silent = TRUE)))
  if (!inherits(found, "try-error")) c(took[[1]], logLik(found))
}
done <- NULL
for (seed in 1:100) if (NROW(done <- rbind(done, one(seed))) == 5) break
cat(mean(done[, 1]), sprintf("%.4f", max(done[, 2])))
"""


def _beside_depmix(kind, size, seed):
    """Both give each state its own effects."""
    rng, family = np.random.default_rng(seed), {"categorical": "binomial"}.get(kind, kind)
    values, covariates, *_ = truths.through_a_link(kind, size, 3000, rng, (True, True))
    their_seconds, theirs = _on_a_table(_DEPMIX, covariates | {"y": values}, family, size)
    data, side = Sequences.from_channels({"y": values}, kind), {"emission_covariates": covariates}
    seconds, model = timed(lambda: VBHMM(size, structure="plain", n_jobs=1).fit(data, **side))
    return _highest(model, data, **side) - theirs, seconds / their_seconds


def _on_a_table(script, columns, *arguments):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        pd.DataFrame(columns).to_csv(file.name, index=False)
        return in_r(script, file.name, *arguments)


def mhsmm_and_depmix(chosen):
    """Both programs are told the size."""
    cases = {
        "mhsmm: 2 states that last 8 steps, of 2,000": partial(_beside_mhsmm, 2, 8, 2000),
        "mhsmm: 3 that last 30, of 6,000": partial(_beside_mhsmm, 3, 30, 6000),
        "mhsmm: 2 that last 200, of 30,000": partial(_beside_mhsmm, 2, 200, 30_000),
        "depmixS4: Poisson, 3 states": partial(_beside_depmix, "poisson", 3),
        "depmixS4: logistic, 2 states": partial(_beside_depmix, "categorical", 2),
    }

    def row(name):
        _, *found = map(cases[name], fresh(5))  # the first loads the kernels
        return name, *(with_error(each, ".1f") for each in np.transpose(found))

    header = ["truths", "our log L less its", "our time over that of one start"]
    table("Beside mhsmm and depmixS4", header, map(row, chosen(cases)))


TABLES = published, real_data, msm, mhsmm_and_depmix
