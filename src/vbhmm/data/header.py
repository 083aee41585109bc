"""The titles of a table's columns, and what they say that each column is for."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from vbhmm.common.errors import InputError
from vbhmm.common.spreadsheets import guarded
from vbhmm.data.numerals import is_number

# Those with a colon are the XES standard's for event logs.
ROLE_TITLES = {
    "time": ("time", "t", "step", "position", "timestamp", "date", "datetime", "time:timestamp"),
    "symbol": ("symbol", "state", "event", "observation", "activity", "value", "concept:name"),
}
OUR_TITLES = ["sequence", "position", "symbol", "state"]  # of paths.csv
CONFIDENCE = "confidence"  # follows them, where the states were decoded
TIME = "time"  # follows the position, where the data have times
GROUP = "group"  # follows the state and any confidence, where the model has groups
LABEL = "label"  # comes last, where the states have labels
_ID = re.compile(
    r"|id|name|seq|sequence|subject|person|user|session|case|individual|.*[_. ]id"
    r"|caseid|case:concept:name"
)
_REMARK = re.compile(r"(remark|comment)s?|notes")
# These name a time only where the values run one way: a month may come round again.
TIME_WORD = re.compile(
    r"(?<![a-z])(year|quarter|month|week|day|hour|minute|sec|second|period|date|datetime|time"
    r"|timestamp)s?(?![a-z])|^\W*t\W*[(\[]m?s[)\]]$"
)
UNNAMED = "x"  # the channel of plain measurements; the columns of an array are x0, x1, ...
_CALENDAR = (
    r"(?<![a-z])(january|february|march|april|may|june|july|august|september|october|november"
    r"|december|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|fri|sat|sun"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day)(?![a-z])"
)
_COUNTER = re.compile(rf"\d+|{_CALENDAR}")
_NAMES_A_TIME = re.compile(
    rf"{_CALENDAR}|(?<![\d.])(19|20)\d\d(?!\d)|\d:\d\d|(?<![a-z])(step|wave|visit|age)(?![a-z])"
)


def pattern_of(title: str) -> str:
    """With # for each number, month or weekday."""
    return _COUNTER.sub("#", title.lower())


def are_numbered(titles: list[str]) -> bool:
    """Such as t1, t2 or Jul.93, Aug.93."""
    if len(titles) < 2 or len(set(titles)) < len(titles):
        return False
    first = pattern_of(titles[0])
    is_one_pattern = "#" in first and all(pattern_of(title) == first for title in titles)
    return is_one_pattern or all(map(is_number, titles))


def name_times(titles: list[str]) -> bool:
    """Whether numbered titles say that they are times, as years, dates or `week 1` do."""
    return all(_NAMES_A_TIME.search(t) or TIME_WORD.search(t) for t in map(str.lower, titles))


def numbered_names(width: int) -> list[str]:
    return [UNNAMED] if width == 1 else [f"{UNNAMED}{place}" for place in range(width)]


def counts_up(titles: list[str]) -> bool:
    """From 0, as pandas titles columns, or from 1."""
    counting = [str(number) for number in range(len(titles) + 1)]
    return titles in (counting[:-1], counting[1:])


class Header(list[str]):
    has_channels = False
    aliases: Mapping[str, list[int]] = {}  # in lower case; the parts of titles of several rows

    @classmethod
    def of(cls, cells: list[str]) -> "Header":
        titles = cls(map(str.strip, cells))
        while titles and not titles[-1]:
            titles.pop()
        return titles

    @classmethod
    def of_levels(cls, index: list[str], levels: list[list[str]]) -> "Header":
        """A column's title is made of the levels that tell the columns apart. Each of its parts,
        and all of them together, name it too. `index` has the titles of the columns before."""
        header, aliases = cls([*index, *_telling_titles(levels)]), dict[str, list[int]]()
        for place, parts in enumerate(zip(*levels, strict=True), start=len(index)):
            for alias in {*parts, *(mark.join(filter(None, parts)) for mark in " _/.")}:
                aliases.setdefault(alias.lower(), []).append(place)
        header.aliases = aliases
        return header

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, title in enumerate(self):
            places.setdefault(title.strip().lower(), []).append(place)
        return places

    @property
    def is_ours(self) -> bool:
        return set(OUR_TITLES) <= set(self) or bool(self.our_channels())

    def our_channels(self) -> list[int]:
        """In paths.csv they stand in place of the symbol."""
        if self[:2] != OUR_TITLES[:2] or not (self.has_channels or CONFIDENCE in self):
            return []
        after = CONFIDENCE, GROUP, LABEL
        state = max(place for place, title in enumerate(self) if title not in after)
        first = 3 if state > 3 and self[2] == TIME else 2
        return list(range(first, state)) if self[state] == OUR_TITLES[-1] else []

    def our_time(self) -> int | None:
        return 2 if self[2:3] == [TIME] and self.our_channels() != [2] else None

    def find(self, name: str) -> list[int]:
        """The columns of that name. Letter case counts only where it tells columns apart."""
        found = self._places.get(name.strip().lower(), [])
        return [place for place in found if self[place] in (name, name.strip())] or found

    def called(self, name: str) -> list[int]:
        """The columns that an option may mean by this name."""
        found = self.find(name) or self.find(guarded(name))
        return found or self.aliases.get(name.strip().lower(), [])

    def column(self, name: str, option: str) -> int:
        if len(found := self.called(str(name))) != 1:
            problem = f"{len(found)} columns are" if found else "no column is"
            raise InputError(
                f"--{option}: {problem} named {name!r}; the header is {self.listing()}"
            )
        return found[0]

    def distinct_titles(self, places: list[int]) -> list[str]:
        titles = [self[place] for place in places]
        if len(set(titles)) < len(titles):
            raise InputError(f"two columns are named {max(titles, key=titles.count)!r}")
        return titles

    def listing(self) -> str:
        shown = self if len(self) <= 9 else [*self[:6], None, *self[-2:]]
        return ", ".join("..." if title is None else repr(title[:30]) for title in shown)

    def id_columns(self) -> list[int]:
        """Columns whose titles mark them as ids. R and pandas leave their row names untitled."""
        found = [place for place, title in enumerate(self) if _ID.fullmatch(title.lower())]
        return sorted((p for p in found if self[p] or p == 0), key=lambda p: not self[p])

    def remark_columns(self) -> list[int]:
        """Columns whose titles mark them as free text, which is read only if an option names it."""
        return [place for place, title in enumerate(self) if _REMARK.fullmatch(title.lower())]

    def usual_for(self, role: str, taken: Sequence[int] = ()) -> list[int]:
        """The columns with the most usual title for the id, the time or the symbol."""
        if role == "time" and self.is_ours:  # its own times may tie, or be unknown
            return self.find(OUR_TITLES[1])
        if role == "id":
            choices = [self.find("id"), [place for place in self.id_columns() if self[place]]]
        else:
            choices = list(map(self.find, ROLE_TITLES[role]))
        free = ([place for place in found if place not in taken] for found in choices)
        return next(filter(None, free), [])

    def chosen(self, columns: str | Sequence[str]) -> list[int]:
        """Names and FIRST:LAST ranges. A title may itself hold colons or commas."""
        if isinstance(columns, str):
            is_one = self.find(columns) or self._span(columns)
            columns = [columns] if is_one else columns.split(",")
        steps = []
        for part in map(str, columns):
            if ":" in part and not self.find(part) and not self._span(part):
                for end in part.split(":", 1):
                    self.column(end, "columns")
            steps += self._span(part) or [self.column(part, "columns")]
        if not steps or len(set(steps)) < len(steps):
            raise InputError("--columns must name one column or more, each only once")
        return steps

    def _span(self, text: str) -> list[int]:
        for colon in re.finditer(":", "" if self.find(text) else text):
            ends = text[: colon.start()], text[colon.end() :]
            if all(ends) and all(map(self.find, ends)):
                first, last = (self.column(end, "columns") for end in ends)
                if first > last:
                    raise InputError(f"--columns: {ends[0]!r} comes after {ends[1]!r} in the file")
                return list(range(first, last + 1))
        return []


def _telling_titles(levels: list[list[str]]) -> list[str]:
    for level in levels:
        if all(level) and len(set(level)) == len(level):
            return level
    telling = [level for level in levels if len(set(level)) > 1] or levels
    return [" ".join(filter(None, parts)) for parts in zip(*telling, strict=True)]
