"""What the states emit, and where sequences start."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from vbhmm.common.arrays import Floats, Ints, finite_or_zero, normalise
from vbhmm.data.sequences import Sequences
from vbhmm.display.style import BLUE, literal_theme, series_styles
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots.legends import StateNames, SymbolNames, blank, label, of_states, of_symbols
from vbhmm.plots.ranges import Range, range_of
from vbhmm.posterior.model import Posterior

_MOST_SYMBOLS, _MOST_ANNOTATED, _MOST_PANELS, _MOST_GROUPS = 40, 12, 8, 7
# A title, a row for each state, and the labels of the symbols or the range of the numbers.
_Panel = tuple[str, Floats, list[str] | Range]


def is_mark(alphabet: tuple[Any, ...]) -> bool:
    """A channel that is only absent or present, so that one probability says all."""
    return [str(symbol).lower() for symbol in alphabet] in (["0", "1"], ["false", "true"])


def emission_heatmap(
    model: Model, *, state_names: StateNames = None, symbol_names: SymbolNames = None
) -> Figure:
    """What each state emits, with a panel for each channel.

    It shows the 40 most frequent symbols. Numbers show as the mean, with one standard deviation on
    each side as far as their kind allows.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    state_names : list, optional
        For the first so many states.
    symbol_names : dict, optional
        From symbols to the names to show.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.emission_heatmap(VBHMM(2).fit(data)).savefig("figure.pdf")
    """
    return draw_emissions(posterior_of(model), None, state_names, symbol_names)


@literal_theme()
def draw_emissions(
    model: Posterior, data: Sequences | None, state_names: StateNames, symbol_names: SymbolNames
) -> Figure:
    """Draw `emission_heatmap`, with the bars also kept to the range that any `data` show."""
    state_labels = of_states(model, state_names)
    margin = 0.07 * max(map(len, state_labels))
    if not model.channels:
        shown = _most_frequent(model.parameters.posterior.emission)
        labels = of_symbols([model.alphabet[symbol] for symbol in shown], symbol_names)
        height = 1.3 + 0.3 * model.n_states + 0.05 * max(map(len, labels))
        (emission,) = model.hmm.tables
        figure, axes = blank(2.4 + margin + _heatmap_width(len(shown)), height)
        _heatmap(axes, emission[:, shown], labels, cbar_kws={"label": "probability"})
        axes.set_yticklabels(state_labels)
        axes.set(ylabel="state", xlabel="symbol" + _omitted(len(model.alphabet) - len(shown)))
        return figure

    panels, hidden = _panels(model, data, symbol_names)
    widths = [2.2 if isinstance(x, Range) else 0.3 + _heatmap_width(len(x)) for *_, x in panels]
    longest = max((len(text) for *_, x in panels if isinstance(x, list) for text in x), default=0)
    size = 0.7 + margin + sum(widths), 1.3 + 0.3 * model.n_states + 0.06 * longest
    figure = Figure(figsize=size, layout="constrained")
    row = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)[0]
    states = np.arange(model.n_states) + 0.5
    for axes, (title, values, axis) in zip(row, panels, strict=True):
        if isinstance(axis, Range):
            means, deviations = values.T
            for low, high in axis.pieces(means - deviations, means + deviations):
                axes.hlines(states[low < high], low[low < high], high[low < high], color=BLUE)
            axes.plot(means, states, "o", color=BLUE)
            axes.set(ylim=(len(states), 0), yticks=states, yticklabels=range(len(states)))
            axes.locator_params("x", nbins=3)
            axes.ticklabel_format(axis="x", scilimits=(-2, 5))
        else:
            _heatmap(axes, values, axis, vmax=1, cbar=False)
        axes.set_title(title)
        axes.tick_params(labelleft=axes is row[0])
    row[0].set(ylabel="state", yticklabels=state_labels)
    if hidden:
        figure.supxlabel(f"{hidden:,} more channels are not shown", size="small")
    return figure


def _panels(
    model: Posterior, data: Sequences | None, symbol_names: SymbolNames
) -> tuple[list[_Panel], int]:
    """Return the panels, and the number of channels that are left out."""
    panels: list[_Panel] = []
    marks = {}
    channels = zip(model.parameters.components, model.hmm.tables, strict=True)
    for component, values in channels:
        channel, posterior, prior, _ = component
        name = label(channel.name)
        if is_mark(channel.symbols):
            marks[channel.name] = values[:, 1]
        elif channel.symbols:
            shown = _most_frequent(posterior)
            labels = of_symbols([channel.symbols[symbol] for symbol in shown], symbol_names)
            panels.append((name + _omitted(channel.width - len(shown)), values[:, shown], labels))
        else:
            levels = finite_or_zero(channel.levels(posterior - prior, values))
            levels[np.isnan(component.shown()).all(axis=1)] = np.nan  # no data, and so no dot
            for own, moments in zip(channel.marginals, levels.swapaxes(0, 1), strict=True):
                panels.append((label(own.name), moments, range_of(own, data)))
    hidden = max(0, len(panels) - _MOST_PANELS) + max(0, len(marks) - _MOST_SYMBOLS)
    panels, names = panels[:_MOST_PANELS], list(marks)[:_MOST_SYMBOLS]
    if names:
        present = np.column_stack([marks[name] for name in names])
        panels.append(("present", present, list(map(label, names))))
    return panels, hidden


def _most_frequent(posterior: Floats) -> Ints:
    return np.sort(np.argsort(-posterior.sum(axis=0), kind="stable")[:_MOST_SYMBOLS])


def _omitted(number: int) -> str:
    return f" ({number:,} rarer ones are not shown)" if number else ""


def _heatmap_width(n_columns: int) -> float:
    return n_columns * (0.5 if n_columns <= _MOST_ANNOTATED else 0.2)


def _heatmap(axes: Axes, probabilities: Floats, labels: list[str], **options: Any) -> None:
    from seaborn import heatmap  # slow to import

    heatmap(
        probabilities,
        vmin=0,
        cmap="Blues",
        annot=len(labels) <= _MOST_ANNOTATED,
        fmt=".2f",
        xticklabels=False,
        yticklabels=True,
        ax=axes,
        **options,
    )
    rotation = 90 if max(map(len, labels)) > 2 else 0
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=rotation)
    axes.tick_params(axis="y", rotation=0)


@literal_theme()
def start_probabilities(
    model: Model, *, intervals: DataFrame | None = None, state_names: StateNames = None
) -> Figure:
    """Each state's probability at the first step, within its cluster, and by group if they differ.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    intervals : DataFrame, optional
        The table from which the bars are drawn. By default it is `credible_intervals()`.
    state_names : list, optional
        For the first so many states.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.start_probabilities(VBHMM(2).fit(data)).savefig("figure.pdf")
    """
    model = posterior_of(model)
    names, cluster = of_states(model, state_names), model.cluster_of_state

    def within(start: Floats) -> Floats:
        return normalise(start * (cluster == np.arange(model.n_clusters)[:, None])).sum(axis=0)

    figure, axes = blank(4.8, 1.2 + 0.25 * len(names))
    states, table = (
        np.arange(len(names)),
        model.credible_intervals() if intervals is None else intervals,
    )
    rows = table[table.parameter == "start"]
    axes.barh(states, within(model.hmm.start), color=BLUE, alpha=0.45)
    axes.hlines(rows.outcome.astype(int), rows.lower, rows.upper, color="black")
    if any(kind == "start" for kind, _ in model.differing_rows):
        for group, style in zip(model.groups[:_MOST_GROUPS], series_styles(), strict=False):
            axes.plot(
                within(model.predictor.table(group)[0]),
                states,
                ls="",
                label=f" {label(group)}",
                **style,
            )
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    for edge in np.flatnonzero(np.diff(cluster)):
        axes.axhline(edge + 0.5, color="0.7", lw=0.6)
    axes.set_yticks(states, names)
    within_cluster = ", within its cluster" * (model.n_clusters > 1)
    axes.set(xlabel=f"probability at the start{within_cluster}", ylabel="state", xlim=(0, None))
    axes.set_ylim(len(names) - 0.5, -0.5)
    return figure
