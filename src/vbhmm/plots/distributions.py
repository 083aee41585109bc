"""Whether the states' distributions suit the numbers: histograms and residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Floats, Ints, Seed, normalise
from vbhmm.data.coded import step_positions
from vbhmm.data.columns import Column
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.display.style import BLUE, GREY, literal_theme, panels
from vbhmm.emissions.counted import Counted
from vbhmm.emissions.family import Family
from vbhmm.emissions.mixed import Mixed
from vbhmm.emissions.rounding import Rounded
from vbhmm.estimator import Model, posterior_of
from vbhmm.models.stepwise import SMOOTHED
from vbhmm.plots import legends
from vbhmm.plots.legends import StateNames
from vbhmm.plots.series import note_hidden_channels, numbers_of
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import Expectation
from vbhmm.posterior.residuals import residuals

_MOST_STEPS = 100_000  # of the data's beginning
_FINE = 8  # parts of a bin, over which a state's density is taken as flat
_MOST_MIXED = 300  # steps, over whose lags and covariates a state's density is averaged
_FAR = 3.0  # times the range of the middle 98%; what lies so far beyond it is left out
_WIDE_RANGE = 100  # amounts whose middle 98% span more than this factor get a logarithmic axis
_MOST_QUANTILES, _MOST_LAGS, _MOST_SHAPES = 400, 20, 12


class _Channel(NamedTuple):
    """The values of one channel that a histogram shows, and what the model expects of them."""

    values: Floats
    visits: Floats  # (values, K), times the counts
    edges: Floats
    is_log: bool
    places: Floats
    densities: Floats  # (K, places)

    def draw_histogram(self, axes: Axes, weights: Floats) -> float:
        """Return its height."""
        widths = np.diff(np.log(self.edges) if self.is_log else self.edges)
        heights = np.histogram(self.values, self.edges, weights=weights)[0] / widths
        axes.set_xscale("log" if self.is_log else "linear")
        axes.stairs(heights, self.edges, fill=True, fc="0.82", lw=0)
        return float(heights.max())


def _channel(
    model: Posterior, data: Sequences, column: Column, expected: list[Expectation]
) -> _Channel | None:
    family = next(each for each in model.parameters.emissions.marginals if each.name == column.name)
    is_zero, is_seen = (column.values == 0) & _is_amount(family), ~column.is_gap
    if not (is_shown := is_seen & ~is_zero & (data.step_counts > 0)).any():
        return None
    values = column.values[is_shown]
    is_log = _is_amount(family) and np.divide(*np.quantile(values, [0.99, 0.01])) > _WIDE_RANGE
    edges = _edges(
        np.log(values) if is_log else values, family.support.is_whole and not family.is_coarse
    )
    edges = np.exp(edges) if is_log else edges.clip(0 if _is_amount(family) else -np.inf)
    visits = np.concatenate([each.chances for each in expected]) * data.step_counts[:, None]
    if (parameters := expected[0].parameters(family)).shape[1] > 1:
        parameters = np.hstack([each.parameters(family) for each in expected])[:, is_seen]
    found = _densities(family, edges, is_log, visits[is_seen], parameters, model.n_states)
    by_state = visits[is_shown].reshape(len(values), model.n_states, -1).sum(axis=2)
    return _Channel(values, by_state, edges, is_log, *found)


@literal_theme()
def draw_densities(model: Posterior, data: Sequences, state_names: StateNames = None) -> Figure:
    data = data.beginning(_MOST_STEPS)
    emissions, weights = model.parameters.emissions, data.step_counts
    columns = numbers_of(emissions.explained(data))
    expected = list(model.predictor.expectations(data, SMOOTHED))
    figure, row = panels(len(columns), 4.2, 2.8, 2)
    colours = legends.state_colours(model.n_states)
    families = {m.name: m for m in emissions.marginals}
    for axes, column in zip(row, columns, strict=True):
        is_zero = (column.values == 0) & _is_amount(families[column.name])
        left_out = (
            [f"{weights @ is_zero / (weights @ ~column.is_gap):.1%} zeros"] if is_zero.any() else []
        )
        axes.set(xlabel=legends.label(column.name), ylabel="density", yticks=[])
        if not (shown := _channel(model, data, column, expected)):
            continue
        values, visits, edges, _, places, densities = shown
        if n_far := int(((values < edges[0]) | (values > edges[-1])).sum()):
            left_out.append(f"{n_far:,} far {'values' if n_far > 1 else 'value'}")
        height = shown.draw_histogram(axes, visits.sum(axis=1))
        for density, colour in zip(densities, colours, strict=True):
            axes.plot(places, density, color=colour, lw=1.5)
        axes.plot(places, densities.sum(axis=0), color="0.1", lw=1, ls="--")
        axes.set_ylim(0, max(height, min(np.nanmax(densities.sum(axis=0)), 2 * height)) * 1.05)
        if left_out:
            axes.set_title(f"not shown: {', '.join(left_out)}", size="small")
    legends.legend_below(figure, colours[:60], legends.of_states(model, state_names)[:60], "state")
    note_hidden_channels(figure, sum(not each.symbols for each in families.values()) - len(columns))
    return figure


def draw_shapes(model: Posterior, data: Sequences, labels: list[str]) -> Figure:
    """Give each state a histogram of its own, in each channel that is a mixture."""
    expected, colours = (
        list(model.predictor.expectations(data, SMOOTHED)),
        legends.state_colours(model.n_states),
    )
    pairs = zip(model.parameters.emissions.marginals, data.columns, strict=True)
    columns = [column for family, column in pairs if isinstance(family, Mixed)]
    columns = columns[: max(1, _MOST_SHAPES // model.n_states)]
    figure, row = panels(len(columns) * (size := min(model.n_states, _MOST_SHAPES)), 3.2, 2.5)
    for number, column in enumerate(columns):
        shown = _channel(model, data, column, expected)
        for state, axes in enumerate(row[number * size :][:size]):
            axes.set(
                title=f"state {labels[state]}",
                xlabel=legends.label(column.name),
                ylabel="density",
                yticks=[],
            )
            if shown:
                height = shown.draw_histogram(axes, shown.visits[:, state])
                axes.plot(
                    shown.places, density := shown.densities[state], color=colours[state], lw=1.5
                )
                axes.set_ylim(0, max(height, min(np.nanmax(density), 2 * height), TINY) * 1.05)
    return figure


def _is_amount(family: Family) -> bool:
    """Whether its values are never negative, and zero has a probability of its own."""
    return not family.support.is_whole and not family.support.holds(np.array(-1.0))


def _edges(values: Floats, are_whole: bool) -> Floats:
    """Rounded values get bins of whole multiples of their spacing, which make no false ripples."""
    inner = np.quantile(values, [0.01, 0.99])
    reach = _FAR * np.ptp(inner) or np.inf
    values = np.unique(values[(values >= inner[0] - reach) & (values <= inner[1] + reach)])
    spacing = 1.0 if are_whole or len(values) < 2 else float(np.diff(values).min())
    n_bins = np.clip(2 * np.sqrt(len(values)), 40 if are_whole else 15, 60)
    width = spacing * np.ceil((np.ptp(values) + spacing) / n_bins / spacing)
    return (
        values[0] - spacing / 2 + width * np.arange(np.ceil((np.ptp(values) + spacing) / width) + 1)
    )


def _densities(
    family: Family, edges: Floats, is_log: bool, visits: Floats, parameters: Floats, n_states: int
) -> tuple[Floats, Floats]:
    """Places, and each state's expected visits there for a unit of the axis.

    The visits and the parameters are those of an `Expectation`. The densities are differences of
    the distribution function, so that no narrow state falls between them.
    """
    fine = (np.geomspace if is_log else np.linspace)(
        edges[0], edges[-1], _FINE * (len(edges) - 1) + 1
    )
    if isinstance(base := family.base, Counted):  # the density is that before any rounding
        exact = replace(base, resolution=1)
        family = Mixed(exact, family.n_parts) if isinstance(family, Mixed) else exact
    if family.support.is_whole:
        fine = np.unique(np.ceil(fine))
    widths = np.diff(np.log(fine) if is_log else fine)
    # The lower tail of a coarsely rounded value ends where its interval begins.
    places = fine + (base.half_width if isinstance(base, Rounded) else 0)
    cuts, found = family.column(np.maximum(places, TINY) if _is_amount(family) else places), []
    for own, rows in zip(np.split(visits.T, n_states), np.split(parameters, n_states), strict=True):
        levels = (np.arange(_MOST_MIXED if rows.shape[1] > 1 else 1) + 0.5) / _MOST_MIXED
        chosen = normalise(own.ravel()).cumsum().searchsorted(levels).clip(max=own.size - 1)
        emitters, steps = np.divmod(chosen, own.shape[1])
        mixed = rows[emitters, steps % rows.shape[1], None]
        below, above = (each.mean(axis=0) for each in family.tails(mixed, cuts))
        shares = np.diff(
            below if family.support.is_whole or family.is_coarse else (below - above) / 2
        )
        shares[shares < -0.25] = np.nan  # angles, where their range begins again
        found.append(own.sum() * shares / widths)
    return (fine[:-1] + fine[1:] - family.support.is_whole) / 2, np.array(found)


def state_densities(
    model: Model,
    data: SequencesLike,
    *,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    state_names: StateNames = None,
) -> Figure:
    """A histogram of each channel of numbers, with each state's density and their sum.

    A density is weighted by its state's share of the steps, and averaged over any lags,
    covariates and shared effects. It takes the first 100,000 steps.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model with a channel of numbers.
    data : Sequences, or anything that it accepts
        The sequences.
    groups, emission_covariates, transition_covariates : optional
        As in `decode`.
    state_names : list, optional
        For the first so many states.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [0.1, 0.4, 0.2, 0.3, 2.2, 2.6, 2.4, 2.1] * 10
    >>> plots.state_densities(VBHMM(2).fit(data), data).savefig("figure.pdf")
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data, None, groups, None, emission_covariates, transition_covariates
    )
    return draw_densities(model, sequences, state_names)


@literal_theme()
def residual_check(
    model: Model,
    data: SequencesLike,
    *,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    random_state: Seed = 0,
) -> Figure:
    """The `residuals` of each channel of numbers: a normal QQ plot, and their autocorrelation.

    If the model is right, the first follows the diagonal, and about 95% of the second lie in the
    grey band. It takes the first 100,000 steps, and each sequence once.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model with a channel of numbers.
    data : Sequences, or anything that it accepts
        The sequences.
    groups, emission_covariates, transition_covariates, random_state : optional
        As in `residuals`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [0.1, 0.4, 0.2, 0.3, 2.2, 2.6, 2.4, 2.1] * 10
    >>> plots.residual_check(VBHMM(2).fit(data), data).savefig("figure.pdf")
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data, None, groups, None, emission_covariates, transition_covariates
    ).beginning(_MOST_STEPS)
    names = [each.name for each in numbers_of(sequences)]
    found = residuals(model.predictor, sequences, checks.generator(random_state), spreads_ties=True)
    position = step_positions(sequences.lengths)
    figure = Figure(figsize=(9, 2.5 * len(names) + 0.3), layout="constrained")
    grid = figure.subplots(len(names), 2, squeeze=False, width_ratios=[1, 1.5])
    for (left, right), name in zip(grid, names, strict=True):
        _quantiles(left, found[name][~np.isnan(found[name])])
        left.set(xlabel="normal quantile", ylabel=f"{legends.label(name)}: residual")
        lags, correlations, n_pairs = autocorrelation(found[name], position)
        reach = 1.96 / np.sqrt(n_pairs)
        right.bar(lags, 2 * reach, 1, -reach, color="0.88", lw=0)
        right.vlines(lags, 0, correlations, color=BLUE, lw=2.5)
        right.axhline(0, color=GREY, lw=0.8)
        right.use_sticky_edges = False
        right.locator_params("x", integer=True)
        right.set(xlabel="lag", ylabel="autocorrelation")
    note_hidden_channels(figure, len(found) - len(names))
    return figure


def _quantiles(axes: Axes, values: Floats) -> None:
    """Of many, those that lie evenly along the axis, so that the tails keep all theirs."""
    normal = ndtri((np.arange(len(values)) + 0.5) / max(len(values), 1))
    shown = np.unique(
        normal.searchsorted(np.linspace(-5, 5, _MOST_QUANTILES)).clip(max=len(values) - 1)
    )
    shown = shown[shown >= 0]
    axes.axline((0, 0), slope=1, color=GREY, lw=0.8)
    axes.plot(normal[shown], np.sort(values)[shown], "o", color=BLUE, ms=3, mew=0)


def autocorrelation(values: Floats, position: Ints) -> tuple[Ints, Floats, Floats]:
    """Within sequences and without gaps: the lags that occur, its values, and their pairs."""
    is_seen = ~np.isnan(values)
    centred = np.where(is_seen, values - np.nansum(values) / max(is_seen.sum(), 1), 0.0)
    lags = np.arange(1, min(_MOST_LAGS, position.max()) + 1)
    sums, n_pairs = (
        np.array([(each[n:] * each[:-n]) @ (position[n:] >= n) for n in lags], float)
        for each in (centred, is_seen.astype(float))
    )
    variance, occurs = centred @ centred / max(is_seen.sum(), 1) or 1.0, n_pairs > 0
    return lags[occurs], sums[occurs] / n_pairs[occurs] / variance, n_pairs[occurs]
