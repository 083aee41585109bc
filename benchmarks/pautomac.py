"""The competition's score on four of its problems, and two reasons why that is not the truth's."""

import gzip

import numpy as np
import real
from common import PRIORS, on_all_cores, table, timed, with_error
from scipy.special import log_softmax

from vbhmm import HMM, VBHMM, Sequences
from vbhmm.common.arrays import normalise
from vbhmm.optimize.descent import finish
from vbhmm.search import edits

AUTO = dict.fromkeys(PRIORS, "auto")
TEST_STRINGS = 1000  # distinct ones, as in the competition
TOO_FEW_STATES = "41"  # its fit has fewer than half as many as its machine


def _strings(name, part):
    """The machines decide when to stop, so each string gets an end symbol."""
    packed = real.path(f"pautomac/{name}.pautomac.{part}.gz").read_bytes()
    header, *lines = gzip.decompress(packed).decode().strip().splitlines()
    end = int(header.split()[1])
    ended = [[*map(int, line.split()[1:]), end] for line in lines]
    return Sequences(ended, alphabet=range(end + 1))


def _gap(model, test, true_log_probs):
    true, own = log_softmax(true_log_probs), log_softmax(model.log_prob(test))
    return np.exp(-np.exp(true) @ own) - np.exp(-np.exp(true) @ true)


def _drawn(truth, like, rng):
    """As many strings, less the few that would be longer than any of those."""
    longest, end = int(like.lengths.max()), like.alphabet[-1]
    rows = truth.sample(len(like), longest, rng).codes.reshape(-1, longest)
    return [tuple(row[: (row == end).argmax() + 1].tolist()) for row in rows if end in row]


def _gap_of_sampling(model, train, seed):
    """The model is now the truth, and a fit of new strings starts at it, so no search can fail."""
    truth, rng = model.hmm_, np.random.default_rng(seed)
    data, others = (_drawn(truth, train, rng) for _ in range(2))
    test = Sequences(list(dict.fromkeys(others))[:TEST_STRINGS], alphabet=train.alphabet)
    parameters = model.posterior_.parameters.without_exceptions()
    objective = parameters.objective(Sequences(data, alphabet=train.alphabet)).pruning(True)
    alive = objective.as_fit(objective.pack(parameters.fit) + 0.5)
    fitted = parameters.after(finish(objective, alive, 10, 0.5))
    return _gap(fitted.hmm(), test, truth.log_prob(test))


def _with_twins(model, train, seed):
    """Every state but the end is split. Under priors of ½, no entry dies as the twins part."""
    parameters, rng = model.posterior_.parameters.without_exceptions(), np.random.default_rng(seed)
    counts = parameters.posterior
    for state in reversed(range(model.n_states_ - 1)):
        counts = edits.split(parameters.emissions, counts, state, "emission", 1.0, rng)
    start = HMM(*map(normalise, counts))
    return VBHMM(max_iter=40, n_jobs=1, **dict.fromkeys(PRIORS, 0.5)).fit(train, init=start)


def _problem(name):
    train, test = _strings(name, "train"), _strings(name, "test")
    true = np.log(np.loadtxt(real.path(f"pautomac/{name}.pautomac_solution.txt.gz"), skiprows=1))
    seconds, model = timed(lambda: VBHMM(max_states=128, max_iter=30, n_jobs=1, **AUTO).fit(train))
    row = name, model.n_states_, f"{model.free_energy_:.0f}", f"{seconds:.0f}"
    by_sampling = np.quantile([_gap_of_sampling(model, train, s) for s in range(9)], [0, 0.5, 1])
    twinned = [_with_twins(model, train, seed) for seed in range(3 * (name == TOO_FEW_STATES))]
    return (
        *row,
        f"{_gap(model, test, true):.3f}",
        "{1:.3f} ({0:.3f} to {2:.3f})".format(*by_sampling),
        with_error([_gap(each, test, true) for each in twinned], ".3f"),
        with_error([each.free_energy_ - model.free_energy_ for each in twinned], ".0f"),
    )


def pautomac(chosen):
    header = ["problem", "states", "F̄", "CPU s", "gap", "gap from sampling alone"]
    header += ["gap with twins", "their F̄ is higher by"]
    table("PAutomaC", header, on_all_cores(_problem, chosen(["44", "21", "41", "1"])))


TABLES = (pautomac,)
