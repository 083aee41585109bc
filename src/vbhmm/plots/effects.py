"""The probabilities of the start and the moves, against the covariates that drive them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed, log_normalise
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.coded import Alphabet
from vbhmm.data.coding import inputs_of
from vbhmm.data.design import Design
from vbhmm.display.style import literal_theme
from vbhmm.dynamics.entries import SHARE, START, TRANSITION
from vbhmm.dynamics.logit_layout import Label
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.legends import StateNames
from vbhmm.posterior.effects import coefficients
from vbhmm.posterior.intervals import CORRECTED, inflation_of
from vbhmm.posterior.model import Posterior

_MOST_COVARIATES, _MOST_ROWS, _MOST_AT_START = 4, 12, 4
_USUAL_LINES = 4  # of panels; a taller figure would be shrunk on the page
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
    """Plot the probabilities of the moves and of the start against each transition covariate.

    The other covariates are held at their means. The 95% bands come from 1,000 draws of the
    coefficients. There is a row of panels for each state, for the start and for any shares of
    clusters, and one for each group where the groups differ. Up to twelve are shown. In continuous
    time, the moves have rates.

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
    choices = list(logits.layout.labels())
    moves, firsts = ([c for c in choices if (c.state is None) == is_first] for is_first in (0, 1))
    rows = moves[: _MOST_ROWS - min(len(firsts), _MOST_AT_START)]
    rows += firsts[: _MOST_ROWS - len(rows)]
    rows = rows or [Label(0, START, None, None, np.zeros(1, int), True, 0, 1.0)]
    numbers = [each.number for each in rows]
    roots = np.linalg.cholesky(covariance[numbers])
    noise = (roots @ rng.normal(size=(*roots.shape[:2], _N_DRAWS))).transpose(2, 0, 1)
    draws = means[numbers] + noise.reshape(_N_DRAWS, *means[numbers].shape)

    figure, grid = _panels(len(rows), len(shown), logits.timing is None)
    colours = legends.state_colours(len(names))
    for name, panels in zip(shown, grid.T, strict=True):
        places, inputs = _varied(logits.design, name)
        for axes, row, drawn in zip(panels, rows, draws.swapaxes(0, 1), strict=True):
            states = row.outcomes
            middle = row.scale * _probabilities(means[row.number, states], inputs)
            low, high = np.quantile(row.scale * _probabilities(drawn[:, states], inputs), _TAILS, 0)
            if logits.timing and row.parameter == TRANSITION:
                is_move, states = states != row.state, states[states != row.state]
                middle, low, high = (
                    np.array([middle, low, high])[:, is_move] * logits.timing.ticks_in_a_unit
                )
            palette = colours if row.are_states else legends.other_colours(states.max() + 1)
            shifts = 0.5 * ((np.arange(len(states)) + 0.5) / len(states) - 0.5)
            for state, shift, *curves in zip(states, shifts, middle, low, high, strict=True):
                draw = _points if levels[name] else _band
                draw(axes, places + shift * bool(levels[name]), curves, palette[state])
            _label_axis(axes, name, levels[name])
    for panels, row in zip(grid, rows, strict=True):
        panels[0].set_title(_title(model, row, names), loc="left", size="small")
        if logits.timing and row.parameter == TRANSITION:
            panels[0].set(yscale="log", ylabel=f"rate, 1 / {logits.timing.clock.time_unit}")
        else:
            panels[0].set_ylim(-0.03, 1.03)
            panels[0].yaxis.set_major_formatter(PercentFormatter(1))
        if not row.are_states:
            palette = legends.other_colours(row.outcomes.max() + 1)
            keys, noun = row.outcomes.tolist(), "cluster" if row.parameter == SHARE else "outcome"
            legends.legend_beside(
                panels[-1], [palette[k] for k in keys], list(map(str, keys)), noun, 5
            )
    if len(choices) > len(rows):
        figure.suptitle(f"{len(rows)} of {len(choices):,} rows are shown", size="small")
    legends.legend_below(figure, colours[:60], names[:60], "into state")
    return figure


def _panels(n_rows: int, n_covariates: int, are_alike: bool) -> tuple[Figure, np.ndarray]:
    """Return the panels as (rows, covariates). Many short rows lie side by side."""
    n_across = min(-(-n_rows // _USUAL_LINES), max(1, _MOST_COVARIATES // n_covariates))
    shape = -(-n_rows // n_across), n_across * n_covariates
    size = max(5.5, 0.6 + 2.9 * shape[1]), 0.8 + 2.0 * shape[0]
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(*shape, sharey=are_alike, squeeze=False).reshape(-1, n_covariates)
    for first, *others in () if are_alike else grid:
        for each in others:
            each.sharey(first)
    for spare in grid[n_rows:].flat:
        spare.remove()
    return figure, grid[:n_rows]


def _label_axis(axes: Axes, covariate: str, levels: Alphabet) -> None:
    axes.set_xlabel(legends.label(covariate))
    if texts := list(map(legends.label, levels)):
        axes.set_xticks(range(len(texts)), texts, rotation=90 * (len("".join(texts)) > 24))
        axes.set_xlim(-0.5, len(texts) - 0.5)


def _title(model: Posterior, row: Label, names: list[str]) -> str:
    usual = {SHARE: "shares of the clusters", START: "at the start", TRANSITION: ""}
    what = usual.get(row.parameter, row.parameter.replace("_", " "))
    what += "" if row.state is None else f" from {names[row.state]}"
    group = "" if row.group is None else f", in group {legends.label(model.groups[row.group])}"
    return what.strip() + group


def _varied(design: Design, name: str) -> tuple[Floats, Floats]:
    """Places on the axis of one covariate, and the rows of the design at them."""
    is_varied = np.array([each == name for each, _ in inputs_of(design.covariates)])
    if levels := dict(design.covariates)[name]:
        places, values = np.arange(len(levels), dtype=float), np.eye(len(levels))[:, 1:]
    else:
        low, high = design.ranges[:, is_varied.argmax()]
        places = np.linspace(low, high, _N_POINTS)
        values = places[:, None]
    inputs = np.tile(design.centres, (len(places), 1))
    inputs[:, is_varied] = values
    return places, design.rows(inputs)


def _probabilities(coefficients: Floats, inputs: Floats) -> Floats:
    return np.exp(log_normalise(coefficients @ inputs.T, axis=-2)[0])


def _band(axes: Axes, places: Floats, curves: list[Floats], colour: legends.Colour) -> None:
    axes.fill_between(places, curves[1], curves[2], color=colour, alpha=0.2, lw=0)
    axes.plot(places, curves[0], color=colour, lw=1.6)


def _points(axes: Axes, places: Floats, curves: list[Floats], colour: legends.Colour) -> None:
    axes.vlines(places, curves[1], curves[2], color=colour)
    axes.plot(places, curves[0], "o", color=colour)
