"""The folder that a fit writes to. It replaces only what an earlier fit wrote there."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from vbhmm.analysis import BED, BED_GRAPH, CLUSTERS, FIGURE_FOLDER, FIT_OUTPUTS, GROUPS, INTERVALS
from vbhmm.analysis.console import say
from vbhmm.analysis.exports import CLUSTER_TITLES, SEGMENT_TITLES
from vbhmm.analysis.page import FIGURES
from vbhmm.common.errors import InputError
from vbhmm.common.files import write_safely
from vbhmm.display.style import CREATOR
from vbhmm.learning.model_file import FORMAT

MODEL, *DERIVED = *FIT_OUTPUTS, CLUSTERS, GROUPS, INTERVALS, BED, BED_GRAPH
# How each of our files begins, in every release.
_BEGINNINGS = {
    "model.json": rf'\s*\{{\s*"format": ?"{FORMAT}"',
    "paths.csv": r"sequence,position,.+,state(,confidence)?\n",
    "segments.csv": ",".join(SEGMENT_TITLES) + "(,confidence)?\n",
    CLUSTERS: ",".join(CLUSTER_TITLES) + ",probability_0",
    GROUPS: "parameter,state,outcome,group,mean,",
    INTERVALS: "parameter,(channel,)?state,outcome,mean,lower,upper,corrected\n",
    BED: 'track name="vbhmm ',
    BED_GRAPH: 'track name="vbhmm ',
    "summary.html": r"<!DOCTYPE html>\n(<.*>\n)*<title>Hidden Markov model of ",
}
_LONGEST_HEADER = 10**6


class Folder:
    def __init__(self, path: Path, sources: list[Path], names: tuple[str, ...]) -> None:
        """Refuses now, and not after minutes of fitting."""
        self.path, self.written = path, list[str]()
        nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"--out: {nearest} is not a folder that can be written to")
        self._sources = [each for each in sources if each.exists()]
        for name in names:
            target = path / name
            if target.is_dir() or self._is_input(target):
                raise InputError(
                    f"--out: {target} is a folder or the input, and cannot be replaced"
                )
            self._require_ours(name)

    def _is_input(self, target: Path) -> bool:
        return target.exists() and any(map(target.samefile, self._sources))

    def _is_foreign(self, name: str) -> bool:
        if not (target := self.path / name).is_file():
            return False
        with open(target, encoding="utf-8", errors="replace") as file:
            beginning = file.readline(_LONGEST_HEADER) if ".csv" in name else file.read(1000)
        return bool(beginning) and not re.match(_BEGINNINGS[name], beginning)

    def _require_ours(self, name: str) -> None:
        if self._is_foreign(name):
            raise InputError(
                f"--out: {self.path / name} was not written by vbhmm; move it, or give another "
                "folder"
            )

    def write(self, name: str, pieces: Iterable[str]) -> None:
        self._require_ours(name)  # it may have come during the fit
        write_safely(self.path / name, pieces)
        self.written.append(name)

    def offer(self, name: str, pieces: Iterable[str]) -> None:
        target = self.path / name
        if target.is_dir() or self._is_input(target) or self._is_foreign(name):
            say(f"note: {target} was not written by vbhmm, so it is left as it is")
        else:
            self.write(name, pieces)

    def offer_figure(self, name: str, pdf: bytes) -> None:
        target = _figure(self.path, name)
        is_blocked = os.path.lexists(target.parent) and not target.parent.is_dir()
        if is_blocked or (os.path.lexists(target) and not _is_our_figure(target)):
            say(f"note: {target} is not saved, as a file that vbhmm did not write is in the way")
            return
        target.parent.mkdir(exist_ok=True)
        write_safely(target, pdf)
        self.written += [f"{FIGURE_FOLDER}/"] * (f"{FIGURE_FOLDER}/" not in self.written)

    def save_model(self, text: str) -> None:
        """Elsewhere, if it cannot be here."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.write(MODEL, [text])
        except (OSError, InputError) as error:
            rescued = Path(tempfile.mkdtemp(prefix="vbhmm-")) / MODEL
            write_safely(rescued, [text])
            raise InputError(f"{error}. The model is saved as {rescued} instead") from None
        # Results of an earlier model must not pass for this one's, however this run ends.
        for name in DERIVED:
            target = self.path / name
            if target.is_file() and not self._is_foreign(name) and not self._is_input(target):
                write_safely(target, [])
        for target in filter(_is_our_figure, (_figure(self.path, name) for name in FIGURES)):
            target.unlink()


def optional_outputs(folder: Path) -> list[Path]:
    """What a fit may write besides its `fit_outputs`."""
    tables = (folder / name for name in (INTERVALS, BED, BED_GRAPH))
    return [*tables, *(_figure(folder, name) for name in FIGURES)]


def _figure(folder: Path, name: str) -> Path:
    return folder / FIGURE_FOLDER / f"{name}.pdf"


def _is_our_figure(path: Path) -> bool:
    return path.is_file() and f"/Creator ({CREATOR})".encode() in path.read_bytes()
