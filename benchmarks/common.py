"""Shared by the benchmarks: timing, hmmlearn set up as our peer, and Markdown tables."""

import logging
import os
import platform
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version

import numpy as np
from hmmlearn.vhmm import VariationalCategoricalHMM
from scipy import stats
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

from vbhmm import HMM, Sequences

threadpool_limits(1)  # of BLAS and OpenMP
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
AUTO = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), "auto")
UNIFORM = dict.fromkeys(AUTO, 1.0)  # as hmmlearn gets them, where free energies are compared
FRESH = int(os.environ.get("FIRST_SEED", 2000))  # the searches were developed on lower seeds
PEER_NAMES = ("startprob", "transmat", "emissionprob")


def timed(call, repeats=1, clock=time.process_time):
    """The median CPU time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        began = clock()
        result = call()
        times.append(clock() - began)
    return float(np.median(times)), result


def column(data: Sequences):
    return data.codes.astype(np.int64)[:, None], data.lengths


def peer(n_states, n_symbols, **options):
    return VariationalCategoricalHMM(
        n_states, n_features=n_symbols, implementation="scaling", **options
    )


def peer_free_energy(data, n_states, seed, priors=(1.0, 1.0, 1.0), **options):
    """One run of hmmlearn from its own random start."""
    named = {f"{name}_prior": prior for name, prior in zip(PEER_NAMES, priors, strict=True)}
    model = peer(n_states, len(data.alphabet), random_state=seed, **named, **options)
    return -model.fit(*column(data)).monitor_.history[-1]


def set_dirichlets(model, prior, posterior):
    for name, before, after in zip(PEER_NAMES, prior, posterior, strict=True):
        setattr(model, f"{name}_prior_", before.copy())
        setattr(model, f"{name}_posterior_", after.copy())
    return model


def random_hmm(n_states, n_symbols, rng, stay=0.5):
    moves = stay * np.eye(n_states) + (1 - stay) * rng.dirichlet(np.ones(n_states), n_states)
    return HMM(np.full(n_states, 1 / n_states), moves, rng.dirichlet(np.ones(n_symbols), n_states))


def table(title, header, rows):
    """Prints each row as soon as it is known, and returns them all."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    done = []
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
        done.append(row)
    return done


def print_setup():
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "hmmlearn"))
    print(f"{platform.machine()}, Python {platform.python_version()}, {packages}")


def on_all_cores(work, cases):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, cases))


def share(hits):
    return f"{sum(hits)} of {len(hits)}"


def with_error(values, spec=".2f"):
    return f"{np.mean(values):{spec}} ± {stats.sem(values):{spec}}"


def in_r(script, *arguments):
    """Return the numbers that it prints."""
    command = ["Rscript", "-e", script, *map(str, arguments)]
    return np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)


def matched(path, states):
    """Return the fitted state that goes with each true one, and the share of steps that agree."""
    counts = np.zeros((states.max() + 1, max(path.max(), states.max()) + 1))
    np.add.at(counts, (states, path), 1)
    rows, columns = linear_sum_assignment(-counts)
    return columns, counts[rows, columns].sum() / len(path)


def sticky_path(n_steps, size, stay, rng):
    return ((rng.random(n_steps) > stay) * rng.integers(1, size, n_steps)).cumsum() % size
