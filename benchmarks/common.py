"""Shared by the benchmarks: timing, other processes, and Markdown tables.

Each table is a function of `chosen`, which picks the rows that were asked for by their names.
"""

import logging
import os
import subprocess
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from vbhmm import VBHMM

threadpool_limits(1)  # of BLAS and OpenMP
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
warnings.simplefilter("ignore", UserWarning)
FRESH = int(os.environ.get("FIRST_SEED", 2000))  # the searches were developed on lower seeds
SAME = 1.0  # nats; the search takes two optima that are so close for one
PRIORS = "start_prior", "transition_prior", "emission_prior"


def timed(call, repeats=1, clock=time.process_time):
    """The median CPU time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        began = clock()
        result = call()
        times.append(clock() - began)
    return float(np.median(times)), result


def table(title, header, rows):
    """Prints each row as soon as it is known, and returns them all."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    done = []
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
        done.append(row)
    return done


def on_all_cores(work, cases):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, cases))


def in_r(script, *arguments):
    """Return the numbers that it prints."""
    command = ["Rscript", "-e", script, *map(str, arguments)]
    return np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)


def fresh(number):
    return range(FRESH, FRESH + number)


def share(hits):
    return f"{np.sum(hits)} of {len(hits)}"


def with_error(values, spec=".2f"):
    """The mean and its standard error, of those that are not NaN."""
    values = np.asarray(values, float)
    if not len(values := values[~np.isnan(values)]):
        return ""
    return f"{values.mean():{spec}} ± {stats.sem(values):{spec}}"


def from_paths(data, size, paths, side=None, **options):
    """The free energy at the end of a descent from these paths, with no search."""
    side = side or {}
    known = VBHMM(size, structure="plain", effort=0, **options).fit(data, states=paths, **side)
    return VBHMM(size, **options).fit(data, init=known, **side).free_energy_
