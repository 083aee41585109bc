"""Synthetic truths with channels, clusters and groups: is their structure found?

uv run python benchmarks/richer.py [sizes] [clusters] [groups]

Every fit has the default arguments, and truth number i is drawn from seed i.
"""

import sys
import warnings

import numpy as np
from common import print_setup, random_hmm, table, timed

from vbhmm import HMM, VBHMM, Sequences

KINDS = ("categorical", "poisson", "gaussian")


def draw(rng, n_states, kinds, n_sequences, length):
    """A new truth's channels, and its paths. Nothing keeps its states apart but chance."""
    chain = random_hmm(n_states, 1, rng, stay=rng.choice([0.0, 0.5, 0.9]))
    states, channels = chain.sample_paths(n_sequences, length, rng)[1], []
    for kind in kinds:
        if kind == "categorical":
            edges = rng.dirichlet(np.full(5, 0.5), n_states).cumsum(axis=1)[states, :-1]
            channels.append((edges < rng.random((*states.shape, 1))).sum(axis=-1))
        elif kind == "poisson":
            channels.append(rng.poisson(rng.lognormal(1.5, 1, n_states)[states]))
        else:
            means, deviations = rng.normal(0, 2, n_states), rng.lognormal(0, 0.4, n_states)
            channels.append(rng.normal(means[states], deviations[states]))
    return np.array(channels, float), states


def with_gaps(rng, kinds, channels):
    """A tenth of each channel is missing."""
    names = [f"{kind} {place}" for place, kind in enumerate(kinds)]
    values = np.where(rng.random(channels.shape) < 0.1, np.nan, channels)
    return Sequences.from_channels(
        dict(zip(names, values, strict=True)), dict(zip(names, kinds, strict=True))
    )


def share(hits):
    mean = np.mean(hits)
    return f"{sum(hits)} of {len(hits)} ({mean:.0%} ± {np.sqrt(mean * (1 - mean) / len(hits)):.0%})"


def sizes():
    def row(seed):
        rng = np.random.default_rng(seed)
        n_states, length = 2 + seed % 5, (20, 1000)[seed % 2]
        kinds = rng.choice(KINDS, rng.integers(2, 4), replace=False).tolist()
        channels, states = draw(rng, n_states, kinds, 1000 * n_states // length, length)
        data = with_gaps(rng, kinds, channels)
        seconds, model = timed(lambda: VBHMM().fit(data))
        informed = VBHMM().fit(data, init=VBHMM(n_states, effort=0).fit(data, states=states))
        above = f"{informed.free_energy_ - model.free_energy_:.1f}"
        return seed, " ".join(kinds), length, n_states, model.n_states_, above, f"{seconds:.0f}"

    header = [
        "truth",
        "channels",
        "length",
        "states",
        "found",
        "from the true paths, nats higher",
        "CPU s",
    ]
    rows = table("1,000 steps for each state", header, map(row, range(30)))
    print("\nThe size is found in", share([each[3] == each[4] for each in rows]))


def clusters():
    def row(seed):
        rng = np.random.default_rng(seed)
        n_clusters, kinds = 1 + seed % 4, rng.choice(KINDS, 1 + seed % 2, replace=False).tolist()
        own = rng.integers(2, 4, n_clusters).tolist()
        parts = [draw(rng, size, kinds, rng.integers(60, 140), 20)[0] for size in own]
        data = with_gaps(rng, kinds, np.concatenate(parts, axis=1))
        seconds, model = timed(lambda: VBHMM(n_clusters="auto").fit(data))
        found = np.bincount(model.cluster_of_state_).tolist()
        return seed, " ".join(kinds), n_clusters, len(found), own, found, f"{seconds:.0f}"

    header = ["truth", "channels", "clusters", "found", "their states", "found", "CPU s"]
    rows = table("60 to 140 sequences of 20 in each cluster", header, map(row, range(20)))
    print("\nThe number of clusters is found in", share([each[2] == each[3] for each in rows]))


def groups():
    def row(seed):
        rng = np.random.default_rng(seed)
        n_states, n_groups, n = 2 + seed % 3, 2 + seed % 2, (10, 50, 250, 1000)[seed // 6 % 4]
        truth = random_hmm(n_states, 6, rng)
        moves = truth.transition.copy()
        moves[0] = 0.7 * moves[0] + 0.3 * np.eye(n_states)[1]
        found = []
        for last in (truth, HMM(truth.start, moves, truth.emission)):
            hmms = [truth] * (n_groups - 1) + [last]
            data = [row for hmm in hmms for row in hmm.sample(n, 15, rng)]
            model = VBHMM(n_states).fit(data, groups=np.repeat(range(n_groups), n))
            found.append(len(model.differing_rows_))
        return seed, n_groups, n, n_states + 1, *found

    header = ["truth", "groups", "sequences each", "rows", "said to differ", "if one does"]
    rows = table("Sequences of 15, with 6 symbols", header, map(row, range(48)))
    n_rows, n_wrong = np.sum([each[3:5] for each in rows], axis=0)
    print(f"\nOf {n_rows} rows that do not differ, {n_wrong} are said to.")
    for n in sorted({each[2] for each in rows}):
        print(f"A change is seen with {n} each:", share([r[5] > 0 for r in rows if r[2] == n]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    sections = {each.__name__: each for each in (sizes, clusters, groups)}
    print_setup()
    for section in sys.argv[1:] or sections:
        sections[section]()
