"""How near the search comes to the best optimum: over seeds, and from the truth."""

from functools import partial

import numpy as np
import real
import truths
from common import on_all_cores, share, table, timed

from vbhmm import HMM, VBHMM
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import finish
from vbhmm.optimize.objective import Objective
from vbhmm.replication.estimates.slopes import rows_by_cell
from vbhmm.replication.experiments.sampling import data_sets, draw
from vbhmm.replication.plan.scope import predict, reasons_out_of_scope
from vbhmm.replication.resources import REFERENCE
from vbhmm.replication.stored.tables import Run
from vbhmm.search import edits

_STUDIED = {"transition_prior": 0.1, "emission_prior": 1, "start_prior": 1, "start": "first"}
LEARNERS = {
    "a small prior, 3 states": _STUDIED | {"n_states": 3, "effort": 0},
    "a small prior, 4 states": _STUDIED | {"n_states": 4, "effort": 0},
    "a small prior, any size": _STUDIED,
    "a small prior for the moves alone": {"transition_prior": 0.1, "start": "first"},
}


def _one_seed(name, size, seed):
    data = real.prose() if name == "prose" else real.load(name)
    seconds, model = timed(lambda: VBHMM(size, random_state=seed, n_jobs=1).fit(data))
    return model.free_energy_, seconds, ", ".join([str(model.n_states_), *model.structure_])


def seeds(chosen):
    """The search was not developed on the first two."""
    sizes = {"prose": 8, "pairs": None, "muskox": None, "clickstreams": 8, "returns": None}
    sizes |= {"tags": 8, "mvad": None}

    def row(name):
        found = sorted(on_all_cores(partial(_one_seed, name, sizes[name]), range(10)))
        ends, seconds, fits = map(np.array, zip(*found, strict=True))
        figures = (f"{each:.1f}" for each in (ends[0], np.ptp(ends), seconds.mean()))
        return name, sizes[name] or "any", fits[0], *figures, share(ends < ends[0] + 2)

    header = ["data", "size", "best fit", "its F̄", "range", "CPU s a fit", "within 2 nats"]
    table("Ten seeds", header, map(row, chosen(sizes)))


def _informed(cell, data):
    """The lowest of three descents: the truth with spare states empty, faint, or lightly used."""
    truth, n = cell.sample.truth.hmm(), data.counts.sum()
    states = np.array(
        [np.linalg.matrix_power(truth.transition, step)[0] for step in range(cell.sample.T)]
    )
    exact = Counts(
        truth.start,
        states[:-1].sum(0)[:, None] * truth.transition,
        states.sum(0)[:, None] * truth.emission,
    )
    priors = cell.priors()
    objective = Objective.plain(Trellis(data), priors.emissions, priors.of_size(cell.K))
    padded = edits.pad(exact.times(n), cell.K)
    starts = [Counts(*(part + extra for part in padded)) for extra in (0, 1, 5)]
    return min(finish(objective, start, 500, 1e-4).free_energy for start in starts)


def _gaps_of_the_study():
    """In the reference run's sampled cells whose spare states are emptied."""
    run = Run(REFERENCE)
    for name, rows in rows_by_cell(run.plan, run["fits"]).items():
        cell = run.plan.cells[name]
        is_pruned = predict(cell).active_states == cell.sample.truth.K0 < cell.K
        is_out = reasons_out_of_scope(cell, run.plan.slope_from[name])
        if is_pruned and cell.sample.counts_kind == "sampled" and not is_out:
            fits = zip(rows.free_energy, data_sets(cell.sample, draw(cell.sample)), strict=True)
            yield from (blind - _informed(cell, data) for blind, data in fits)


def _gap_under_a_small_prior(arguments, seed):
    data = (truth := truths.counted(seed)).expected_counts(10**8, 5)
    spare = (0, arguments.get("n_states", 3) - 3)  # states that are never entered
    moves, emission = (
        np.pad(truth.transition, spare),
        np.pad(truth.emission, (spare, (0, 0)), "edge"),
    )
    moves[3:, 0] = 1
    blind, informed = (
        VBHMM(**arguments, n_jobs=1).fit(data, init=start).free_energy_
        for start in (None, HMM(np.pad(truth.start, spare), moves, emission))
    )
    return blind - informed


def from_the_truth(chosen):
    """Truths below 700, and from 1,000 on, were used to develop the search."""

    def row(name):
        if name in LEARNERS:
            gaps = on_all_cores(partial(_gap_under_a_small_prior, LEARNERS[name]), range(700, 800))
        else:
            gaps = list(_gaps_of_the_study())
        return name, share(np.array(gaps) < 0.1), f"{max(gaps):.2f}"

    header = ["fits", "within 0.1 nats, or lower", "worst, nats"]
    table("Beside a descent from the truth", header, map(row, chosen(["the study", *LEARNERS])))


TABLES = seeds, from_the_truth
