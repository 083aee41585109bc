"""Covariates as users hand them over, put beside the steps of their data."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.data import keys, kinds, long
from vbhmm.data.alignment import for_each
from vbhmm.data.beside import beside, with_steps_ahead
from vbhmm.data.building import column_of
from vbhmm.data.cells import of_coded
from vbhmm.data.coded import Coded
from vbhmm.data.columns import Column
from vbhmm.data.forms import familiar, flatten, is_pandas, is_sequence
from vbhmm.data.options import NO_OPTIONS
from vbhmm.data.sequences import Sequences
from vbhmm.data.table import FrameTable
from vbhmm.data.times import holds_dates

CovariatesLike = Any  # a dict or a data frame, from names to values


def covariate_columns(
    role: str, given: Any, data: Sequences, horizon: int = 0
) -> tuple[Column, ...]:
    """Return them with a value for each step, and for so many more after each sequence."""
    if not hasattr(given := familiar(given), "items") or getattr(given, "ndim", 2) != 2:
        raise InputError(f"{role} must be a dict from names to values, or a data frame")
    columns: list[Column] = []
    for name, values in (_indexed(given, data) if is_pandas(given) else given).items():
        if not isinstance(name, str) or not name:
            raise InputError(f"a covariate's name must be text, not {name!r}")
        if name in data.channels or name in (each.name for each in columns):
            raise InputError(f"{name!r} names a covariate, and also a channel or another covariate")
        with located(f"covariate {name!r}"):
            columns.append(_column(name, familiar(values), data, horizon))
    return tuple(columns)


def _indexed(frame: Any, data: Sequences) -> Any:
    """Return the frame with its time and its id as the index, if it has them as columns.

    A number such as the year may well be a covariate. It is the time only if it was the data's,
    and the frame has more rows or the ids too.
    """
    import pandas

    table = FrameTable(frame)
    header, columns = table.header, range(table.n_index, len(table.header))
    ids = header.usual_for("id") if data.names else []
    own = [place for place in columns if holds_dates(table.cells(place))]
    if not own and data.given.time_title and (ids or len(frame) != data.given_lengths.sum()):
        own = [place for place in header.find(data.given.time_title) if place in columns]
    if not own or not len(frame):
        return frame
    found = keys.of(table, NO_OPTIONS, [*ids[:1], *own])
    if found.time is None or set(columns) <= set(found):
        return frame
    parts = {"id": found.id is not None and table.cells(found.id)}
    parts |= {"time": long.stamps(table, found, NO_OPTIONS)}
    levels = {n: np.fromiter(c.factors[0], object)[c.factors[1]] for n, c in parts.items() if c}
    index = pandas.DataFrame(levels).infer_objects().set_index(list(levels)).index
    first = len(header) - frame.shape[1]
    kept = [place - first for place in columns if place not in found]
    return frame.iloc[:, kept].set_axis(index)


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


def _column(name: str, values: Any, data: Sequences, horizon: int) -> Column:
    values = values if is_sequence(values) else [values] * len(data)
    if _has_one_for_each(values, data):
        own = flatten(for_each("it", values, data.labels), None).cells.symbols(NO_OPTIONS)
        longer = with_steps_ahead(data, horizon)
        steps = longer.with_symbols(np.repeat(own[1], longer.lengths), own[0])
    else:
        steps = beside(values, data, horizon)
    cells = of_coded(steps)
    cells.is_categorical = getattr(getattr(values, "dtype", None), "name", "") == "category"
    kind = kinds.of_covariate(cells, NO_OPTIONS)
    try:
        return column_of(name, kind, steps)
    except InputError as error:
        raise InputError(f"{error}; if these are labels, declare them categorical") from None


def _has_one_for_each(values: Any, data: Sequences) -> bool:
    if isinstance(values, Coded) or not hasattr(values, "__len__") or len(values) != len(data):
        return False
    return getattr(values, "ndim", 1) == 1 and not is_sequence(next(iter(values)))
