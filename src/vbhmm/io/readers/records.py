"""The limits of a file, and the sequences of a text, which has no table."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.data.cells import Texts

MAX_CHARACTERS = 100_000_000  # reading takes up to some 30 bytes for each
MAX_BYTES = 4 * MAX_CHARACTERS  # unpacked; no encoding needs more


class Records(NamedTuple):
    cells: Texts  # end to end
    lengths: Ints
    names: list[str]
    description: str


def of_characters(rows: list[str], names: list[str], description: str) -> Records:
    points = np.frombuffer("".join(rows).encode("utf-32-le", "surrogatepass"), np.uint32)
    used, codes = renumbered(points)
    cells = Texts(list(map(chr, used.tolist())), codes, is_verbatim=True)
    return Records(cells, np.fromiter(map(len, rows), np.intp), names, description)


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The codes that occur, and each code's position among them. Unlike `unique`, with no sort."""
    occurs = np.zeros(int(codes.max(initial=0)) + 1, dtype=bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), (occurs.cumsum(dtype=np.int32) - 1)[codes]
