"""Speed: beside hmmlearn and the last release, on a second core, and with more data.

Times are on the clock, so the cores should be idle. Each comparison asserts that we are no worse.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from copy import deepcopy
from functools import partial
from pathlib import Path

import departures
import numpy as np
import real
import truths
from common import FRESH, SAME, from_paths, table, timed, with_error
from hmmlearn.hmm import CategoricalHMM
from hmmlearn.vhmm import VariationalCategoricalHMM, VariationalGaussianHMM
from numpy.testing import assert_allclose
from truths import random_hmm

from vbhmm import HMM, VBHMM, Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective

CHECKOUT, RELEASE = Path(__file__).parents[1], "9da90fe"
SEEDS = range(3)
on_the_clock = partial(timed, clock=time.perf_counter)


def measurements(n_steps):
    """Three overlapping states, which last 40 steps on average."""
    rng, moves = np.random.default_rng(0), np.where(np.eye(3), 39 / 40, 1 / 80)
    states = HMM(np.full(3, 1 / 3), moves, np.eye(3)).sample_paths(1, n_steps, rng)[1][0]
    return Sequences(rng.normal(np.array([0, 2, 4])[states], np.array([1, 0.7, 1.2])[states]))


def correlated(n_steps):
    """Three states that last 25 steps, in three channels with a correlation of 0.85."""
    rng, states = np.random.default_rng(0), np.arange(n_steps) // 25 % 3
    noise = rng.multivariate_normal(np.zeros(3), np.where(np.eye(3), 1, 0.85), n_steps)
    return Sequences.from_channels(noise + 2 * np.eye(3)[states], "gaussian")


def symbols(n_sequences, length, n_symbols=4):
    truth = random_hmm(4, n_symbols, np.random.default_rng(0), stay=0.8)
    return truth.sample(n_sequences, length, random_state=0)


def _column(data):
    return data.codes.astype(np.int64)[:, None], data.lengths


def _peer(n_states, data, **options):
    """hmmlearn's variational model, with its faster kernel."""
    if data.channels:
        return VariationalGaussianHMM(n_states, implementation="scaling", **options)
    options |= {"n_features": len(data.alphabet), "implementation": "scaling"}
    return VariationalCategoricalHMM(n_states, **options)


def _fitted(model, x):
    try:
        return deepcopy(model).fit(*x)
    except ValueError:  # its faster kernel underflowed, and it advises the other
        model.implementation = "log"
        return model.fit(*x)


def _their_paths(data, sizes, seed):
    """Make five starts at each size. Return a function that decodes with the best of them."""
    x = _column(data) if not data.channels else (np.vstack([*map(np.array, data)]), data.lengths)
    starts = range(5 * seed, 5 * seed + 5)
    fits = [_fitted(_peer(size, data, random_state=s), x) for size in sizes for s in starts]
    best = max(fits, key=lambda fit: fit.monitor_.history[-1])
    return lambda: (best.n_components, np.split(best.predict(*x), data.offsets[1:]))


def _fit(data, size, **options):
    """Of a copy, which remembers nothing of earlier fits."""
    return VBHMM(size, **{"n_jobs": 1} | options).fit(data.replace(memo={}))


def hmmlearn(chosen):
    cases = {
        **{f"{n:,} measurements": (partial(measurements, n), 3) for n in (400, 6000, 40_000)},
        **{f"{n:,} steps of 3 channels": (partial(correlated, n), 3) for n in (650, 6000, 40_000)},
        **{
            name: (partial(real.load, name), size)
            for name, size in (("geyser", 2), ("pewee", 4), ("phage", 4), ("clickstreams", 8))
        },
        **{f"{n:,} measurements, any size": (partial(measurements, n), None) for n in (400, 6000)},
        **{f"{n}, any size": (partial(real.load, n), None) for n in ("Nile", "response times")},
    }

    def row(name):
        data, size, runs = cases[name][0](), cases[name][1], []
        _fit(data.beginning(5000), size)  # so that no compiling or importing is timed
        for seed in SEEDS:
            ours, model = on_the_clock(partial(_fit, data, size, random_state=seed))
            plain, _ = on_the_clock(partial(_fit, data, size, random_state=seed, structure="plain"))
            sizes = [size] if size else range(1, model.n_states_ + 3)
            theirs, decode = on_the_clock(partial(_their_paths, data, sizes, seed))
            found, paths = decode()
            # The priors differ, so their fit first descends to its own minimum of our free energy.
            worse_by = from_paths(data, found, [p.tolist() for p in paths]) - model.free_energy_
            assert worse_by > -SAME, f"{name}, seed {seed}: we end {-worse_by:.1f} nats higher"
            runs.append([theirs, ours, plain, max(worse_by, 0)])
        theirs, ours, plain, worse_by = np.transpose(runs)
        ratios = (with_error(theirs / each, ".1f") for each in (ours, plain))
        found = ", ".join([str(model.n_states_), *model.structure_])
        return name, found, f"{ours.mean():.2f}", *ratios, f"{worse_by.mean():.0f}"

    header = ["data", "our fit", "seconds", "ratio", "for a plain fit", "hmmlearn ends higher by"]
    table("Five starts of hmmlearn, on one core", header, map(row, chosen(cases)))


def passes(chosen):
    """The symbols are uniformly random, which leaves the fewest prefixes to share."""
    shapes = {  # sequences, their length, symbols and states
        "2,000 sequences of 250, M = 20, K = 8": (2000, 250, 20, 8),
        "one sequence of 10⁶, M = 4, K = 4": (1, 10**6, 4, 4),
        "one sequence of 10⁵, M = 27, K = 32": (1, 10**5, 27, 32),
        "10⁴ sequences of 5, M = 3, K = 4": (10**4, 5, 3, 4),
    }
    names = "startprob", "transmat", "emissionprob"

    def iteration(data, hmm):
        counts = Counts(hmm.start, hmm.transition, hmm.emission).times(data.n_steps / hmm.n_states)
        prior = Counts(*map(np.ones_like, counts))
        objective = Objective.plain(Trellis(data), Emissions.of_symbols(data.alphabet), prior)
        ours, points = on_the_clock(partial(objective.evaluate, objective.pack(counts)[None]), 3)
        model = _peer(hmm.n_states, data, n_iter=1, init_params="")
        for name, before, own in zip(names, prior, counts, strict=True):
            vars(model).update({f"{name}_prior_": before, f"{name}_posterior_": before + own})
        theirs, _ = on_the_clock(partial(model.fit, *_column(data)))
        updated = Counts(*(getattr(model, f"{name}_posterior_") for name in names))
        assert_allclose(points.free_energy[0], -model.monitor_.history[-1], rtol=1e-9)
        assert_allclose(prior.flat() + points.expected[0], updated.flat(), rtol=1e-9)
        return theirs / ours

    def viterbi(data, hmm):
        model = CategoricalHMM(hmm.n_states, n_features=len(data.alphabet))
        model.startprob_, model.transmat_ = hmm.start, hmm.transition
        model.emissionprob_ = hmm.emission
        theirs, (best, _) = on_the_clock(partial(model.decode, *_column(data)))
        ours, paths = on_the_clock(partial(hmm.decode, data), 3)
        paths, codes = np.array(paths), data.codes.reshape(len(data), -1)
        steps = hmm.transition[paths[:, :-1], paths[:, 1:]], hmm.emission[paths, codes]
        assert_allclose(sum(np.log(p).sum() for p in (hmm.start[paths[:, 0]], *steps)), best, 1e-9)
        return theirs / ours

    def row(name):
        rng, (n, length, width, size) = np.random.default_rng(0), shapes[name]
        data = Sequences(rng.integers(width, size=(n, length)), alphabet=range(width))
        hmms = [random_hmm(size, width, rng) for _ in SEEDS]
        return name, *(with_error([f(data, h) for h in hmms], ".1f") for f in (iteration, viterbi))

    table(
        "hmmlearn's time over ours", ["data", "one iteration", "Viterbi"], map(row, chosen(shapes))
    )


def cores(chosen):
    cases = {
        "6,000 symbols": (partial(symbols, 1, 6000), 2),
        "300,000 symbols, any size": (partial(symbols, 1, 300_000), None),
        "5,000 sequences of 30, any size": (partial(symbols, 5000, 30, 12), None),
        "clickstreams": (partial(real.load, "clickstreams"), 8),
    }

    def row(name):
        data, size, runs = cases[name][0](), cases[name][1], []
        _fit(data, 2, n_jobs=2)
        for seed in SEEDS:
            fits = (partial(_fit, data, size, n_jobs=jobs, random_state=seed) for jobs in (1, 2))
            (one, serial), (two, parallel) = map(on_the_clock, fits)
            assert np.array_equal(serial.emission_posterior_, parallel.emission_posterior_)
            runs.append([one, two])
        one, two = np.transpose(runs)
        return name, f"{one.mean():.1f}", f"{two.mean():.1f}", with_error(one / two)

    header = ["data", "one core, s", "two, s", "ratio"]
    table("A second core, with equal results", header, map(row, chosen(cases)))


def first_fit(chosen):
    """`vbhmm fit` of the river. The first time, numba has compiled nothing yet."""

    def twice(root):
        with tempfile.TemporaryDirectory() as scratch:
            own = {"PYTHONPATH": f"{root}/src", "NUMBA_CACHE_DIR": scratch}
            environment = os.environ | own | {"PYTHONDONTWRITEBYTECODE": ""}
            run = partial(subprocess.run, env=environment, check=True, capture_output=True)
            run([sys.executable, "-m", "compileall", f"{root}/src"])
            command = [sys.executable, "-m", "vbhmm", "fit", CHECKOUT / "docs/examples/river.csv"]
            return [
                on_the_clock(partial(run, [*command, "--out", f"{scratch}/{n}"]))[0] for n in "ab"
            ]

    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        times = np.transpose([[twice(released), twice(CHECKOUT)] for _ in SEEDS])
    rows = (
        (name, f"{then.mean():.1f}", f"{now.mean():.1f}", with_error(now / then))
        for name, (then, now) in zip(("the first time", "later"), times, strict=True)
    )
    table(f"The river, beside {RELEASE}", ["fit", "then, s", "now, s", "now over then"], rows)


def growth(chosen):
    """Default fits of 3 states. The memory is the peak that Python's tracemalloc sees."""
    seed = FRESH + (1 - FRESH) % 3
    names = "levels", "pace", "trend", "cycle", "autocorrelation", "regular stays", "skew"
    cases = {
        "plain": lambda times: departures.plain(seed, 2000 * times),
        **{n: lambda times, n=n: departures.draw((n,), seed, 2000 * times) for n in names},
        "uneven visits": lambda times: truths.visits(seed, 100 * times),
        "covariates": lambda times: truths.covariates(seed, 6000 * times),
        "40 correlated channels": lambda times: truths.correlated((40, 40), seed, 1000 * times),
    }

    def cost(data):
        seconds, model = timed(partial(_fit, data, None))
        tracemalloc.start()
        _fit(data, None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak / 1e6, ", ".join([str(model.n_states_), *model.structure_])

    def row(name):
        few, many = (cases[name](times).data for times in (1, 10))
        _fit(few, None)
        small, large = cost(few), cost(many)
        ratios = (f"{large[at]:.1f} | {large[at] / small[at]:.1f}" for at in (0, 1))
        return name, f"{many.n_steps:,}", "; ".join(dict.fromkeys([small[2], large[2]])), *ratios

    header = ["truth", "steps", "fits", "CPU s", "over a tenth's", "MB", "over a tenth's"]
    table("Ten times the data", header, map(row, chosen(cases)))


TABLES = hmmlearn, passes, cores, first_fit, growth
