"""Score every size on the same data sets: by F̄, by the likelihood and by the exact evidence."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.sequences import Sequences
from vbhmm.inference.trellis import Trellis
from vbhmm.replication.experiments.exact_bayes import estimate_cell
from vbhmm.replication.experiments.lockstep import PausingVBHMM, in_lockstep
from vbhmm.replication.experiments.predictive import maximum_likelihood
from vbhmm.replication.experiments.prior_study import as_hmm
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.plan.cells import Cell, CellBatch, search_root, seed_for
from vbhmm.replication.stored.npz import Arrays

_LIKELIHOOD_SEARCHES = 3  # on few sequences the likelihood has many local maxima


def score_sizes(batch: CellBatch, particles: int, runs: int) -> Arrays:
    """Each score as (data sets, sizes), cell after cell. `log_evidence` has a last axis of runs."""
    scores = {
        "free_energy": lambda cell, data, rng: _free_energies(cell.K, data, rng, **cell.learner()),
        "default_free_energy": lambda cell, data, rng: _free_energies(cell.K, data, rng),
        "log_likelihood": _highest_likelihoods,
    }
    cases = [
        (cell, label, data)
        for cell in batch.cells
        for label, data in zip(
            cell.sample.data_sets(), data_sets(cell.sample, draw(cell.sample)), strict=True
        )
    ]
    stored = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*a larger max_states")  # it is a choice like any other
        for name, score in scores.items():
            work = [partial(score, cell, data, _rng(cell, name, at)) for cell, at, data in cases]
            stored[name] = np.array(in_lockstep(work))
    exact = [_evidence(cell, particles, runs) for cell in batch.cells]
    stored["log_evidence"], stored["doubts"] = map(np.concatenate, zip(*exact, strict=True))
    # One state leaves nothing hidden, so its bound is the evidence itself.
    stored["log_evidence"][:, 0] = -stored["free_energy"][:, :1]
    return stored


def _rng(cell: Cell, score: str, label: tuple[int, int]) -> np.random.Generator:
    return np.random.default_rng(seed_for(search_root(cell), "sizes", score, cell.name, *label))


def _free_energies(
    largest: int, data: Sequences, rng: np.random.Generator, **learner: Any
) -> list[float]:
    """As the library finds them when it chooses the size, with NaN where it stopped short."""
    model = PausingVBHMM(max_states=largest, random_state=rng, structure="plain", **learner).fit(
        data
    )
    return [model.free_energy_by_size_.get(size, np.nan) for size in range(1, largest + 1)]


def _highest_likelihoods(cell: Cell, data: Sequences, rng: np.random.Generator) -> Floats:
    trellis, priors, seen = Trellis(data), cell.priors(), data.counts > 0
    searches = [
        maximum_likelihood(trellis, priors, cell.K, rng) for _ in range(_LIKELIHOOD_SEARCHES)
    ]
    each = np.array([[as_hmm(fit).log_prob(data)[seen] for fit in fits] for fits in searches])
    return (each @ data.counts[seen]).max(axis=0)


def _evidence(cell: Cell, particles: int, runs: int) -> tuple[Floats, np.ndarray]:
    """The runs' log Z and the doubts about them. Those of one state are left blank."""
    count = len(cell.sample.data_sets())
    sizes = [{"log_evidence": np.full((count, runs), np.nan), "doubts": np.full(count, "")}]
    sizes += [estimate_cell(replace(cell, K=K), particles, runs) for K in range(2, cell.K + 1)]
    log_evidence, doubts = (np.stack([each[key] for each in sizes], axis=1) for key in sizes[0])
    return log_evidence, doubts
