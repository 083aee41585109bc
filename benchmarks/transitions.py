"""Covariates on the start and the moves: synthetic truths, and the elk beside a published fit.

    uv run python benchmarks/transitions.py [DIR]

docs/performance.md lists the files in DIR. Every fit has the default arguments. Truth number i is
drawn from seed i, and has 2 to 4 states that last about 10 steps. Their means lie 2 to 4 apart,
with sds of 0.5 to 1, and one value in twenty is missing. A dose has a standard normal effect on
each log-odds. A second number and a label with three levels have none.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_setup, random_hmm, table, timed
from richer import share
from scipy.special import softmax

from vbhmm import VBHMM, Sequences, check, read

N_TRUTHS = 20
# For each state, so many sequences of so many steps; and whether the covariates change within one.
LAYOUTS = {
    "for each step, in sequences of 300": (1, 300, True),
    "for each sequence of 10 steps": (30, 10, False),
}
PUBLISHED = -1884.8, (-0.360, 1.078)  # from the guide of the R package moveHMM


def drawn(seed, per_state, length, changes):
    """The data, their covariates, and the true effect on the start and on each move."""
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    chain, shape = random_hmm(size, 1, rng, stay=0.85), (per_state * size, length)
    intercepts = np.log(np.vstack([chain.start, chain.transition]))
    slopes = rng.normal(size=intercepts.shape) * (1 - np.eye(size)[[0, *range(size)]])
    own = shape if changes else shape[:1]
    covariates = {"dose": rng.normal(size=own), "idle number": rng.normal(size=own)}
    covariates["idle label"] = rng.choice(list("abc"), own)
    dose = np.broadcast_to(covariates["dose"].reshape(shape[0], -1), shape)
    states, row = np.empty(shape, int), np.zeros(shape[0], int)
    for step in range(length):
        below = softmax(intercepts[row] + slopes[row] * dose[:, step, None], axis=1).cumsum(axis=1)
        states[:, step] = (below[:, :-1] < rng.random((shape[0], 1))).sum(axis=1)
        row = 1 + states[:, step]
    means, deviations = rng.uniform(2, 4, size).cumsum(), rng.uniform(0.5, 1, size)
    values = rng.normal(means[states], deviations[states])
    values[rng.random(shape) < 0.05] = np.nan
    return Sequences.from_channels({"x": values}, padded=False), covariates, slopes


def trial(seed, layout):
    data, covariates, slopes = drawn(seed, *layout)
    size = slopes.shape[1]
    seconds, model = timed(lambda: VBHMM().fit(data, transition_covariates=covariates))
    found = {"is_found": model.n_states_ == size, "seconds": seconds}
    if not found["is_found"]:
        model = VBHMM(size).fit(data, transition_covariates=covariates)
    effects = model.transition_effects().dropna(subset="covariate")  # its states go by their means
    is_dose = effects.covariate == "dose"
    truth = slopes[effects.state.fillna(-1).astype(int) + 1, effects.outcome] * is_dose
    covers = (effects.lower <= truth) & (truth <= effects.upper)
    is_clear = effects.groupby("covariate").is_clear.any()
    found |= {"covers": covers[is_dose].mean(), "idle": 1 - covers[~is_dose].mean()}
    return found | {"found": is_clear["dose"], "false": is_clear.drop("dose").mean()}


def row(name):
    trials = pd.DataFrame([trial(seed, LAYOUTS[name]) for seed in range(N_TRUTHS)])
    shares = (
        f"{trials[p].mean():.1%} ± {trials[p].sem():.1%}" for p in ("covers", "idle", "false")
    )
    sizes, doses = (share(trials[each].tolist()) for each in ("is_found", "found"))
    return name, sizes, *shares, doses, f"{trials.seconds.mean():.1f}"


def elk(path):
    channels = "step:gamma,angle:von-mises"
    data = read(path, id="ID", time="day", channels=channels, transition_covariates="dist_water")
    model, deviation = VBHMM(2).fit(data), pd.read_csv(path).dist_water.std()
    rows = [
        (
            "highest log-likelihood",
            PUBLISHED[0],
            f"{check(model, data).criteria['log_likelihood']:.1f}",
        )
    ]
    rows.append(("at the posterior mean", "", f"{model.score(data):.1f}"))
    effects = (
        model.transition_effects().query("parameter == 'transition'").dropna(subset="covariate")
    )
    for each, slope in zip(effects.itertuples(), PUBLISHED[1], strict=True):
        mean, lower, upper = deviation * np.array([each.mean, each.lower, each.upper])
        ours = f"{mean:.2f} ({lower:.2f} to {upper:.2f})"
        rows.append((f"slope from state {each.state}, for one sd", slope, ours))
    table("The elk, with two states", ["", "published", "vbhmm"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print_setup()
    for folder in sys.argv[1:]:
        elk(Path(folder) / "elk.csv")
    header = ["covariates", "size found", "intervals cover the dose's effects"]
    header += ["idle intervals without 0", "idle covariates called clear", "dose called clear"]
    table("Transition covariates", [*header, "CPU s"], map(row, LAYOUTS))
