"""Default fits of correlated and of autoregressive measurements, beside hmmlearn and statsmodels.

    uv run --with statsmodels python benchmarks/regressions.py DIR

docs/performance.md lists the files in DIR. Times are on the clock, so the cores should be idle.
Every comparison asserts that our fit is no worse.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from answer import SAME, SEEDS, beside_hmmlearn, on_the_clock
from common import print_setup, table
from real_data import ratio
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

from vbhmm import VBHMM, Sequences, check


def correlated(n_steps):
    """Three states that last 25 steps, in three channels with a correlation of 0.85."""
    rng, states = np.random.default_rng(0), np.arange(n_steps) // 25 % 3
    noise = rng.multivariate_normal(np.zeros(3), np.where(np.eye(3), 1, 0.85), n_steps)
    return Sequences.from_channels(noise + 2 * np.eye(3)[states], "gaussian")


def covariances(folder):
    cases = [(f"{n:,} steps of 3 channels", correlated(n), 3) for n in (650, 6000, 40_000)]
    cases.append(
        ("geyser", Sequences.from_channels(pd.read_csv(folder / "geyser.csv"), "gaussian"), 2)
    )
    header = ["data", "states", "hmmlearn, s", "vbhmm, s", "ratio", "hmmlearn ends higher by, nats"]
    table("Beside five starts with a full covariance", header, (beside_hmmlearn(*c) for c in cases))


def lags(folder):
    rate = pd.read_csv(folder / "fedfunds.csv").rate.to_numpy()

    def row(size):
        runs = []
        for seed in SEEDS:
            np.random.seed(seed)  # noqa: NPY002 - statsmodels draws its starts from it
            peer = MarkovRegression(rate[1:], size, exog=rate[:-1], switching_variance=True)
            theirs, reached = on_the_clock(partial(peer.fit, search_reps=20))
            ours, model = on_the_clock(partial(VBHMM(size, lags=1, random_state=seed).fit, rate))
            highest = check(model, rate).criteria["log_likelihood"]
            # Their likelihood can grow without bound on tied values, so it is no yardstick.
            states = [None, *reached.smoothed_marginal_probabilities.argmax(axis=1).tolist()]
            known = VBHMM(size, lags=1, effort=0).fit(rate, states=states)
            assert model.free_energy_ < VBHMM().fit(rate, init=known).free_energy_ + SAME
            runs.append([theirs, ours, reached.llf, highest, model.score(rate)])
        theirs, ours, *found = np.transpose(runs)
        ranges = (" to ".join(dict.fromkeys(f"{x:.2f}" for x in (min(e), max(e)))) for e in found)
        return size, f"{theirs.mean():.2f}", f"{ours.mean():.2f}", ratio(theirs, ours), *ranges

    header = ["states", "statsmodels, s", "vbhmm, s", "ratio", "theirs", "`criteria`", "`score`"]
    table("The interest rate with one lag, beside 20 random starts", header, map(row, (2, 3)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_setup()
    VBHMM(2, lags=1).fit(correlated(6000)).decode(correlated(40))  # so that no compiling is timed
    for section in (covariances, lags):
        section(Path(sys.argv[1]))
