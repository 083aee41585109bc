"""Figures of a chain in continuous time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vbhmm.common.arrays import Floats, normalise
from vbhmm.data.sequences import Sequences
from vbhmm.display.style import BLUE, panels, shared_legend
from vbhmm.dynamics.durations import stay_of
from vbhmm.plots import legends
from vbhmm.posterior.intervals import inflation_of
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.rates import after_times, rate_matrix
from vbhmm.posterior.stays import as_states

_MOST_PANELS, _N_TIMES, _N_DRAWS = 6, 80, 200
_STAYS_SHOWN = 4.0  # of the longest state, if the sequences last as long


def draw_over_time(model: Posterior, data: Sequences, labels: list[str], method: str) -> Figure:
    """Each state's probability after the start, and after a moment in each state that is left."""
    predictor, stays = model.predictor, model.mean_stays().to_numpy()
    clock, left = predictor.require_timing().clock, np.flatnonzero(np.isfinite(stays))
    readings = clock.readings(data)
    span = (readings[data.lengths.cumsum() - 1] - readings[data.offsets]).max() * clock.usual_step
    longest = min(span or np.inf, _STAYS_SHOWN * stays[left].max(initial=clock.usual_step))
    times, origins = np.linspace(0, longest, _N_TIMES), left[: _MOST_PANELS - 1]

    def curves(table: Floats, state_of: np.ndarray) -> Floats:
        firsts = [
            table[0],
            *(
                np.where(state_of == k, normalise(table[1:][state_of != k].sum(0) + 1e-30), 0)
                for k in origins
            ),
        ]
        found = normalise(np.array(firsts)) @ after_times(
            rate_matrix(table[1:], predictor.require_timing()), times
        )
        return found @ np.eye(model.n_states)[state_of]

    middle = curves(predictor.sub_state_table(), predictor.state_of)
    bands = np.array([middle, middle])
    if not model.parameters.form.n_stages:
        drawn = [curves(each, predictor.state_of) for each in _drawn_tables(model, method)]
        bands = np.quantile(drawn, [0.025, 0.975], axis=0)
    (figure, row), colours = panels(1 + len(origins)), legends.state_colours(model.n_states)
    titles = ["from the start", *(f"from state {labels[state]}" for state in origins)]
    for number, (axes, title) in enumerate(zip(row, titles, strict=True)):
        for state, colour in enumerate(colours):
            axes.fill_between(times, *bands[:, :, number, state], color=colour, alpha=0.25, lw=0)
            axes.plot(times, middle[:, number, state], color=colour)
        axes.set(title=title, xlabel=clock.time_unit, ylim=(-0.03, 1.03), xlim=(0, longest))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    legends.legend_below(figure, colours[:60], labels[:60], "probability of state")
    return figure


def _drawn_tables(model: Posterior, method: str) -> Floats:
    """Draw those of a tick, with each rate as uncertain as its interval, and no correlations."""
    rows, counts, inflation = as_states(model.parameters, inflation_of(model, method))
    posterior = rows.posterior(counts)[-1]
    shapes = rows.gamma_shapes(counts, inflation)[-1]
    drawn = (
        np.random.default_rng(0).gamma(shapes, posterior / shapes, (_N_DRAWS, len(shapes))) + 1e-30
    )
    return np.array(list(map(rows.wiring.probabilities, rows.entries.probabilities(drawn))))


def draw_stays(model: Posterior, labels: list[str]) -> Figure:
    """The visits do not show when a stay began or ended, so there is only the model's density."""
    predictor, means = model.predictor, model.mean_stays().to_numpy()
    timing, table = predictor.require_timing(), predictor.sub_state_table()
    rates, states = (
        rate_matrix(table[1:], timing),
        np.flatnonzero(np.isfinite(means))[:_MOST_PANELS],
    )
    figure, row = panels(max(len(states), 1))
    for axes, state in zip(row, states.tolist(), strict=False):
        own, times = predictor.state_of == state, np.linspace(0, 3 * means[state], _N_TIMES)
        within, entering = rates[own][:, own], stay_of(table, predictor.state_of, state)[0]
        axes.plot(
            times,
            entering @ after_times(within, times) @ -within.sum(axis=1),
            color=BLUE,
            label="the model",
        )
        plain = np.exp(-times / means[state]) / means[state]
        axes.plot(times, plain, "--", color="0.2", lw=1, label="exponential")
        axes.set(
            title=f"state {labels[state]}",
            xlabel=f"a stay, in {timing.clock.time_unit}",
            ylabel="density",
            ylim=(0, None),
        )
    return shared_legend(figure)
