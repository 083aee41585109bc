"""long_fits.csv, and the slopes in log T that it gives."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from vbhmm.common.arrays import normalise
from vbhmm.models.hmm import HMM
from vbhmm.replication.estimates import causes
from vbhmm.replication.estimates.regression import estimate_slope
from vbhmm.replication.experiments.long_sequence import beginnings
from vbhmm.replication.experiments.predictions import lines_of
from vbhmm.replication.experiments.stored_fits import objective_of, posterior_and_counts
from vbhmm.replication.plan.scope import listed_steps, predict, reasons_out_of_scope
from vbhmm.replication.stored.npz import load_arrays
from vbhmm.replication.stored.tables import Run

_KEY = ["truth", "K", "phi0", "xi0"]


def long_fit_rows(run: Run) -> Iterator[dict[str, Any]]:
    for name, long in run.plan.long_cells.items():
        stored, cell = load_arrays(run.folder / "long" / f"{name}.npz"), long.cell
        prior, truth = cell.priors().of_size(cell.K), cell.sample.truth.hmm()
        predicted = {length: lines_of(cell, length).at(1)[0] for length in long.lengths}
        labelled = zip(long.data_sets(), beginnings(long, stored), strict=True)
        for index, ((length, replicate), data) in enumerate(labelled):
            posterior, counts = posterior_and_counts(stored, index, prior)
            objective = objective_of(cell, data)
            yield cell.columns() | {
                "T": length,
                "replicate": replicate,
                "free_energy": objective.evaluate(objective.pack(counts)[None]).free_energy[0],
                "true_log_prob": truth.log_prob(data)[0],
                "fitted_log_prob": HMM(*map(normalise, posterior)).log_prob(data)[0],
                "active_states": len(counts.active_states()),
                "converged": stored["converged"][index],
                "predicted_excess": predicted[length],
            }


def long_fits(run: Run) -> pd.DataFrame:
    """With `cost`, F̄ + log p(X | the posterior mean).

    It is F̄ + log p₀ without the χ²(d₀)/2 that a fit gains from noise, which one sequence cannot
    average away. So it should follow the prediction for expected counts.
    `extra_gain` is how much more of the noise a fit gains than one of the true size does.
    """
    rows = run["long_fits"]
    same = [rows[key] for key in ("truth", "phi0", "xi0", "T", "replicate")]
    of_true_size = rows.fitted_log_prob.where(rows.K == rows.K0).groupby(same).transform("max")
    cost = rows.free_energy + rows.fitted_log_prob
    return rows.assign(cost=cost, extra_gain=rows.fitted_log_prob - of_true_size)


def long_cells(run: Run) -> pd.DataFrame:
    """Each cell's slope in log T, over the lengths that put its truth in scope, if two do."""
    groups, cells = dict(iter(long_fits(run).groupby(_KEY))), []
    for name, long in run.plan.long_cells.items():
        cell, columns = long.cell, long.cell.columns()
        steps = listed_steps(cell.sample.truth, cell.sample.T)  # these count as one sequence
        lengths = [T for T in long.lengths if not reasons_out_of_scope(cell, T / steps)]
        if len(lengths) < 2:
            continue
        rows = groups[tuple(columns[key] for key in _KEY)]
        rows, prediction = rows[rows["T"].isin(lengths)], predict(cell)
        rows, is_active = rows.assign(n=rows["T"]), prediction.active_states > cell.sample.truth.K0
        is_off_branch = (rows.active_states != prediction.active_states).any()
        crossover = "crossover: some fits are not on the asymptotic branch" * int(is_off_branch)
        diagnosis = "; ".join(filter(None, [causes.unconverged(rows), crossover]))
        slopes = *estimate_slope(rows, rows.cost), *estimate_slope(rows, rows.extra_gain)
        cells.append((name, columns["truth"], is_active, prediction.corrected, *slopes, diagnosis))
    titles = ["case", "truth", "keeps_spares", "predicted", "slope", "slope_se", "growth"]
    table = pd.DataFrame(cells, columns=[*titles, "growth_se", "diagnosis"])
    return table.astype({"keeps_spares": bool})
