"""The transitions as a graph."""

from collections.abc import Hashable
from itertools import permutations
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Flags, Floats, normalise
from vbhmm.display.style import GREY, literal_theme
from vbhmm.estimator import Model, posterior_of
from vbhmm.plots.legends import StateNames, blank, of_states, state_colours
from vbhmm.posterior.model import Posterior

_LEAST_SHARE_OF_EXITS, _FEWEST_MOVES = 0.1, 1.0
_MOST_ON_A_CIRCLE, _MOST_ARROWS_IF_LARGE, _MOST_LABELLED = 7, 3, 32
_RADIUS, _INCHES = 0.24, 1.15  # states are about 1 apart or more
_BENDS = (0.16, 0.08, 0.25, -0.08, 0.35, -0.25, 0.45, -0.35)  # in order of preference
_ROUNDS = 200


def ending_states(model: Posterior) -> list[int]:
    """Those of symbols that end every sequence that has them."""
    clusters = (np.flatnonzero(model.cluster_of_state == c) for c in range(model.n_clusters))
    endings = model.parameters.endings
    sized = (own for own in clusters if len(own) >= endings.least_size)
    return sorted(int(own[place]) for own in sized for place in endings.states)


def supported_moves(model: Posterior) -> tuple[Flags, Flags]:
    """The moves to draw; and the states that the data visit but never leave."""
    parameters, size = model.parameters, model.n_states
    counts = parameters.posterior.transition - parameters.prior.transition
    visits, is_move = counts.sum(axis=1), ~np.eye(size, dtype=bool)
    least = _FEWEST_MOVES * min(1.0, visits.sum() / 20) * 0.99  # weights may be shares of 1
    is_supported = is_move & (counts >= least) & (counts > 1e-9)
    is_left = is_supported.any(axis=1) | ((counts * is_move).sum(axis=1) >= least)
    if parameters.fixed:
        is_fixed = (
            np.kron(np.eye(size // len(parameters.fixed.start)), parameters.fixed.transition > 0)
            > 0
        )
        is_supported |= is_move & is_fixed
        is_left |= is_supported.any(axis=1)
    exits = normalise(model.hmm.transition * is_supported)
    is_drawn = is_supported & (
        (exits >= _LEAST_SHARE_OF_EXITS) | (exits == exits.max(axis=1)[:, None])
    )
    if size > _MOST_ON_A_CIRCLE:
        is_drawn &= np.argsort(np.argsort(-exits, axis=1), axis=1) < _MOST_ARROWS_IF_LARGE
    # No state may seem out of reach of one from which the data reach it.
    while (hidden := is_supported & ~_reaches(is_drawn)).any():
        is_drawn.flat[np.where(hidden, counts, -np.inf).argmax()] = True
    is_final = ~is_left & (visits >= least)
    is_final[ending_states(model)] = True
    return is_drawn, is_final & (size > 1)


def _reaches(is_move: Flags) -> Flags:
    """Whether some path leads from the row's state to the column's."""
    reaches = is_move | np.eye(len(is_move), dtype=bool)
    for _ in range(len(is_move).bit_length()):
        reaches = (1.0 * reaches) @ reaches > 0
    return reaches


def _distances(points: Floats, others: Floats) -> Floats:
    return np.hypot(*(points[..., :, None, axis] - others[..., None, :, axis] for axis in (0, 1)))


def _places(is_drawn: Flags, cluster: np.ndarray) -> Floats:
    """Each cluster on its own, side by side in rows."""
    parts = [np.flatnonzero(cluster == each) for each in range(cluster.max() + 1)]
    layouts = [_layout(is_drawn[np.ix_(own, own)]) for own in parts]
    cell, per_row = 1.2 + np.max([np.ptp(each, axis=0) for each in layouts], axis=0), 3
    corners = [(place % per_row, -(place // per_row)) for place in range(len(parts))]
    centred = (each - (each.min(axis=0) + each.max(axis=0)) / 2 for each in layouts)
    return np.concatenate([each + cell * at for each, at in zip(centred, corners, strict=True)])


def _layout(is_drawn: Flags) -> Floats:
    """A few states lie on a circle, in the order that makes the arrows shortest."""
    if (size := len(is_drawn)) > _MOST_ON_A_CIRCLE:
        return _on_a_honeycomb(is_drawn)
    angles = np.pi - 2 * np.pi * np.arange(size) / size
    places = np.column_stack([np.cos(angles), np.sin(angles)]) * max(0.75, size / 3.6)
    orders = np.array([places[[0, *rest]] for rest in permutations(range(1, size))])
    return orders[(_distances(orders, orders) * is_drawn).sum(axis=(1, 2)).round(6).argmin()]


def _on_a_honeycomb(is_drawn: Flags) -> Floats:
    """Distances on the page follow those in the graph (stress majorisation), and then each state
    takes the nearest free cell, so that none overlap."""
    from scipy.optimize import linear_sum_assignment  # these are slow to import
    from scipy.sparse.csgraph import shortest_path

    size = len(is_drawn)
    wanted = shortest_path(is_drawn * 1.0, directed=False)
    wanted = 1.5 * np.minimum(wanted, wanted[np.isfinite(wanted)].max() + 1)
    weights = (1 - np.eye(size)) / np.maximum(wanted, 1) ** 2
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)

    def relaxed(places: Floats) -> tuple[float, Floats]:
        for _ in range(_ROUNDS):
            pull = weights * wanted / np.maximum(_distances(places, places), 1e-9)
            places = solve @ (np.diag(pull.sum(axis=1)) - pull) @ places
        return float((weights * (_distances(places, places) - wanted) ** 2).sum()), places

    starts = np.random.default_rng(0).normal(size=(max(1, 200 // size), size, 2))
    places = min(map(relaxed, starts), key=lambda found: found[0])[1]
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]
    places *= np.sqrt(0.33 * size / (places**2).sum(axis=1).mean())  # half of the cells are free
    reach = int(np.abs(places).max()) + 2
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    cells = np.column_stack([columns + rows % 2 / 2, rows * np.sqrt(0.75)])
    return cells[linear_sum_assignment(_distances(places, cells) ** 2)[1]]


@literal_theme()
def transition_graph(
    model: Model, *, group: Hashable = None, state_names: StateNames = None
) -> Figure:
    """Each state with its probability of staying, and a black ring if the data never leave it.

    An arrow is a move that the data make, and that takes a tenth of its state's exits or is the
    likeliest; in a large graph, three at most. Rarer ones are added where no other way is drawn.

    Parameters
    ----------
    model : VBHMM or Posterior
        A fitted model.
    group : label, optional
        One group of the fit. By default all groups are taken together.
    state_names : list, optional
        For the first so many states.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from vbhmm import VBHMM, plots
    >>> data = [list("aaaaaabbbbbb")] * 20
    >>> plots.transition_graph(VBHMM(2).fit(data)).savefig("figure.pdf")
    """
    model = posterior_of(model)
    transition, names = model.predictor.table(group)[1:], of_states(model, state_names)
    is_drawn, is_final = supported_moves(model)
    centres, size = _places(is_drawn, model.cluster_of_state), model.n_states
    low, high = centres.min(axis=0) - 0.6, centres.max(axis=0) + 0.6
    inches = min(_INCHES, 12 / (high - low).max())
    figure, axes = blank(max(3.6, inches * (high - low)[0]), inches * (high - low)[1] + 0.4)
    scale, nodes = inches / _INCHES, []
    for state, (centre, colour) in enumerate(zip(centres, state_colours(size), strict=True)):
        pale = 0.55 + 0.45 * np.array(colour)
        nodes.append(axes.add_patch(Circle(centre, _RADIUS, fc=pale, ec=colour, zorder=3)))
        if is_final[state]:
            nodes[-1] = axes.add_patch(Circle(centre, 1.18 * _RADIUS, fill=False, ec="k", lw=1.3))
        stay = transition[state, state]
        digits = int(np.clip(np.ceil(-np.log10(max(1 - stay, 1e-9))) + 1, 2, 5))
        is_short = len(names[state]) <= 3
        texts = [(names[state] if is_short else str(state), 0.08, "bold", 10)]
        texts += [("1" if stay == 1 else f"{stay:.{digits}f}", -0.09, "normal", 8)]
        outwards = 1 if centre[1] > centres[:, 1].mean() + 0.01 else -1
        texts += [] if is_short else [(names[state], outwards * 1.55 * _RADIUS, "normal", 8)]
        for text, rise, weight, points in texts:
            style = {"weight": weight, "size": points * scale, "ha": "center", "va": "center"}
            box = (
                {"fc": "white", "ec": "none", "pad": 0.5, "alpha": 0.85}
                if abs(rise) > _RADIUS
                else None
            )
            axes.text(centre[0], centre[1] + rise, text, style, zorder=5, bbox=box)
    is_labelled, taken = is_drawn.sum() <= _MOST_LABELLED, list(centres)
    for i, j in np.argwhere(is_drawn):
        bend = _clear_bend(centres, i, j)
        arrow = FancyArrowPatch(
            centres[i],
            centres[j],
            patchA=nodes[i],
            patchB=nodes[j],
            arrowstyle="-|>",
            mutation_scale=11 * scale,
            connectionstyle=f"arc3,rad={bend}",
            lw=_width(transition[i, j]),
            color=state_colours(size)[i],
        )
        axes.add_patch(arrow)
        if is_labelled:
            x, y = spot = _free_spot(centres[i], centres[j], bend, taken)
            taken.append(spot)
            box = {"fc": "white", "ec": "none", "pad": 0.6}
            axes.text(x, y, f"{transition[i, j]:.2g}", ha="center", va="center", size=7, bbox=box)
    keys = (
        []
        if is_labelled
        else [Line2D([], [], c=GREY, lw=_width(p), label=f"{p}") for p in (0.01, 0.1, 0.5)]
    )
    if is_final.any():
        keys.append(
            Line2D([], [], ls="", marker="o", ms=11, mfc="none", mew=1.3, c="k", label="never left")
        )
    if keys:
        place: Any = "outside lower center"
        figure.legend(handles=keys, loc=place, ncols=len(keys))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    return figure


def _on_arrow(origin: Floats, target: Floats, bend: float, shares: ArrayLike) -> Floats:
    at, along = np.array(shares)[:, None], target - origin
    return origin + at * along + 2 * at * (1 - at) * bend * np.array([along[1], -along[0]])


def _clear_bend(centres: Floats, origin: int, target: int) -> float:
    """An arrow that runs behind a third state would seem to end there."""
    others = np.delete(centres, [origin, target], axis=0)

    def room(bend: float) -> float:
        points = _on_arrow(centres[origin], centres[target], bend, np.linspace(0, 1, 40))
        return float(_distances(points, others).min(initial=1.3 * _RADIUS))

    return max(_BENDS, key=room)


def _free_spot(origin: Floats, target: Floats, bend: float, taken: list[Floats]) -> Floats:
    """On the arrow, as near to its middle as leaves room for a label, which is wide."""
    spots = _on_arrow(origin, target, bend, [0.45, 0.35, 0.55, 0.27, 0.65, 0.2, 0.73])
    room = _distances(spots * [1, 2], np.array(taken) * [1, 2]).min(axis=1)
    return spots[np.minimum(room, 0.45).argmax()]


def _width(probability: float) -> float:
    return float(0.4 + 3 * np.sqrt(probability))
