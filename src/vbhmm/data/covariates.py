"""Covariates as users hand them over, put beside the steps of their data."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.data import building
from vbhmm.data.alignment import for_each
from vbhmm.data.channels import column_of
from vbhmm.data.forms import familiar, flatten, is_pandas, is_sequence
from vbhmm.data.kinds import as_number, is_declared_categorical
from vbhmm.data.labels import beside
from vbhmm.data.outcomes import CATEGORICAL, GAUSSIAN, Column, joined
from vbhmm.data.sequences import COVARIATE_ROLES, Given, Sequences, only_gaps, steps_of

CovariatesLike = Any  # a dict or a data frame, from names to values
_MOSTLY = 0.8  # of the steps


class Covariates(NamedTuple):
    emission: CovariatesLike = None
    transition: CovariatesLike = None


NO_COVARIATES = Covariates()


def _in_covariate(name: str) -> AbstractContextManager[None]:
    return located(f"covariate {name!r}")


def with_covariates(data: Sequences, given: Covariates) -> Sequences:
    """In place of any that the data have. None leaves those."""
    for role, own in zip(COVARIATE_ROLES, given, strict=True):
        if own is not None:
            data = data.recoded(data.codes, data.alphabet)
            setattr(data, role, _columns(role, familiar(own), data))
    return data


def _columns(role: str, given: Any, data: Sequences) -> tuple[Column, ...]:
    if not hasattr(given, "items") or getattr(given, "ndim", 2) != 2:
        raise InputError(f"{role} must be a dict from names to values, or a data frame")
    columns: list[Column] = []
    for name, values in given.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"a covariate's name must be text, not {name!r}")
        if name in data.channels or name in (each.name for each in columns):
            raise InputError(f"{name!r} names a covariate, and also a channel or another covariate")
        with _in_covariate(name):
            columns.append(_column(name, familiar(values), data))
    return tuple(columns)


def among(data: Any, names: Iterable[str]) -> CovariatesLike:
    """Those that a dict or a data frame of data holds itself. None unless it has them all."""
    has_names = isinstance(data, dict) or (is_pandas(data) and data.ndim == 2)
    if (names := list(names)) and has_names and all(name in data for name in names):
        return {name: data[name] for name in names}
    return None


def no_future(role: str) -> InputError:
    return InputError(
        f"a forecast needs the covariates of the steps ahead too: in Python, pass {role} with "
        "values for the prefix and then for those steps"
    )


def with_future(data: Sequences, horizon: int, given: Covariates) -> tuple[Sequences, Sequences]:
    """From covariates that go on for so many steps: the data, and those steps as gaps."""
    longer = only_gaps(data.lengths + horizon)
    longer.names, longer.given = data.names, Given(data.given.has_index)
    try:
        longer = with_covariates(longer, given)
    except InputError as error:
        raise InputError(f"{error} (a forecast's covariates go on for the steps ahead)") from None
    past, future = data.recoded(data.codes, data.alphabet), only_gaps(np.full(len(data), horizon))
    past.take_covariates(longer, steps_of(longer.offsets, data.lengths))
    future.take_covariates(longer, steps_of(longer.offsets + data.lengths, future.lengths))
    future.names = data.names
    return past, future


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


def split_off(data: Sequences, roles: dict[str, dict[str, str | None]]) -> Sequences:
    """These channels of a file become covariates. Without a kind, numbers count as numbers."""
    steps = {each.name: each.with_blank().take(data.codes) for each in data.alphabet.columns}

    def covariate(column: Column, kind: str | None) -> Column:
        if kind is not None or column.kind != CATEGORICAL:
            return column
        is_number = [not np.isnan(as_number(each)) for each in column.alphabet]
        with _in_covariate(column.name):
            own = data.recoded(column.values, column.alphabet)
            return _as_numbers_or_labels(column.name, own, is_number)

    taken = set().union(*roles.values())
    other = data.recoded(*joined([each for name, each in steps.items() if name not in taken]))
    for role, kinds in roles.items():
        setattr(other, role, tuple(covariate(steps[name], kind) for name, kind in kinds.items()))
    return other
