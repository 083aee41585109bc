"""report.html. It is a pure function of the run's files, so `verify` can render it again."""

from collections import Counter
from typing import Any

import pandas as pd
import yaml

from vbhmm.display.html import render
from vbhmm.study.artifact.provenance import read_json
from vbhmm.study.artifact.reference import SAME_OPTIMUM, count_fits
from vbhmm.study.claims.finding import FORMULAS, NOT_TESTED, with_error
from vbhmm.study.estimates.constructions import CONSTRUCTIONS
from vbhmm.study.plan.verdicts import AGREES, VERDICTS
from vbhmm.study.report.derivations import DERIVATIONS, derivation
from vbhmm.study.report.gallery import Gallery
from vbhmm.study.resources import NOTEBOOKS
from vbhmm.study.stored.tables import Run

_GROUPS = {
    "theorem1": "Theorem 1",
    "theorem2": "Theorem 2",
    "proof": "Fig. 1 and the steps of the proof",
    "discussion": "The Discussion",
    "limits": "The limits of the theorems",
    "random": "Random truths",
    "prediction": "The predicted free energy",
    "settings": "Settings that the papers leave out",
    "channels": "Channels and counts",
    "mackay": "MacKay's equivalence",
    "bayes": "Open question: how far is VB from exact Bayes?",
    "priors": "Open question: which φ₀ is best?",
    "formulas": "Identities of formulas, which no data can bear on",
    "control": "Controls: false on purpose, so each should differ",
}


def render_report(run: Run) -> str:
    checked = read_json(run.folder / "verification.json")
    cells, claims = run["slopes"], run["claims"]
    group_of = claims.id.str.split(".").str[0]
    group_of = group_of.mask(claims.claim.str.startswith(FORMULAS), "formulas")
    groups = [_group(id, title, claims[group_of == id]) for id, title in _GROUPS.items()]
    comparisons = checked["outcome"]["comparisons"]
    return render(
        "vbhmm.study.report",
        "report.html",
        title=f"vbhmm replication report: {run.plan.settings['run']}",
        check=checked["outcome"],
        made=checked["made"],
        compared=Counter(each["status"] for each in comparisons),
        fits=count_fits(comparisons),
        same_optimum=SAME_OPTIMUM,
        elsewhere=[each | fit for each in comparisons for fit in each.get("elsewhere", [])],
        against=_by_cause(run["exceptions"]),
        counts=_counts(run),
        verdicts=VERDICTS,
        tested={
            row["id"]: row for row in claims.to_dict("records") if row["measured"] != NOT_TESTED
        },
        groups=[each for each in groups if each["claims"]],
        untested=list(claims.id[claims.measured == NOT_TESTED]),
        limits=[f"limits.{name}.printed" for name in CONSTRUCTIONS],
        gallery=Gallery(run),
        derivations={anchor: derivation(anchor) for anchor in DERIVATIONS},
        notebooks=NOTEBOOKS,
        datasets=list(run.plan.settings["datasets"]),
        rule=run.rule.describe(),
        cells=cells.to_dict("records"),
        exceptions=cells[cells.cause != ""].to_dict("records"),
        with_error=with_error,
        seed=run.plan.settings["seed"],
        search_seed=run.plan.search_seed,
        config=yaml.safe_dump(
            run.plan.settings, sort_keys=False, default_flow_style=None, allow_unicode=True
        ),
    )


def _counts(run: Run) -> dict[str, Any]:
    """What the abstract counts. `agreeing` is of each topology's sampled cells in scope."""
    cells, drawn = run["slopes"], run["ensemble_slopes"]
    in_scope = cells[cells.in_scope & (cells.counts_kind == "sampled")]
    agreeing = (in_scope.verdict_predicted == AGREES).groupby(in_scope.topology)
    return {
        "fits": sum(len(run[f"{kind}fits"]) for kind in ("", "ensemble_", "long_", "channel_")),
        "named": cells.truth.nunique(),
        "drawn": drawn.truth.nunique(),
        "agreeing": {topology: f"{each.sum()} of {len(each)}" for topology, each in agreeing},
    }


def _by_cause(exceptions: pd.DataFrame) -> dict[str, list[tuple[str, list[dict[str, Any]]]]]:
    """For each claim, the cases that do not agree with it, under their causes."""
    return {
        id: [(cause, rows.to_dict("records")) for cause, rows in cases.groupby("cause", sort=False)]
        for id, cases in exceptions.groupby("id")
    }


def _group(id: str, title: str, claims: pd.DataFrame) -> dict[str, Any]:
    tested = claims[claims.measured != NOT_TESTED]
    return {
        "id": id,
        "title": title,
        "tally": [(tested.verdict == verdict).sum() for verdict in VERDICTS],
        "claims": tested.to_dict("records"),
    }
