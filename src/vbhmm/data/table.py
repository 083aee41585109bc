"""A table: titles over columns of cells. A file and a data frame both become one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError
from vbhmm.data.cells import Cells
from vbhmm.data.forms import Flat, cells_of, flatten, only_counts
from vbhmm.data.header import Header, numbered_names
from vbhmm.data.numerals import BadCell
from vbhmm.data.options import Options

if TYPE_CHECKING:
    from pandas import DataFrame, Index

_UNTITLED = re.compile(r"Unnamed: \d+")  # as pandas calls a file's column that has no title


class Table(ABC):
    header: Header
    has_titles: bool  # otherwise the columns are only numbered
    n_index: int  # the first so many columns label the rows, and hold no data
    is_verbatim: bool  # no row is suspected of being a note or a total
    header_line: int  # of a file's row that was taken for the titles, or else 0
    noun = "row"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _column(self, place: int) -> Cells: ...

    @abstractmethod
    def block(self, places: list[int]) -> Flat:
        """Return these columns with a sequence in each row, and their titles if they have any."""

    @abstractmethod
    def number_of(self, row: int) -> int:
        """Return the number by which the user finds this row."""

    def is_short(self, row: int) -> bool:
        """Whether the row has fewer cells than the header, as a note has."""
        return False

    def default_names(self, number: int) -> list[str] | None:
        """Return the names of so many sequences that have no ids."""
        return None

    @property
    def index(self) -> "Index | None":
        """The labels by which pandas objects are matched to the rows."""
        return None

    @cached_property
    def _columns(self) -> dict[int, Cells]:
        return {}

    def cells(self, place: int) -> Cells:
        if place not in self._columns:
            self._columns[place] = self._column(place)
        return self._columns[place]

    def rows(self, *rows: int) -> str:
        """Say where one or two rows stand."""
        numbers = sorted(map(self.number_of, rows))
        return f"{self.noun}{'s' * (len(rows) > 1)} {' and '.join(map(str, numbers))}"

    def counted(self, rows: Ints) -> str:
        return self.rows(rows[0]) + f" and {len(rows) - 1:,} more" * (len(rows) > 1)

    @contextmanager
    def placing(self, place: int) -> Iterator[None]:
        """Say where a bad cell of this column stands."""
        try:
            yield
        except BadCell as error:
            title = self.header[place]
            where = f"column {title!r}" if title or place >= self.n_index else "the index"
            raise InputError(f"{self.rows(error.index)}, {where}: {error}") from None

    def weights(self, options: Options) -> Floats:
        place = self.header.column(str(options.weight), "weight")
        with self.placing(place):
            weights = (cells := self.cells(place)).numbers(Options(decimal=options.decimal))
            if (is_bad := ~np.isfinite(weights) | (weights < 0)).any():
                row = int(is_bad.argmax())
                problem = "is negative" if weights[row] < 0 else "is not a number"
                raise BadCell(row, f"{cells[row]!r} {problem}, and so is no weight")
        return weights


class FrameTable(Table):
    """A data frame of pandas. The levels of its index come first, as in the file that it writes."""

    def __init__(self, frame: "DataFrame") -> None:
        self.frame, index, columns = frame, frame.index, frame.columns
        is_default = index.nlevels == 1 and index.name is None and only_counts(index)
        levels = [] if is_default else ["" if name is None else str(name) for name in index.names]
        self.n_index = self._n_levels = len(levels)
        self.is_verbatim, self.header_line = False, 0
        self.has_titles = not len(columns) or not only_counts(columns)
        if columns.nlevels > 1:
            parts = [list(map(str, columns.get_level_values(n))) for n in range(columns.nlevels)]
            self.header = Header.of_levels(levels, parts)
        else:
            titles = list(map(str, columns)) if self.has_titles else numbered_names(len(columns))
            for place, title in enumerate(titles if is_default else ()):
                if title and not _UNTITLED.fullmatch(title):
                    break
                titles[place], self.n_index = "", place + 1
            self.header = Header([*levels, *titles])

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def index(self) -> "Index":
        return self.frame.index

    def _column(self, place: int) -> Cells:
        if place < self._n_levels:
            return cells_of(self.frame.index.get_level_values(place))
        return cells_of(self.frame.iloc[:, place - self._n_levels])

    def block(self, places: list[int]) -> Flat:
        own = [place - self._n_levels for place in places]
        if len(own) > 1:
            return flatten(
                self.frame if len(own) == self.frame.shape[1] else self.frame.iloc[:, own], None
            )
        lengths = np.ones(len(self), np.intp)
        return Flat(self.cells(places[0]), lengths, True, self.index, self.frame.columns[own])

    def number_of(self, row: int) -> int:
        return row
