"""Put times in order: numbers, numbered labels, clocks and dates, to any precision.

datetime and dateutil parse the dates. Here the minutes and seconds are first taken off, which
keeps every digit, and leaves so few distinct texts that the slow parser serves for large logs.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data.readers.table import as_number, is_number

_SECONDS = r":([0-5]\d)(?::([0-6]\d)(?:[.,:](\d+))?)?"
_CLOCK = re.compile(rf"(:?)(?<!\d)(\d\d?){_SECONDS}")
_DURATION = re.compile(rf"(?:(-?\d{{1,9}}) days?,? \+?)?(\d{{1,9}}){_SECONDS}")
_FRACTION = re.compile(r"(?<=\d\d)[.,](\d+)")
_NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_LABEL = re.compile(r"([^\W\d][^\d]*)(\d{1,18})")  # such as t1 or week 12
_EPOCH, _SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)
# What a text leaves out differs between these two. Both years have a 29 February.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_HALF_CENTURY = 50 * 366 * 86400
_ADVICE = "is not a time that can be ordered, such as 12, 2024-01-31 09:30 or 31 Jan 2024"
Moment = tuple[int, str]  # whole seconds, and the digits of the fraction


class NoTime(InputError):
    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


class Reading(NamedTuple):
    ranks: Ints  # equal for equal times
    numbers: Floats | None = None


def readings(texts: list[str], date_order: str | None) -> dict[str, Reading]:
    """Under each order of day and month that fits them all, or under "" if they need none."""
    if is_number(texts[0]) and (all(map(is_number, texts)) or not any(map(_CLOCK.search, texts))):
        numbers = _each(as_number, texts)
        return {"": Reading(_ranks(numbers), np.array(numbers, dtype=float).clip(-1e300, 1e300))}
    if first := _LABEL.fullmatch(texts[0]):
        labels = [_LABEL.fullmatch(text) for text in texts]
        counters = [int(each[2]) for each in labels if each and each[1] == first[1]]
        if len(counters) == len(texts):
            return {"": Reading(_ranks(counters))}
    if not any(map(_NUMERIC_DATE.search, texts)):
        return {"": _dates(texts, "")}
    found: dict[str, Reading] = {}
    errors = []
    # A year of two digits seldom comes first, so that is the last resort.
    for order in [date_order] if date_order else ["dmy", "mdy", "ymd"]:
        if not (order == "ymd" and found):
            try:
                found[order] = _dates(texts, order)
            except NoTime as error:
                errors.append(error)
    if not found:
        furthest = max(errors, key=lambda error: error.index)
        raise NoTime(furthest.index, f"{furthest}, in one order of day and month with the others")
    return found


def _each(parse: Callable[[str], Any], texts: list[str]) -> list[Any]:
    parsed: list[Any] = []
    try:
        parsed.extend(map(parse, texts))
    except InputError as error:
        raise NoTime(len(parsed), str(error)) from None
    return parsed


def _ranks(keys: list[Any]) -> Ints:
    order = sorted(range(len(keys)), key=keys.__getitem__)
    ranks = np.zeros(len(keys), np.int32)
    rises = (keys[one] != keys[other] for one, other in pairwise(order))
    ranks[order[1:]] = np.fromiter(rises, bool).cumsum()
    return ranks


def _dates(texts: list[str], order: str) -> Reading:
    dates = _Dates(order)
    moments = _each(dates.moment, texts)
    if len(dates.zone_names) > 1:
        warn(f"time zones that have only a name are ignored: {', '.join(sorted(dates.zone_names))}")
    if dates.kind == "month":
        warn("the dates have no year, and are read as those of one")
    is_wide = max(moments)[0] - min(moments)[0] > _HALF_CENTURY
    if dates.kind == "year" and is_wide and not re.search(r"\d{4}", texts[0]):
        raise NoTime(0, f"the century of {texts[0]!r} is in doubt; write years with four digits")
    return Reading(_ranks(moments))


class _Dates:
    """Parses texts of one `kind`: those that name a "year", only a "month", or only a "clock"."""

    def __init__(self, order: str) -> None:
        self.order, self.kind, self.zone_names = order, "", set[str]()
        self._hour = cache(self._parse)

    def moment(self, text: str) -> Moment:
        try:
            kind, seconds, fraction = self._parts(text)
        except (ValueError, OverflowError):
            raise InputError(f"{text!r} {_ADVICE}") from None
        if kind != (self.kind or kind):
            raise InputError(f"{text!r} does not say as much of its date as the others, or more")
        self.kind = kind
        return seconds, (fraction or "").rstrip("0")

    def _parts(self, text: str) -> tuple[str, int, str | None]:
        with suppress(ValueError):
            seconds, fraction = _seconds(datetime.fromisoformat(text)), _FRACTION.search(text)
            return "year", seconds, fraction and fraction[1]
        if duration := _DURATION.fullmatch(text):
            days, hours, minutes, seconds = (int(part or 0) for part in duration.groups()[:4])
            return "clock", ((24 * days + hours) * 60 + minutes) * 60 + seconds, duration[5]
        if not (clock := _CLOCK.search(text)):
            return *self._hour(text, False), None
        hour = f"{text[: clock.start()]}{' ' * len(clock[1])}{clock[2]}:00{text[clock.end() :]}"
        kind, seconds = self._hour(hour, True)
        return kind, seconds + 60 * int(clock[3]) + int(clock[4] or 0), clock[5]

    def _parse(self, text: str, has_clock: bool) -> tuple[str, int]:
        from dateutil.parser import parse  # ISO dates need none of it

        text = _NUMERIC_DATE.sub(self._as_iso, text)
        text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # dateutil takes GMT+1 to lie west of it
        one, other = (parse(text, default=each, tzinfos=self._offset) for each in _DEFAULTS)
        year, month, day = (getattr(one, n) == getattr(other, n) for n in ("year", "month", "day"))
        # Without a clock, Jul.01 could be a day or a year.
        if month and (year or has_clock or not day):
            return "year" if year else "month", _seconds(one)
        if (
            has_clock
            and not year
            and all(map(datetime.__eq__, map(_midnight, (one, other)), _DEFAULTS))
        ):
            return "clock", _seconds(one) - _seconds(_DEFAULTS[0])
        raise ValueError

    def _as_iso(self, date: re.Match[str]) -> str:
        parts = dict(zip(self.order, date.group(1, 3, 4), strict=True))
        year = int(parts["y"]) if len(parts["y"]) == 4 else datetime.strptime(parts["y"], "%y").year
        return datetime(year, int(parts["m"]), int(parts["d"])).date().isoformat()

    def _offset(self, name: str | None, offset: int | None) -> int | None:
        """Left to itself, dateutil would know the names of this machine's zone alone."""
        if name and offset is None:
            self.zone_names.add(name)
        return offset


def _midnight(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day)


def _seconds(moment: datetime) -> int:
    """A time with no zone is taken for UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _SECOND
