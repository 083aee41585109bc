"""ensemble_fits.csv and ensemble_slopes.csv, from the stored fits and predictions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.inference.layout import ACTIVE_EXPONENT
from vbhmm.replication.estimates import causes
from vbhmm.replication.estimates.collect import rows_of_fits
from vbhmm.replication.estimates.drifts import drift_of
from vbhmm.replication.estimates.regression import estimate_slope, excess
from vbhmm.replication.estimates.slopes import slope_row
from vbhmm.replication.experiments.batches import part_of, with_data
from vbhmm.replication.plan.cells import CELL_COLUMNS, Cell
from vbhmm.replication.plan.scope import least_information, n_resolved, predict
from vbhmm.replication.plan.verdicts import Rule
from vbhmm.replication.stored.npz import Arrays, load_arrays
from vbhmm.replication.stored.tables import Run

KEY = ["ensemble", *CELL_COLUMNS]


def ensemble_fit_rows(run: Run, recompute: bool = False) -> Iterator[dict[str, Any]]:
    for name, batch in run.plan.batches.items():
        fits = load_arrays(run.folder / "ensembles" / f"{name}.npz")
        predictions = load_arrays(run.folder / "predictions" / f"{name}.npz")
        for cell in batch.cells:
            predicted = _predicted(predictions, cell)
            for row in rows_of_fits(cell, with_data(fits, cell), recompute):
                rung = cell.sample.n.index(row["n"])
                yield row | {
                    "ensemble": batch.ensemble,
                    "predicted_excess": predicted["excess"][rung],
                    "predicted_pruned": predicted["is_pruned"][rung],
                }


def ensemble_slope_rows(run: Run) -> Iterator[dict[str, Any]]:
    rows = ensemble_slopes_from_tables(run)
    for name, batch in run.plan.batches.items():
        predictions = load_arrays(run.folder / "predictions" / f"{name}.npz")
        for cell in batch.cells:
            predicted = _predicted(predictions, cell)
            yield next(rows) | {
                "n_crossing": float(predicted["crossing"]),
                "n_star": float(max(predicted["crossing"], predicted["fading"])),
                "predicted_visits": float(predicted["fading"] * cell.sample.T) ** ACTIVE_EXPONENT,
            }


def ensemble_slopes_from_tables(run: Run) -> Iterator[dict[str, Any]]:
    """The columns that need no stored arrays, which a committed run lacks."""
    groups = dict(iter(run["ensemble_fits"].groupby(KEY)))
    for batch in run.plan.batches.values():
        ensemble = run.plan.ensembles[batch.ensemble]
        for cell in batch.cells:
            rows, sample = groups[ensemble.name, *cell.columns().values()], cell.sample
            resolved = n_resolved(sample.truth, sample.T)
            used = rows[rows.n >= ensemble.settings["slope_from"]]
            row = slope_row(run.rule, cell, used, drift_of(run, cell, ensemble.name))
            row |= _at_these_n(used, row)
            if row["in_scope"] and row["cause"]:
                row["cause"] = _cause(run.rule, row, used, resolved) or row["cause"]
            yield (row | _pruning(rows)) | {
                "ensemble": ensemble.name,
                "concentration": ensemble.truths[sample.truth],
                "information": least_information(sample.truth, sample.T),
                "n_resolved": resolved,
            }


def _predicted(stored: Arrays, cell: Cell) -> Arrays:
    """Where we predict no slope, the lines are only upper bounds, and are left blank."""
    own = part_of(stored, cell)
    if np.isnan(predict(cell).corrected):
        own |= {key: own[key] * np.nan for key in ("excess", "crossing", "fading")}
    return own


def _at_these_n(rows: pd.DataFrame, cell: dict[str, Any]) -> dict[str, float]:
    """The slope of the predicted free energy over the cell's own ladder, with any drift."""
    gap, error = estimate_slope(rows, excess(rows) - rows.predicted_excess)
    drift, drift_error = np.nan_to_num([cell["drift"], cell["drift_se"]])
    return {
        "finite_slope": cell["slope"] - gap + drift,
        "finite_gap_se": np.hypot(error, drift_error),
    }


def _cause(rule: Rule, cell: dict[str, Any], rows: pd.DataFrame, resolved: float) -> str:
    """What the prediction and the truth show, beyond the fits themselves."""
    found = [causes.RARE_ENTRY] if rows.n.min() < resolved else []
    is_off = abs(cell["slope"] - cell["finite_slope"]) > rule.allowance
    if not is_off and cell["counts_kind"] == "expected":
        found.insert(0, causes.NOT_YET)
    elif cell["counts_kind"] == "expected":
        gaps = excess(rows) - rows.predicted_excess
        found += [causes.TOO_HIGH] * int(gaps.max() > causes.FAR_ABOVE)
        found += [causes.TOO_LOW] * int(gaps.min() < -causes.FAR_ABOVE)
    return "; ".join(found)


def _pruning(rows: pd.DataFrame) -> dict[str, float]:
    """The last n at which most fits use a spare state, or 0, and the next n, or infinity."""
    share = (rows.active_states > rows.K0).groupby(rows.n).mean()
    last = max(share.index[share > 0.5], default=0)
    return {
        "n_still_active": last,
        "n_pruned": min(share.index[share.index > last], default=np.inf),
    }
