"""One look for all figures. Series differ in marker or dash as well as colour, so grey will do."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The look is seaborn's, with its palette for the colour-blind. Importing it would take a second.
COLOURS = [
    *("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"),
    *("#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"),
]
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[3], "0.45"
MARKERS = "os^Dv<P>X*"
CREATOR = "vbhmm"
_NOTICE = "Nothing to draw"
_INK, _TEXT, _SMALL_TEXT = "0.15", 10.56, 9.68
_TICKS = {"color": _INK, "labelsize": _SMALL_TEXT, "major.size": 4.8, "major.width": 1.0}
_TICKS |= {"minor.size": 3.2, "minor.width": 0.8}
_NO_LAYOUT: dict[Any, bool] = {"figure.constrained_layout.use": False, "figure.autolayout": False}
_THEME: dict[Any, dict[str, object]] = {
    "font": {"family": "DejaVu Sans", "size": _TEXT},  # it ships with matplotlib
    "text": {"color": _INK},
    "figure": {"facecolor": "white"},
    "axes": {"facecolor": "white", "grid": False}
    | {"edgecolor": _INK, "labelcolor": _INK, "labelsize": _TEXT, "titlesize": _TEXT}
    | {"linewidth": 1.0, "axisbelow": True, "spines.top": False, "spines.right": False},
    "legend": {"fontsize": _SMALL_TEXT, "title_fontsize": _TEXT, "frameon": False},
    "lines": {"linewidth": 1.2, "markersize": 4.8, "solid_capstyle": "round"},
    "patch": {"edgecolor": "w", "force_edgecolor": True, "linewidth": 0.8},
    "grid": {"color": "0.8"},
    "xtick": _TICKS,
    "ytick": _TICKS,
}


@contextmanager
def theme() -> Iterator[None]:
    with matplotlib.rc_context():
        for group, settings in _THEME.items():
            matplotlib.rc(group, **settings)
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


@contextmanager
def _embedded_fonts() -> Iterator[None]:
    """A PDF has every glyph in its place, so its fonts need no tables for placing them. matplotlib
    keeps those, which takes twice as long as drawing the figure, and has no setting for it."""
    from fontTools import subset

    usual = subset.load_font

    def without_placing(*given: Any, **options: Any) -> Any:
        font = usual(*given, **options)
        for table in {"GDEF", "GPOS", "GSUB", "MATH", "kern"}.intersection(font.keys()):
            del font[table]
        return font

    subset.load_font = without_placing
    try:
        with matplotlib.rc_context({"pdf.fonttype": 42}):
            yield
    finally:
        subset.load_font = usual


def as_bytes(figure: Figure, format: str = "png", dpi: int = 150) -> bytes:
    """Without dates, so that the same figure is the same file. PDF text stays editable."""
    buffer = io.BytesIO()
    metadata: dict[str, Any] = {"CreationDate": None, "Creator": CREATOR} if format == "pdf" else {}
    if figure.get_label():
        metadata["Title"] = figure.get_label()
    with theme(), _embedded_fonts() if format == "pdf" else nullcontext():
        figure.savefig(buffer, format=format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def laid_out(figure: Figure, dpi: int = 150) -> Figure:
    """For good. matplotlib would otherwise lay it out, and draw it twice, for each format."""
    with theme(), matplotlib.rc_context(_NO_LAYOUT):
        if engine := figure.get_layout_engine():
            figure.set_dpi(dpi)
            engine.execute(figure)
        figure.set_layout_engine(None)
    return figure
