"""A figure for each structure that a model can hold."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vbhmm.common.arrays import TINY, Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.clock import DATES, NUMBERS
from vbhmm.data.coded import step_positions
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.display.style import BLUE, GREY, literal_theme, panels, shared_legend
from vbhmm.dynamics.durations import stay_probabilities
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.distributions import autocorrelation, draw_shapes
from vbhmm.plots.legends import StateNames
from vbhmm.plots.rates import draw_over_time, draw_stays
from vbhmm.posterior.decoding import segment_edges
from vbhmm.posterior.intervals import CORRECTED, inflation_of
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.stays import sub_state_table
from vbhmm.posterior.structure_tables import IN_UNITS, Target, curves, keys_of
from vbhmm.structures import structure as names
from vbhmm.structures.terms import parts_of_key

_MOST_PANELS, _MOST_STEPS, _MOST_SUBJECTS, _MOST_BINS = 6, 100_000, 150, 48
_MOST_EFFECTS = 12


def structure(
    model: Model,
    data: SequencesLike,
    name: str | None = None,
    *,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    state_names: StateNames = None,
    method: str = CORRECTED,
) -> Figure:
    """One of the model's structures, beside what the data show of it.

    It takes the first 100,000 steps, and has up to six panels.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model with a structure.
    data : Sequences, or anything that it accepts
        The sequences.
    name : str, optional
        A key of `structure_`. It is needed only if there are several.
    groups, emission_covariates, transition_covariates : optional
        As in `decode`.
    state_names : list, optional
        For the first so many states.
    method : {"corrected", "vb"}, default "corrected"
        As in `credible_intervals`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import numpy as np
    >>> from vbhmm import VBHMM, plots
    >>> values = np.random.default_rng(0).normal(np.linspace(0, 5, 300))
    >>> plots.structure(VBHMM().fit(values), values, "trend").savefig("figure.pdf")
    """
    held = list((model := posterior_of(model)).structure)
    if (name := held[0] if name is None and len(held) == 1 else name) not in held:
        have = f"name one of {listed(held)}" if held else "it is a plain HMM"
        raise InputError(f"the model has no structure {name!r}: {have}")
    sequences = model.predictor.encode(
        data, None, groups, None, emission_covariates, transition_covariates
    )
    return draw_structure(model, sequences, str(name), state_names, method)


@literal_theme()
def draw_structure(
    model: Posterior, data: Sequences, name: str, state_names: StateNames, method: str
) -> Figure:
    data, labels = data.beginning(_MOST_STEPS), legends.of_states(model, state_names)
    if name in (names.TREND, names.CYCLE):
        return _curves(model, data, name, labels, method)
    if name == names.CONTINUOUS_TIME:
        return draw_over_time(model, data, labels, method)
    if name == names.COVARIATES:
        return _covariates(model, labels, method)
    if name == names.DURATIONS and model.predictor.timing:
        return draw_stays(model, labels)
    return _FIGURES[name](model, data, labels)


def _title(target: Target) -> str:
    return "the moves" if target.is_chain else legends.label(target.channel or "the symbols")


def _covariates(model: Posterior, labels: list[str], method: str) -> Figure:
    rows = model.structure_table(method=method)
    rows = rows[rows.structure == names.COVARIATES]
    terms = list(rows.groupby(["channel", "term", "unit"], dropna=False, sort=False))[
        :_MOST_EFFECTS
    ]
    (figure, row), colours = (
        panels(max(len(terms), 1), height=2.2),
        legends.state_colours(len(labels)),
    )
    if not terms:
        row[0].set(title="no effect is learned through a link", xticks=[], yticks=[])
    for axes, ((channel, term, unit), own) in zip(row, terms, strict=False):
        states = own.state.fillna(-1).tolist()
        axes.axvline(0, color=GREY, lw=0.8)
        for place, (state, each) in enumerate(zip(states, own.itertuples(), strict=True)):
            colour = "0.2" if state < 0 else colours[state]
            axes.plot([each.lower, each.upper], [place, place], color=colour)
            axes.plot(each.mean, place, "o", color=colour)
        axes.set_yticks(
            range(len(states)), ["all states" if k < 0 else f"state {labels[k]}" for k in states]
        )
        where = f"{legends.label(channel)}: " if isinstance(channel, str) else ""
        axes.set(title=where + legends.label(term), xlabel=unit, ylim=(len(states) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)
    return figure


def _subjects(model: Posterior, data: Sequences, labels: list[str]) -> Figure:
    rows = model.subject_table(data[:_MOST_SUBJECTS])
    terms = list(rows.groupby(["channel", "term", "unit"], dropna=False, sort=False))
    figure, row = panels(len(terms := terms[:_MOST_PANELS]))
    for axes, ((channel, term, unit), own) in zip(row, terms, strict=True):
        own, ranks = own.sort_values("mean"), 1 + np.arange(len(own))
        axes.axhline(0, color=GREY, lw=0.8)
        axes.vlines(ranks, own["lower"], own["upper"], color=BLUE, alpha=0.4, lw=1.2)
        axes.plot(ranks, own["mean"], "o", color=BLUE, ms=3, mew=0)
        title = f"{legends.label(channel)}: {term}" if isinstance(channel, str) else term
        axes.set(title=title, xlabel="subjects, in order", ylabel=unit)
        axes.locator_params("x", integer=True)
    return figure


def _less_the_states(model: Posterior, data: Sequences, channel: str, path: Ints) -> Floats:
    """Return the values less their states' means, and less any level of their subject."""
    family = next(each for each in model.parameters.emissions.marginals if each.name == channel)
    inputs = model.hmm.emissions.regressors.inputs(data)
    means = model.hmm.of_channel(family, inputs)[..., 0] + np.zeros(data.n_steps)
    values = next(each.values for each in data.columns if each.name == channel)
    for key, q in model.predictor.subjects(data).items():
        if (target := Target.of(model.parameters, key)).channel == channel:
            values = values - np.repeat(q[0, :, 0], data.lengths) * target.scale
    return values - means[path, np.arange(data.n_steps)]


def _effect(model: Posterior, data: Sequences, name: str, channel: str) -> Floats | float:
    """Return that of a trend or a cycle at each step."""
    own = model.parameters
    for key in keys_of(own, name):
        if Target.of(own, key).channel == channel:
            places, draws = curves(own, None, key)
            period = own.structure.cycle if name == names.CYCLE else None
            return np.interp(
                own.structure.clock.readings(data), places, draws[0, :, 0], period=period
            )
    return 0.0


def _curves(model: Posterior, data: Sequences, name: str, labels: list[str], method: str) -> Figure:
    own, path = model.parameters, np.concatenate(model.predictor.viterbi(data))
    keys, clock, is_cycle = (
        keys_of(own, name)[:_MOST_PANELS],
        own.structure.clock,
        name == names.CYCLE,
    )
    figure, row = panels(len(keys), 4.2, 2.9, 2)

    def on_axis(readings: Floats) -> np.ndarray:
        return (
            readings if is_cycle or clock.kind not in (DATES, NUMBERS) else clock.as_times(readings)
        )

    for axes, key in zip(row, keys, strict=True):
        target, (places, draws) = Target.of(own, key), curves(own, inflation_of(model, method), key)
        size = draws.shape[2]
        colours = legends.state_colours(size) if target.is_chain else legends.other_colours(size)
        levels = labels if target.is_chain else legends.of_symbols(target.levels, None) or [""]
        for level, (low, high) in enumerate(
            np.quantile(draws, [0.025, 0.975], axis=0).transpose(2, 0, 1)
        ):
            colour = colours[level] if size > 1 else BLUE
            axes.fill_between(on_axis(places), low, high, color=colour, alpha=0.25, lw=0)
            axes.plot(on_axis(places), draws[0, :, level], color=colour, label=levels[level])
        if (
            target.unit == IN_UNITS
            and target.channel
            and model.channels[target.channel] != "von-mises"
        ):
            other = _effect(model, data, names.TREND if is_cycle else names.CYCLE, target.channel)
            values = _less_the_states(model, data, target.channel, path) - other
            readings = clock.readings(data) % (own.structure.cycle if is_cycle else np.inf)
            places, means = _binned(readings, values)
            axes.plot(on_axis(places), means, "o", color="0.25", ms=3, mew=0)
        if size > 1:
            title = "into state" if target.is_chain else None
            axes.legend(title=title, fontsize="small", ncols=1 + size // 5)
        axes.set(title=_title(target), ylabel=target.unit)
        axes.set_xlabel(
            "steps into the cycle"
            if is_cycle
            else "time"
            if clock.kind in (DATES, NUMBERS)
            else "position"
        )
        axes.tick_params("x", labelrotation=30 * (clock.kind == DATES and not is_cycle))
    return figure


def _binned(places: Floats, values: Floats) -> Floats:
    """Return the mean place and value in each bin."""
    places, values = places[~np.isnan(values)], values[~np.isnan(values)]
    bins = np.unique(
        ((places - places.min()) * (_MOST_BINS - 1e-6) // (np.ptp(places) + TINY)),
        return_inverse=True,
    )[1]
    return np.array([np.bincount(bins, each) for each in (places, values)]) / np.bincount(bins)


def _autocorrelation(model: Posterior, data: Sequences, labels: list[str]) -> Figure:
    own, path = model.parameters, np.concatenate(model.predictor.viterbi(data))
    keys = keys_of(own, names.AUTOCORRELATION)[:_MOST_PANELS]
    figure, row = panels(len(keys))
    for axes, key in zip(row, keys, strict=True):
        channel = parts_of_key(key)[1]
        noise = _less_the_states(model, data, channel, path)
        noise -= sum(_effect(model, data, each, channel) for each in (names.TREND, names.CYCLE))
        lags, seen, _ = autocorrelation(noise, step_positions(data.lengths))
        axes.axhline(0, color=GREY, lw=0.8)
        axes.bar(lags, seen, color="0.78", label="the decoded noise")
        expected = _correlations(own.effects[key][0, :, 0], lags.max(initial=0))
        axes.plot(lags, expected[lags], "o-", color=BLUE, ms=3, label="the model")
        axes.set(title=legends.label(channel), xlabel="lag", ylabel="autocorrelation")
        axes.locator_params("x", integer=True)
    return shared_legend(figure)


def _correlations(phi: Floats, longest: int) -> Floats:
    """Return those of an autoregression from lag 0 on, by its response to an impulse."""
    from scipy.signal import lfilter  # slow to import

    response = lfilter([1.0], np.append(1.0, -phi), np.arange(1000) == 0).clip(-1e50, 1e50)
    products = np.array(
        [response[lag:] @ response[: len(response) - lag] for lag in range(longest + 1)]
    )
    return products / products[0]


def _durations(model: Posterior, data: Sequences, labels: list[str]) -> Figure:
    path, means = np.concatenate(model.predictor.viterbi(data)), model.mean_stays().to_numpy()
    edges, position = segment_edges(data, path), np.append(step_positions(data.lengths), 0)
    is_whole, table = (
        (position[edges[:-1]] > 0) & (position[edges[1:]] > 0),
        sub_state_table(model.parameters),
    )
    states = np.flatnonzero(np.isfinite(means))[:_MOST_PANELS]
    figure, row = panels(max(len(states), 1))
    for axes, state in zip(row, states.tolist(), strict=False):
        stays = np.diff(edges)[is_whole & (path[edges[:-1]] == state)]
        longest = int(
            min(
                max(1.2 * np.quantile(np.append(stays, 2 * means[state]), 0.99), 5),
                2 * data.lengths.max(),
            )
        )
        _histogram(axes, stays, longest)
        lengths, leaving = 1 + np.arange(longest), 1 / means[state]
        ours = stay_probabilities(table, model.predictor.state_of, state, longest)
        axes.plot(lengths, ours, color=BLUE, label="the model")
        axes.plot(
            lengths,
            leaving * (1 - leaving) ** (lengths - 1),
            "--",
            color="0.2",
            lw=1,
            label="geometric",
        )
        axes.set(
            title=f"state {labels[state]}",
            xlabel="steps of a stay",
            ylabel="probability",
            ylim=(0, None),
        )
    return shared_legend(figure)


def _histogram(axes: Axes, stays: Ints, longest: int) -> None:
    edges = 0.5 + np.arange(0, longest + (width := -(-longest // _MOST_BINS)), width)
    heights = np.histogram(stays, edges)[0] / max(len(stays), 1) / width
    axes.stairs(heights, edges, fill=True, fc="0.82", lw=0, label="the decoded stays")


_FIGURES: dict[str, Callable[[Posterior, Sequences, list[str]], Figure]] = {
    names.SUBJECTS: _subjects,
    names.AUTOCORRELATION: _autocorrelation,
    names.DURATIONS: _durations,
    names.SHAPES: draw_shapes,
}
