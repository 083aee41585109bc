"""What a run may, and may not, do otherwise than the committed reference."""

import numpy as np
import pandas as pd
import pytest
from tables import Edited

from vbhmm.study.artifact import reference
from vbhmm.study.claims import claim_rows, exception_rows, judged
from vbhmm.study.estimates.slopes import slope_rows
from vbhmm.study.resources import REFERENCE
from vbhmm.study.stored.tables import Run, as_table

PRUNED = "two-3_T5_K3_phi0.1_xi1.0_sampled"
TWINS = "two-3_T5_K3_phi4.0_xi1.0_sampled"


def compared(run):
    comparisons = reference.compare(run.with_new_slopes())
    return {each["cell"]: each for each in comparisons}, [*reference.departures(run, comparisons)]


def test_fits_in_other_optima_are_counted_and_no_failure():
    run = Edited()
    gaps = {TWINS: 2.1, TWINS.replace("sampled", "expected"): -0.9}
    for cell, gap in gaps.items():
        run["fits"].loc[run.rows_of(cell)[-1], "free_energy"] += gap
    cells, departures = compared(run)
    assert departures == [] and {each["status"] for each in cells.values()} == {"matches"}
    (fit,) = cells[TWINS]["elsewhere"]
    assert (fit["n"], fit["gap"]) == (10**10, pytest.approx(2.1, abs=1e-4))
    counts = reference.count_fits(list(cells.values()))
    assert counts == {"same": len(run["fits"]) - 2, "lower": 1, "higher": 1}


def test_a_slope_departs_by_what_its_errors_allow():
    run = Edited()
    for cell in (PRUNED, TWINS):
        run.tilt(cell, 0.025)
    cells, departures = compared(run)
    assert (cells[PRUNED]["status"], cells[TWINS]["status"]) == ("departs", "matches")
    assert [table for table, _ in departures] == ["slopes.csv"]


def test_a_verdict_of_a_cell_that_turns():
    run = Edited()
    run.tilt(PRUNED, 0.2)
    assert "differs as to the corrected slope, but in the reference it agrees" in str(compared(run))


def test_a_claim_that_turns_either_way_but_not_one_that_falls_into_doubt():
    run = Edited()
    run.set_first("equivalence", "check == 'gauge'", error=1.0)
    run["equivalence"].loc[run["equivalence"].check == "no_end_state", "error"] = 0.0
    run.set_first("exact_slopes", "K == 1", slope_se=1.0)
    assert compared(run)[1] == [
        ("claims.csv", "mackay.gauge differs, but in the reference it agrees"),
        ("claims.csv", "control.no_end_state agrees, but in the reference it differs"),
    ]


def test_other_data_are_not_compared():
    run = Edited()
    fits = run["fits"]
    fits.loc[run.rows_of(PRUNED), "n"] = np.where(fits.n == 10**10, 10**9, fits.n)[
        run.rows_of(PRUNED)
    ]
    cells, _ = compared(run)
    assert (cells[PRUNED]["status"], cells[TWINS]["status"]) == ("not compared", "matches")


@pytest.mark.parametrize(
    ("file", "right", "wrong", "complaint"),
    [
        # It never merges, prunes or pads, so spare states stay in use.
        (
            "search/sizes.py",
            "[moves.pad(self._in_use(k), size) for k in smaller]",
            "[self._split(self.best[size - 1].counts, 0, 'emission')]",
            "their errors allow a gap",
        ),
        # Every slope is right, and every free energy a nat too low.
        ("objective.py", "kl - log_weight,", "kl - log_weight - 1,", "are not the reference's"),
    ],
    ids=["keeps spare states", "drops a constant"],
)
def test_a_sabotaged_learner_fails_the_run(smoke, tmp_path, file, right, wrong, complaint):
    checkout = smoke.copy(tmp_path / "copy")
    source = checkout.folder / "src" / "vbhmm" / "learning" / file
    assert right in source.read_text("utf-8")
    source.write_text(source.read_text("utf-8").replace(right, wrong), "utf-8")
    assert complaint in checkout.snakemake("--cores", "2", succeeds=False)


@pytest.mark.parametrize("folder", [REFERENCE, REFERENCE / "open-questions"])
def test_the_reference_tables_follow_from_its_fits(folder):
    run = Run(folder)
    claims = judged(run)
    for name, rows in (
        ("slopes", slope_rows(run.plan, run["fits"])),
        ("claims", claim_rows(claims)),
        ("exceptions", exception_rows(claims)),
    ):
        pd.testing.assert_frame_equal(run[name], as_table(name, rows))
