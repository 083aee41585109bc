"""Names, colours and the time axis, the same in every plot."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from vbhmm.common.errors import InputError
from vbhmm.common.labels import spelled_time, spelling
from vbhmm.data.classes import Classes
from vbhmm.data.coded import TimeLabels
from vbhmm.display.style import COLOURS
from vbhmm.posterior.model import Posterior

Colour = tuple[float, float, float]
StateNames = Sequence[object] | None
SymbolNames = Mapping[Any, Any] | None
MOST_COLOURS = 20  # of symbols; more cannot be told apart
_LONGEST = 24  # characters


def label(value: object) -> str:
    """Short and visible, even for a space or a control character."""
    text = "␣" if value == " " else str(value)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def full_names(model: Posterior, names: StateNames) -> list[str]:
    """For each state the name given, or else its label as a known state, or else its number."""
    if isinstance(names, str | Mapping):
        raise InputError("state_names must be a list, in the order of the states")
    given = [] if names is None else list(names)
    if len(given) > model.n_states:
        raise InputError(f"there are {len(given)} names for {model.n_states} states")
    given += [None] * (model.n_states - len(given))
    pairs = zip(given, model.state_names, strict=True)
    return [str(own if name in (None, "") else name) for name, own in pairs]


def of_states(model: Posterior, names: StateNames) -> list[str]:
    return list(map(label, full_names(model, names)))


def of_symbols(symbols: Sequence[object], names: SymbolNames) -> list[str]:
    if not isinstance(names := {} if names is None else names, Mapping):
        raise InputError("symbol_names must be a dict from symbols to their names")
    spelled = {spelling(symbol): name for symbol, name in names.items()}
    return [label(spelled.get(spelling(symbol), symbol)) for symbol in symbols]


def state_colours(n_states: int) -> list[Colour]:
    if n_states <= 20:
        return list(map(to_rgb, COLOURS[:n_states])) if n_states <= 10 else _of("tab20", n_states)
    from seaborn import color_palette  # slow to import

    wheel = color_palette("husl", n_states)  # on which neighbours in number are alike in hue
    return [colour for first in range(7) for colour in wheel[first::7]]


def other_colours(size: int) -> list[Colour]:
    """Return some for clusters, say, which are unlike those of states."""
    return _of("plasma", size)


def _of(palette: str, size: int) -> list[Colour]:
    colours = colormaps[palette]
    places = np.arange(size) % colours.N if colours.N < 256 else np.linspace(0, 1, size + 2)[1:-1]
    return [(red, green, blue) for red, green, blue, _ in colours(places).tolist()]


def class_colours(classes: Classes) -> list[Colour]:
    """Unlike those of states, so that no colour suggests a match."""
    size = len(classes.labels)
    return _of("viridis" if classes.are_ranges else "Set2" if size <= 8 else "tab20b", size)


def blank(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def legend_beside(
    axes: Axes, colours: list[Colour], names: list[str], title: str, rows: int
) -> None:
    handles = [Patch(color=colour) for colour in colours]
    legend = axes.legend(
        handles,
        [" "] * len(names),
        title=title,
        ncols=-(-len(names) // rows),
        fontsize="small",
        labelspacing=0.25,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderaxespad=0.2,
        alignment="left",
    )
    _set_labels(legend, names)


def legend_below(figure: Figure, colours: list[Colour], names: list[str], title: str) -> None:
    handles, below = [Patch(color=colour) for colour in colours], cast(Any, "outside lower center")
    n_columns = max(1, int(figure.get_figwidth() / (0.75 + 0.075 * max(map(len, names)))) - 1)
    legend = figure.legend(
        [Patch(visible=False), *handles],
        [" "] * (1 + len(names)),
        loc=below,
        ncols=n_columns,
        fontsize="small",
    )
    _set_labels(legend, [title, *names])


def _set_labels(legend: Legend, names: list[str]) -> None:
    """A label that begins with an underscore would be left out, unless it is set afterwards."""
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def time_axis(
    axes: Axes, times: TimeLabels, n_positions: int, n_ticks: int = 8, first: int = 0
) -> None:
    if times is not None and len(times) < n_positions:
        raise InputError(f"there are {len(times):,} times for {n_positions:,} positions")
    ticks: Any = MaxNLocator(n_ticks, integer=True, steps=[1, 2, 5, 10]).tick_values(
        first, n_positions - 1
    )
    if times is not None and str(times[0])[:1].isalpha() and n_positions >= 36:  # likely months
        ticks = np.arange(0, n_positions, 12 * -(-n_positions // (12 * n_ticks)))
    places = [int(tick) for tick in np.unique(ticks.round()) if first <= tick < n_positions]
    texts = [f"{t:,}" if times is None else label(spelled_time(times[t])) for t in places]
    is_long = sum(map(len, texts)) > 6.5 * n_ticks
    axes.set_xticks(places, texts, rotation=30 * is_long, ha="right" if is_long else "center")
    axes.set(xlim=(first - 0.5, n_positions - 0.5), xlabel="position" if times is None else "time")
