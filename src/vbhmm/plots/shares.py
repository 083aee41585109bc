"""The shares of states and symbols over time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.common.errors import InputError
from vbhmm.data.classes import classes_of
from vbhmm.data.coded import TimeLabels
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.labels import group_numbers
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.data.side import SideData, with_side_data
from vbhmm.display.style import literal_theme
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.legends import MOST_COLOURS, StateNames, SymbolNames
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import in_batches

_MOST_PERIODS, _MOST_PANELS, _MOST_CHANNELS = 120, 8, 4
_FEWEST_STEPS = 20  # in a period, on average, or its shares would be noise


def _divided(model: Posterior, data: Sequences, by: str | None) -> tuple[list[str], Floats]:
    """Titles, and each sequence's weight in each panel."""
    if by is None:
        return [""], data.counts[:, None]
    if by == "cluster":
        titles = [f"cluster {cluster}" for cluster in range(model.n_clusters)]
        belongs = np.concatenate([model.predictor.memberships(each) for each in in_batches(data)])
    elif by == "group":
        if not data.groups:
            raise InputError("by='group' needs `groups`")
        numbers, labels = group_numbers(data.groups, data)
        largest = np.sort(np.argsort(-np.bincount(numbers, data.counts))[:_MOST_PANELS])
        titles, belongs = [legends.label(labels[g]) for g in largest], numbers[:, None] == largest
    else:
        raise InputError(f"by must be 'cluster', 'group' or None, not {by!r}")
    weights = belongs[:, :_MOST_PANELS] * data.counts[:, None]
    shares = weights.sum(axis=0) / data.counts.sum()
    return [f"{title} ({share:.0%})" for title, share in zip(titles, shares, strict=False)], weights


def _by_period(period: Ints, n_periods: int, weights: Floats, columns: Floats) -> Floats:
    """(panels, periods, columns)."""
    sums = [[np.bincount(period, w * c, n_periods) for c in columns.T] for w in weights.T]
    return np.array(sums).mT


@literal_theme()
def over_time(
    model: Model,
    data: SequencesLike,
    *,
    by: str | None = None,
    groups: GroupsLike = None,
    states: SequencesLike | None = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    state_names: StateNames = None,
    symbol_names: SymbolNames = None,
    times: TimeLabels = None,
) -> Figure:
    """The shares of the symbols, and the posterior shares of the states, at each time.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    data : Sequences, or anything that it accepts
        The sequences.
    by : {"cluster", "group"}, optional
        Gives each a column, for up to eight. The model need not have groups.
    groups : list or Series, optional
        The group of each sequence.
    states : shaped like the data, optional
        The states that are known, with None for the others.
    emission_covariates, transition_covariates : dict or DataFrame, optional
        As in `fit`, if the model has any.
    state_names : list, optional
        For the first so many states.
    symbol_names : dict, optional
        From symbols to the names to show.
    times : sequence, optional
        Labels for the positions, in place of any that came with the data.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.over_time(VBHMM(2).fit(data), data).savefig("figure.pdf")
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data,
        None,
        groups if model.groups else None,
        states,
        emission_covariates,
        transition_covariates,
    )
    if not model.groups:
        sequences = with_side_data(sequences, SideData(groups))
    titles, weights = _divided(model, sequences, by)
    longest, offsets = int(sequences.lengths.max()), sequences.offsets
    width = max(-(-longest // _MOST_PERIODS), _FEWEST_STEPS * longest // (2 * sequences.n_steps))
    n_periods, channels = -(-longest // width), classes_of(sequences, MOST_COLOURS)[:_MOST_CHANNELS]
    sizes = [*(len(each.labels) for each in channels), model.n_states]
    totals = [np.zeros((len(titles), n_periods, size)) for size in sizes]
    classes = [each.of(sequences) for each in channels]
    for steps, rows in model.predictor.state_windows(sequences):
        index = np.arange(steps.start, steps.stop)
        owner = offsets.searchsorted(index, "right") - 1
        period = (index - offsets[owner]) // width
        hot = (
            own[steps, None] == np.arange(size) for own, size in zip(classes, sizes, strict=False)
        )
        for total, columns in zip(totals, hot, strict=False):
            total += _by_period(period, n_periods, weights[owner], columns)
        own = sequences.counts[owner, None] if by == "cluster" else weights[owner]
        totals[-1] += _by_period(period, n_periods, own, rows)
    if by == "cluster":  # a state's probability already holds that of its cluster
        totals[-1] *= (model.cluster_of_state == np.arange(len(titles))[:, None])[:, None]

    keys = [
        (
            legends.class_colours(c),
            legends.of_symbols(c.labels, symbol_names),
            legends.label(c.name or "symbol"),
        )
        for c in channels
    ]
    keys.append((legends.state_colours(sizes[-1]), legends.of_states(model, state_names), "state"))
    size = min(13, 5.5 + 2.2 * len(titles)), 1.8 * len(keys) + 0.7
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(keys), len(titles), sharex=True, sharey=True, squeeze=False)
    edges = np.minimum(np.arange(n_periods + 1) * width, longest) - 0.5
    for row, total, (colours, names, title) in zip(grid, totals, keys, strict=True):
        for axes, shares in zip(row, normalise(total), strict=True):
            steps_up = np.vstack([shares, shares[-1:]]).T
            axes.stackplot(edges, steps_up[::-1], colors=colours[::-1], step="post", lw=0)
        row[0].set(ylim=(0, 1))
        row[0].yaxis.set_major_formatter(PercentFormatter(1))
        legends.legend_beside(row[-1], colours[:40], names[:40], title, 9)
    for top, bottom, title in zip(grid[0], grid[-1], titles, strict=True):
        top.set_title(title)
        own_times = sequences.times if times is None else times
        legends.time_axis(bottom, own_times, longest, max(2, 9 // len(titles)))
    return figure
