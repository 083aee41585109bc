"""Covariates as users hand them over, put beside the steps of their data."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.data import building
from vbhmm.data.alignment import for_each
from vbhmm.data.channels import column_of
from vbhmm.data.forms import familiar, flatten, is_pandas, is_sequence
from vbhmm.data.kinds import as_number, is_declared_categorical
from vbhmm.data.labels import beside
from vbhmm.data.outcomes import CATEGORICAL, GAUSSIAN, Column, joined
from vbhmm.data.sequences import Sequences

CovariatesLike = Any  # a dict or a data frame, from names to values
_MOSTLY = 0.8  # of the steps


def _in_covariate(name: str) -> AbstractContextManager[None]:
    return located(f"covariate {name!r}")


def with_covariates(data: Sequences, given: CovariatesLike) -> Sequences:
    """In place of any that the data have. None leaves those."""
    if given is None:
        return data
    if not hasattr(given := familiar(given), "items") or getattr(given, "ndim", 2) != 2:
        raise InputError("emission_covariates must be a dict from names to values, or a data frame")
    columns: list[Column] = []
    for name, values in given.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"a covariate's name must be text, not {name!r}")
        if name in data.channels or name in (each.name for each in columns):
            raise InputError(f"{name!r} names a covariate, and also a channel or another covariate")
        with _in_covariate(name):
            columns.append(_column(name, familiar(values), data))
    other = data.recoded(data.codes, data.alphabet)
    other.emission_covariates = tuple(columns)
    return other


def among(data: Any, names: Iterable[str]) -> CovariatesLike:
    """Those that a dict or a data frame of data holds itself. None unless it has them all."""
    has_names = isinstance(data, dict) or (is_pandas(data) and data.ndim == 2)
    if (names := list(names)) and has_names and all(name in data for name in names):
        return {name: data[name] for name in names}
    return None


def _column(name: str, values: Any, data: Sequences) -> Column:
    is_declared = is_declared_categorical(values)
    values = values if is_sequence(values) else [values] * len(data)
    if _has_one_for_each(values, data):
        own = building.coded(flatten(for_each("it", values, data.labels), None)._replace(rows=None))
        steps = data.recoded(np.repeat(own.codes, data.lengths), own.alphabet)
    else:
        steps = beside(values, data)
    is_number = [not is_declared and isinstance(each, Real) for each in steps.alphabet]
    return _as_numbers_or_labels(name, steps, is_number)


def _as_numbers_or_labels(name: str, steps: Sequences, is_number: list[bool]) -> Column:
    """A few other values among numbers are taken for mistakes."""
    seen = np.bincount(steps.codes, minlength=len(is_number) + 1)[:-1]
    if seen @ is_number < _MOSTLY * seen.sum():
        return column_of(name, CATEGORICAL, steps)
    try:
        return column_of(name, GAUSSIAN, steps)
    except InputError as error:
        raise InputError(f"{error}; if these are labels, declare them categorical") from None


def _has_one_for_each(values: Any, data: Sequences) -> bool:
    if isinstance(values, Sequences) or not hasattr(values, "__len__") or len(values) != len(data):
        return False
    return getattr(values, "ndim", 1) == 1 and not is_sequence(next(iter(values)))


def split_off(data: Sequences, kinds: dict[str, str | None]) -> Sequences:
    """These channels of a file become covariates. Without a kind, numbers count as numbers."""
    steps = {each.name: each.with_blank().take(data.codes) for each in data.alphabet.columns}
    covariates = []
    for name, kind in kinds.items():
        column = steps.pop(name)
        if kind is None and column.kind == CATEGORICAL:
            is_number = [not np.isnan(as_number(each)) for each in column.alphabet]
            with _in_covariate(name):
                own = data.recoded(column.values, column.alphabet)
                column = _as_numbers_or_labels(name, own, is_number)
        covariates.append(column)
    other = data.recoded(*joined(list(steps.values())))
    other.emission_covariates = tuple(covariates)
    return other
