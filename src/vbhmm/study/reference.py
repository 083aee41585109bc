"""Compare a run's slopes with the committed reference, where it has the very same data sets."""

from typing import Any

from vbhmm.resources import REFERENCE
from vbhmm.study.cells import Cell
from vbhmm.study.scope import predict, reasons_out_of_scope
from vbhmm.study.slopes import by_cell, estimate_slope, excess, rows_by_cell
from vbhmm.study.tables import Run

# Another BLAS can tip a search into a neighbouring optimum, but only where spare states are used.
TOLERANCE, RELATIVE_TOLERANCE = 0.02, 0.04
MATCHES, DEPARTS, NOT_COMPARED = "matches", "departs", "not compared"


def compare(run: Run) -> list[dict[str, Any]]:
    """For each cell: its name, a status, and the two slopes if they were compared."""
    references = [Run(path.parent) for path in sorted(REFERENCE.rglob("fits.csv"))]
    known = [(each.plan.cells, rows_by_cell(each.plan, each["fits"])) for each in references]
    results = []
    for cell, rows in by_cell(run.plan, run["fits"]):
        result: dict[str, Any] = {"cell": cell.name, "status": NOT_COMPARED}
        for cells, fits in known:
            if cell.name not in cells or not _same_draws(cell, cells[cell.name]):
                continue
            shared = fits[cell.name].merge(rows[["n", "replicate"]])
            if len(shared) == len(rows):
                slope, expected = (estimate_slope(part, excess(part))[0] for part in (rows, shared))
                is_close = abs(slope - expected) <= _tolerance(cell, rows.n.min(), expected)
                status = MATCHES if is_close else DEPARTS
                result |= {"status": status, "slope": slope, "reference": expected}
                break
        results.append(result)
    return results


def _same_draws(cell: Cell, other: Cell) -> bool:
    same_seed = cell.sample.seed == other.sample.seed or cell.sample.counts_kind == "expected"
    return same_seed and cell.sample.truth == other.sample.truth


def _tolerance(cell: Cell, n_min: int, slope: float) -> float:
    is_pruned = predict(cell).active_states == cell.sample.truth.K0
    is_sharp = is_pruned and not reasons_out_of_scope(cell, n_min)
    return TOLERANCE if is_sharp else RELATIVE_TOLERANCE * abs(slope)
