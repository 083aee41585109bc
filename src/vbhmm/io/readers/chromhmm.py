"""ChromHMM's binarised files: a cell type and a chromosome, the marks, and a row for each bin."""

import re

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data.cells import Numbering
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.header import are_numbered
from vbhmm.data.long import MAX_CHANNELS
from vbhmm.data.sequences import Sequences

_CALLS = ("0", "1", "2")  # absent, present, and missing
_BEGINNING = re.compile(
    r"\s*[^\t\n]+\t[^\t\n]+?\s*\n([^\n]*[A-Za-z][^\n]*)\n\s*[012](\t[012])*\s*\n"
)


def looks_like(text: str, name: str) -> bool:
    """By ChromHMM's own name for such a file, or else by marks that are no time steps."""
    if not (found := _BEGINNING.match(text[:20_000].replace("\r", "\n"))):
        return False
    marks = found[1].split()
    return "_binary" in name.lower() or (len(marks) > 2 and not are_numbered(marks))


def sequences(texts: dict[str, str], wanted: list[str] | None) -> Sequences:
    """A sequence for each file, by its name. The marks are the first file's, unless `wanted`."""
    names, bins, tables = [], [], list[np.ndarray]()
    for file, text in texts.items():
        try:
            name, marks, calls, rows = _parse(text)
            wanted = wanted or marks
            if absent := [mark for mark in wanted if mark not in marks]:
                raise InputError(f"there is no mark {absent[0]!r}; the marks are {listed(marks)}")
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        names.append(name)
        bins.append(rows + sum(map(len, tables)))
        tables.append(calls[:, [marks.index(mark) for mark in wanted]])
    by_mark = zip(wanted or (), np.concatenate(tables).T, strict=True)
    rows = np.concatenate(bins)
    columns = (Column(m, CATEGORICAL, _CALLS[:2], of.astype(np.uint8)[rows]) for m, of in by_mark)
    data = Sequences.from_columns(columns, np.array(list(map(len, bins))))
    data.set_names(names)
    return data


def _parse(text: str) -> tuple[str, list[str], np.ndarray, np.ndarray]:
    """The name, the marks, the distinct rows of calls, and which of those each bin has."""
    lines = text.splitlines()
    filled = list(filter(str.strip, lines))
    if len(filled) < 3:
        raise InputError("a ChromHMM file has a line of names, one of marks, and then the bins")
    marks, numbering = [mark.strip() for mark in filled[1].strip().split("\t")], Numbering()
    if len(set(marks)) < len(marks) or not all(marks) or len(marks) > MAX_CHANNELS:
        raise InputError(f"there may be up to {MAX_CHANNELS:,} marks, each with a name of its own")
    rows, calls = numbering.of(filled[2:]), []
    for line in map(str, numbering):
        if len(cells := line.split()) != len(marks) or not set(cells) <= set(_CALLS):
            raise InputError(
                f"line {lines.index(line) + 1} must have a 0, 1 or 2 for each of {len(marks)} marks"
            )
        calls.append(bytes(map(int, cells)))
    table = np.frombuffer(b"".join(calls), np.uint8).reshape(len(calls), -1)
    return " ".join(filled[0].split()), marks, table, rows
