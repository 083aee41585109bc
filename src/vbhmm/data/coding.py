"""Covariates as numbers: a number as it is, and a label as a mark for each level but the first."""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import as_json_or_text, from_json, listed, positions
from vbhmm.data.coded import Alphabet
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.sequences import Sequences

MAX_INPUTS = 50  # a state's statistics grow with their square
# Each name with its levels, of which the first is the reference. A number has none.
Coding = tuple[tuple[str, Alphabet], ...]


def coding_of(columns: Iterable[Column]) -> Coding:
    return tuple((each.name, _levels(each)) for each in columns)


def described(coding: Coding) -> list[tuple[str, list[object]]]:
    return [(name, list(map(as_json_or_text, levels))) for name, levels in coding]


def from_described(stored: Iterable[tuple[str, list[object]]]) -> Coding:
    return tuple((str(name), from_json(levels)) for name, levels in stored)


def inputs_of(coding: Coding) -> list[tuple[str, str]]:
    """Return the covariate and the label of each input."""
    return [
        (name, label)
        for name, levels in coding
        for label in ([f"{name} = {level}" for level in levels[1:]] if levels else [name])
    ]


def check_size(n_inputs: int, data: Sequences, source: str, bytes_each: int) -> None:
    """Refuse more inputs than a model or the memory can take."""
    if n_inputs > MAX_INPUTS:
        raise InputError(f"{source} make {n_inputs:,} inputs; the limit is {MAX_INPUTS}")
    checks.memory(bytes_each * n_inputs * data.n_steps, source, "Use fewer of them")


def input_values(coding: Coding, data: Sequences, role: str, is_needed: Flags | bool) -> Floats:
    """Return (steps, inputs), with NaN for a gap. A step that needs them may have no gap."""
    given, parts = {each.name: each for each in getattr(data, role)}, []
    for name, levels in coding:
        if (column := given.get(name)) is None:
            raise InputError(f"the model needs the covariate {name!r}: pass {role}")
        if (is_lacking := column.is_gap & is_needed).any():
            raise InputError(
                f"covariate {name!r} has a gap in {data.spelled_step(int(is_lacking.argmax()))}; "
                "fill it, or make that step's observations gaps"
            )
        parts.append(_coded(column, levels, data))
    return np.column_stack([np.empty((data.n_steps, 0)), *parts])


def _levels(column: Column) -> Alphabet:
    if column.kind != CATEGORICAL:
        return ()
    return tuple(column.alphabet[each] for each in np.unique(column.values[~column.is_gap]))


def _coded(column: Column, levels: Alphabet, data: Sequences) -> Floats:
    if column.kind == CATEGORICAL:
        seen, codes = column.alphabet, column.values
    elif not levels:
        return column.values[:, None]
    else:
        seen = tuple((numbers := np.unique(column.values[~column.is_gap])).tolist())
        codes = numbers.searchsorted(column.values)
    if levels:
        level_of = np.array([*positions(seen, levels), 0])
        is_known = level_of >= 0
        rows = (level_of[:, None] == np.arange(1, len(levels))).astype(float)
    else:
        is_known = np.array([*(isinstance(each, Real) for each in seen), True])
        rows = np.array(
            [[x if ok else 0] for x, ok in zip([*seen, 0], is_known, strict=True)], float
        )
    if not is_known[codes].all():
        step = int(is_known[codes].argmin())
        wanted = f"one of {listed(levels)}" if levels else "a number"
        raise InputError(
            f"covariate {column.name!r}, {data.spelled_step(step)}: {seen[codes[step]]!r} is not "
            f"{wanted}"
        )
    rows[-1] = np.nan
    return rows[codes]
