"""Sequences as rows of colours."""

import numpy as np
from matplotlib.figure import Figure

from vbhmm.common.arrays import Ints
from vbhmm.data.classes import classes_of
from vbhmm.data.coded import TimeLabels
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike
from vbhmm.display.style import literal_theme
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots import legends
from vbhmm.plots.colour_rows import MOST_COLUMNS, MOST_ROWS, draw_rows
from vbhmm.plots.legends import MOST_COLOURS, StateNames, SymbolNames
from vbhmm.plots.series import MOST_CHANNELS, MOST_SERIES, draw_series, note_hidden_channels
from vbhmm.posterior.decoding import decoding
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import VITERBI

_MOST_SORTED = 20_000


def suits_lines(data: Sequences) -> bool:
    return len(data) <= MOST_SERIES and bool(set(data.channels.values()) - {CATEGORICAL})


def _shown(data: Sequences, states: Ints) -> list[slice]:
    """Sequences in the order of their paths. Of many, evenly spaced ones of that order."""
    chosen = np.arange(len(data))
    if len(data) > _MOST_SORTED:
        chosen = np.random.default_rng(0).choice(len(data), _MOST_SORTED, replace=False)
    spans = map(slice, data.offsets[chosen], (data.offsets + data.lengths)[chosen])
    ordered = sorted(spans, key=lambda span: states[span][:MOST_COLUMNS].tolist())
    places = np.unique(np.linspace(0, len(ordered) - 1, MOST_ROWS).round().astype(int))
    return [ordered[place] for place in places]


@literal_theme()
def draw_paths(
    model: Posterior,
    data: Sequences,
    states: Ints,
    with_observed: bool,
    state_names: StateNames = None,
    symbol_names: SymbolNames = None,
    times: TimeLabels = None,
) -> Figure:
    panels = [
        (
            each.of(data),
            legends.class_colours(each),
            legends.of_symbols(each.labels, symbol_names),
            legends.label(each.name or "observed"),
        )
        for each in (classes_of(data, MOST_COLOURS)[:MOST_CHANNELS] if with_observed else [])
    ]
    names = legends.of_states(model, state_names)
    panels.append((states, legends.state_colours(model.n_states), names, "state"))
    shown = _shown(data, states)
    longest = max(span.stop - span.start for span in shown)
    height = min(1.3 + 0.1 * len(shown), 2.1 if with_observed else 3.6)
    figure = Figure(figsize=(9, height * len(panels) + 0.5), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    count = f"{len(shown):,}" + f" of {len(data):,}" * (len(shown) < len(data))
    for axes, (values, colours, labels, title) in zip(column, panels, strict=True):
        draw_rows(axes, [values[span] for span in shown], colours)
        one = "share of steps" if longest > MOST_COLUMNS else ""
        axes.set(ylabel=f"{count}\nsequences" if len(data) > 1 else one, yticks=[])
        legends.legend_beside(axes, colours[:60], labels[:60], title, int(5.5 * height) - 1)
    legends.time_axis(column[-1], data.times if times is None else times, longest)
    note_hidden_channels(figure, with_observed * (len(data.channels) - MOST_CHANNELS))
    return figure


def decoded_paths(
    model: Model,
    data: SequencesLike,
    *,
    method: str = VITERBI,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    state_names: StateNames = None,
    times: TimeLabels = None,
) -> Figure:
    """The decoded paths, one row each, sorted so that like paths lie together.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    data : Sequences, or anything that it accepts
        The sequences.
    method : {"viterbi", "posterior"}, default "viterbi"
        As in `decode`.
    groups : list or Series, optional
        The group of each sequence.
    emission_covariates, transition_covariates : dict or DataFrame, optional
        As in `fit`, if the model has any.
    state_names : list, optional
        For the first so many states.
    times : sequence, optional
        Labels for the positions, in place of any that came with the data.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.decoded_paths(VBHMM(2).fit(data), data).savefig("figure.pdf")
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data, None, groups, None, emission_covariates, transition_covariates
    )
    states = decoding(model, sequences, method=method).states
    return draw_paths(model, sequences, states, False, state_names, times=times)


def observed_and_decoded(
    model: Model,
    data: SequencesLike,
    *,
    method: str = VITERBI,
    groups: GroupsLike = None,
    emission_covariates: CovariatesLike = None,
    transition_covariates: CovariatesLike = None,
    state_names: StateNames = None,
    symbol_names: SymbolNames = None,
    times: TimeLabels = None,
) -> Figure:
    """Each channel of the data above the decoded paths, with the sequences in the same order.

    Up to four sequences with numbers are drawn as lines that are shaded by state, above the
    states' probabilities. To see some of many in this way, pass a part such as `data[:4]`.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    data : Sequences, or anything that it accepts
        The sequences.
    method : {"viterbi", "posterior"}, default "viterbi"
        As in `decode`.
    groups : list or Series, optional
        The group of each sequence.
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
    >>> plots.observed_and_decoded(VBHMM(2).fit(data), data).savefig("figure.pdf")
    """
    model = posterior_of(model)
    sequences = model.predictor.encode(
        data, None, groups, None, emission_covariates, transition_covariates
    )
    states = decoding(model, sequences, method=method).states
    if suits_lines(sequences):
        return draw_series(model, sequences, states, state_names, symbol_names, times)
    return draw_paths(model, sequences, states, True, state_names, symbol_names, times)
