"""A run's figures, handed to the sections of the report once each and numbered in that order."""

from typing import Any

import numpy as np

from vbhmm.display.html import png_url
from vbhmm.display.style import is_notice
from vbhmm.study.plan.figure_list import FigureSpec, figures_of
from vbhmm.study.stored.tables import Run


class Gallery:
    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, 0
        specs = figures_of(run.plan)
        self._pngs = {name: (run.folder / "figures" / f"{name}.png").read_bytes() for name in specs}
        self._left = {name: spec for name, spec in specs.items() if not is_notice(self._pngs[name])}

    def take(self, *kinds: str) -> list[dict[str, Any]]:
        """Each is a kind of figure, or a topic, which stands for its first figure of slopes."""
        found = (
            next((name for name, spec in self._left.items() if self._topic(spec) == kind), None)
            for kind in kinds
        )
        return [self._show(name) for name in found if name]

    def rest(self) -> list[dict[str, Any]]:
        return list(map(self._show, list(self._left)))

    def _show(self, name: str) -> dict[str, Any]:
        self._shown += 1
        url = png_url(self._pngs[name])
        return {"name": name, "number": self._shown, "spec": self._left.pop(name), "url": url}

    def _topic(self, spec: FigureSpec) -> str:
        if spec.experiment and spec.kind == "channels":
            return "counts" if self._run.plan.channel_truth(spec.experiment).poisson else "channels"
        if spec.experiment is None or spec.kind not in ("slope_by_phi0", "slope_by_K"):
            return spec.kind
        truth = self._run.plan.cells_of(spec.experiment)[0].sample.truth
        if truth.start:
            return "learned start"
        has_zero = truth.topology == "full" and not np.all(truth.transition)
        return "zero transition" if has_zero else truth.topology
