"""How a file is to be read."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vbhmm.common.errors import InputError
from vbhmm.data.outcomes import CATEGORICAL, KINDS

FORMATS = ("fasta", "text", "wide", "long", "chromhmm")
TOKENS = ("words", "characters", "letters")
DATE_ORDERS = ("dmy", "mdy", "ymd")
# These decide what a symbol or a group is, so a saved model remembers them for the next file.
REMEMBERED = ("tokens", "fold_case", "missing", "separator", "group")
Symbols = str | Sequence[str]  # a list, or one text with commas between


@dataclass(frozen=True)
class Options:
    """docs/files.md describes each. None leaves the choice to the reader."""

    format: str | None = None
    tokens: str | None = None
    columns: str | Sequence[str] | None = None
    id: str | None = None
    time: str | None = None
    symbol: str | None = None
    weight: str | None = None
    header: bool = True
    missing: Symbols | None = None
    fold_case: bool = False
    encoding: str = "utf-8-sig"
    separator: str | None = None
    alphabet: Symbols | None = None
    date_order: str | None = None
    verbatim: bool = False
    channels: Symbols | Mapping[str, str] | None = None
    group: Symbols | None = None
    group_file: str | Path | None = None
    known: str | None = None
    known_file: str | Path | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("format", FORMATS), ("tokens", TOKENS), ("date_order", DATE_ORDERS)):
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
        for name in self.given("columns", "missing", "alphabet", "channels", "group"):
            if not isinstance(value := getattr(self, name), Iterable):
                raise InputError(f"{name} must be text or a list, not {value!r}")
        if self.separator is not None and not (isinstance(self.separator, str) and self.separator):
            raise InputError(f"separator must be some text, not {self.separator!r}")
        if self.separator in ("tab", r"\t"):  # a tab is hard to type
            object.__setattr__(self, "separator", "\t")
        if self.group_file and not self.group:
            raise InputError("--group-file needs --group, to name its column")
        if self.known and self.known_file:
            raise InputError("give --known or --known-file, not both")

    @property
    def has_own_groups(self) -> bool:
        return bool(self.group) and not self.group_file

    def channel_kinds(self) -> dict[str, str]:
        """From NAME or NAME:KIND. A name may itself hold a colon."""
        if isinstance(self.channels, Mapping):
            return {str(name): str(kind).lower() for name, kind in self.channels.items()}
        kinds = {}
        for each in as_list(self.channels or []):
            name, _, kind = (part.strip() for part in each.rpartition(":"))
            has_kind = name and kind.lower() in KINDS
            name, kind = (name, kind.lower()) if has_kind else (each.strip(), CATEGORICAL)
            if not name or name in kinds:
                raise InputError("--channels must name each channel, and only once")
            kinds[name] = kind
        return kinds

    def titles(self) -> list[str]:
        """Of the columns that the options name one by one."""
        named = [getattr(self, role) for role in self.given("id", "time", "symbol", "weight")]
        groups = as_list(self.group or []) if self.has_own_groups else []
        return [*named, *self.channel_kinds(), *groups]

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]


def as_list(symbols: Symbols) -> list[str]:
    """Text is a line of CSV, so a symbol that holds a comma can be quoted."""
    listed = next(csv.reader([symbols.replace("\n", "")])) if isinstance(symbols, str) else symbols
    return list(map(str, listed))
