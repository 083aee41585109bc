"""Slopes of the truths with channels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vbhmm import theory
from vbhmm.data.columns import GAUSSIAN, POISSON
from vbhmm.display.style import BLUE, GREY, ORANGE, panels, shared_legend
from vbhmm.replication.estimates.channel_tables import channel_cells
from vbhmm.replication.figures.slopes import show_whole_parameters
from vbhmm.replication.stored.tables import Run

_MEASURED: dict[str, dict[str, Any]] = {
    "penalty": {"fmt": "s", "ms": 8, "color": ORANGE, "mfc": "none"},
    "slope": {"fmt": "o", "ms": 4, "color": BLUE, "capsize": 2},
}
_LABELS = {
    "penalty": r"$\bar F + \log p(X \mid \mathrm{posterior\ mean})$",
    "slope": r"$\bar F + \log p_0$",
}
_AXES = {"xlabel": "transition prior φ₀", "ylabel": r"slope in $\log n$"}
_WIDTH, _HEIGHT = 8.7, 2.75  # inches, which the article prints as 16 × 5 cm


def slopes(run: Run, experiment: str) -> Figure:
    cells, truth = channel_cells(run), run.plan.channel_truth(experiment)
    parts = list(cells[cells.truth == experiment].groupby(["T", "K"]))
    figure, axes = panels(len(parts))
    for each, ((T, K), rows) in zip(axes, parts, strict=True):
        each.axhline(theory.bic(K, truth.P + 1), ls=":", color=GREY, label="BIC")
        _against_the_law(each, rows, 1.05 * rows.phi0.max(), run.rule.allowance)
        show_whole_parameters(each)
        each.set(**_AXES, title=f"truth {experiment}\nK₀={truth.K0}, P={truth.P}, T={T}, K={K}")
    return shared_legend(figure, 2)


def families(run: Run) -> Figure:
    """Truths of the same sizes share a line."""
    cells = channel_cells(run)
    kinds = [kind for kind in (GAUSSIAN, POISSON) if (cells.family == kind).any()]
    figure = Figure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
    for place, kind in enumerate(kinds, 1):
        axes, own = figure.add_subplot(1, len(kinds), place), cells[cells.family == kind]
        end = 1.1 * own.phi0.max()
        for (K0, K, P), rows in own.groupby(["K0", "K", "P"]):
            at = 0.85 * end, _against_the_law(axes, rows, end, run.rule.allowance)
            text = f"K₀={K0}, K={K}, P={P}"
            axes.annotate(text, at, (0, 4), textcoords="offset points", ha="right", size="small")
        axes.margins(x=0.01, y=0.14)
        axes.locator_params(axis="y", integer=True, nbins=5)
        axes.set(**_AXES, title=kind.capitalize())
    return shared_legend(figure, 3)


def _against_the_law(axes: Axes, rows: pd.DataFrame, end: float, band: float) -> float:
    """For cells of one K₀, K and P. It returns where the line ends."""
    (K0, K, P), grid = rows[["K0", "K", "P"]].iloc[0], np.linspace(0.001, 1, 300) * end
    line = np.array([theory.equation_8(K0, K, P + 1, phi0) for phi0 in grid])
    axes.plot(grid, line, color="black", lw=1, label="the law, with M − 1 = P")
    axes.fill_between(grid, line - band, line + band, color="0.87", lw=0)
    for name, style in _MEASURED.items():
        points = rows.phi0, rows[name], rows[f"{name}_se"]
        axes.errorbar(*points, label=_LABELS[name], **style)
    return float(line[-1])
