"""Tell the files that a fit wrote, in any release, from anybody else's."""

import re
from pathlib import Path

from vbhmm.io.model_file import FORMAT
from vbhmm.summary import (
    BED,
    BED_GRAPH,
    CLUSTERS,
    EFFECTS,
    FIGURE_FOLDER,
    FIGURES,
    GROUPS,
    INTERVALS,
    MODEL,
    PAGE,
    PATHS,
    SEGMENTS,
    STRUCTURES,
    SUBJECTS,
)

_TRACK = 'track name="vbhmm '
# How each file begins.
_BEGINNINGS = {
    MODEL: rf'\s*\{{\s*"format": ?"{FORMAT}"',
    PATHS: r"sequence,position,.+,state(,confidence)?(?P<group>,group)?(,label)?\r?\n",
    SEGMENTS: r"sequence,start,length,state(,confidence)?(,first_time,last_time)?(,label)?\n",
    CLUSTERS: "sequence,group,cluster,probability_0",
    GROUPS: "parameter,state,outcome,group,mean,",
    EFFECTS: "parameter,state,outcome,against,(group,)?covariate,term,",
    INTERVALS: "parameter,(channel,)?state,outcome,mean,lower,upper,corrected\n",
    STRUCTURES: "structure,channel,state,term,mean,",
    SUBJECTS: "sequence,channel,term,mean,",
    PAGE: r"<!DOCTYPE html>\n(<.*>\n)*<title>Hidden Markov model of ",
}
_LONGEST_HEADER = 10**6


def _beginning(path: Path, is_table: bool) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.readline(_LONGEST_HEADER) if is_table else file.read(1000)


def paths_header(path: Path) -> re.Match[str] | None:
    """If the file is laid out as paths.csv, whatever its name. The match has any `group`."""
    return re.match(_BEGINNINGS[PATHS], _beginning(path, True)) if path.is_file() else None


def is_ours(path: Path) -> bool:
    """Whether a file that has the name of a result also has its content."""
    if not path.is_file():
        return False
    if path.suffix == ".pdf":
        from vbhmm.display.style import CREATOR  # that loads matplotlib

        return f"/Creator ({CREATOR})".encode() in path.read_bytes()
    beginning = _beginning(path, path.suffix == ".csv")
    return bool(re.match(_BEGINNINGS.get(path.name, _TRACK), beginning))


def figure_name(figure: str) -> str:
    return f"{FIGURE_FOLDER}/{figure}.pdf"


def cell_word(cell: str) -> str:
    """A cell type, as part of a file's name."""
    return re.sub(r"[^\w.+-]", "_", cell)[:100]


def _is_named_after_its_cell(path: Path) -> bool:
    """As segments.K562.bed is, and a copy such as segments.old.bed is not."""
    title = path.is_file() and re.match(_TRACK + r'\w+ ?([^"]*)"', _beginning(path, True))
    word = path.stem.partition(".")[2]
    return bool(title and cell_word(title[1]) in (word, re.sub(r"^\d+-", "", word)))


def results_in(folder: Path) -> list[Path]:
    """All that a fit has left there, with the page last."""
    tables = [folder / name for name in _BEGINNINGS if name != PAGE]
    tracks = [folder / BED, folder / BED_GRAPH]
    for name in (BED, BED_GRAPH):
        tracks += filter(_is_named_after_its_cell, sorted(folder.glob(name.replace(".", ".*."))))
    figures = [folder / figure_name(figure) for figure in FIGURES]
    return list(filter(is_ours, [*tables, *tracks, *figures, folder / PAGE]))
