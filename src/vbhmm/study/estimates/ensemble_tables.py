"""ensemble_fits.csv and ensemble_slopes.csv, from the stored fits and predictions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.study.estimates import causes
from vbhmm.study.estimates.collect import rows_of_fits
from vbhmm.study.estimates.slopes import excess, slope_row
from vbhmm.study.experiments.batches import part_of, with_data
from vbhmm.study.plan.cells import CELL_COLUMNS, Cell
from vbhmm.study.plan.scope import least_information, n_resolved, predict
from vbhmm.study.stored.npz import load_arrays
from vbhmm.study.stored.tables import Run

KEY = ["ensemble", *CELL_COLUMNS]


def ensemble_fit_rows(run: Run, recompute: bool = False) -> Iterator[dict[str, Any]]:
    for name, batch in run.plan.batches.items():
        fits = load_arrays(run.folder / "ensembles" / f"{name}.npz")
        predictions = load_arrays(run.folder / "predictions" / f"{name}.npz")
        for cell in batch.cells:
            predicted = part_of(predictions, cell)
            for row in rows_of_fits(cell, with_data(fits, cell), recompute):
                rung = cell.sample.n.index(row["n"])
                yield row | {
                    "ensemble": batch.ensemble,
                    "predicted_excess": predicted["excess"][rung],
                    "predicted_pruned": predicted["is_pruned"][rung],
                }


def ensemble_slope_rows(run: Run) -> Iterator[dict[str, Any]]:
    groups = dict(iter(run["ensemble_fits"].groupby(KEY)))
    for name, batch in run.plan.batches.items():
        ensemble = run.plan.ensembles[batch.ensemble]
        predictions = load_arrays(run.folder / "predictions" / f"{name}.npz")
        for cell in batch.cells:
            rows, sample = groups[ensemble.name, *cell.columns().values()], cell.sample
            predicted = part_of(predictions, cell)
            resolved = n_resolved(sample.truth, sample.T)
            used = rows[rows.n >= ensemble.settings["slope_from"]]
            row = slope_row(run.rule, cell, used)
            if row["in_scope"] and row["cause"]:
                row["cause"] = _cause(cell, used, resolved) or row["cause"]
            yield (row | _pruning(rows)) | {
                "ensemble": ensemble.name,
                "concentration": ensemble.truths[sample.truth],
                "information": least_information(sample.truth, sample.T),
                "n_resolved": resolved,
                "n_crossing": float(predicted["crossing"]),
                "n_star": float(max(predicted["crossing"], predicted["fading"])),
            }


def _cause(cell: Cell, rows: pd.DataFrame, resolved: float) -> str:
    """What the prediction and the truth show, beyond the fits themselves."""
    found = [causes.RARE_ENTRY] if rows.n.min() < resolved else []
    active = predict(cell).active_states
    if cell.sample.counts_kind == "expected":
        gaps = excess(rows) - rows.predicted_excess
        # Beside a rare entry the prediction may be too low, but not for want of another state.
        if (gaps[(rows.n >= resolved) | (rows.active_states > active)] > causes.FAR_ABOVE).any():
            found.append(causes.TOO_HIGH)
        is_closing = gaps.iloc[0] < min(gaps.iloc[-1], 0) - causes.SAME_LEVEL
        if active > cell.sample.truth.K0 and is_closing and (rows.active_states == active).all():
            found.append(causes.NOT_YET_TWINS)
    return "; ".join(found)


def _pruning(rows: pd.DataFrame) -> dict[str, float]:
    """The last n at which most fits use a spare state, or 0, and the next n, or infinity."""
    share = (rows.active_states > rows.K0).groupby(rows.n).mean()
    last = max(share.index[share > 0.5], default=0)
    return {
        "n_still_active": last,
        "n_pruned": min(share.index[share.index > last], default=np.inf),
    }
