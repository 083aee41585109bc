"""Default fits of real data, for five seeds, beside five default starts of hmmlearn.

uv run python benchmarks/real_data.py DIR

DIR holds mvad.csv (McVicar and Anyadike-Danes 2002, as in the R package TraMineR) and
lambda_phage.fa (NCBI RefSeq NC_001416.1).
"""

import sys
from pathlib import Path

import numpy as np
from common import peer_free_energy, print_setup, table, timed

from vbhmm import VBHMM, read

SEEDS = range(5)


def race_hmmlearn(folder):
    mvad, phage = (
        read(folder / "mvad.csv", columns="Jul.93:Jun.99"),
        read(folder / "lambda_phage.fa"),
    )

    def row(name, data, n_states):
        fits = [
            timed(lambda seed=seed: VBHMM(n_states, random_state=seed).fit(data)) for seed in SEEDS
        ]
        ours, seconds = (
            [model.free_energy_ for _, model in fits],
            np.median([time for time, _ in fits]),
        )
        theirs, reached = timed(
            lambda: min(peer_free_energy(data, n_states, seed) for seed in SEEDS)
        )
        return (
            name,
            n_states,
            f"{min(ours):.1f} to {max(ours):.1f}",
            f"{reached:.1f}",
            f"{seconds:.1f}",
            f"{theirs:.1f}",
            f"{theirs / seconds:.1f}",
        )

    header = [
        "data",
        "K",
        "vbhmm, range over 5 seeds",
        "hmmlearn, best of 5",
        "vbhmm, s a fit",
        "hmmlearn, s for 5",
        "ratio",
    ]
    cases = [("mvad", mvad, 6), ("mvad", mvad, 8), ("phage", phage, 2), ("phage", phage, 4)]
    table("Free energy on real data, every prior 1", header, (row(*case) for case in cases))


if __name__ == "__main__":
    print_setup()
    race_hmmlearn(Path(sys.argv[1]))
