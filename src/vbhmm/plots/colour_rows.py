"""Rows of colours, for states or symbols at each step."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from vbhmm.common.arrays import Floats, Ints
from vbhmm.plots.legends import Colour

MOST_COLUMNS, MOST_ROWS = 400, 240  # fewer than the pixels, so that drawing drops none
_GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples fill [0, 1) evenly


def aggregated(rows: list[Ints], n_values: int) -> Floats:
    """An image of these rows, with NaN beyond their ends and for values from `n_values` on.

    A column may stand for many steps. It then has each value over its share of the row's height,
    or, if a row is one pixel high, in its share of the columns. Thinning would hide a cycle.
    """
    longest = max(map(len, rows))
    n_columns, height = min(longest, MOST_COLUMNS), max(1, MOST_ROWS // len(rows))
    image = np.full((len(rows), height, n_columns), np.nan)
    edges = -(-np.arange(n_columns + 1) * longest // n_columns)
    for place, row in enumerate(rows):
        own = np.flatnonzero(edges[:-1] < len(row))
        if longest > n_columns:
            row = np.concatenate([np.sort(each) for each in np.split(row, edges[own[1:]])])
        sizes = np.minimum(edges[own + 1], len(row)) - edges[own]
        shares = (np.arange(height)[:, None] + (own + place) * _GOLDEN % 1) / height
        image[place, :, : len(own)] = row[edges[own] + (shares * sizes).astype(int)]
    return np.where(image < n_values, image, np.nan).reshape(-1, n_columns)


def draw_rows(axes: Axes, rows: list[Ints], colours: list[Colour], behind: float = 0.0) -> None:
    """With `behind`, they shade all that the axes hold already, with that opacity."""
    bottom, top = axes.get_ylim() if behind else (len(rows), 0)
    axes.imshow(
        aggregated(rows, len(colours)),
        ListedColormap(colours),
        vmin=-0.5,
        vmax=len(colours) - 0.5,
        alpha=behind or None,
        aspect="auto",
        interpolation="none",
        extent=(-0.5, max(map(len, rows)) - 0.5, bottom, top),
    )
