"""Numbers as people write them. A column has one decimal mark, and the other groups thousands."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vbhmm.common.errors import InputError, warn

POINT, COMMA = "point", "comma"
_SPACERS = " \xa0\u2009\u202f'’"  # these group thousands under either mark
_UNITS = "%$€£¥"
_UNIT = re.compile(rf"^([+−-]?)[{_UNITS}]\s?|\s?[{_UNITS}]$")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:(?:[{other}]\d{{3}})+|(?:[{_SPACERS}]\d{{3}})+)"
    lakhs = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    whole = rf"\d+|{thousands}" + f"|{lakhs}" * (other == ",")
    return re.compile(rf"[+−-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+−-]?\d{{1,3}})?")


_PATTERNS = {POINT: _pattern(".", ","), COMMA: _pattern(",", ".")}
_ANY_NUMBER = re.compile("|".join(each.pattern for each in _PATTERNS.values())).fullmatch
_TO_PLAIN = {
    POINT: str.maketrans("−", "-", "," + _SPACERS),
    COMMA: str.maketrans("−,", "-.", "." + _SPACERS),
}


class Hints(NamedTuple):
    """What tells the decimal mark of a column whose own numbers do not."""

    decimal: str | None = None  # as the user gave it
    separator: str | None = None  # of the table's cells
    cells: Sequence[str] = ()  # of the whole table
    is_workbook: bool = False


class BadCell(InputError):
    """The value at `index` cannot be read. The caller knows where it stands in the data."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_number(text: str) -> bool:
    """Under either decimal mark."""
    return bool(_ANY_NUMBER(text.strip()) or _ANY_NUMBER(_UNIT.sub(r"\1", text.strip(), count=1)))


def plain(texts: list[str], hints: Hints, are_whole: bool = False) -> list[str | None]:
    """A column's texts as Python spells numbers, with None for what is no number."""
    texts = _without_unit(texts)
    telling = next(_telling(texts), None)
    mark = hints.decimal or (telling[0] if telling else _likeliest(texts, hints, are_whole))
    fits, table = _PATTERNS[mark].fullmatch, _TO_PLAIN[mark]
    numbers = [text.translate(table) if fits(text) else None for text in texts]
    for _, odd in _telling(t for t, number in zip(texts, numbers, strict=True) if number is None):
        source = repr(telling[1]) if telling and not hints.decimal else "--decimal"
        raise BadCell(texts.index(odd), f"{odd!r} does not go with the decimal {mark} of {source}")
    return numbers


def _without_unit(texts: list[str]) -> list[str]:
    """A currency or per cent sign that every number has says nothing."""
    first = next(filter(is_number, texts), "")
    for unit in set(first).intersection(_UNITS):
        if all(unit in text for text in texts if is_number(text)):
            return [_UNIT.sub(r"\1", text, count=1) for text in texts]
    return texts


def _telling(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Those that are numbers under one decimal mark alone, each after that mark."""
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                yield marks[0], text


def _likeliest(texts: list[str], hints: Hints, are_whole: bool) -> str:
    """For a column in which every mark has one to three digits before it and three after."""
    marked = [text for text in texts if ("." in text or "," in text) and is_number(text)]
    with_comma = [text for text in marked if "," in text]
    if not marked or (hints.separator == "," and not with_comma):
        return POINT
    doubtful = (with_comma or marked)[0]
    if len(with_comma) in (0, len(marked)):
        if are_whole and (with_comma or hints.separator == ";"):
            return POINT if with_comma else COMMA
        if len(elsewhere := {mark for mark, _ in _telling(hints.cells)}) == 1:
            return elsewhere.pop()
        if hints.separator == ",":
            warn(f"the comma in {doubtful!r} is read as a thousands separator; see --decimal")
            return POINT
        if hints.separator != ";" and not with_comma:
            return POINT
    as_point, as_comma = (doubtful.translate(_TO_PLAIN[mark]) for mark in (POINT, COMMA))
    raise BadCell(
        texts.index(doubtful),
        f"{doubtful!r} is ambiguous; pass --decimal point for {as_point}, or --decimal comma for "
        f"{as_comma}",
    )
