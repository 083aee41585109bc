"""Pictures of a fitted `VBHMM`. Each function returns a matplotlib Figure."""

from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Patch
from matplotlib.ticker import MaxNLocator

from vbhmm.common.arrays import Floats, Ints
from vbhmm.display.style import BLUE, ORANGE, theme
from vbhmm.learning.estimator import VBHMM

__all__ = ["decoded_paths", "emission_heatmap", "free_energy_by_size", "transition_graph"]

_MOST_SYMBOLS, _MOST_PATHS, _MOST_COLUMNS = 40, 1000, 4000
_MOST_ANNOTATED, _MOST_PANELS = 12, 8
_LEAST_SHARE_OF_EXITS = 0.1


def _colours(n_states: int) -> list[Any]:
    return list(
        sns.color_palette(
            "colorblind" if n_states <= 10 else "tab20" if n_states <= 20 else "husl", n_states
        )
    )


def _blank(width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def symbol_label(symbol: Any) -> str:
    """Short and visible, even for a space or a control character."""
    text = "␣" if symbol == " " else str(symbol)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= 20 else text[:19] + "…"


@theme()
def transition_graph(model: VBHMM) -> Figure:
    """States on a circle, each with its probability of staying. An arrow is drawn for every move
    that takes at least a tenth of its state's exits, and labelled with its probability."""
    size, transition = model.n_states_, model.hmm_.transition
    side = min(3.6 + 0.3 * size, 12)
    figure, axes = _blank(side, side if size > 2 else side / 2)
    angles = np.pi - 2 * np.pi * np.arange(size) / size
    centres = np.column_stack([np.cos(angles), np.sin(angles)]) * (size > 1)
    radius = min(0.24, 1.7 / size)
    nodes = [
        Circle(centre, radius, fc=(*colour, 0.45), ec=colour)
        for centre, colour in zip(centres, _colours(size), strict=True)
    ]
    for state, node in enumerate(nodes):
        axes.add_patch(node)
        stay = transition[state, state]
        digits = int(np.clip(np.ceil(-np.log10(max(1 - stay, 1e-9))) + 1, 2, 5))
        axes.annotate(
            str(state),
            centres[state],
            (0, 1),
            textcoords="offset points",
            ha="center",
            va="bottom",
            weight="bold",
        )
        axes.annotate(
            f"{stay:.{digits}f}",
            centres[state],
            (0, -1),
            textcoords="offset points",
            ha="center",
            va="top",
            size="small",
        )
    moves = transition * (1 - np.eye(size))
    for i, j in np.argwhere(
        (moves > 0) & (moves >= _LEAST_SHARE_OF_EXITS * moves.sum(axis=1, keepdims=True))
    ):
        bend, along = 0.14, centres[j] - centres[i]
        axes.add_patch(
            FancyArrowPatch(
                centres[i],
                centres[j],
                patchA=nodes[i],
                patchB=nodes[j],
                arrowstyle="-|>",
                mutation_scale=11,
                connectionstyle=f"arc3,rad={bend}",
                lw=0.6 + 2.5 * moves[i, j],
                color=nodes[i].get_edgecolor(),
            )
        )
        at = 0.5 if size <= 3 else 0.42  # off centre, where the arrows of a full graph cross
        x, y = centres[i] + at * along + 2 * at * (1 - at) * bend * np.array([along[1], -along[0]])
        axes.text(
            x,
            y,
            f"{moves[i, j]:.2g}",
            ha="center",
            va="center",
            size="x-small",
            bbox={"fc": "white", "ec": "none", "pad": 0.6},
        )
    reach = 1.05 + radius
    axes.set(
        xlim=(-reach, reach), ylim=(-reach, reach) if size > 2 else (-0.5, 0.5), aspect="equal"
    )
    axes.set_axis_off()
    return figure


def is_mark(alphabet: tuple[Any, ...]) -> bool:
    """A channel that is only absent or present, so that one probability says all."""
    return [str(symbol).lower() for symbol in alphabet] in (["0", "1"], ["false", "true"])


@theme()
def emission_heatmap(model: VBHMM) -> Figure:
    """Each state's probability of each symbol, for the 40 most frequent symbols. Each channel has
    a panel, in which numbers show as the mean and one standard deviation on each side."""
    if not model.channels_:
        shown = _most_frequent(model.emission_posterior_)
        labels = [symbol_label(model.alphabet_[symbol]) for symbol in shown]
        height = 1.3 + 0.3 * model.n_states_ + 0.05 * max(map(len, labels))
        figure, axes = _blank(2.4 + _heatmap_width(len(shown)), height)
        _heatmap(axes, model.hmm_.emission[:, shown], labels, cbar_kws={"label": "probability"})
        axes.set(ylabel="state", xlabel="symbol" + _omitted(len(model.alphabet_) - len(shown)))
        return figure

    panels, hidden = _panels(model)
    widths = [2.2 if labels is None else 0.3 + _heatmap_width(len(labels)) for *_, labels in panels]
    longest = max(len(label) for *_, labels in panels for label in labels or [""])
    size = 0.7 + sum(widths), 1.3 + 0.3 * model.n_states_ + 0.06 * longest
    figure = Figure(figsize=size, layout="constrained")
    row = figure.subplots(1, len(panels), width_ratios=widths, squeeze=False)[0]
    states = np.arange(model.n_states_) + 0.5
    for axes, (title, values, names) in zip(row, panels, strict=True):
        if names is None:
            axes.errorbar(values[:, 0], states, xerr=values[:, 1], fmt="o", color=BLUE)
            axes.set(ylim=(len(states), 0), yticks=states, yticklabels=range(len(states)))
        else:
            _heatmap(axes, values, names, vmax=1, cbar=False)
        axes.set_title(title, parse_math=False)
        axes.tick_params(labelleft=axes is row[0])
    row[0].set(ylabel="state")
    if hidden:
        figure.supxlabel(f"{hidden:,} more channels are not shown", size="small")
    return figure


def _panels(model: VBHMM) -> tuple[list[tuple[str, Floats, list[str] | None]], int]:
    """A title, a row for each state and any labels; and how many channels are left out."""
    panels: list[tuple[str, Floats, list[str] | None]] = []
    marks = {}
    for channel, posterior in model._result().channels():
        values, name = model.hmm_.emission[channel.name], symbol_label(channel.name)
        if is_mark(channel.alphabet):
            marks[channel.name] = values[:, 1]
        elif channel.alphabet:
            shown = _most_frequent(posterior)
            labels = [symbol_label(channel.alphabet[symbol]) for symbol in shown]
            panels.append((name + _omitted(channel.width - len(shown)), values[:, shown], labels))
        else:
            moments = channel.forecast(values, np.eye(len(values)))
            panels.append((name, np.column_stack(list(moments.values())), None))
    hidden = max(0, len(panels) - _MOST_PANELS) + max(0, len(marks) - _MOST_SYMBOLS)
    panels, names = panels[:_MOST_PANELS], list(marks)[:_MOST_SYMBOLS]
    if names:
        present = np.column_stack([marks[name] for name in names])
        panels.append(("present", present, list(map(symbol_label, names))))
    return panels, hidden


def _most_frequent(posterior: Floats) -> Ints:
    return np.sort(np.argsort(-posterior.sum(axis=0), kind="stable")[:_MOST_SYMBOLS])


def _omitted(number: int) -> str:
    return f" ({number:,} rarer ones are not shown)" if number else ""


def _heatmap_width(n_columns: int) -> float:
    return n_columns * (0.5 if n_columns <= _MOST_ANNOTATED else 0.2)


def _heatmap(axes: Any, probabilities: Floats, labels: list[str], **options: Any) -> None:
    sns.heatmap(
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
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=rotation, parse_math=False)
    axes.tick_params(axis="y", rotation=0)


def decoded_paths(model: VBHMM, data: Any, *, groups: Any = None) -> Figure:
    """The Viterbi paths, one row each, sorted so that like paths lie together."""
    paths = model.decode(data, groups=groups)
    return draw_paths(np.concatenate(paths), np.array(list(map(len, paths))), model.n_states_)


@theme()
def draw_paths(states: Ints, lengths: Ints, n_states: int) -> Figure:
    """Of paths laid end to end. Large data are thinned evenly, to 1,000 rows and 4,000 columns."""
    chosen = np.unique(np.linspace(0, len(lengths) - 1, _MOST_PATHS).round().astype(int))
    shown = [
        states[end - n : end]
        for end, n in zip(lengths.cumsum()[chosen], lengths[chosen], strict=True)
    ]
    longest = max(map(len, shown))
    thinned = sorted(path[:: -(-longest // _MOST_COLUMNS)].tolist() for path in shown)
    image = np.full((len(thinned), max(map(len, thinned))), np.nan)
    for row, path in enumerate(thinned):
        image[row, : len(path)] = path
    figure, axes = _blank(8.5, min(1.5 + 0.2 * len(shown), 4.5))
    colours = _colours(n_states)
    axes.imshow(
        image,
        ListedColormap(colours),
        vmin=-0.5,
        vmax=n_states - 0.5,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, longest - 0.5, len(shown), 0),
    )
    count = f"{len(shown):,}" + (f" of {len(lengths):,}" if len(shown) < len(lengths) else "")
    axes.set(xlabel="position", ylabel=f"{count} sequences" if len(lengths) > 1 else "", yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    handles = [Patch(color=colour, label=f"state {state}") for state, colour in enumerate(colours)]
    place: Any = "outside lower center"
    figure.legend(handles=handles, loc=place, ncols=min(n_states, 6))
    return figure


@theme()
def free_energy_by_size(model: VBHMM) -> Figure:
    """The lowest free energy found for each size that the search tried, or for each number of
    clusters if there are several. Lower is better."""
    what, own, by_size = "states", model.n_states_, model.free_energy_by_size_
    if model.n_clusters_ > 1:
        what, own, by_size = "clusters", model.n_clusters_, model.free_energy_by_clusters_
    lowest = min(by_size.values())
    figure, axes = _blank(4.8, 3.2)
    axes.plot(
        list(by_size),
        [value - lowest for value in by_size.values()],
        "o-",
        color=BLUE,
        clip_on=False,
    )
    axes.plot(
        own,
        model.free_energy_ - lowest,
        "o",
        ms=12,
        mfc="none",
        mec=ORANGE,
        mew=1.5,
        clip_on=False,
        label="this model",
    )
    axes.set_yscale("symlog", linthresh=10)
    axes.set(
        xlabel=f"number of {what}",
        ylabel="free energy above the lowest, nats",
        ylim=(0, max(10, 2 * (max(by_size.values()) - lowest))),
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="lower left")
    return figure
