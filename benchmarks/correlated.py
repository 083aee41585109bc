"""Many correlated channels: on simulated truths, and beside hmmlearn.

python benchmarks/correlated.py [SECTION ...]
"""

import resource
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import (
    FRESH,
    matched,
    on_all_cores,
    print_setup,
    share,
    sticky_path,
    table,
    timed,
    with_error,
)
from hmmlearn.hmm import GaussianHMM

from vbhmm import VBHMM


def drawn(rng, size, n_channels, n_steps, decay):
    """Each state adds factors of its own to some that all have. Their strengths fall as a power of
    their number, so no covariance is exactly of low rank."""
    states, values = (
        sticky_path(n_steps, size, rng.uniform(0.93, 0.99), rng),
        np.empty((n_steps, n_channels)),
    )
    strengths = np.arange(1, n_channels + 1.0) ** -decay
    common = rng.normal(size=(n_channels, n_channels)) * strengths
    noise, means, covariances = (
        rng.uniform(0.3, 2, n_channels),
        rng.normal(0, 0.1, (size, n_channels)),
        [],
    )
    for state, mean in enumerate(means):
        own = 0.6 * rng.normal(size=(n_channels, n_channels)) * strengths
        covariances.append(common @ common.T + own @ own.T + np.diag(noise))
        values[states == state] = rng.multivariate_normal(
            mean, covariances[-1], (states == state).sum()
        )
    return values.round(2), states, means, np.array(covariances)


def _one_truth(seed):
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    n_channels, n_steps = rng.integers(31, 121), 1000 * size
    values, states, means, covariances = drawn(rng, size, n_channels, n_steps, rng.uniform(0.7, 2))
    values[rng.random(values.shape) < 0.01 * (seed % 2)] = np.nan
    model = VBHMM(n_jobs=1).fit(values, [n_steps])
    order, right = matched(model.decode(values, [n_steps])[0], states)
    if model.n_states_ != size:
        return model.covariance_, False, right, 0.0, 0.0, 0.0
    sds, rows = (
        np.sqrt(covariances.diagonal(0, 1, 2)),
        model.credible_intervals().dropna(subset="channel"),
    )
    correlations = (covariances / sds[:, None] / sds[..., None])[:, *np.triu_indices(n_channels, 1)]
    hits = []
    for name, truth in (("mean", means), ("sd", sds), ("correlation", correlations)):
        own = rows[rows.outcome.str.startswith(name)]
        lower, upper = own[["lower", "upper"]].to_numpy().T.reshape(2, size, -1)[:, order]
        hits.append(((lower < truth) & (truth < upper)).mean())
    return model.covariance_, True, right, *hits


def truths():
    """A wrong size counts as a miss of all. Half of the truths lack a hundredth of their values."""
    forms, sizes, *shares = zip(*on_all_cores(_one_truth, range(FRESH, FRESH + 40)), strict=True)
    header = [
        "forms",
        "size found",
        "% of steps right",
        "% of means covered",
        "sds",
        "correlations",
    ]
    row = (
        dict(Counter(forms)),
        share(sizes),
        *(with_error(100 * np.array(each), ".1f") for each in shares),
    )
    table("Truths of 2 to 4 states and 31 to 120 channels", header, [row])


def _large(seed):
    """With a seed it is one start of hmmlearn. Each fit has a process, for its peak of memory."""
    values, states, *_ = drawn(np.random.default_rng(FRESH), 6, 100, 50_000, 1.0)
    if seed is None:
        seconds, model = timed(lambda: VBHMM(n_jobs=1).fit(values, [len(values)]))
        name, path = (
            f"vbhmm: {model.n_states_} states, {model.covariance_}",
            model.decode(values, [len(values)])[0],
        )
    else:
        seconds, model = timed(
            lambda: GaussianHMM(6, "full", n_iter=100, tol=1.0, random_state=seed).fit(values)
        )
        name, path = f"hmmlearn, start {seed}", model.predict(values)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (
        30 if sys.platform == "darwin" else 20
    )
    return name, f"{100 * matched(path, states)[1]:.2f}", f"{seconds:.0f}", f"{peak:.2f}"


def hmmlearn():
    """It is told the size, and we are not."""
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        rows = pool.map(_large, [None, *range(5)])
        table(
            "100 channels, 50,000 steps, 6 states", ["fit", "% of steps right", "CPU s", "GB"], rows
        )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (truths, hmmlearn)}
    print_setup()
    for section in sys.argv[1:] or sections:
        sections[section]()
