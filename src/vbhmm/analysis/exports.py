"""Results as CSV in which users' text stays text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from vbhmm.common.arrays import Ints
from vbhmm.data.sequences import Sequences
from vbhmm.learning.fitted import step_labels

_FORMULA = re.compile(r"\s*(=|[+\-@].)|[\t\r]", re.S)
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def _as_text(value: Any) -> Any:
    """A spreadsheet runs a cell that starts with =, +, - or @, unless an apostrophe comes first."""
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def as_csv(table: pd.DataFrame) -> str:
    guarded = table.copy(deep=False)
    for name in table.columns[[not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]]:
        codes, distinct = pd.factorize(table[name])
        guarded[name] = np.array([*map(_as_text, distinct), ""], dtype=object)[codes]
    return guarded.to_csv(index=False, lineterminator="\n")


def steps_table(data: Sequences, paths: list[Ints] | Ints) -> pd.DataFrame:
    """A row for each time step: sequence, position, symbol and state."""
    symbols = np.fromiter((*data.alphabet, None), dtype=object)[data.codes]
    return pd.DataFrame(step_labels(data) | {"symbol": symbols, "state": np.concatenate(paths)})


def segments_table(steps: pd.DataFrame) -> pd.DataFrame:
    """A row for each run of one state: sequence, start, length and state."""
    starts = steps[(steps.position == 0) | (steps.state.diff() != 0)]
    lengths = np.diff(starts.index, append=len(steps))
    table = starts.assign(length=lengths).rename(columns={"position": "start"})
    return table[["sequence", "start", "length", "state"]]
