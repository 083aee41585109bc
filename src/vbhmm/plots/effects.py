"""The probabilities of the start and the moves, against the covariates that drive them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed, log_normalise
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.coding import inputs_of
from vbhmm.data.design import Design
from vbhmm.display.style import literal_theme
from vbhmm.dynamics.entries import START, TRANSITION
from vbhmm.dynamics.logit_layout import Label
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.legends import StateNames
from vbhmm.posterior.effects import coefficients
from vbhmm.posterior.intervals import CORRECTED, inflation_of

_MOST_COVARIATES, _MOST_ROWS = 4, 9
_N_POINTS, _N_DRAWS = 50, 1000
_TAILS = 0.025, 0.975


@literal_theme()
def transition_effects(
    model: Model,
    covariate: str | None = None,
    *,
    method: str = CORRECTED,
    state_names: StateNames = None,
    random_state: Seed = 0,
) -> Figure:
    """The probability of each move, and of each first state, against each transition covariate.

    The other covariates are held at their means. The 95% bands come from 1,000 draws of the
    coefficients. It shows the first eight states and the start.

    Parameters
    ----------
    model : VBHMM or Posterior
        A model that was fitted with `transition_covariates`.
    covariate : str, optional
        The one to show. By default the first four are shown.
    method : {"corrected", "vb"}, default "corrected"
        As in `credible_intervals`.
    state_names : list of str, optional
        In the order of the states.
    random_state : int or numpy.random.Generator, default 0
        Seeds the draws.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> light = [0, 0, 1, 1, 1, 0, 1, 0] * 20
    >>> model = VBHMM(2).fit(["wr"[on] for on in light], transition_covariates={"light": light})
    >>> plots.transition_effects(model).savefig("figure.pdf")
    """
    model = posterior_of(model)
    model.predictor.require_logits()
    logits, means, covariance = coefficients(model.parameters, inflation_of(model, method))
    levels = dict(logits.design.covariates)
    if covariate is not None and covariate not in levels:
        raise InputError(f"the model has no covariate {covariate!r}; it has {listed(list(levels))}")
    shown = list(levels)[:_MOST_COVARIATES] if covariate is None else [covariate]
    rng, names = checks.generator(random_state), legends.of_states(model, state_names)
    choices = [each for each in logits.layout.labels() if each.are_states]
    rows = [each for each in choices if each.state is not None][: _MOST_ROWS - 1]
    rows += [each for each in choices if each.state is None][: _MOST_ROWS - len(rows)]
    rows = rows or [Label(0, START, None, None, np.zeros(1, int), True, 0, 1.0)]
    numbers = [each.number for each in rows]
    roots = np.linalg.cholesky(covariance[numbers])
    noise = (roots @ rng.normal(size=(*roots.shape[:2], _N_DRAWS))).transpose(2, 0, 1)
    draws = means[numbers] + noise.reshape(_N_DRAWS, *means[numbers].shape)

    size = max(5.5, 0.6 + 2.7 * len(shown)), 1.0 + 1.7 * len(rows)
    figure, colours = Figure(figsize=size, layout="constrained"), legends.state_colours(len(names))
    grid = figure.subplots(len(rows), len(shown), sharex="col", sharey=True, squeeze=False)
    for name, panels in zip(shown, grid.T, strict=True):
        places, inputs = _varied(logits.design, name)
        for axes, row, drawn in zip(panels, rows, draws.swapaxes(0, 1), strict=True):
            states = row.outcomes
            middle = row.scale * _probabilities(means[row.number, states], inputs)
            low, high = np.quantile(row.scale * _probabilities(drawn[:, states], inputs), _TAILS, 0)
            shifts = 0.5 * ((np.arange(len(states)) + 0.5) / len(states) - 0.5)
            for state, shift, *curves in zip(states, shifts, middle, low, high, strict=True):
                draw = _points if levels[name] else _band
                draw(axes, places + shift * bool(levels[name]), curves, colours[state])
        panels[-1].set_xlabel(legends.label(name))
        if levels[name]:
            texts = list(map(legends.label, levels[name]))
            panels[-1].set_xticks(places, texts, rotation=90 * (len("".join(texts)) > 24))
            panels[-1].set_xlim(-0.5, len(places) - 0.5)
    for axes, row in zip(grid[:, 0], rows, strict=True):
        lines = ["at the start" if row.state is None else f"from {names[row.state]}"]
        lines += [row.parameter] * (row.parameter not in (START, TRANSITION))
        lines += [] if row.group is None else [legends.label(model.groups[row.group])]
        axes.set(ylabel="\n".join(lines), ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    legends.legend_below(figure, colours[:60], names[:60], "into state")
    return figure


def _varied(design: Design, name: str) -> tuple[Floats, Floats]:
    """Places on the axis of one covariate, and the rows of the design at them."""
    is_own = np.array([each == name for each, _ in inputs_of(design.covariates)])
    if levels := dict(design.covariates)[name]:
        places, values = np.arange(len(levels), dtype=float), np.eye(len(levels))[:, 1:]
    else:
        low, high = design.ranges[:, is_own.argmax()]
        places = np.linspace(low, high, _N_POINTS)
        values = places[:, None]
    inputs = np.tile(design.centres, (len(places), 1))
    inputs[:, is_own] = values
    return places, design.rows(inputs)


def _probabilities(coefficients: Floats, inputs: Floats) -> Floats:
    return np.exp(log_normalise(coefficients @ inputs.T, axis=-2)[0])


def _band(axes: Axes, places: Floats, curves: list[Floats], colour: legends.Colour) -> None:
    axes.fill_between(places, curves[1], curves[2], color=colour, alpha=0.2, lw=0)
    axes.plot(places, curves[0], color=colour, lw=1.6)


def _points(axes: Axes, places: Floats, curves: list[Floats], colour: legends.Colour) -> None:
    axes.vlines(places, curves[1], curves[2], color=colour)
    axes.plot(places, curves[0], "o", color=colour)
