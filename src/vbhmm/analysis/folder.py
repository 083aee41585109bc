"""The folder that a fit writes to. It replaces only what an earlier fit wrote there."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from vbhmm.analysis import FIT_OUTPUTS
from vbhmm.analysis.exports import SEGMENT_TITLES
from vbhmm.common.errors import InputError
from vbhmm.common.files import write_safely
from vbhmm.data.readers.header import OUR_TITLES
from vbhmm.learning.model_file import FORMAT

MODEL, *DERIVED = FIT_OUTPUTS
# How each of our files begins, in every release.
_BEGINNINGS = {
    "model.json": rf'\s*\{{\s*"format": ?"{FORMAT}"',
    "paths.csv": ",".join(OUR_TITLES) + "\n",
    "segments.csv": ",".join(SEGMENT_TITLES) + "\n",
    "summary.html": r"<!DOCTYPE html>\n(<.*>\n)*<title>Hidden Markov model of ",
}


class Folder:
    def __init__(self, path: Path, source: Path) -> None:
        """Refuses now, and not after minutes of fitting."""
        self.path, self.written = path, list[str]()
        nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"--out: {nearest} is not a folder that can be written to")
        for name in FIT_OUTPUTS:
            target = path / name
            if target.is_dir() or (target.exists() and source.exists() and target.samefile(source)):
                raise InputError(
                    f"--out: {target} is a folder or the input, and cannot be replaced"
                )
            self._require_ours(name)

    def _require_ours(self, name: str) -> None:
        if (target := self.path / name).is_file():
            with open(target, encoding="utf-8", errors="replace") as file:
                beginning = file.read(1000)
            if beginning and not re.match(_BEGINNINGS[name], beginning):
                raise InputError(
                    f"--out: {target} was not written by vbhmm; move it, or give another folder"
                )

    def write(self, name: str, pieces: Iterable[str]) -> None:
        self._require_ours(name)  # it may have come during the fit
        write_safely(self.path / name, pieces)
        self.written.append(name)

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
            if (self.path / name).is_file():
                self._require_ours(name)
                write_safely(self.path / name, [])
