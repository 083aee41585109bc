"""What the article says of a run. It depends on the run's files alone, so `verify` can repeat it.

Typst reads these values as data, so no text of a user's can become markup.
"""

from collections import Counter
from collections.abc import Mapping

import pandas as pd
import yaml

from vbhmm.replication.artifact.provenance import read_json
from vbhmm.replication.artifact.reference import SAME_OPTIMUM, count_fits
from vbhmm.replication.artifact.refits import with_outcome
from vbhmm.replication.claims.finding import FORMULAS, NOT_TESTED
from vbhmm.replication.claims.random_truths import cells_in_scope
from vbhmm.replication.estimates.constructions import CONSTRUCTIONS
from vbhmm.replication.plan.verdicts import AGREES, VERDICTS
from vbhmm.replication.report import tables
from vbhmm.replication.report.derivations import DERIVATIONS, derivation
from vbhmm.replication.report.gallery import Picture
from vbhmm.replication.report.headlines import MARKS, headlines
from vbhmm.replication.resources import NOTEBOOKS, PROJECT
from vbhmm.replication.stored.tables import Run

_GROUPS = {
    "theorem1": "Theorem 1",
    "theorem2": "Theorem 2",
    "proof": "Fig. 1 and the steps of the proof",
    "discussion": "The Discussion",
    "limits": "The limits of the theorems",
    "random": "Random truths",
    "prediction": "The predicted free energy",
    "matrix": "A matrix of priors",
    "settings": "Settings that the papers leave out",
    "channels": "Channels and counts",
    "mackay": "MacKay's equivalence",
    "bayes": "Exact Bayes",
    "generalisation": "The generalisation error",
    "priors": "The prior with little data",
    "formulas": "Identities of formulas, which no data can bear on",
    "control": "Controls: false on purpose, so each should be rejected",
}
_OF_PAPERS = ("theorem1", "theorem2", "proof", "discussion", "limits", "mackay")

Facts = Mapping[str, object]


def facts_of(run: Run, pictures: list[Picture]) -> Facts:
    claims, settings = run["claims"], run.plan.settings
    group_of = claims.id.str.split(".").str[0]
    group_of = group_of.mask(claims.claim.str.startswith(FORMULAS), "formulas")
    tested = claims[claims.measured != NOT_TESTED]
    of_papers = tested.id.str.split(".").str[0].isin(_OF_PAPERS) | (tested.id == "bayes.log_log")
    cells = run["slopes"]
    return {
        "name": run.name,
        "verdicts": VERDICTS,
        "tested": {
            row["id"]: row | {"run": row["run"] or run.name, "mark": MARKS[row["shaped"]]}
            for row in tested.to_dict("records")
        },
        "untested": len(claims) - len(tested),
        "groups": [
            {"id": id, "title": title, "claims": ids}
            for id, title in _GROUPS.items()
            if (ids := list(tested.id[group_of == id]))
        ],
        "against": _by_cause(run["exceptions"]),
        "headlines": headlines(claims),
        "tests_papers": bool(of_papers.any()),
        "tests_extensions": bool((~of_papers & ~tested.id.str.contains("control")).any()),
        "limits": [f"limits.{name}.printed" for name in CONSTRUCTIONS],
        "rule": run.rule.describe(),
        "allowance": f"{run.rule.allowance:g}",
        **_counts(run),
        "shipped": _shipped(run),
        "large_runs": [_large_run(run, large) for large in run.large_runs],
        "shares": list(tables.shares_by_size(_deciding(run, "random"))),
        "coefficients": list(tables.learning_coefficients(_deciding(run, "bayes"))),
        "errors": list(tables.generalisation_errors(_deciding(run, "priors"))),
        "cells": list(tables.cell_rows(cells)),
        "pictures": [picture._asdict() for picture in pictures],
        "derivations": {anchor: derivation(anchor) for anchor in DERIVATIONS},
        "notebooks": NOTEBOOKS if settings["notebooks"] else {},
        "datasets": list(settings["datasets"]),
        **_provenance(run),
    }


def _provenance(run: Run) -> Facts:
    checked = read_json(run.folder / "verification.json")
    outcome, made, settings = checked["outcome"], checked["made"], run.plan.settings
    comparisons = outcome["comparisons"]
    fits, jobs = count_fits(comparisons), made["jobs"]
    return {
        "problems": outcome["problems"],
        "check": {
            "files": outcome["artifacts"],
            "rows": f"{sum(outcome['recomputed_rows'].values()):,}",
            "cells": Counter(each["status"] for each in comparisons),
            "fits": {key: f"{fits[key]:,}" for key in ("same", "lower", "higher")},
            "shared_fits": f"{fits.total():,}",
            "same_optimum": str(SAME_OPTIMUM),
            "elsewhere": [
                [each["cell"], f"{fit['n']:.0e}", str(fit["replicate"]), f"{fit['gap']:+.2f}"]
                for each in comparisons
                for fit in each.get("elsewhere", [])
            ],
        },
        "made": made
        | {
            "seed": str(settings["seed"]),
            "search_seed": None if run.plan.search_seed is None else str(run.plan.search_seed),
            "seconds": round(sum(job["seconds"] for job in jobs.values())),
            "jobs": [
                f"{rule} {job['seconds']:.0f} s ({job['count']}×)" for rule, job in jobs.items()
            ],
            "config": yaml.safe_dump(
                settings, sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
        },
    }


def _deciding(run: Run, part: str) -> Run:
    """The run whose tables decide that part of the claims."""
    return next((each for each in run.large_runs if part in each.plan.settings["claims"]), run)


def _shipped(run: Run) -> list[str]:
    """The runs that a config of the same name comes with."""
    names = run.name, *(large.name for large in run.large_runs)
    return [name for name in names if (PROJECT / "config" / f"{name}.yaml").is_file()]


def _n_fits(run: Run) -> int:
    of_cells = sum(len(run[f"{kind}fits"]) for kind in ("", "ensemble_", "long_", "channel_"))
    return int(of_cells + run["priors"].query("method == 'vb'").K.sum())


def _large_run(run: Run, large: Run) -> Facts:
    refits = with_outcome(run["refits"][run["refits"].run == large.name])
    numbers = (
        large.plan.settings["seed"],
        f"{_n_fits(large):,}",
        len(refits),
        refits.reproduces.sum(),
    )
    return {"name": large.name, "numbers": list(map(str, numbers))}


def _counts(run: Run) -> Facts:
    """What the text counts. `theorems` has each topology's sampled cells in scope."""

    def agreeing(cells: pd.DataFrame, verdicts: pd.Series) -> str:
        truths = f"{(count := cells.truth.nunique())} truth{'s' * (count > 1)}"
        return f"{(verdicts == AGREES).sum()} of {len(cells)} settings on {truths}"

    cells, of_ensembles = run["slopes"], _deciding(run, "random")
    cells, drawn = (
        cells[cells.in_scope & (cells.counts_kind == "sampled")],
        cells_in_scope(of_ensembles),
    )
    return {
        "fits": f"{sum(map(_n_fits, (run, *run.large_runs))):,}",
        "drawn": of_ensembles["ensemble_slopes"].truth.nunique(),
        "true_size": len(cells.query("topology == 'full' and K == K0")),
        "theorems": {
            k: agreeing(own, own.verdict_predicted) for k, own in cells.groupby("topology")
        },
        "finite": agreeing(drawn, drawn.verdict_finite),
    }


def _by_cause(exceptions: pd.DataFrame) -> Facts:
    """For each claim, the cases that do not agree with it, under their causes."""
    return {
        id: [(cause, rows.to_dict("records")) for cause, rows in cases.groupby("cause", sort=False)]
        for id, cases in exceptions.groupby("id")
    }
