"""How a file is to be read."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vbhmm.common.errors import InputError

FORMATS = ("fasta", "text", "wide", "long")
TOKENS = ("words", "characters", "letters")
DATE_ORDERS = ("dmy", "mdy", "ymd")
# These decide what a symbol is, so a saved model remembers them for the next file.
REMEMBERED = ("tokens", "fold_case", "missing", "separator")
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

    def __post_init__(self) -> None:
        for name, allowed in (("format", FORMATS), ("tokens", TOKENS), ("date_order", DATE_ORDERS)):
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
        for name in self.given("columns", "missing", "alphabet"):
            if not isinstance(value := getattr(self, name), Iterable):
                raise InputError(f"{name} must be text or a list, not {value!r}")
        if self.separator is not None and not (isinstance(self.separator, str) and self.separator):
            raise InputError(f"separator must be some text, not {self.separator!r}")
        if self.separator in ("tab", r"\t"):  # a tab is hard to type
            object.__setattr__(self, "separator", "\t")

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]


def as_list(symbols: Symbols) -> list[str]:
    """Text is a line of CSV, so a symbol that holds a comma can be quoted."""
    listed = next(csv.reader([symbols.replace("\n", "")])) if isinstance(symbols, str) else symbols
    return list(map(str, listed))
