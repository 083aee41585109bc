"""How the search went, and how well the model fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from pandas import DataFrame

from vbhmm.data.coded import TimeLabels
from vbhmm.diagnostics import Checks
from vbhmm.diagnostics.simulation import N_SIMULATIONS, PAIRS, RUNS, TIMES
from vbhmm.display.style import BLUE, ORANGE, literal_theme, theme
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.legends import SymbolNames, blank

_MOST_CHANNELS, _MOST_COUNTS, _MOST_SYMBOLS = 3, 12, 3
_LONGEST = 13  # characters of a symbol's name
_BAND = "0.78"


@theme()
def free_energy_by_size(model: Model) -> Figure:
    """The lowest free energy found for each number of states, or of clusters if there are several.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.free_energy_by_size(VBHMM(2).fit(data)).savefig("figure.pdf")
    """
    model = posterior_of(model)
    what, own, by_size = "states", model.n_states, model.search.free_energy_by_size
    if model.n_clusters > 1:
        what, own, by_size = "clusters", model.n_clusters, model.free_energy_by_clusters
    lowest = min(by_size.values())
    figure, axes = blank(4.8, 3.2)
    axes.plot(
        list(by_size),
        [value - lowest for value in by_size.values()],
        "o-",
        color=BLUE,
        clip_on=False,
    )
    axes.plot(
        own,
        model.free_energy - lowest,
        "o",
        ms=12,
        mfc="none",
        mec=ORANGE,
        mew=1.5,
        clip_on=False,
        label="this model",
    )
    axes.set_yscale("symlog", linthresh=10)
    axes.set(
        xlabel=f"number of {what}",
        ylabel="free energy above the lowest, nats",
        ylim=(0, max(10, 2 * (max(by_size.values()) - lowest))),
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1))  # inside, its key looks like a fit
    return figure


@literal_theme()
def simulation_check(checks: Checks, *, symbol_names: SymbolNames = None) -> Figure:
    """The real data's counts beside the range of simulated ones, where they differ most.

    Parameters
    ----------
    checks : Checks
        What `check` returned.
    symbol_names : dict, optional
        From symbols to the names to show.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, check, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.simulation_check(check(VBHMM(2).fit(data), data)).savefig("figure.pdf")
    """
    rows = checks.simulation.assign(misfit=checks.simulation.z.abs())
    rows["name"] = legends.of_symbols(list(rows.symbol), symbol_names)
    by_channel = rows.groupby("channel", sort=False)
    varies = by_channel.symbol.nunique() > 1
    worst = by_channel.misfit.max()[varies | (not varies.any())].nlargest(_MOST_CHANNELS).index
    excess = max([0, *(len(_short(name)) - _LONGEST for name in set(rows.name))])
    figure = Figure(figsize=(10.5 + 0.25 * excess, 3 * len(worst) + 0.4), layout="constrained")
    grid = figure.add_gridspec(len(worst), 3, width_ratios=[1, 1, 1.5])
    for place, channel in enumerate(worst):
        pairs, runs, times = (
            rows[(rows.channel == channel) & (rows.statistic == each)]
            for each in (PAIRS, RUNS, TIMES)
        )
        prefix = f"{legends.label(channel)}: " if channel else ""
        following = legends.of_symbols(list(pairs.other), symbol_names)
        lengths = [f"{n}" if n < 3 else f"{n:,}–{2 * n - 2:,}" for n in runs.other]
        for column, own, joint, ends, title in (
            (0, pairs, "→", following, "pairs"),
            (1, runs, "×", lengths, "runs"),
        ):
            names = [
                f"{_short(name)} {joint} {_short(end)}"
                for name, end in zip(own.name, ends, strict=True)
            ]
            _counts(figure.add_subplot(grid[place, column]), own.assign(name=names), prefix + title)
        _courses(grid[place, 2], times, checks.times, f"{prefix}over time")
    keys = [
        Patch(color=_BAND, label=f"range of {N_SIMULATIONS} simulations"),
        Line2D([], [], ls="", marker="o", color=BLUE, label="data"),
        Line2D([], [], ls="", marker="D", color=ORANGE, label="data, clearly off"),
    ]
    below: Any = "outside lower center"
    figure.legend(handles=keys, loc=below, ncols=3)
    return figure


def _short(name: str) -> str:
    is_range = name.startswith("(") and name.endswith("]")  # cut short, it shows a wrong number
    return name if is_range or len(name) <= _LONGEST else f"{name[: _LONGEST - 1]}…"


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, is_off: np.ndarray) -> None:
    for chosen, marker, colour in ((~is_off, "o", BLUE), (is_off, "D", ORANGE)):
        axes.plot(x[chosen], y[chosen], marker, color=colour, ms=4, clip_on=False, in_layout=False)


def _counts(axes: Axes, rows: DataFrame, title: str) -> None:
    shown = rows.nlargest(_MOST_COUNTS, "misfit").sort_index()
    places, scale = np.arange(len(shown)), np.maximum(shown["mean"], 1)
    low, high, real = (shown[column] / scale for column in ("lowest", "highest", "observed"))
    axes.hlines(places, low, high, color=_BAND, lw=7)
    _points(axes, real.to_numpy(), places, shown.is_off.to_numpy())
    names = [
        f"{name} ({count:,.0f})" for name, count in zip(shown.name, shown.observed, strict=True)
    ]
    axes.set_yticks(places, names, size="x-small")
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.set(title=title, xlabel="count / simulated mean", ylim=(max(len(shown), 1) - 0.5, -0.5))


def _courses(cell: SubplotSpec, rows: DataFrame, times: TimeLabels, title: str) -> None:
    seen = rows.groupby("other")["observed"].transform("sum").clip(lower=1e-100)
    shares = rows.assign(**{c: rows[c] / seen for c in ("observed", "lowest", "highest")})
    shown = rows.groupby("name", sort=False).misfit.max().nlargest(_MOST_SYMBOLS).index
    column = cell.subgridspec(len(shown), 1).subplots(sharex=True, squeeze=False)[:, 0]
    firsts = np.unique(rows.other.to_numpy(int))
    width = int(np.diff(firsts).min()) if len(firsts) > 1 else 1
    end = firsts[-1] + width if times is None else min(firsts[-1] + width, len(times))
    for axes, name in zip(column, shown, strict=True):
        own = shares[shares.name == name]
        middles = np.minimum(own.other.to_numpy(float) + (width - 1) / 2, end - 1)
        axes.fill_between(middles, own.lowest, own.highest, color=_BAND, lw=0)
        _points(axes, middles, own.observed.to_numpy(), own.is_off.to_numpy())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.set_ylabel(_short(name), rotation=0, ha="right", va="center", size="small")
    column[0].set_title(title)
    legends.time_axis(column[-1], times, int(end), 4)
