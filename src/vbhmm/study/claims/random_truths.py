"""The theorems, and the predicted free energy, on truths that nobody picked."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vbhmm.study.claims.finding import HOSINO, Claim, Finding, claim, estimates, mostly
from vbhmm.study.estimates.agreement import (
    JUDGED_N,
    N_STAR_FACTOR,
    crossing_cells,
    drawn_cells,
    judged_gaps,
    why_off,
)
from vbhmm.study.estimates.causes import SAME_LEVEL
from vbhmm.study.plan.verdicts import AGREES, DIFFERS, LARGEST_ALLOWANCE
from vbhmm.study.stored.tables import Run

_DERIVED = "docs/prediction.md"
_NEARLY_ALL, _MOST = 0.95, 0.9


def claims(run: Run) -> Iterator[Claim]:
    yield from _slopes(run)
    yield from _levels(run)
    cells = crossing_cells(run)
    is_near = (cells.n_star / cells.n_measured).between(1 / N_STAR_FACTOR, N_STAR_FACTOR)
    early = "the truth's own states are not yet well separated at that n"
    cells["diagnosis"] = np.where(cells.n_measured < cells.n_separated, early, "")
    measured = "predicted {n_star:.1e}, measured between {n_still_active:.0e} and {n_pruned:.0e}"
    yield claim(
        "prediction.n_star",
        "The number of sequences from which no spare state is active is within a factor of "
        f"{N_STAR_FACTOR} of the predicted n*.",
        _DERIVED,
        f"within a factor of {N_STAR_FACTOR}, where either lies on the ladder",
        mostly(run.rule, cells, np.where(is_near, AGREES, DIFFERS), _MOST, measured),
        "ensemble_slopes.csv",
    )


def _slopes(run: Run) -> Iterator[Claim]:
    cells = drawn_cells(run).query("in_scope and not maps_phases")
    cells["diagnosis"] = (
        cells.cause.str.split("; noise").str[0].replace(r"^noise.*", "", regex=True)
    )
    resolved = cells[cells.n_min >= cells.n_resolved]
    for id, which, chosen in (
        ("random.slopes", "Random truths in scope", cells),
        ("random.dense", "Dense random truths in scope", cells[cells.concentration >= 1]),
        ("random.resolved", "Random truths in scope with no rare entry", resolved),
    ):
        measured = "{slope:.3f} ± {slope_se:.3f} against {predicted:.4g}"
        yield claim(
            id,
            f"{which} have the predicted slope.",
            f"{HOSINO}, Theorem 1, and Theorem 2 corrected",
            "the slope agrees",
            mostly(run.rule, chosen, chosen.verdict_predicted, _NEARLY_ALL, measured),
            "ensemble_slopes.csv",
        )


def _levels(run: Run) -> Iterator[Claim]:
    fits = judged_gaps(run, "expected").query(f"n == {JUDGED_N} and not maps_phases")
    fits["diagnosis"] = [why_off(fit) for _, fit in fits.iterrows()]
    pruned, active = fits[fits.is_pruned], fits[~fits.is_pruned]

    def share(rows: pd.DataFrame, holds: pd.Series) -> Finding:
        verdicts = np.where(holds, AGREES, DIFFERS)
        return mostly(run.rule, rows, verdicts, _NEARLY_ALL, "{gap:+.3f} nats")

    yield claim(
        "prediction.pruned",
        f"With spare states empty, a blind fit is within {SAME_LEVEL} nats of the predicted free "
        "energy (expected counts, n = 10⁶).",
        _DERIVED,
        f"within {SAME_LEVEL} nats",
        share(pruned, pruned.gap.abs() <= SAME_LEVEL),
        "ensemble_fits.csv",
    )
    resolved = pruned[pruned.n >= pruned.n_resolved]
    yield claim(
        "prediction.resolved",
        "With spare states empty and no rare entry in the truth, a blind fit is that near.",
        _DERIVED,
        f"within {SAME_LEVEL} nats",
        share(resolved, resolved.gap.abs() <= SAME_LEVEL),
        "ensemble_fits.csv",
    )
    yield claim(
        "prediction.active",
        "With spare states active, the prediction is an upper bound (expected counts, n = 10⁶).",
        _DERIVED,
        f"at most {SAME_LEVEL} nats above it",
        share(active, active.gap <= SAME_LEVEL),
        "ensemble_fits.csv",
    )
    sampled = judged_gaps(run, "sampled").query(f"n == {JUDGED_N} and is_pruned")
    for id, which, rows in (
        ("prediction.sampled", "", sampled),
        ("prediction.sampled_resolved", "no rare entry, ", sampled.query("n >= n_resolved")),
    ):
        # The learners of one truth share its data sets.
        each = (rows.gap + rows.half_d0).groupby([rows.truth, rows.replicate]).mean()
        pooled = pd.DataFrame({"case": [f"{len(each)} data sets"] * (len(each) > 1)})
        yield claim(
            id,
            f"On sampled data, the mean free energy is the prediction less d₀/2 ({which}spare "
            "states empty, n = 10⁶).",
            _DERIVED,
            "a mean difference of 0 nats",
            estimates(run.rule, pooled, each.mean(), each.sem(), 0.0, LARGEST_ALLOWANCE),
            "ensemble_fits.csv",
        )
