"""The values of one column, as Python holds them or as a file spells them.

Every rule that guesses asks `Cells` the same questions, so it cannot matter where a table is from.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import positions, spelling
from vbhmm.data import gaps, numerals
from vbhmm.data.coded import Alphabet, Coded, as_alphabet, in_order, is_gap
from vbhmm.data.columns import CATEGORICAL, KINDS, Column
from vbhmm.data.numerals import BadCell, Hints
from vbhmm.data.options import Options, as_list

if TYPE_CHECKING:
    from pandas import Index

UNCOMPUTED = "=?"  # stands for a workbook's formula whose value was never stored
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_AT_A_TIME = 2**20  # steps whose codes are held as 64-bit integers
_SAMPLED_ROWS = 100_000  # spread over the column; enough to tell words from numbers
_MOST_MISTAKES = 0.25  # other values for each number; up to this, they are reported as mistakes
Factors = tuple[list[Any], Ints]  # the distinct labels, and each cell's position among them


class Cells:
    """Labels of any type. None and NaN are gaps."""

    is_categorical = False  # its type says that these are labels, whatever they look like
    are_integers = False  # by their type, and not only by their values

    def __init__(self, labels: list[Any], codes: Ints, hints: Hints | None = None) -> None:
        self.factors, self.hints = (labels, codes), hints or Hints()

    def __len__(self) -> int:
        return len(self.factors[1])

    def __getitem__(self, row: int) -> Any:
        labels, codes = self.factors
        return labels[codes[row]]

    def is_empty(self) -> Flags:
        labels, codes = self.factors
        return np.array(list(map(self._is_blank, labels)), dtype=bool)[codes]

    @staticmethod
    def _is_blank(label: Any) -> bool:
        return is_gap(label)

    def trimmed(self, what: str) -> "Cells":
        """Return the cells without the stray spaces of a file. `what` names them in a note."""
        return self

    def cleared(self, kind: str, options: Options, known: Collection[object] = ()) -> "Cells":
        """Return the cells with a file's usual gaps as empty ones, unless they are `known`."""
        return self

    def holds_numbers(self, options: Options) -> bool:
        """Whether nearly all cells that are no gaps do."""
        (labels, codes), named = self.factors, gaps.named(options)
        used, uses = np.unique(codes[:: 1 + len(codes) // _SAMPLED_ROWS], return_counts=True)
        tally = [0, 0]
        for label, count in zip(map(labels.__getitem__, used), uses.tolist(), strict=True):
            if not _is_no_value(label, named):
                tally[self._is_number(label)] += count
        n_others, n_numbers = tally
        return n_numbers > 0 and n_others <= max(n_numbers > 1, _MOST_MISTAKES * n_numbers)

    @staticmethod
    def _is_number(label: Any) -> bool:
        return isinstance(label, Real | Decimal)

    def numbers(self, options: Options, are_whole: bool = False) -> Floats:
        """Return NaN for a gap, and infinity for what is no number."""
        if (key := (are_whole, str(options.missing))) not in self._numbers:
            values = self._as_numbers(options, are_whole)
            if named := gaps.named_values(options):
                values = np.where(np.isin(values, named), np.nan, values)
            self._numbers[key] = values
        return self._numbers[key]

    @cached_property
    def _numbers(self) -> dict[tuple[bool, str], Floats]:
        return {}

    @cached_property
    def as_times(self) -> dict[str | None, Any]:
        """The readings that `times` has made, by the order of dates. Several rules ask for them."""
        return {}

    def _as_numbers(self, options: Options, are_whole: bool) -> Floats:
        (labels, codes), named = self.factors, set(map(str.lower, gaps.named(options)))
        is_kept = [not _is_no_value(label, named) for label in labels]
        pairs = list(zip(labels, is_kept, strict=True))
        texts = [label.strip() if kept and isinstance(label, str) else "" for label, kept in pairs]
        try:
            plain = numerals.plain(texts, self.hints._replace(decimal=options.decimal), are_whole)
        except BadCell as error:
            raise self.at_first_row(error) from None
        values = (
            float(text or _as_float(label)) if kept else np.nan
            for text, (label, kept) in zip(plain, pairs, strict=True)
        )
        return np.fromiter(values, float, len(labels))[codes]

    def at_first_row(self, error: BadCell) -> BadCell:
        """Turn an error about one of the distinct labels into one about a cell that has it."""
        return BadCell(int((self.factors[1] == error.index).argmax()), str(error))

    def symbols(self, options: Options) -> tuple[Alphabet, Ints]:
        """Return an alphabet, which is empty if all cells are gaps, and each cell's code."""
        (labels, codes), fold = self.factors, folding(options)
        named = set(map(fold, gaps.named(options)))
        folded = (fold(label) if isinstance(label, str) else label for label in labels)
        own = [None if self._is_blank(s) or (named and str(s) in named) else s for s in folded]
        found = self._in_order([symbol for symbol in dict.fromkeys(own) if symbol is not None])
        declared = found if options.alphabet is None else _declared(options, fold, found)
        alphabet = as_alphabet(declared) if declared else ()
        code_of = dict(zip(found, positions(found, alphabet), strict=True))
        if undeclared := [symbol for symbol, code in code_of.items() if code < 0]:
            raise InputError(f"the symbol {undeclared[0]!r} is not in --alphabet")
        recoding = [code_of.get(symbol, len(alphabet)) for symbol in own]
        return alphabet, np.array(recoding, np.min_scalar_type(len(alphabet)))[codes]

    def _in_order(self, symbols: list[Any]) -> list[Any]:
        return in_order(symbols)

    def column(
        self, name: str, kind: str, options: Options, known: Collection[object] | None = None
    ) -> Column:
        """Return the cells as a channel. A model's `known` symbols are no gaps, however spelled."""
        if kind == CATEGORICAL:
            return Column(name, kind, *self.cleared(kind, options, known or ()).symbols(options))
        support = KINDS[kind]
        numbers = self.numbers(options, support.is_whole)
        if not (is_valid := support.holds(numbers) | np.isnan(numbers)).all():
            value = self[row := int(is_valid.argmin())]
            shown = spelling(numbers[row]) if np.isfinite(numbers[row]) else repr(value)
            raise BadCell(row, f"{shown} is not {support.description}")
        return Column(name, kind, (), numbers)


class Numbers(Cells):
    """An array of numbers, which is sorted into distinct ones only if they are symbols."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.are_integers = values, values.dtype.kind in "iu"

    @cached_property
    def factors(self) -> Factors:  # type: ignore[override]
        distinct, starts = np.unique(self.values), range(0, len(self), _AT_A_TIME)
        narrow = np.min_scalar_type(len(distinct))
        parts = (distinct.searchsorted(self.values[first:][:_AT_A_TIME]) for first in starts)
        labels = distinct.tolist()
        if self.are_integers:  # pandas makes floats of the columns that have a gap
            labels = [int(each) if each % 1 == 0 else each for each in labels]
        return labels, np.concatenate([part.astype(narrow) for part in parts])

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> float:
        return self.values[row].item()

    def is_empty(self) -> Flags:
        return np.isnan(self.values)

    def has_fractions(self) -> bool:
        return bool((self.values > np.floor(self.values)).any())

    def holds_numbers(self, options: Options) -> bool:
        return not self.is_empty().all()

    def _as_numbers(self, options: Options, are_whole: bool) -> Floats:
        return self.values.astype(float, copy=False)


class Stamps(Cells):
    """Dates, durations or periods, in a pandas index of their type."""

    def __init__(self, index: "Index") -> None:
        self.index, self.hints = index, Hints()

    @cached_property
    def factors(self) -> Factors:  # type: ignore[override]
        codes, distinct = self.index.factorize()
        return [*distinct, None], codes % (len(distinct) + 1)

    def __len__(self) -> int:
        return len(self.index)

    def holds_numbers(self, options: Options) -> bool:
        return False


class Texts(Cells):
    """What a file spells. An empty text is a gap, and so by default are NA and its like."""

    def __init__(
        self, labels: list[str], codes: Ints, hints: Hints | None = None, is_verbatim: bool = False
    ) -> None:
        super().__init__(labels, codes, hints)
        self.is_verbatim = is_verbatim

    @staticmethod
    def _is_blank(label: str) -> bool:
        return not label

    @staticmethod
    def _is_number(label: str) -> bool:
        return numerals.is_number(label) or label.strip("+- ").lower() == "inf"

    def _in_order(self, symbols: list[str]) -> list[str]:
        if all(map(_PLAIN_NUMBER.fullmatch, symbols)):
            return sorted(symbols, key=lambda symbol: (float(symbol), symbol))
        return sorted(symbols)

    def respelled(self, labels: Iterable[str], is_verbatim: bool = False) -> "Texts":
        """Return the cells with each distinct text replaced. Those that become equal are joined."""
        numbering = Numbering()
        codes = numbering.of(labels)
        narrow = codes.astype(np.min_scalar_type(len(numbering)))[self.factors[1]]
        return Texts(list(map(str, numbering)), narrow, self.hints, is_verbatim or self.is_verbatim)

    def trimmed(self, what: str) -> "Texts":
        if self.is_verbatim:
            return self
        bare = [text.strip() for text in self.factors[0]]
        if len(set(bare) - {""}) < sum(map(bool, bare)):
            warn(f"{what} that differ only in spaces around them are joined; --verbatim parts them")
            return self.respelled(bare)
        if odd := next((t for t in self.factors[0] if t.isspace() or "\n" in t), None):
            advice = f"if it is a gap, pass --missing {odd!r}"
            advice = advice if odd.isspace() else "check its quotation marks"
            warn(f"{odd[:30]!r} is read as one of the {what}; {advice}")
        return self

    def cleared(self, kind: str, options: Options, known: Collection[object] = ()) -> "Texts":
        if kind == CATEGORICAL and self.is_verbatim:
            return self
        if kind != CATEGORICAL:
            return self.respelled("" if gaps.is_no_value(t) else t for t in self.factors[0])
        own = self.trimmed("symbols").without_floats(known)
        labels = own.factors[0]
        blanks = gaps.by_default(gaps.usual(labels), options, folding(options), known)
        return own.respelled(("" if text in blanks else text for text in labels), is_verbatim=True)

    def without_floats(self, known: Collection[object]) -> "Texts":
        """pandas writes 1.0 for 1 in each column that has a gap, and only in those."""
        labels = self.factors[0]
        floats = [text for text in labels if spelling(text) != text and text not in known]
        if not floats or not any(text.removeprefix("-").isdecimal() for text in labels):
            return self
        warn(f"{floats[0]} is read as {spelling(floats[0])}; --verbatim keeps them apart")
        return self.respelled(text if text in known else spelling(text) for text in labels)

    def column(
        self, name: str, kind: str, options: Options, known: Collection[object] | None = None
    ) -> Column:
        if self.hints.is_workbook and UNCOMPUTED in self.factors[0]:
            problem = (
                "its formula has no stored value; open the workbook in a spreadsheet program and "
                "save it again"
            )
            raise self.at_first_row(BadCell(self.factors[0].index(UNCOMPUTED), problem))
        return super().column(name, kind, options, known)


class Numbering(dict[Hashable, int]):
    """Gives each new label the next number."""

    def __missing__(self, label: Hashable) -> int:
        self[label] = number = len(self)
        return number

    def of(self, labels: Iterable[Hashable]) -> Ints:
        return np.fromiter(map(self.__getitem__, labels), np.int32)


def of_values(values: np.ndarray | list[Any]) -> Cells:
    """Return the cells of an array of numbers, or of a list of anything."""
    if isinstance(values, np.ndarray):
        return Numbers(values)
    numbering = Numbering()
    try:
        codes = numbering.of(values)
    except TypeError as error:
        raise InputError(f"a symbol must be a label such as a string or int: {error}") from None
    cells = Cells(list(numbering), codes)
    numbers = [each for each in numbering if isinstance(each, Real) and not is_gap(each)]
    cells.are_integers = bool(numbers) and all(isinstance(each, Integral) for each in numbers)
    return cells


def of_coded(data: Coded) -> Cells:
    """Return the cells of plain symbols, or of a single channel."""
    if len(data.channels) > 1:
        raise InputError("it has channels of its own")
    (column,) = data.columns
    if column.kind == CATEGORICAL:
        return Cells([*column.alphabet, None], column.values)
    return Numbers(column.values)


def folding(options: Options) -> Callable[[str], str]:
    return str.lower if options.fold_case else str


def _is_no_value(label: Any, named: set[str]) -> bool:
    if not isinstance(label, str):
        return is_gap(label)
    return gaps.is_no_value(label) or not named.isdisjoint([label.strip(), label.strip().lower()])


def _as_float(label: Any) -> float:
    try:
        return float(label) if isinstance(label, Real | Decimal) else np.inf
    except OverflowError:
        return np.inf


def _declared(options: Options, fold: Callable[[str], str], found: list[Any]) -> list[str]:
    """Single characters need no commas: ACGT."""
    given, texts = options.alphabet or "", set(map(spelling, found)) | set(map(str, found))
    if isinstance(given, str) and "," not in given and all(len(text) == 1 for text in texts):
        given = list(given)
    listed = [fold(text) for text in as_list(given)]
    trimmed = (text if text in texts else text.strip() or text for text in listed)
    return list(dict.fromkeys(filter(None, trimmed)))
