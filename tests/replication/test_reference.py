"""What a run may, and may not, do otherwise than the committed reference."""

import html

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import Edited

from vbhmm.replication.artifact import reference
from vbhmm.replication.plan.config import read_config
from vbhmm.replication.plan.jobs import Plan
from vbhmm.replication.report.headlines import as_markdown, headlines
from vbhmm.replication.resources import PROJECT, REFERENCE
from vbhmm.replication.stored.tables import Run

PRUNED = "two-3_T5_K3_phi0.1_xi1.0_sampled"
TWINS = "two-3_T5_K3_phi4.0_xi1.0_sampled"


def compared(run):
    comparisons = reference.compare(run.with_new_slopes())
    return {each["cell"]: each for each in comparisons}, [*reference.departures(run, comparisons)]


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_slope_departs_by_what_its_errors_allow():
    run = Edited()
    for cell in (PRUNED, TWINS):
        run.tilt(cell, 0.025)
    cells, departures = compared(run)
    assert (cells[PRUNED]["status"], cells[TWINS]["status"]) == ("departs", "matches")
    assert [table for table, _ in departures] == ["slopes.csv"]


@pytest.mark.slow
def test_a_verdict_of_a_cell_that_turns():
    run = Edited()
    run.tilt(PRUNED, 0.2)
    assert "differs as to the corrected slope, but in the reference it agrees" in str(compared(run))


@pytest.mark.slow
def test_a_claim_that_turns_either_way_but_not_one_that_falls_into_doubt():
    run = Edited()
    run.plan.settings["large_runs"] = Run(REFERENCE).plan.settings["large_runs"]  # the same study
    run.set_first("equivalence", "check == 'gauge'", error=1.0)
    run["equivalence"].loc[run["equivalence"].check == "no_end_state", "error"] = 0.0
    run.keep("chain_fits", "case < 2 or not has_end_state")
    assert compared(run)[1] == [
        ("claims.csv", "mackay.gauge differs, but in the reference it agrees"),
        ("claims.csv", "control.no_end_state agrees, but in the reference it differs"),
    ]


@pytest.mark.slow
def test_other_data_are_not_compared():
    run = Edited()
    fits = run["fits"]
    fits.loc[run.rows_of(PRUNED), "n"] = np.where(fits.n == 10**10, 10**9, fits.n)[
        run.rows_of(PRUNED)
    ]
    cells, _ = compared(run)
    assert (cells[PRUNED]["status"], cells[TWINS]["status"]) == ("not compared", "matches")


@pytest.mark.slow
def test_a_free_energy_that_is_wrong_by_a_constant_departs_though_every_slope_is_right():
    run = Edited()
    run["fits"]["free_energy"] -= 1
    cells, departures = compared(run)
    assert {each["status"] for each in cells.values()} == {"matches"}
    assert "are not the reference's" in dict(departures)["fits.csv"]


def test_a_sabotaged_learner_fails_the_run(fresh):
    """A floor under the counts keeps spare states from emptying. Its artifacts all add up."""
    (fresh.folder / "one.yaml").write_text(
        "n: [1e2, 1e6, 1e8]\nreplicates: 2\nexperiments: {a: {truth: two-3, T: 5, K: 3, phi0: 0.1}}"
    )
    source = fresh.folder / "src" / "vbhmm" / "optimize" / "objective.py"
    right, wrong = (
        "feasible(counts, n_steps)",
        "feasible(np.maximum(counts, 1e-4 * n_steps**0.75), n_steps)",
    )
    assert right in source.read_text("utf-8")
    source.write_text(source.read_text("utf-8").replace(right, wrong), "utf-8")
    assert f"{PRUNED} has slope" in fresh.snakemake(config="one.yaml", succeeds=False)


@pytest.mark.parametrize(
    "folder", [REFERENCE, REFERENCE / "open-questions", REFERENCE / "random-truths"]
)
def test_the_reference_slopes_are_scipy_regressions_of_its_fits(folder):
    fits, slopes = (pd.read_csv(folder / f"{name}.csv") for name in ("fits", "slopes"))
    cells = fits.groupby(list(fits.columns[:9]))
    assert len(cells) == len(slopes) > 20
    for row in slopes.itertuples(index=False):
        if row.K < row.K0:  # F̄ grows with n itself
            assert np.isnan(row.slope)
            continue
        own = cells.get_group(row[:9]).query(f"n >= {row.n_min}")
        lines = [
            stats.linregress(np.log(ladder.n), ladder.free_energy + ladder.true_log_prob)
            for _, ladder in own.groupby("replicate")
        ]
        each = [line.slope for line in lines]
        error = stats.sem(each) if len(lines) > 1 else lines[0].stderr
        assert (row.slope, row.slope_se) == pytest.approx((np.mean(each), error), abs=1e-6)
        # The verdicts, as the manual gives their limits.
        if np.isnan(row.drift):
            continue
        gap, error = abs(row.slope - row.drift - row.predicted), np.hypot(error, row.drift_se)
        assert row.verdict_predicted != "agrees" or (gap <= 0.1 and gap + 3 * error < 0.5)
        assert row.verdict_predicted != "differs" or gap > 0.1 + 3 * error
        assert row.verdict_predicted == "agrees" or not (gap < 0.1 and error < 0.05)
        assert row.verdict_predicted == "differs" or not gap > 0.1 + 3 * error


def test_the_readme_s_first_words_are_the_verdicts_of_the_article():
    verdicts = Run(REFERENCE)["claims"].set_index("id").verdict
    holding = ["theorem1.pruned", "theorem1.active", "theorem2.corrected", "mackay.equivalence"]
    assert set(verdicts[holding]) == {"agrees"}
    assert set(verdicts[["theorem2.printed", "limits.shared_symbols.printed"]]) == {"differs"}


def test_the_manual_has_the_verdicts_of_the_article():
    table = as_markdown(Run(REFERENCE)["claims"])
    assert table in (PROJECT / "docs/findings.md").read_text("utf-8") and table.count("\n") > 15
    rows = html.unescape((REFERENCE / "supplement.html").read_text("utf-8")).split("<tr>")
    for claim in headlines(Run(REFERENCE)["claims"]):
        row = next(row for row in rows if f'id="{claim["id"]}"' in row)
        assert claim["measured"] in row and f"{claim['verdict']}</span>" in row


@pytest.mark.parametrize(
    "name", read_config(PROJECT / "config/default.yaml").settings["large_runs"]
)
def test_a_large_run_in_the_reference_is_that_of_its_config(name):
    stored = Plan.read(REFERENCE / name / "config.json")
    assert stored.settings == read_config(PROJECT / "config" / f"{name}.yaml").settings
