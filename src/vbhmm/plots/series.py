"""Numbers as lines over their own times, and their forecast."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, normalise
from vbhmm.common.errors import InputError
from vbhmm.data.classes import classes_of
from vbhmm.data.coded import TimeLabels
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.data.timeline import times_ahead
from vbhmm.display.style import BLUE, literal_theme
from vbhmm.emissions.von_mises import VonMises
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.colour_rows import draw_rows
from vbhmm.plots.legends import MOST_COLOURS, StateNames, SymbolNames
from vbhmm.plots.ranges import range_of
from vbhmm.posterior.model import Posterior

MOST_SERIES, MOST_CHANNELS = 4, 6
_MOST_POINTS, _MOST_PERIODS = 3000, 600  # along a panel; longer series show ranges and means
_INK, _SHADE = "0.1", 0.3
_N_PATHS, _MOST_AHEAD, _BANDS = 4000, 1000, (0.9, 0.5)
_SHOWN_PAST = 4  # times the horizon


def numbers_of(data: Sequences) -> list[Column]:
    """The channels of numbers that a figure has room for."""
    if not (found := [each for each in data.columns if each.kind != CATEGORICAL]):
        raise InputError("this figure needs a channel of numbers, and the model has only symbols")
    return found[:MOST_CHANNELS]


def note_hidden_channels(figure: Figure, n_hidden: int) -> None:
    if n_hidden > 0:
        figure.suptitle(f"{n_hidden:,} more channels are not shown", size="small")


def _line(axes: Axes, values: Floats, kind: str, first: int = 0) -> None:
    """Angles are dots, as a line would cross the panel where they pass the end of their range."""
    if len(values) > _MOST_POINTS:
        edges = np.linspace(0, len(values), _MOST_POINTS, endpoint=False).astype(int)
        low, high = (extreme.reduceat(values, edges) for extreme in (np.fmin, np.fmax))
        axes.vlines(first + edges, low, high, color=_INK, lw=0.3)
        return
    places = first + np.arange(len(values))
    is_gap = np.pad(np.isnan(values), 1, constant_values=True)
    is_dot = (is_gap[:-2] & is_gap[2:]) | (kind == VonMises.kind)
    if kind != VonMises.kind:
        axes.plot(places, values, color=_INK, lw=1.0 if len(values) < 500 else 0.5)
    axes.plot(places[is_dot], values[is_dot], ".", color=_INK, ms=3, mew=0)


def _probabilities(axes: Axes, model: Posterior, sequence: Sequences) -> None:
    length = sequence.n_steps
    width = -(-length // _MOST_PERIODS)
    sums = np.zeros((-(-length // width), model.n_states))
    for steps, rows in model.predictor.state_windows(sequence):
        np.add.at(sums, np.arange(steps.start, steps.stop) // width, rows)
    edges = np.minimum(np.arange(len(sums) + 1) * width, length) - 0.5
    shares = normalise(np.vstack([sums, sums[-1:]])).T
    colours = legends.state_colours(model.n_states)
    axes.stackplot(edges, shares[::-1], colors=colours[::-1], step="post", lw=0)
    axes.set(ylim=(0, 1), yticks=[0, 0.5, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@literal_theme()
def draw_series(
    model: Posterior,
    data: Sequences,
    states: Ints,
    state_names: StateNames = None,
    symbol_names: SymbolNames = None,
    times: TimeLabels = None,
) -> Figure:
    """Draw the first few sequences side by side. `states` has one for each step."""
    columns, shown = data.columns[:MOST_CHANNELS], range(min(len(data), MOST_SERIES))
    classes, colours = classes_of(data, MOST_COLOURS), legends.state_colours(model.n_states)
    heights = [*(1.0 if each.kind == CATEGORICAL else 1.9 for each in columns), 1.1]
    figure = Figure(figsize=(9 if len(shown) < 3 else 11, sum(heights) + 0.7), layout="constrained")
    grid = figure.subplots(
        len(heights), len(shown), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    shaded = []
    for place, panels in zip(shown, grid.T, strict=True):
        own, length = data.subset(np.array([place])), int(data.lengths[place])
        steps = slice(data.offsets[place], data.offsets[place] + length)
        for axes, column, symbols in zip(panels, columns, classes, strict=False):
            if column.kind == CATEGORICAL:
                draw_rows(axes, [symbols.of(own)], legends.class_colours(symbols))
                axes.set_yticks([])
                continue
            _line(axes, column.values[steps], column.kind)
            shaded.append((axes, states[steps]))
        _probabilities(panels[-1], model, own)
        own_times: Any = own.times_at() if times is None else times
        legends.time_axis(panels[-1], own_times, length, max(3, 8 // len(shown)))
        if len(data) > 1:
            panels[0].set_title(legends.label(own.names and own.names[0]))
    for axes, path in shaded:  # once the panels of a row have their common limits
        draw_rows(axes, [path], colours, behind=_SHADE)
    for row, column, symbols in zip(grid, columns, classes, strict=False):
        row[0].set_ylabel(legends.label(column.name))
        if column.kind == CATEGORICAL:
            names = legends.of_symbols(symbols.labels, symbol_names)
            legends.legend_beside(row[-1], legends.class_colours(symbols), names, "", 4)
    grid[-1, 0].set_ylabel("probability")
    names = legends.of_states(model, state_names)[:60]
    legends.legend_below(figure, colours[:60], names, "state")
    note_hidden_channels(figure, len(data.channels) - MOST_CHANNELS)
    return figure


def forecast_band(
    model: Model,
    data: SequencesLike,
    horizon: int = 20,
    *,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    random_state: Seed = 0,
) -> Figure:
    """The end of the first sequence, and the median and the 50% and 90% bands of what follows.

    They come from 4,000 draws from the posterior mean, so they leave out the uncertainty of the
    parameters.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model with a channel of numbers.
    data : Sequences, or anything that it accepts
        The sequences.
    horizon : int, default 20
        The number of steps ahead, up to 1,000.
    groups, emission_covariates, transition_covariates : optional
        As in `forecast`.
    random_state : int or numpy.random.Generator, default 0
        Seeds the draws.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [0.1, 0.4, 0.2, 0.3, 2.2, 2.6, 2.4, 2.1] * 10
    >>> plots.forecast_band(VBHMM(2).fit(data), data, 8).savefig("figure.pdf")
    """
    model, horizon = posterior_of(model), checks.whole_number("horizon", horizon, 1, _MOST_AHEAD)
    sequences, future = model.predictor.with_future(
        data, horizon, groups, emission_covariates, transition_covariates
    )
    return draw_forecast(model, sequences, future, horizon, checks.generator(random_state))


@literal_theme()
def draw_forecast(
    model: Posterior,
    sequences: Sequences,
    future: Sequences | None,
    horizon: int,
    rng: np.random.Generator,
    training: Sequences | None = None,
) -> Figure:
    """Draw `forecast_band`, with the bands also kept to the range that any `training` data show."""
    columns = numbers_of(first := sequences[:1])
    drawn = model.predictor.drawn_ahead(first, horizon, future and future[:1], _N_PATHS, rng)
    length = first.n_steps
    begin, ahead = max(0, length - _SHOWN_PAST * max(horizon, 10)), length + np.arange(horizon)
    figure = Figure(figsize=(9, 2 * len(columns) + 0.9), layout="constrained")
    panels = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
    edges = np.append(ahead, ahead[-1] + 1) - 0.5
    channels = {each.name: each.base for each in model.parameters.emissions.marginals}
    for axes, column in zip(panels, columns, strict=True):
        _line(axes, column.values[begin:], column.kind, begin)
        values, family = drawn[column.name], channels[column.name]
        bounds = range_of(family, training)
        if isinstance(family, VonMises):  # their quantiles are taken around their mean direction
            middle = family.wrapped(np.angle(np.nansum(np.exp(1j * values), keepdims=True)))
            values = middle + (values - middle + np.pi) % (2 * np.pi) - np.pi
        middle = _quantiles(values, [0.5])[0]
        middle = family.wrapped(middle) if isinstance(family, VonMises) else middle
        for level, alpha in zip(_BANDS, (0.2, 0.45), strict=True):
            ends = _quantiles(values, [0.5 - level / 2, 0.5 + level / 2])
            label = f"{level:.0%} of the draws"
            for low, high in bounds.pieces(*ends):
                axes.stairs(
                    high, edges, baseline=low, fill=True, fc=BLUE, alpha=alpha, lw=0, label=label
                )
                label = ""
        axes.stairs(bounds.clipped(middle), edges, baseline=None, ec=BLUE, lw=1.5, label="median")
        axes.use_sticky_edges = False
        axes.set_ylabel(legends.label(column.name))
    legends.time_axis(panels[-1], _continued_times(first, horizon), length + horizon, first=begin)
    below: Any = "outside lower center"
    figure.legend(*panels[0].get_legend_handles_labels(), loc=below, ncols=3)
    if len(sequences) > 1:
        panels[0].set_title(legends.label(first.names and first.names[0]))
    return figure


def _quantiles(draws: Floats, levels: list[float]) -> Floats:
    """Paths that have ended have no value, and a step at which all have ended gets NaN."""
    found, has_any = np.full((len(levels), draws.shape[1]), np.nan), ~np.isnan(draws).all(axis=0)
    if has_any.any():
        found[:, has_any] = np.nanquantile(draws[:, has_any], levels, axis=0)
    return found


def _continued_times(sequence: Sequences, horizon: int) -> Any:
    """None unless they are on a grid."""
    import pandas

    ahead = times_ahead(sequence, horizon)
    return None if ahead is None else pandas.Index(sequence.times_at()).append(ahead)
