"""Fits of real data: beside the last release and hmmlearn, over seeds, and beside Markov chains.

uv run python benchmarks/real_data.py DIR [speed] [defaults] [seeds] [chains]

DIR holds mvad.csv (McVicar and Anyadike-Danes 2002, as in the R package TraMineR), pewee.txt
(Craig 1943, as in the R package march), lambda_phage.fa (NCBI RefSeq NC_001416.1) and the three
tables of biofam/ (Müller, Studer and Ritschard 2007, as in the R package seqHMM).
docs/performance.md lists the series of measurements and counts.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd
from common import UNIFORM, on_all_cores, peer_free_energy, print_setup, table, timed
from scipy.special import gammaln

from vbhmm import VBHMM, Sequences, read

RELEASE = "926c13f"
FILES = {
    "mvad": ("mvad.csv", {"columns": "Jul.93:Jun.99"}),
    "phage": ("lambda_phage.fa", {}),
    "pewee": ("pewee.txt", {}),
}
SERIES = {
    "nile": "volume:gaussian",
    "fedfunds": "rate:gaussian",
    "speed": "rt:gaussian",
    "geyser": "waiting:gaussian,duration:gaussian",
    "sp500": "ret:gaussian",
    "earthquakes": "count:poisson",
}
FILES_OF_SERIES = {name: (f"{name}.csv", {"channels": own}) for name, own in SERIES.items()}
CLICKS = {"clickstreams": ("msnbc323.txt", {})}
BIOFAM = ("married", "children", "left")
ROWS = [("mvad", 6), ("mvad", 8), ("phage", 2), ("phage", 4), ("pewee", 4)]
TIMED_SEEDS = range(3)


def load(folder, name):
    if name == "biofam":  # a symbol for each combination
        tables = (pd.read_csv(folder / name / f"{each}.csv") for each in BIOFAM)
        return Sequences(reduce(add, tables).to_numpy().tolist())
    file, options = (FILES | FILES_OF_SERIES | CLICKS)[name]
    return read(folder / file, **options)


def timed_fit(folder, name, n_states, **options):
    data = load(folder, name)
    VBHMM(1).fit(data)  # so that no import is timed
    seconds, model = timed(lambda: VBHMM(n_states, **options).fit(data))
    return seconds, model.free_energy_, model.n_states_


def released_fit(source, folder, name, n_states, seed):
    call = f"timed_fit(Path({str(folder)!r}), {name!r}, {n_states}, random_state={seed})"
    printed = subprocess.check_output(
        [sys.executable, "-c", f"from real_data import *; print(*{call})"],
        cwd=Path(__file__).parent,
        env=os.environ | {"PYTHONPATH": str(source)},
    )
    return tuple(map(float, printed.split()))


def ratio(these, those):
    each = np.divide(these, those)
    return f"{each.mean():.1f} ± {each.std(ddof=1) / len(each) ** 0.5:.1f}"


def speed(folder):
    """With every prior 1, so that both minimise the same free energy."""

    def row(name, size):
        data, runs = load(folder, name), []
        for seed in TIMED_SEEDS:
            peers = range(5 * seed, 5 * seed + 5)
            ours = timed_fit(folder, name, size, random_state=seed, **UNIFORM)[:2]
            theirs = timed(lambda peers=peers: min(peer_free_energy(data, size, s) for s in peers))
            runs.append([ours, theirs])
        seconds, reached = np.transpose(runs)
        assert reached[0].max() < reached[1].min() + 0.1
        lowest = (f"{each:.1f}" for each in reached.min(axis=1))
        return name, size, *lowest, f"{seconds[0].mean():.2f}", ratio(*seconds[::-1])

    header = ["data", "K", "F̄", "hmmlearn", "s a fit", "ratio to hmmlearn's 5 starts"]
    table("Every prior 1", header, (row(*each) for each in ROWS))


def defaults(folder):
    """What choosing the priors gains and costs, beside the release whose priors were fixed."""

    def row(source, name, size):
        runs = [
            [
                timed_fit(folder, name, size, random_state=seed),
                released_fit(source, folder, name, size, seed),
            ]
            for seed in TIMED_SEEDS
        ]
        seconds, reached, sizes = np.transpose(runs)
        ends = (
            f"{int(found[ends.argmin()])}, {ends.min():.1f}"
            for found, ends in zip(sizes, reached, strict=True)
        )
        times = f"{seconds[0].mean():.1f}", ratio(*seconds)
        return name, size or "chosen", *ends, f"{np.ptp(reached[0]):.1f}", *times

    header = ["data", "K", "states, F̄", "with fixed priors", "range of the seeds", "CPU s"]
    cases = [*ROWS, *((name, None) for name in (*SERIES, "mvad"))]
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        rows = (row(Path(scratch, "src"), *each) for each in cases)
        table("Default fits", [*header, "time over that with fixed priors"], rows)


def _one_seed(job):
    folder, name, size, structure, seed = job
    return timed_fit(folder, name, size, structure=structure, random_state=seed, n_jobs=1)[:2]


def seeds(folder):
    def row(name, size, structure):
        jobs = [(folder, name, size, structure, seed) for seed in range(10)]
        seconds, ends = np.transpose(on_all_cores(_one_seed, jobs))
        figures = ends.min(), np.ptp(ends), seconds.mean()
        return name, size or "chosen", structure, *(f"{each:.1f}" for each in figures)

    cases = [("clickstreams", 8, "auto"), ("clickstreams", 8, "plain"), ("mvad", None, "plain")]
    cases += [(name, None, "auto") for name in ("sp500", "pewee", "speed")]
    header = ["data", "K", "structure", "lowest F̄", "range", "CPU s a fit"]
    table("Ten seeds", header, (row(*case) for case in cases))


def chain_free_energy(data, order, prior):
    """The exact −log evidence. A sequence's first steps have shorter contexts, of their own."""
    after, n_symbols = defaultdict(Counter), len(data.alphabet)
    for codes in np.split(data.codes, data.offsets[1:]):
        row = codes.tolist()
        for step, symbol in enumerate(row):
            after[tuple(row[max(0, step - order) : step])][symbol] += 1
    counts = np.array([[each[symbol] for symbol in range(n_symbols)] for each in after.values()])
    totals = gammaln(counts.sum(axis=1) + n_symbols * prior) - gammaln(n_symbols * prior)
    return totals.sum() - (gammaln(counts + prior) - gammaln(prior)).sum()


def chains(folder):
    def row(name):
        data = load(folder, name)
        seconds, model = timed(lambda: VBHMM(max_states=64).fit(data))
        best = (
            min((chain_free_energy(data, order, a), order) for order in range(5) for a in priors)
            for priors in ([1.0], np.logspace(-2, 1, 13))
        )
        cells = (f"{value:.1f}, order {order}" for value, order in best)
        return name, model.n_states_, f"{model.free_energy_:.1f}", *cells, f"{seconds:.0f}"

    header = ["data", "states", "F̄", "chain, priors 1", "chain, its best prior", "CPU s"]
    table("Automatic priors, beside the best chain of order 0 to 4", header, map(row, FILES))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (speed, defaults, seeds, chains)}
    print_setup()
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]).resolve())
