"""Does a default fit find the size of a simulated truth, and do its intervals cover it?"""

from functools import partial
from itertools import combinations

import departures
import numpy as np
import pandas as pd
import truths
from common import SAME, fresh, from_paths, on_all_cores, share, table, timed, with_error
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from truths import random_hmm

from vbhmm import HMM, VBHMM, Sequences, read

_PAIRS = list(combinations(departures.COMBINED, 2))


def _two_departures(seed):
    return departures.draw(_PAIRS[seed // 3 % len(_PAIRS)], seed)


# How each row's truths are drawn, and their number.
TRUTHS = {
    "plain": (departures.plain, 100),
    **{name: (partial(departures.draw, (name,)), 20) for name in departures.SINGLE},
    "two departures": (_two_departures, 63),
    "uneven visits": (truths.visits, 40),
    "covariates": (truths.covariates, 42),
    "one lag": (partial(truths.one_channel, "gaussian", truths.lagged, lags=1), 20),
    "3 correlated channels": (partial(truths.correlated, (3, 3)), 20),
    "31 to 120 correlated channels": (partial(truths.correlated, (31, 120)), 20),
    "negative binomial": (partial(truths.one_channel, "negative-binomial", truths.counts), 20),
    "Student's t": (partial(truths.one_channel, "student", truths.heavy_tails), 20),
    "gamma with zeros": (partial(truths.one_channel, "gamma", truths.amounts), 20),
    "von Mises": (partial(truths.one_channel, "von-mises", truths.angles), 20),
    "symbols": (truths.symbols, 42),
    "mixed scales": (truths.mixed_scales, 60),
    **{f"overlapping, {kind}": (partial(truths.overlapping, kind), 40) for kind in truths.KINDS},
}


def _covered(model, truth, method):
    """The share of the intervals that hold the true value: of the emissions, and of the moves."""
    counts = np.zeros((truth.size, truth.size))
    np.add.at(counts, (np.concatenate(model.decode(truth.data)), np.concatenate(truth.states)), 1)
    true, hits = linear_sum_assignment(-counts)[1], ([], [])
    is_angle = any(outcome == "concentration" for _, outcome in truth.emission)
    for row in model.credible_intervals(method=method).itertuples():
        key = getattr(row, "channel", None), row.outcome
        if row.parameter == "emission" and key in truth.emission:
            value = truth.emission[key][true[row.state]]
            if is_angle and row.outcome == "mean":
                value = row.lower + (value - row.lower) % (2 * np.pi)
            hits[0].append(row.lower <= value <= row.upper)
        elif row.parameter in ("transition", "rate") and truth.moves is not None:
            hits[1].append(
                row.lower <= truth.moves[true[row.state], true[row.outcome]] <= row.upper
            )
    assert hits[0] or not truth.emission, "no interval has the name of a true value"
    return [100 * np.mean(each) if each else np.nan for each in hits]


def _trial(draw, seed):
    truth = draw(seed)
    data, size, options = truth.data, truth.size, truth.options | {"n_jobs": 1}
    seconds, model = timed(lambda: VBHMM(**options).fit(data))
    plain = VBHMM(structure="plain", effort=0, **options).fit(data) if model.structure_ else model
    found = {"size": model.n_states_ == size, "plain": plain.n_states_ == size, "seconds": seconds}
    found |= {"structure": " + ".join(model.structure_) or "none", "missed": False}
    if not found["size"]:
        paths = [path.tolist() for path in truth.states]
        found["missed"] = from_paths(data, size, paths, **options) < model.free_energy_ - SAME
        model = VBHMM(size, **options).fit(data)
    covered = [np.nan] * 4
    if truth.emission or truth.moves is not None:
        covered = _covered(model, truth, "corrected") + _covered(model, truth, "vb")
    return found | dict(zip(("emissions", "moves", "e", "m"), covered, strict=True))


def sizes(chosen):
    """Where the size is wrong, the intervals are those of a fit that is told it."""

    def row(name):
        draw, number = TRUTHS[name]
        found = pd.DataFrame(on_all_cores(partial(_trial, draw), fresh(number)))
        usual = found.structure.value_counts()
        return (
            *(name, share(found["size"]), found.plain.sum(), found.missed.sum()),
            f"{usual.index[0]}: {usual.iloc[0]}",
            *(with_error(each, ".0f") for each in (found.emissions, found.moves)),
            with_error(found[["e", "m"]].mean(axis=1), ".0f"),
            f"{found.seconds.median():.1f}",
        )

    header = ["truths", "size found", "by a plain fit", "the search's fault", "usual structure"]
    header += ["% of emissions covered", "% of moves", "% uncorrected", "median CPU s"]
    table("Simulated truths", header, map(row, chosen(TRUTHS)))


def _clusters(seed):
    rng = np.random.default_rng(seed)
    number, kinds = 1 + seed % 4, rng.choice(truths.KINDS, 1 + seed % 2, replace=False).tolist()
    sizes = rng.integers(2, 4, number)
    parts = [truths.mixed_channels(rng, size, kinds, rng.integers(60, 140), 20) for size in sizes]
    data = truths.as_channels(rng, kinds, np.concatenate(parts, axis=1))
    return len(set(VBHMM(n_clusters="auto", n_jobs=1).fit(data).cluster_of_state_)) == number


def _groups(moved, n_sequences, seed):
    rng, size, n_groups = np.random.default_rng(seed), 2 + seed % 3, 2 + seed % 2
    truth = random_hmm(size, 6, rng)
    moves = truth.transition.copy()
    moves[0] = (1 - moved) * moves[0] + moved * np.eye(size)[1]
    hmms = [truth] * (n_groups - 1) + [HMM(truth.start, moves, truth.emission)]
    data = [row for hmm in hmms for row in hmm.sample(n_sequences, 15, rng)]
    groups = np.repeat(range(n_groups), n_sequences)
    return bool(VBHMM(size, n_jobs=1).fit(data, groups=groups).differing_rows_)


def _arms(structure, seed):
    frame = truths.visit_log(np.random.default_rng(seed), 2, 200, (1.0, 2.0))[0]
    data = read(frame, id="id", time="time", channels="x", group="arm")
    return bool(VBHMM(structure=structure, n_jobs=1).fit(data).differing_rows_)


def groups(chosen):
    rows = {
        "clusters: 1 to 4, and their number is found": (_clusters, 20),
        "groups that are alike are said to differ": (partial(_groups, 0, 250), 24),
        **{
            f"groups of {n} sequences that differ are said to": (partial(_groups, 0.3, n), 12)
            for n in (50, 250, 1000)
        },
        "arms that are alike are said to differ": (partial(_arms, "auto"), 30),
        "arms that are alike are said to differ by a plain fit": (partial(_arms, "plain"), 30),
    }
    found = (
        (name, share(on_all_cores(rows[name][0], fresh(rows[name][1])))) for name in chosen(rows)
    )
    table("Clusters and groups", ["question", "truths"], found)


def _driven(seed, per_state, length, changes):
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


def _effects(layout, seed):
    data, covariates, slopes = _driven(seed, *layout)
    size = slopes.shape[1]
    seconds, model = timed(lambda: VBHMM(n_jobs=1).fit(data, transition_covariates=covariates))
    found = {"is_found": model.n_states_ == size, "seconds": seconds}
    if not found["is_found"]:
        model = VBHMM(size, n_jobs=1).fit(data, transition_covariates=covariates)
    effects = model.transition_effects().dropna(subset="covariate")  # its states go by their means
    is_dose = effects.covariate == "dose"
    truth = slopes[effects.state.fillna(-1).astype(int) + 1, effects.outcome] * is_dose
    covers = (effects.lower <= truth) & (truth <= effects.upper)
    is_clear = effects.groupby("covariate").is_clear.any()
    found |= {"covers": covers[is_dose].mean(), "idle": 1 - covers[~is_dose].mean()}
    return found | {"found": is_clear["dose"], "false": is_clear.drop("dose").mean()}


def transition_covariates(chosen):
    # For each state, so many sequences of so many steps; and whether covariates change within one.
    layouts = {"for each step": (1, 300, True), "for each sequence of 10 steps": (30, 10, False)}

    def row(name):
        trials = pd.DataFrame(on_all_cores(partial(_effects, layouts[name]), fresh(20)))
        shares = (with_error(100 * trials[each], ".1f") for each in ("covers", "idle", "false"))
        seconds = f"{trials.seconds.median():.1f}"
        return name, share(trials.is_found), share(trials.found), *shares, seconds

    header = ["covariates", "size found", "dose called clear", "% of its effects covered"]
    header += ["% of idle intervals without 0", "% of idle covariates called clear", "median CPU s"]
    table("Transition covariates", header, map(row, chosen(layouts)))


TABLES = sizes, groups, transition_covariates
