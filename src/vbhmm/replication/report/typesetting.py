"""Typst sets the text in article/ as a PDF and as a page, with no network and no installed font."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import matplotlib
import typst

from vbhmm.replication.artifact.manifest import Manifest
from vbhmm.replication.report.facts import facts_of
from vbhmm.replication.report.gallery import pictures_of
from vbhmm.replication.resources import PACKAGE
from vbhmm.replication.stored.tables import Run

ARTICLE = Path(__file__).with_name("article")
# Typst brings its own fonts. DejaVu Sans, which is that of the figures, has the signs they lack.
_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_SETTERS = ("typst", "mistune", "latex2mathml")
_SAID_OF_EVERY_PAGE = "html export is under active development"


def as_pdf(run: Run) -> bytes:
    return _typeset(run, "pdf", figures_as="pdf")


def as_html(run: Run) -> bytes:
    return _typeset(run, "html", figures_as="png")


def is_set_as_before(manifest: Manifest) -> bool:
    """Return whether the libraries that set this run's report are the installed ones."""
    code = manifest["code"][manifest["artifacts"]["report.html"]["code"]]
    return all(code["libraries"].get(name) == version(name) for name in _SETTERS)


def _typeset(run: Run, format: Literal["pdf", "html"], figures_as: str) -> bytes:
    pictures = list(pictures_of(run))
    facts = {**facts_of(run, pictures), "format": format, "figures_as": figures_as}
    # Typst reads files from one folder only.
    with TemporaryDirectory() as folder:
        files = [*ARTICLE.iterdir(), PACKAGE / "display" / "page.css"]
        files += (run.folder / "figures" / f"{each.name}.{figures_as}" for each in pictures)
        for file in files:
            shutil.copyfile(file, Path(folder, file.name))
        Path(folder, "facts.json").write_text(json.dumps(facts, allow_nan=False))
        document, warnings = typst.compile_with_warnings(
            Path(folder, "report.typ"), font_paths=[_FONTS], ignore_system_fonts=True, format=format
        )
    # Typst only warns when it leaves something out, or cannot settle the numbers of the figures.
    if faults := [each.diagnostic for each in warnings if _SAID_OF_EVERY_PAGE not in each.message]:
        raise RuntimeError("\n".join(faults))
    return document
