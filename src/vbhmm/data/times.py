"""Cells as times: numbers, numbered labels, periods, clocks and dates, typed or spelled."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time, timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.labels import spelling
from vbhmm.data import dates, numerals
from vbhmm.data.cells import Cells, Numbers, Stamps
from vbhmm.data.coded import is_gap
from vbhmm.data.dates import CLOCK, NUMERIC_DATE
from vbhmm.data.numerals import BadCell, Hints, is_number

if TYPE_CHECKING:
    from pandas import Index

_LABEL = re.compile(r"([^\W\d][^\d]*)(\d{1,18})")  # such as t1 or week 12
# A quarter or a month, as statistical offices write it: 2024Q1, Q1 2024 or 2024M01.
_PERIODS = {
    re.compile(r"(?P<year>\d{4})[ :/-]?[Qq](?P<part>[1-4])"): "Q",
    re.compile(r"[Qq](?P<part>[1-4])[ /-]?(?P<year>\d{4})"): "Q",
    re.compile(r"(?P<year>\d{4})[ -]?[Mm](?P<part>0?[1-9]|1[0-2])"): "M",
}
_DATE = re.compile(r"\d{4}(\W|[QqMm]|\d{4}T)|\d\d?\W.*\W\d\d|\d\d?:\d\d|[A-Za-z]{3,9}\W.*\d\d|Q\d")
_SAMPLED_ROWS = 20  # to pass over most columns without parsing all their cells
_HALF_DAY = np.timedelta64(12, "h")


class Times(NamedTuple):
    """Each distinct time once or more, and which of them each row has."""

    labels: "Index"  # as they were given
    typed: "Index"  # as numbers, dates, durations or periods
    codes: Ints
    local: np.ndarray | None = None  # on the clock of their zone, if they have one
    spell: Callable[["Index"], list[str]] | None = None  # for times that spelled labels lack

    @property
    def instants(self) -> np.ndarray:
        """The time of each row, by which it is sorted and matched. A zone's is that in UTC."""
        typed = self.typed
        if hasattr(typed, "to_timestamp"):
            typed = typed.to_timestamp()
        elif getattr(typed, "tz", None) is not None:
            typed = typed.tz_convert(None)
        return np.asarray(typed.to_numpy()[self.codes])

    def clock(self, rows: Ints) -> tuple[np.ndarray, Callable[[np.ndarray], "Index"]]:
        """Return these rows' times as a grid counts them, and a way back to typed ones.

        Hours are regular in UTC, and days on the local clock.
        """
        import pandas

        typed, zone = self.typed, getattr(self.typed, "tz", None)
        if isinstance(typed, pandas.PeriodIndex):
            return typed.asi8[self.codes[rows]], partial(typed.from_ordinals, freq=typed.freq)
        instants = self.instants[rows]
        if self.local is not None and (np.abs(np.diff(instants)) < _HALF_DAY).sum() < len(rows) / 4:
            return self.local[self.codes[rows]], lambda own: pandas.Index(own).tz_localize(
                zone, ambiguous=np.ones(len(own), dtype=bool), nonexistent="shift_forward"
            )
        if self.local is not None:
            return instants, lambda own: pandas.Index(own).tz_localize("UTC").tz_convert(zone)
        return instants, pandas.Index


def readings(cells: Cells, date_order: str | None = None) -> dict[str, Times]:
    """Under each order of day and month that fits them all, or under "" if they need none."""
    if date_order not in cells.as_times:
        cells.as_times[date_order] = _readings(cells, date_order)
    return dict(cells.as_times[date_order])


def _readings(cells: Cells, date_order: str | None) -> dict[str, Times]:
    import pandas

    if isinstance(cells, Numbers | Stamps):
        index = cells.index if isinstance(cells, Stamps) else pandas.Index(cells.values)
        if index.hasnans:
            raise BadCell(int(index.isna().argmax()), "there is no time")
        return {"": _typed(index, np.arange(len(index)))}
    labels, codes = cells.factors
    used, codes = np.unique(codes, return_inverse=True)
    labels = [labels[code] for code in used.tolist()]
    try:
        if any(map(is_gap, labels)):
            raise BadCell(list(map(is_gap, labels)).index(True), "there is no time")
        if (index := pandas.Index(labels, tupleize_cols=False)).inferred_type in _TYPED:
            return {"": _typed(index, codes)}
        texts = [str(label).strip() for label in labels]
        return _spelled(texts, codes, date_order, cells.hints)
    except BadCell as error:
        raise BadCell(int((codes == error.index).argmax()), str(error)) from None


_TYPED = {"integer", "floating", "date", "datetime", "datetime64", "timedelta64", "period"}


def of(cells: Cells, date_order: str | None = None) -> Times | None:
    """Return the likeliest reading, which spans the least time, or None if these are no times."""
    with suppress(BadCell):
        return min(readings(cells, date_order).values(), key=lambda each: np.ptp(each.instants))
    return None


def holds_dates(cells: Cells) -> bool:
    """Whether most cells are dates, periods or clocks. The others are then mistakes."""
    if isinstance(cells, Numbers | Stamps):
        return isinstance(cells, Stamps)
    rows = np.unique(np.linspace(0, len(cells) - 1, _SAMPLED_ROWS).astype(int))
    sample = [each for each in map(cells.__getitem__, rows) if not is_gap(each) and each != ""]
    return sum(map(_is_date, sample)) > len(sample) / 2


def _is_date(label: object) -> bool:
    if not isinstance(label, str):
        return isinstance(label, date | time | timedelta) or hasattr(label, "to_timestamp")
    is_likely = bool(_DATE.match(label.strip())) and not is_number(label)
    found = of(Cells([label], np.zeros(1, np.intp))) if is_likely else None
    return found is not None and found.typed.dtype.kind != "i"


def _typed(index: "Index", codes: Ints) -> Times:
    import pandas

    if index.dtype == object:  # dates of Python, or moments in several zones
        index = pandas.to_datetime(index, utc=getattr(index[0], "tzinfo", None) is not None)
    has_zone = getattr(index, "tz", None) is not None
    return Times(index, index, codes, index.tz_localize(None).to_numpy() if has_zone else None)


def _spelled(texts: list[str], codes: Ints, order: str | None, hints: Hints) -> dict[str, Times]:
    import pandas

    of_texts = partial(Times, pandas.Index(texts, dtype=object), codes=codes)
    if is_number(texts[0]) and (all(map(is_number, texts)) or not any(map(CLOCK.search, texts))):
        plain = numerals.plain(texts, hints)
        if None in plain:
            raise BadCell(first := plain.index(None), f"{texts[first]!r} is not a number")
        numbers = pandas.Index(pandas.to_numeric(plain))
        return {"": of_texts(numbers, spell=lambda own: list(map(spelling, own)))}
    for pattern, unit in _PERIODS.items():
        if all(found := list(map(pattern.fullmatch, texts))):
            years, parts = np.array([each.group("year", "part") for each in found if each], int).T
            ordinals = (years - 1970) * (4 if unit == "Q" else 12) + parts - 1
            form = "%YQ%q" if unit == "Q" else "%YM%m"
            periods = pandas.PeriodIndex.from_ordinals(ordinals, freq=unit)
            return {"": of_texts(periods, spell=partial(_formatted, form))}
    labels = [each for each in map(_LABEL.fullmatch, texts) if each]
    if len(labels) == len(texts) and len({each[1] for each in labels}) == 1:
        stem, width = labels[0][1], len(labels[0][2]) if labels[0][2][0] == "0" else 1
        counters = pandas.Index([int(each[2]) for each in labels])
        return {"": of_texts(counters, spell=lambda own: [f"{stem}{n:0{width}}" for n in own])}
    if (spans := dates.durations(texts)) is not None:
        return {"": of_texts(spans, spell=_as_clocks)}

    def dated(order: str) -> Times:
        moments, local = dates.moments(texts, order)
        wall = None if local is None else local.to_numpy()
        return of_texts(moments, local=wall, spell=partial(_as_dates, texts[0], wall is not None))

    if not any(map(NUMERIC_DATE.search, texts)):
        return {"": dated("")}
    return _in_each_order(dated, [order] if order else ["dmy", "mdy", "ymd"])


def _in_each_order(dated: Callable[[str], Times], orders: list[str]) -> dict[str, Times]:
    found: dict[str, Times] = {}
    errors = []
    for order in orders:
        if not (order == "ymd" and found):  # a year of two digits seldom comes first
            try:
                found[order] = dated(order)
            except BadCell as error:
                errors.append(error)
    if not found:
        furthest = max(errors, key=lambda error: error.index)
        raise BadCell(furthest.index, f"{furthest}, in one order of day and month with the others")
    return found


def _formatted(form: str, times: "Index") -> list[str]:
    return list(times.strftime(form))


def _as_dates(example: str, has_zone: bool, moments: "Index") -> list[str]:
    """In ISO form, with as much as the example has."""
    if CLOCK.search(example):
        between = "T" if re.search(r"\dT\d", example) else " "
        is_daily = len(moments) and (moments == moments.normalize()).all()
        return [each.isoformat(between) + "Z" * (has_zone and not is_daily) for each in moments]
    has_day = len(re.findall(r"\d+|[^\W\d]+", example)) > 2 or (moments.day > 1).any()
    return _formatted("%Y-%m-%d" if has_day else "%Y-%m", moments)


def _as_clocks(spans: "Index") -> list[str]:
    return [str(span.to_pytimedelta()).replace(",", "") for span in spans]
