"""How a file is to be read, and what a reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

FORMATS = ("fasta", "text", "wide", "long")
TOKENS = ("words", "characters", "letters")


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
    missing: str | Sequence[str] | None = None
    fold_case: bool = False
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        for name, value, allowed in (
            ("format", self.format, FORMATS),
            ("tokens", self.tokens, TOKENS),
        ):
            if value is not None and value not in allowed:
                raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]


class Records(NamedTuple):
    """Sequences as the file spells them. An empty string is an empty cell."""

    rows: Sequence[Sequence[str]]
    names: list[str]
    description: str
    weights: list[float] | None = None
    tokens: str | None = None
