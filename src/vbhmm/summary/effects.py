"""What a fit reports of its transition covariates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pandas import DataFrame

from vbhmm.dynamics.entries import SHARE
from vbhmm.dynamics.rates import RATE
from vbhmm.summary.divisions import ChainNames, Rows

_MOST_LISTED = 60  # effects; the file has them all


def remarks(effects: DataFrame | None) -> Iterator[str]:
    if effects is None or not len(effects):
        return
    is_share = effects.parameter == SHARE
    is_clear = effects[~is_share].groupby("covariate", sort=False).is_clear.any()
    of_shares = effects[is_share & effects.is_clear].covariate.dropna().unique()
    for names, finding in (
        (of_shares, "The shares of the clusters clearly depend on"),
        (is_clear.index[is_clear], "The moves or the start clearly depend on"),
        (is_clear.index[~is_clear], "No move or start is shown to depend on"),
    ):
        if len(names):
            yield f"{finding} {', '.join(map(repr, names))}."


def rows(effects: DataFrame | None, names: ChainNames) -> Rows:
    """Return a row for each effect, with the clear ones first."""
    if effects is None:
        return []
    shown = effects.dropna(subset="covariate").sort_values(
        "is_clear", ascending=False, kind="stable"
    )
    return [
        {
            "covariate": each.term,
            **({"group": "all" if each.group is None else each.group} if "group" in shown else {}),
            **(_as_ratio if "hazard_ratio" in shown else _as_log_odds)(each, names),
            "clear": "yes" * each.is_clear,
        }
        for each in shown.head(_MOST_LISTED).itertuples()
    ]


def _as_log_odds(row: Any, names: ChainNames) -> dict[str, str]:
    return {
        "the odds of": names.of_entry(row.parameter, row.state, row.outcome),
        "against": names.of_entry(row.parameter, row.state, row.against),
        "change of log-odds": f"{row.mean:+.3g}",
        "95% interval": f"{row.lower:.3g} to {row.upper:.3g}",
    }


def _as_ratio(row: Any, names: ChainNames) -> dict[str, str]:
    what = names.of_entry(row.parameter, row.state, row.outcome)
    if row.parameter != RATE:
        what = f"odds of {what}, against {names.of_entry(row.parameter, row.state, row.against)}"
    mean, lower, upper = np.exp(np.minimum([row.mean, row.lower, row.upper], 700))
    return {
        "acts on the": what,
        "hazard or odds ratio": f"{mean:.3g}",
        "95% interval": f"{lower:.3g} to {upper:.3g}",
    }
