"""The PAutomaC competition's problems, all with one setting.

uv run python benchmarks/pautomac.py DIR [PROBLEM ...]

DIR holds N.pautomac.train.gz, N.pautomac.test.gz and N.pautomac_solution.txt.gz (Verwer, Eyraud
and de la Higuera 2012, 2014). They are for academic research only.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from common import AUTO, print_setup, table, timed
from scipy.special import log_softmax

from vbhmm import VBHMM, Sequences

SETTING = {"max_states": 128, "max_iter": 30} | AUTO


def strings(path):
    """The machines decide when to stop, so each string gets an end symbol."""
    header, *lines = gzip.decompress(path.read_bytes()).decode().strip().splitlines()
    end = int(header.split()[1])
    ended = [[*map(int, line.split()[1:]), end] for line in lines]
    return Sequences(ended, alphabet=range(end + 1))


def row(folder, problem):
    train, test = (strings(folder / f"{problem}.pautomac.{part}.gz") for part in ("train", "test"))
    seconds, model = timed(lambda: VBHMM(**SETTING).fit(train))
    true = np.loadtxt(folder / f"{problem}.pautomac_solution.txt.gz", skiprows=1)
    true /= true.sum()
    best = np.exp(-true @ np.log(true))
    scores = (log_softmax(model.log_prob(test, average=average)) for average in (True, False))
    return (
        problem,
        model.n_states_,
        f"{model.free_energy_:.0f}",
        f"{seconds:.0f}",
        *(f"{np.exp(-true @ q) - best:.3f}" for q in scores),
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    problems = sys.argv[2:] or sorted(
        int(path.name.partition(".")[0]) for path in folder.glob("*.train.gz")
    )
    print_setup()
    header = ["problem", "states found", "free energy", "CPU s", "gap", "gap without averaging"]
    table("PAutomaC", header, (row(folder, problem) for problem in problems))
