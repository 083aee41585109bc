"""Estimate each cell's coefficient of log n, and judge it."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from vbhmm import theory
from vbhmm.study.estimates import causes
from vbhmm.study.plan.cells import CELL_COLUMNS, Cell
from vbhmm.study.plan.jobs import Plan
from vbhmm.study.plan.scope import LEARNED_START, ZERO_TRANSITION, predict, reasons_out_of_scope
from vbhmm.study.plan.verdicts import AGREES, Rule
from vbhmm.study.stored.tables import Run


def excess(fits: pd.DataFrame) -> pd.Series:
    """F̄ + log p₀(Xⁿ). It has the mean of the paper's F̄ − nS, without noise of order √n."""
    return fits.free_energy + fits.true_log_prob


def estimate_slope(rows: pd.DataFrame, values: pd.Series) -> tuple[float, float]:
    """The slope of `values` against log n, and its standard error.

    Points on one ladder are coupled, so the error comes from the spread between ladders. With a
    single ladder (expected counts) it comes from the scatter about the line.
    """
    ladders = rows.assign(value=values).pivot(index="n", columns="replicate", values="value")
    x = np.log(ladders.index.to_numpy(float))
    x, y = x - x.mean(), (ladders - ladders.mean()).to_numpy()
    slopes = x @ y / (x @ x)
    if len(slopes) > 1:
        return float(slopes.mean()), float(slopes.std(ddof=1) / np.sqrt(len(slopes)))
    residual = y[:, 0] - slopes[0] * x
    return float(slopes[0]), float(np.sqrt(residual @ residual / (len(x) - 2) / (x @ x)))


def rows_by_cell(plan: Plan, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    groups = dict(iter(fits.groupby(CELL_COLUMNS, sort=False)))
    return {name: groups[tuple(cell.columns().values())] for name, cell in plan.cells.items()}


def by_cell(plan: Plan, fits: pd.DataFrame) -> list[tuple[Cell, pd.DataFrame]]:
    """Each cell with those of its fits that lie in the range of its slope."""
    return [
        (plan.cells[name], rows[rows.n >= plan.slope_from[name]])
        for name, rows in rows_by_cell(plan, fits).items()
    ]


def allowance(rule: Rule, cell: Cell) -> float:
    prediction = predict(cell)
    return rule.allowance(prediction.corrected, prediction.active_states > cell.sample.truth.K0)


def slope_rows(plan: Plan, fits: pd.DataFrame) -> list[dict[str, Any]]:
    rule = Rule(**plan.settings["verdict"])
    return [slope_row(rule, cell, rows) for cell, rows in by_cell(plan, fits)]


def slope_row(rule: Rule, cell: Cell, rows: pd.DataFrame) -> dict[str, Any]:
    slope, error = estimate_slope(rows, excess(rows))
    prediction, allowed = predict(cell), allowance(rule, cell)
    verdict = rule.judge(slope, error, prediction.corrected, allowed)
    reasons = reasons_out_of_scope(cell, rows.n.min())
    cause = "; ".join(reasons)
    if not reasons and verdict != AGREES:
        cause = causes.cause_of(verdict, _diagnosis(cell, rows))
    return cell.columns() | {
        "in_scope": not reasons,
        "n_min": rows.n.min(),
        "n_max": rows.n.max(),
        "replicates": rows.replicate.nunique(),
        "slope": slope,
        "slope_se": error,
        "printed": prediction.printed,
        "predicted": prediction.corrected,
        "active_states": rows.active_states[rows.n == rows.n.max()].mean(),
        "verdict_printed": rule.judge(slope, error, prediction.printed, allowed),
        "verdict_predicted": verdict,
        "cause": cause,
    }


def _diagnosis(cell: Cell, rows: pd.DataFrame) -> str:
    found = [causes.unconverged(rows)]
    if set(reasons_out_of_scope(cell, rows.n.min())) <= {LEARNED_START, ZERO_TRANSITION}:
        found.append(causes.off_the_line(rows, excess(rows), predict(cell)))
    return "; ".join(filter(None, found))


def annotated(run: Run) -> pd.DataFrame:
    """slopes.csv, with what else the theory and the fits say about each cell."""
    return _annotated(run).copy()


@lru_cache(maxsize=1)
def _annotated(run: Run) -> pd.DataFrame:
    table, cells = run["slopes"], run.plan.cells
    active = np.array([predict(cell).active_states for cell in cells.values()])
    return table.assign(
        cell=list(cells),
        case=list(cells),
        diagnosis=[_diagnosis(*each) for each in by_cell(run.plan, run["fits"])],
        allowance=np.array([allowance(run.rule, cell) for cell in cells.values()]),
        predicted_active=active,
        keeps_spares=active > table.K0,
        bic=np.array(list(map(theory.bic, table.K, table.M, table.topology))),
    )


def rows_of(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """The rows of a per-fit table that lie in the range of these cells' slopes."""
    rows = table.merge(cells[[*CELL_COLUMNS, "cell", "n_min"]])
    return rows[rows.n >= rows.n_min]


def slopes_of(run: Run, values: pd.Series, cells: pd.DataFrame) -> pd.DataFrame:
    """`slope` and `slope_se` in each of these cells, for any value that every fit has."""
    groups = dict(iter(rows_of(run["fits"].assign(value=values), cells).groupby(CELL_COLUMNS)))
    each = [groups[key] for key in cells[CELL_COLUMNS].itertuples(index=False, name=None)]
    return pd.DataFrame(
        [estimate_slope(rows, rows.value) for rows in each], columns=["slope", "slope_se"]
    )
