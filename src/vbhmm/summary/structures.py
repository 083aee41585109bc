"""What a fit reports of its structures."""

from collections.abc import Iterator
from math import isclose

import numpy as np
from pandas import DataFrame

from vbhmm.dynamics.form import PLAIN
from vbhmm.posterior.intervals import VB
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.structure_tables import IN_UNITS, LOG_RATIO
from vbhmm.structures import structure as names
from vbhmm.structures.covariates import EXPOSURE, OWN, SHARED
from vbhmm.structures.structure import Asked
from vbhmm.summary.divisions import Rows

_MOST_NAMED, _MOST_LISTED = 3, 60  # values in a sentence, and rows on the page
HEADINGS = {
    names.CONTINUOUS_TIME: "The states over time",
    names.COVARIATES: "What the covariates do to the values",
    names.SUBJECTS: "How the subjects differ",
    names.TREND: "The trend",
    names.CYCLE: "The cycle",
    names.AUTOCORRELATION: "The noise lingers",
    names.DURATIONS: "How long the states last",
    names.SHAPES: "The shapes of the states",
}
_OF_MODES = {
    OWN: "each state has its own effect of {}",
    SHARED: "all states share the effect of {}",
    EXPOSURE: "the counts are proportional to {}",
}
_CURVE = (
    "The band is a 95% interval. Any dots are means of the values, less their decoded "
    "states’ means and any other effects."
)
CAPTIONS = {
    names.CONTINUOUS_TIME: (
        "Each state’s probability after some time, for all groups together and at the covariates’ "
        "averages. Any bands are about 95% intervals. A rate counts the moves in a unit of time."
    ),
    names.COVARIATES: (
        "The effect of one unit of a number, or of a level over the first, with its 95% interval. "
        "The odds of a symbol are those against the first symbol."
    ),
    names.SUBJECTS: (
        "Each subject’s distance from the population, with its 95% interval. A pace is added "
        "to the log-odds of leaving any state."
    ),
    names.TREND: f"What is added to all states over time. {_CURVE}",
    names.CYCLE: (
        f"What is added to all states, or to the log-odds of being in each state next. {_CURVE}"
    ),
    names.AUTOCORRELATION: (
        "The noise is what is left of a value after its state’s mean and any shared effects. "
        "A state’s sd is that of the part of its noise that is new."
    ),
    names.DURATIONS: (
        "The bars leave out the stays that a sequence’s ends cut short. A plain HMM would "
        "have the dashed line."
    ),
    names.SHAPES: (
        "Each value counts by its probability of being that state’s. The state’s distribution"
        " is a mixture of a few parts."
    ),
}


def _values(model: Posterior, rows: DataFrame, spec: str = ".2g") -> str:
    """List the first few, with their channels if there are several."""
    texts = [
        f"{float(f'{each.mean:{spec}}'):zg}"
        + (f" ({each.unit})" if each.unit == LOG_RATIO else "")
        + (
            f" in {each.channel!r}"
            if len(model.channels) > 1 and each.channel in model.channels
            else ""
        )
        for each in rows.head(_MOST_NAMED).itertuples()
    ]
    return ", ".join(texts) + " and so on" * (len(rows) > _MOST_NAMED)


def _period(model: Posterior) -> str:
    period, clock = model.parameters.structure.cycle, model.parameters.structure.clock
    named = (name for name, each in clock.calendar.items() if isclose(each, period))
    return next(named, f"{period:.5g} steps")


def _findings(model: Posterior) -> Iterator[str]:
    rows, held = model.structure_table(method=VB), model.parameters.structure
    if held.timing:
        yield (
            "the states change in continuous time"
            + ", and endings are exact" * held.timing.is_exact
        )
    for mode, words in _OF_MODES.items():
        if covariates := held.covariates_that_are(mode):
            yield words.format(", ".join(map(repr, covariates)))
    if len(own := rows[rows.term == "sd of the levels"]):
        yield f"subjects differ in level, with sd {_values(model, own)}"
    if len(own := rows[rows.term == "sd of the pace"]):
        yield f"subjects switch at their own pace, with sd {_values(model, own)} in log-odds"
    if held.trend:
        own = rows[(rows.term == "change in all") & rows.unit.isin([IN_UNITS, LOG_RATIO])]
        yield "the levels drift" + f", from first to last by {_values(model, own)}" * bool(len(own))
    if held.cycle:
        sides = (side for side, n in zip(("levels", "moves"), held.harmonics, strict=True) if n)
        yield f"the {' and the '.join(sides)} have a cycle of {_period(model)}"
    if held.autocorrelation:
        first = _values(model, rows[rows.term == "lag 1"], ".2f")
        yield f"the noise is autoregressive of order {held.autocorrelation}, with {first} at lag 1"
    if held.durations:
        means, sds = (
            rows[rows.term == term]["mean"].to_numpy() for term in ("mean stay", "sd of the stays")
        )
        ratios = sds / (means if held.timing else np.sqrt(means * (means - 1) + 1e-9))
        how = (
            "more regular than"
            if (ratios < 1).all()
            else "more varied than"
            if (ratios > 1).all()
            else "not"
        )
        yield (
            f"stays are {how} {'exponential' if held.timing else 'geometric'}"
            + " ones" * how.endswith("than")
        )
    if held.shapes:
        yield f"each state is a mixture of {held.shapes} parts"


def account(model: Posterior, size: str) -> list[str]:
    """Say in a sentence what was found, and by how much it beats a plain HMM."""
    tried = model.search.free_energy_by_structure
    if not model.structure:
        is_chosen = tried and Asked.of(model.settings.structure).is_open
        return ["No structure beyond a plain HMM is called for."] if is_chosen else []
    lines = [f"Found: {'; '.join([size, *_findings(model)])}."]
    if PLAIN in tried:
        gain = tried[PLAIN] - model.free_energy
        verdict = "worse" if gain > 0 else "better"
        lines.append(f"The best plain HMM that was tried is {abs(gain):,.1f} nats {verdict}.")
    return lines


def sections(
    model: Posterior, table: DataFrame | None, states: list[str]
) -> list[dict[str, object]]:
    """Return the name, the heading, the caption and the rows of each structure."""
    found: list[dict[str, object]] = []
    for name, own in () if table is None else table.groupby("structure", sort=False):
        rows = [
            {
                "channel": each.channel if each.channel in model.channels else "",
                "state": "" if each.Index in own.index[own.state.isna()] else states[each.state],
                "what": each.term,
                "estimate": f"{each.mean:.4g}",
                "95% interval": ""
                if np.isnan(each.lower)
                else f"{each.lower:.3g} to {each.upper:.3g}",
                "unit": each.unit,
            }
            for each in own.head(_MOST_LISTED).itertuples()
        ]
        used = [title for title in rows[0] if any(row[title] for row in rows)]
        rows = [{title: row[title] for title in used} for row in rows]
        found.append(
            {"name": name, "heading": HEADINGS[name], "caption": CAPTIONS[name], "rows": rows}
        )
    return found


def tried(model: Posterior) -> Rows:
    own = model.parameters.structure.label
    return [
        {
            "structure": label,
            "free energy": f"{each:,.1f}",
            "above this model, nats": "this model"
            if label == own
            else f"{each - model.free_energy:+,.1f}",
        }
        for label, each in model.search.free_energy_by_structure.items()
    ]
