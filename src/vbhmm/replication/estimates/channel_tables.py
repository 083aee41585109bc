"""channel_fits.csv, and the slopes that it gives."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.common.arrays import normalise
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN, POISSON
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.priors import Priors
from vbhmm.replication.estimates import causes
from vbhmm.replication.estimates.regression import estimate_slope, excess
from vbhmm.replication.experiments.channels import as_channels, data_sets
from vbhmm.replication.experiments.stored_fits import posterior_and_counts
from vbhmm.replication.plan.cells import as_matrix
from vbhmm.replication.plan.channel_truth import ChannelTruth, Normals
from vbhmm.replication.plan.channels import CHANNEL_COLUMNS, ChannelCell
from vbhmm.replication.stored.npz import Arrays, load_arrays
from vbhmm.replication.stored.tables import Run

_COLLAPSED = 0.1  # of the narrowest true sd
_CLEAR = 2  # standard errors
_OF_CELL = ["family", "is_active", "predicted", "n_combinations", "n_poisson", "n_gaussian"]
_OF_SLOPES = ["slope", "slope_se", "penalty", "penalty_se", "diagnosis"]


def channel_fit_rows(run: Run) -> Iterator[dict[str, Any]]:
    for name, cell in run.plan.channel_cells.items():
        yield from rows_of_cell(cell, load_arrays(run.folder / "channels" / f"{name}.npz"))


def rows_of_cell(cell: ChannelCell, stored: Arrays) -> Iterator[dict[str, Any]]:
    truth, labelled = cell.truth, zip(cell.data_sets(), data_sets(cell, stored), strict=True)
    for index, ((n, replicate), data) in enumerate(labelled):
        sequences = as_channels(truth, data)
        emissions = Emissions.for_data(sequences).under(cell.channel_priors())
        prior = Priors.parse(emissions, **cell.learner()).of_size(cell.K)
        _, counts = posterior_and_counts(stored, index, prior)
        fitted = _posterior_mean(emissions, prior, counts)
        normals = zip(fitted.gaussian or (), truth.gaussian or (), strict=True)
        yield cell.columns() | {
            "n": n,
            "replicate": replicate,
            "free_energy": Objective.plain(Trellis(sequences), emissions, prior).free_energy(
                counts
            ),
            "true_log_prob": truth.log_prob(data),
            "active_states": len(counts.active_states()),
            "converged": stored["converged"][index],
            "fitted_log_prob": fitted.log_prob(data),
            "half_score": truth.half_score(data),
            "narrowest": min((min(a.sd) / min(b.sd) for a, b in normals), default=np.nan),
        }


def _posterior_mean(emissions: Emissions, prior: Counts, counts: Counts) -> ChannelTruth:
    """A Gaussian state has its mean precision."""
    tables: dict[str, list[Any]] = {CATEGORICAL: [], POISSON: [], GAUSSIAN: []}
    for family, columns in zip(emissions.families, emissions.slices, strict=True):
        tables[family.kind].append(
            family.estimate(counts.emission[:, columns], prior.emission[:, columns])
        )
    return ChannelTruth(
        "",
        as_matrix(normalise(prior.transition + counts.transition)),
        tuple(map(as_matrix, tables[CATEGORICAL])),
        as_matrix(each[:, 0] for each in tables[POISSON]),
        tuple(Normals(*as_matrix(each.T)) for each in tables[GAUSSIAN]),
    )


def channel_cells(run: Run) -> pd.DataFrame:
    """`slope` is that of F̄ + log p₀, and `penalty` that of F̄ + log p(X | posterior mean)."""
    groups, cells = dict(iter(run["channel_fits"].groupby(CHANNEL_COLUMNS))), []
    for name, cell in run.plan.channel_cells.items():
        truth, prediction, columns = cell.truth, cell.prediction(), cell.columns()
        rows = groups[tuple(columns.values())]
        rows = rows[rows.n >= run.plan.channel_experiment(truth.name)["slope_from"]]
        is_active = prediction.active_states > truth.K0
        sizes = prod(truth.widths), *map(truth.kinds.count, (POISSON, GAUSSIAN))
        # The score takes noise out and leaves the slope's mean alone. Early runs lack it.
        whole = excess(rows) + rows.half_score.fillna(0)
        penalty = rows.free_energy + rows.fitted_log_prob
        slopes = *estimate_slope(rows, whole), *estimate_slope(rows, penalty)
        found = [
            causes.unconverged(rows),
            causes.off_the_line(rows, prediction, False),
            _collapse(rows),
            _growing_gain(*estimate_slope(rows, penalty - whole)) if is_active else "",
        ]
        about = truth.family, is_active, prediction.corrected, *sizes
        cells.append((name, *columns.values(), *about, *slopes, "; ".join(filter(None, found))))
    titles = ["case", *CHANNEL_COLUMNS, *_OF_CELL, *_OF_SLOPES]
    return pd.DataFrame(cells, columns=titles).astype({"is_active": bool})


def _growing_gain(slope: float, error: float) -> str:
    found = f"drift: the fits' gain over the truth grows by {slope:.2f} ± {error:.2f} times log n"
    return found if slope > _CLEAR * error else ""


def _collapse(rows: pd.DataFrame) -> str:
    number = (rows.narrowest < _COLLAPSED).sum()
    return f"collapse: {number} fits have a state far narrower than any true one" * bool(number)
