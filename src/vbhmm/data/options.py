"""How a file or a data frame is to be read."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vbhmm.common.errors import InputError
from vbhmm.data.coded import COVARIATE_ROLES, Alphabet
from vbhmm.data.columns import KINDS
from vbhmm.data.numerals import COMMA, POINT

FORMATS = ("fasta", "text", "wide", "long", "chromhmm")
TOKENS = ("words", "characters", "letters")
DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMALS = (POINT, COMMA)
_CHOICES = {"format": FORMATS, "tokens": TOKENS, "date_order": DATE_ORDERS, "decimal": DECIMALS}
# These decide what a symbol or a group is, so a saved model remembers them for the next file.
REMEMBERED = ("tokens", "fold_case", "missing", "separator", "group", "symbol")
Symbols = str | Sequence[str]  # a list, or one text with commas between
Known = Alphabet | Mapping[str, Alphabet] | None  # a model's symbols, or those of each channel


@dataclass(frozen=True)
class Options:
    """docs/formats.md and docs/commands.md describe each. None leaves the choice to the reader."""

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
    encoding: str | None = None
    separator: str | None = None
    alphabet: Symbols | None = None
    date_order: str | None = None
    verbatim: bool = False
    channels: Symbols | Mapping[str, str | None] | None = None
    group: Symbols | None = None
    group_file: str | Path | None = None
    known: str | None = None
    known_file: str | Path | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    emission_covariates: Symbols | Mapping[str, str] | None = None
    transition_covariates: Symbols | Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if self.decimal in (".", ","):
            object.__setattr__(self, "decimal", POINT if self.decimal == "." else COMMA)
        for name, allowed in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
        for name in self.given(
            "columns", "missing", "alphabet", "channels", "group", *COVARIATE_ROLES
        ):
            if not isinstance(value := getattr(self, name), Iterable):
                raise InputError(f"{name} must be text or a list, not {value!r}")
        if self.separator is not None and not (isinstance(self.separator, str) and self.separator):
            raise InputError(f"separator must be some text, not {self.separator!r}")
        if self.separator in ("tab", r"\t"):  # a tab is hard to type
            object.__setattr__(self, "separator", "\t")
        if self.group_file and not self.group:
            raise InputError("--group-file needs --group, to name its column")
        if self.emission_covariates and not (self.channels or self.symbol):
            raise InputError("--emission-covariates needs --channels or --symbol, to name the data")
        if self.transition_covariates and not (self.channels or self.symbol):
            raise InputError(
                "--transition-covariates needs --channels or --symbol, to name the data"
            )
        if self.known and self.known_file:
            raise InputError("give --known or --known-file, not both")

    @property
    def has_own_groups(self) -> bool:
        return bool(self.group) and not self.group_file

    def channel_kinds(self) -> dict[str, str | None]:
        return _kinds("--channels", "channel", self.channels)

    def covariate_kinds(self) -> dict[str, dict[str, str | None]]:
        """For each role that has any."""
        found = {
            role: _kinds(f"--{role.replace('_', '-')}", "covariate", getattr(self, role))
            for role in COVARIATE_ROLES
        }
        if both := set().union(*found.values()) & {*self.channel_kinds(), self.symbol}:
            raise InputError(f"{min(both)!r} cannot be both a channel and a covariate")
        return {role: kinds for role, kinds in found.items() if kinds}

    def titles(self) -> list[str]:
        """Of the columns that the options name one by one."""
        named = [getattr(self, role) for role in self.given("id", "time", "symbol", "weight")]
        groups = as_list(self.group or []) if self.has_own_groups else []
        return [*filter(None, named), *self.channel_kinds(), *groups]

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]


NO_OPTIONS = Options()


def symbols_of(known: Known, channel: str | None = None) -> Alphabet | None:
    """Return a model's symbols for this channel, or with None those of a model without channels."""
    if isinstance(known, Mapping):
        return known.get(channel) if channel else None
    return None if channel else known


def _kinds(
    flag: str, what: str, given: Symbols | Mapping[str, str | None] | None
) -> dict[str, str | None]:
    """From NAME:KIND, or NAME to let the data tell the kind. A name may hold a colon."""
    if isinstance(given, Mapping):
        return {str(name): kind and str(kind).lower() for name, kind in given.items()}
    kinds: dict[str, str | None] = {}
    for each in as_list(given or []):
        name, _, kind = (part.strip() for part in each.rpartition(":"))
        has_kind = name and kind.lower() in KINDS
        name = name if has_kind else each.strip()
        if not name or name in kinds:
            raise InputError(f"{flag} must name each {what}, and only once")
        kinds[name] = kind.lower() if has_kind else None
    return kinds


def as_list(symbols: Symbols) -> list[str]:
    """Text is a line of CSV, so a symbol that holds a comma can be quoted."""
    listed = next(csv.reader([symbols.replace("\n", "")])) if isinstance(symbols, str) else symbols
    return list(map(str, listed))
