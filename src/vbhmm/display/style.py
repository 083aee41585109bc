"""One look for all figures. Series differ in marker or dash as well as colour, so grey will do."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = sns.color_palette("colorblind").as_hex()
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[3], "0.45"
MARKERS = "os^Dv<P>X*"
CREATOR = "vbhmm"
_NOTICE = "Nothing to draw"


@contextmanager
def theme() -> Iterator[None]:
    settings = sns.axes_style("ticks") | sns.plotting_context("paper", font_scale=1.1)
    settings |= {
        "font.family": "DejaVu Sans",  # it ships with matplotlib, so every machine draws the same
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(settings):
        yield


@contextmanager
def literal_theme() -> Iterator[None]:
    """For figures with users' text, in which a dollar sign is one."""
    with theme(), matplotlib.rc_context({"text.parse_math": False}):
        yield


def series_styles() -> Iterator[dict[str, Any]]:
    colours = [COLOURS[index] for index in (0, 3, 2, 4, 1, 5, 9)]
    for colour, marker in zip(cycle(colours), cycle(MARKERS)):
        yield {"color": colour, "marker": marker}


def panels(
    count: int, width: float = 3.5, height: float = 2.9, columns: int = 3
) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(columns, count)
    rows = -(-count // columns)
    if count == 1:
        width, height = 1.4 * width, 1.15 * height
    figure = Figure(figsize=(width * columns, height * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def shared_legend(figure: Figure, columns: int | None = None) -> Figure:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    columns = columns or max(2, int(figure.get_figwidth() / 1.9))
    place: Any = "outside lower center"
    figure.legend(entries.values(), entries, loc=place, ncols=columns)
    return figure


def notice(text: str) -> Figure:
    """A figure that says why there is nothing to draw."""
    figure = Figure(figsize=(6, 0.7))
    figure.set_label(_NOTICE)
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def is_notice(png: bytes) -> bool:
    return b"tEXtTitle\0" + _NOTICE.encode() in png


def as_bytes(figure: Figure, format: str = "png", dpi: int = 150) -> bytes:
    """Without dates, so that the same figure is the same file. PDF text stays editable."""
    buffer = io.BytesIO()
    metadata: dict[str, Any] = {"CreationDate": None, "Creator": CREATOR} if format == "pdf" else {}
    if figure.get_label():
        metadata["Title"] = figure.get_label()
    with theme(), matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer, format=format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()
