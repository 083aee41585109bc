"""A run's figures, with what the article needs to place them and to write their captions."""

import struct
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.display.style import is_notice
from vbhmm.replication.plan.figure_list import FigureSpec, figures_of
from vbhmm.replication.plan.jobs import Plan
from vbhmm.replication.stored.schemas import RULE_OF, tables_of
from vbhmm.replication.stored.tables import Run

_DPI = 150  # of the figures


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    topics: tuple[str, str]  # a finding asks for a figure by either of these
    inches: tuple[float, float]
    run: str
    tables: list[tuple[str, str]]  # each with the rule that makes it


def pictures_of(run: Run) -> Iterator[Picture]:
    """Yield the figures that have something to show."""
    runs = {None: run} | {large.name: large for large in run.large_runs}
    for name, spec in figures_of(run.plan).items():
        png, source = (run.folder / "figures" / f"{name}.png").read_bytes(), runs[spec.run]
        if is_notice(png):
            continue
        width, height = struct.unpack(">II", png[16:24])
        yield Picture(
            name,
            _printable(spec.title),
            spec.caption,
            (spec.kind, _topic(source.plan, spec)),
            (width / _DPI, height / _DPI),
            source.name,
            [(table, RULE_OF[table]) for table in spec.tables if table in tables_of(source.plan)],
        )


def _printable(title: str) -> str:
    """Typst refuses the characters that HTML forbids, and a user's title may hold any."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cn") else c for c in title)


def _topic(plan: Plan, spec: FigureSpec) -> str:
    """Return the setting that a figure of slopes is about, or else the figure's kind."""
    if spec.experiment and spec.kind == "channels":
        return "counts" if plan.channel_truth(spec.experiment).poisson else "channels"
    if spec.experiment is None or spec.kind not in ("slope_by_phi0", "slope_by_K"):
        return spec.kind
    truth = plan.cells_of(spec.experiment)[0].sample.truth
    if truth.start:
        return "learned start"
    has_zero = truth.topology == "full" and not np.all(truth.transition)
    return "zero transition" if has_zero else truth.topology
