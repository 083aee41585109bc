"""Dates and clocks as people spell them. pandas parses them.

Left to itself, it would swap day and month to make a date fit, choose centuries and the date of a
clock by today, refuse EST, and take GMT+1 to lie west. So those parts are first spelled out.
"""

import re
import warnings
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vbhmm.common.arrays import Flags
from vbhmm.data.numerals import BadCell

if TYPE_CHECKING:
    from pandas import DatetimeIndex, TimedeltaIndex

CLOCK = re.compile(r"(?<!\d)\d\d?:[0-5]\d")
NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
DURATION = re.compile(r"(-?\d{1,5} days?,? \+?)?\d{1,6}:[0-5]\d(:[0-6]\d(\.\d+)?)?")
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([ T][\d:.]+(Z|[+-]\d\d:?\d\d)?)?)?")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(:[\d.,]+)? ?([AaPp]\.?[Mm]\.?)? ?(Z|[+-]\d\d:?\d\d)?")
_NO_YEAR = re.compile(r"(?i)(\d\d?\W+[a-z]{3,9}|[a-z]{3,9}\W+\d\d?),? \d\d?:[\d:.]+( ?[ap]m)?")
_OFFSET = re.compile(r"(?<=[\dM]) ?(Z|[+-]\d\d:?\d\d)$")
_GMT = re.compile(r"\(?(?:GMT|UTC) ?([+−-]) ?(\d\d?):?(\d\d)?\)?")
_ZONE = re.compile(r"(?:(?<=:\d\d)|(?<= [AP]M)) (?![AP]M|GMT|UTC)([A-Z]{2,5})\b")
# Hours east of UTC, for the names that change with daylight saving. CST is America's.
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2},
    **{"EEST": 3, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_FIRST_SHORT_YEAR = 1969  # as in POSIX: 69 is 1969, and 68 is 2068
_ADVICE = "is not a time that can be ordered, such as 12, 2024-01-31 09:30 or 31 Jan 2024"


def durations(texts: list[str]) -> "TimedeltaIndex | None":
    """Return the time since midnight, if all texts are clocks or durations."""
    import pandas

    if all(map(DURATION.fullmatch, texts)):
        return pandas.to_timedelta([text + ":00" * (text.count(":") == 1) for text in texts])
    if not (is_clock := np.array([bool(_CLOCK_ALONE.fullmatch(text)) for text in texts]))[0]:
        return None
    _refuse(texts, ~is_clock, "does not say as much of its date as the others, or more")
    return _parsed([f"1970-01-01 {text}" for text in texts], texts) - pandas.Timestamp(0)


def moments(texts: list[str], order: str) -> tuple["DatetimeIndex", "DatetimeIndex | None"]:
    """Return the times in UTC, and on the local clock if they name a zone.

    `order` is that of day, month and year in dates such as 31/01/2024.
    """
    plain = texts if all(map(_ISO.fullmatch, texts)) else _spelled_out(texts, order)
    found = _parsed(plain, texts)
    has_zone = CLOCK.search(plain[0]) and _OFFSET.search(plain[0])
    local = [_OFFSET.sub("", text) for text in plain] if has_zone else plain
    is_short = not re.search(r"\d{4}", _OFFSET.sub("", texts[0]) if has_zone else texts[0])
    if not re.search(r"\d{4}", local[0]):
        pairs = zip(found, _full_year(found.year.to_numpy()).tolist(), strict=True)
        found, has_zone = type(found)([each.replace(year=year) for each, year in pairs]), None
    if is_short and np.ptp(found.year) > 50:
        raise BadCell(0, f"the century of {texts[0]!r} is in doubt; write years with four digits")
    return found, _parsed(local, texts) if has_zone else None


def _spelled_out(texts: list[str], order: str) -> list[str]:
    is_clock = np.array([bool(_CLOCK_ALONE.fullmatch(text)) for text in texts])
    _refuse(texts, is_clock, "does not say as much of its date as the others")
    _refuse(texts, np.array([text.isalpha() for text in texts]), _ADVICE)  # such as `now`
    names = [found[1] if found else "" for found in map(_ZONE.search, texts)]
    if len(set(names)) > 1:
        is_unknown = np.array([bool(name) and name not in _ZONE_HOURS for name in names])
        _refuse(texts, is_unknown, "names an unknown time zone; write its offset, as in +03:00")
    plain = texts
    for pattern, spelled in (
        (NUMERIC_DATE, partial(_as_iso, order)),
        (_GMT, lambda zone: f"{zone[1].replace('−', '-')}{zone[2]:0>2}:{zone[3] or '00'}"),
        (_ZONE, lambda zone: f" {_ZONE_HOURS.get(zone[1], 0):+03}:00"),
        (re.compile(r"(?<=/\d{4}):"), " "),  # as in a web server's log
    ):
        plain = [pattern.sub(spelled, text) for text in plain]
    if all(map(_NO_YEAR.fullmatch, plain)):  # as in a system's log
        year = 2000 if any(re.search(r"(?i)feb\w*\W+29|29\W+feb", text) for text in plain) else 2001
        return [f"{year} {text}" for text in plain]
    return plain


def _refuse(texts: list[str], is_bad: Flags, problem: str) -> None:
    if is_bad.any():
        raise BadCell(first := int(is_bad.argmax()), f"{texts[first]!r} {problem}")


def _full_year(year: np.ndarray) -> np.ndarray:
    return _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100


def _as_iso(order: str, date: re.Match[str]) -> str:
    parts = dict(zip(order, date.group(1, 3, 4), strict=True))
    year = parts["y"] if len(parts["y"]) == 4 else _full_year(np.array(int(parts["y"])))
    is_valid = int(parts["m"]) <= 12 and len(parts["d"]) <= 2
    return f"{year}-{parts['m']:0>2}-{parts['d']:0>2}" if is_valid else "no date"


def _parsed(plain: list[str], texts: list[str]) -> "DatetimeIndex":
    """All in one format, which is quick, or else one by one. An error names one of `texts`."""
    import pandas
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore"):
        for form in ("ISO8601", guess_datetime_format(plain[0]) or "%G-W%V-%u", "mixed"):
            found = pandas.to_datetime(plain, format=form, utc=True, errors="coerce")
            if not found.hasnans:
                break
    # The year 1 means that pandas found none, as in Jul.01, which could be a day or a year.
    _refuse(texts, found.isna() | (found.year == 1), _ADVICE)
    return found.tz_localize(None)
