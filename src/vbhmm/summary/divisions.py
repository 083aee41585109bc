"""What a fit reports of its clusters and groups."""

from typing import Any

import numpy as np

from vbhmm.dynamics.entries import SHARE, START, TRANSITION
from vbhmm.dynamics.rates import RATE
from vbhmm.optimize.priors import is_auto
from vbhmm.plots.legends import of_states
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.rates import HAZARD_RATIOS
from vbhmm.posterior.stays import as_states
from vbhmm.search.settings import MOST_CHOSEN_CLUSTERS

Rows = list[dict[str, str]]
_NOTABLE = 0.01  # a probability


class ChainNames:
    """It puts the rows and the entries of any kind of chain into words."""

    def __init__(self, model: Posterior, states: list[str]) -> None:
        entries = as_states(model.parameters, None)[0].entries
        self._states, self._has_clusters = states, model.n_clusters > 1
        self._from_states = {entries.names[each] for each in entries.parameter[entries.state >= 0]}
        self._into_states = {entries.names[each] for each in entries.parameter[entries.is_state]}

    def of_row(self, parameter: str, index: int) -> str:
        name = "moves" if parameter == TRANSITION else parameter.replace("_", " ")
        if parameter in self._from_states:
            return f"the {name} from state {self._states[index]}"
        return f"the {name}" + f" of cluster {index}" * self._has_clusters

    def of_entry(self, parameter: str, state: int, outcome: int) -> str:
        """The state counts only if the parameter has a row for each."""
        if parameter == SHARE:
            return f"share of cluster {outcome}"
        if parameter == RATE:
            return f"rate of {self._states[state]} → {self._states[outcome]}"
        text = self._states[outcome] if parameter in self._into_states else f"outcome {outcome}"
        if parameter == START:
            return f"start in {text}"
        text = f"{self._states[state]} → {text}" if parameter in self._from_states else text
        return text if parameter == TRANSITION else f"{parameter.replace('_', ' ')}: {text}"


def account(model: Posterior) -> list[str]:
    lines = []
    if model.settings.n_clusters != 1:
        sizes = " + ".join(map(str, np.bincount(model.cluster_of_state)))
        tried = model.free_energy_by_clusters
        is_chosen = is_auto(model.settings.n_clusters) and len(tried) > 1
        how = f" (the lowest free energy of 1 to {max(tried)})" * is_chosen
        noun = "cluster" if model.n_clusters == 1 else "clusters"
        lines.append(f"{model.n_clusters} {noun}{how}, of {sizes} states.")
        if how and model.n_clusters == MOST_CHOSEN_CLUSTERS:
            lines.append("No more clusters are chosen: a larger --clusters may fit better.")
    if model.groups:
        names = ChainNames(model, of_states(model, None))
        rows = [names.of_row(*row) for row in model.differing_rows]
        if rows:
            lines.append(f"The groups differ in {', '.join(rows)}.")
        elif model.search.converged:
            lines.append("No start or transition is shown to differ between the groups.")
    return lines


def _estimate(row: Any) -> str:
    if row.parameter == RATE:
        spell, ratio = "{:.3g} ({:.3g} to {:.3g})".format, [getattr(row, n) for n in HAZARD_RATIOS]
        return spell(row.mean, row.lower, row.upper) + f"; hazard ratio {spell(*ratio)}" * (
            ratio[0] > 0
        )
    return f"{row.mean:.1%} ({row.lower:.1%} to {row.upper:.1%})"


def shares_table(intervals: Any, differences: Any) -> Rows:
    """A row for each group, and one for all."""
    tables = [] if differences is None else [differences]
    rows: dict[tuple[int, Any], dict[str, str]] = {}
    for place, table in enumerate([*tables, intervals.assign(group="all")]):
        for each in table[table.parameter == SHARE].itertuples():
            row = rows.setdefault((place, each.group), {"group": str(each.group)})
            row[f"cluster {each.outcome}"] = _estimate(each)
    return list(rows.values())


def differences_table(table: Any, names: ChainNames) -> Rows:
    """A row for each probability, and a column for each group."""
    if table is None:
        return []
    rows = []
    entries = table[table.parameter != SHARE].groupby(
        ["parameter", "state", "outcome"], dropna=False, sort=False
    )
    for (parameter, state, outcome), own in entries:
        if parameter == RATE or own["mean"].max() >= _NOTABLE:
            name = names.of_entry(parameter, state, outcome)
            rows.append({"": name} | {str(e.group): _estimate(e) for e in own.itertuples()})
    return rows
