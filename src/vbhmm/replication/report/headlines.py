"""The main findings, which the article and the manual both show."""

from typing import Any

import pandas as pd

from vbhmm.replication.claims.finding import NOT_TESTED
from vbhmm.replication.claims.shaped import EARLIER, THESE

MARKS = {"": "", EARLIER: "†", THESE: "‡"}
_HEADLINES = {
    "theorem1.pruned": "Theorem 1 for a small φ₀: spare states are emptied, at K₀φ₀ each",
    "theorem1.active": "Theorem 1 for a large φ₀: they stay active, and the slope is BIC's",
    "limits.shared_symbols.printed": "Theorem 1 for an emission prior below ½, which it allows",
    "theorem2.printed": "Theorem 2, for left-to-right models, as printed",
    "theorem2.corrected": "Theorem 2, corrected",
    "mackay.equivalence": "A Boltzmann chain with a fixed end state is an HMM",
    "mackay.same_optimum": "Fitting its energies reaches the optimum of Baum-Welch",
    "mackay.energies_help": "The energies are easier to optimise than the HMM's log-odds",
    "random.slopes": "95% of cells on random truths show the limiting slope from n = 10⁶ on",
    "random.finite_two": "95% show the slope predicted for their own n: states emptied, K₀ = 2",
    "random.finite_three": "The same for K₀ = 3",
    "random.finite_active": "90% do where spare states stay active",
    "prediction.pruned": "95% have the predicted free energy to 0.05 nats, with states emptied",
    "prediction.n_star": "90% prune from the predicted n*, by our own N^¼ rule for an active state",
    "matrix.emptied": "A matrix of priors costs its entries that lead into empty states",
    "channels.categorical": "Theorem 1 carries over to several symbols a step",
    "bayes.equation2_attained": "At φ₀ = 1, VB has the slope of exact Bayes",
    "generalisation.emptied": "Emptied states cost nothing in prediction: n·G tends to d₀/2",
    "generalisation.vb_predicts_better": "With states emptied, VB predicts better than exact Bayes",
}


def headlines(claims: pd.DataFrame) -> list[dict[str, Any]]:
    """Those that were tested, each with a `title`, its `mark`, and what was measured in `brief`."""
    tested = {row["id"]: row for row in claims.to_dict("records") if row["measured"] != NOT_TESTED}
    return [
        claim | {"title": title, "mark": MARKS[claim["shaped"]], "brief": _brief(claim["measured"])}
        for id, title in _HEADLINES.items()
        if (claim := tested.get(id))
    ]


def as_markdown(claims: pd.DataFrame) -> str:
    rows = (
        "| {title} {mark} | **{verdict}** | {brief} | `{run}` |".format_map(row).replace(
            "n*", r"n\*"
        )
        for row in headlines(claims)
    )
    return "\n".join(["| claim | verdict | measured | run |", "|---|---|---|---|", *rows]).replace(
        "  |", " |"
    )


def _brief(measured: str) -> str:
    return measured.split("; largest gap")[0].split("; its log")[0]
