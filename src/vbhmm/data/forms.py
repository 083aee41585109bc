"""The forms in which users hand over sequences: lists, strings, arrays and data frames."""

from collections.abc import Iterable, Mapping, Set, Sized
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.data.cells import Cells, Numbers, Stamps, of_values

if TYPE_CHECKING:
    from pandas import Index, Series

MAX_STEPS = 50_000_000  # a search makes thousands of passes, which then take seconds each
_OWN_FORMS = {"builtins", "numpy", "pandas", "vbhmm"}  # these need no narwhals


class Flat(NamedTuple):
    """All values end to end, with the labels that pandas gave them."""

    cells: Cells
    lengths: Ints
    is_table: bool = False  # so its rows may end in padding
    rows: Any = None  # an Index with a label for each sequence,
    columns: Any = None  # for each position,
    steps: Any = None  # or for each step


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def is_sequence(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def only_counts(index: "Index") -> bool:
    """Whether it is the default, 0 to n − 1."""
    return index.dtype.kind == "i" and bool((index == np.arange(len(index))).all())


def width_of(data: Any) -> int | None:
    """The columns of an array, of a data frame, or of a list of equally long rows."""
    if len(getattr(data, "shape", ())) == 2:
        return int(data.shape[1])
    if isinstance(data, list | tuple) and data and is_sequence(data[0]):
        with suppress(TypeError):
            if len(widths := set(map(len, data))) == 1:
                return widths.pop() or None
    return None


def cells_of(column: "Series | Index") -> Cells:
    """Return the cells of a column or an index of pandas, whatever backs it."""
    if column.dtype.kind in "MmO" and hasattr(column.array, "asi8"):
        import pandas

        return Stamps(pandas.Index(column))
    cells = of_values(_array_items(column))
    cells.is_categorical = column.dtype.name == "category"
    return cells


def is_series_of_steps(data: Any) -> bool:
    return is_pandas(data) and data.ndim == 1 and not (len(data) and is_sequence(data.iloc[0]))


def familiar(data: Any) -> Any:
    """Any library's data frame as that of pandas, and its column as an array or a list."""
    library = type(data).__module__.partition(".")[0]
    if library in _OWN_FORMS or is_pandas(data):
        return data
    import narwhals

    if library == "pyarrow" and hasattr(data, "buffers"):  # narwhals knows only chunked arrays
        data = narwhals.dependencies.get_pyarrow().chunked_array([data])
    wrapped = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        raise InputError("the data frame is lazy; collect it first")
    if isinstance(wrapped, narwhals.Series):
        return _of_column(wrapped)
    if not isinstance(wrapped, narwhals.DataFrame):
        return data
    import pandas

    columns = {column.name: _of_column(column) for column in wrapped.iter_columns()}
    return pandas.DataFrame(columns, copy=False)


def _of_column(column: Any) -> np.ndarray | list[Any]:
    """An array would make floats of integers with nulls."""
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return np.asarray(column.to_numpy())
    return list(column.to_list())


def stacked(data: Any, lengths: ArrayLike | None) -> tuple[Any, ArrayLike | None]:
    """A table for each sequence, with a row for each step, as one table and its lengths."""
    is_array = isinstance(data, np.ndarray) and data.ndim == 3
    if lengths is not None or not (is_array or isinstance(data, list | tuple)) or not len(data):
        return data, lengths
    if not all(len(getattr(table, "shape", ())) == 2 for table in data):
        return data, lengths
    tables = list(map(familiar, data))
    check_measurements(tables)
    if len({frozenset(t.columns) if is_pandas(t) else t.shape[1] for t in tables}) > 1:
        raise InputError("each sequence is a table, but their columns differ")
    if not is_pandas(tables[0]):
        return np.concatenate(tables), list(map(len, tables))
    import pandas

    return pandas.concat(tables), list(map(len, tables))


def _first(data: Any) -> Any:
    """The first row or value, where that can be seen without using it up."""
    if is_pandas(data):
        return data.iloc[0] if len(data) else None
    is_indexed = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim)
    return data[0] if is_indexed and len(data) else None


def n_values(data: Any) -> int:
    """As many as can be counted without a copy."""
    if len(shape := getattr(data, "shape", ())) > 1:
        return int(np.prod(shape))
    if is_sequence(_first(data)):
        return sum(len(row) for row in data if isinstance(row, Sized))
    return len(data) if _has_length(data) else 0


def _has_floats(data: Any) -> bool:
    if is_pandas(data) and data.ndim == 2:
        return any(dtype.kind == "f" for dtype in data.dtypes)
    if getattr(getattr(data, "dtype", None), "kind", "") == "f":
        return True
    first = _first(data)
    return _has_floats(familiar(first)) if is_sequence(first) else isinstance(first, float)


def check_steps(n_steps: int, what: str = "time steps") -> None:
    if n_steps > MAX_STEPS:
        raise InputError(f"the data have {n_steps:,} {what}; the limit is {MAX_STEPS:,}")


def check_measurements(parts: Iterable[Any]) -> None:
    """Coding them takes several copies, so it is limited even where nothing is fitted."""
    check_steps(sum(map(n_values, filter(_has_floats, parts))), "measurements")


def without_targets(data: Any, lengths: ArrayLike | None) -> ArrayLike | None:
    """None if `lengths` is scikit-learn's `y`, which has a label for each row of the data."""
    given: Any = lengths
    if isinstance(data, Mapping) or not all(map(_has_length, (data, given))):
        return lengths
    if len(given) != len(data):
        return lengths
    # True lengths can be as many as the rows only if each row is a sequence of one step.
    is_step = n_values(data) == len(data) or (hasattr(data, "shape") and _has_floats(data))
    is_step = is_step and not hasattr(data, "lengths")
    return lengths if is_step and np.array_equal(given, np.ones(len(data))) else None


def _has_length(items: Any) -> bool:
    return isinstance(items, Sized) and getattr(items, "ndim", 1) > 0


def _as_items(items: Any) -> np.ndarray | list[Any]:
    if type(items) is list:  # the common case, of which there may be millions
        return items
    items = familiar(items)
    if isinstance(items, Mapping):
        raise InputError(
            f"expected symbols or sequences in order, not {type(items).__name__}; for several "
            "variables a step, use Sequences.from_channels"
        )
    if isinstance(items, Set) or not isinstance(items, Iterable) or not getattr(items, "ndim", 1):
        raise InputError(f"expected symbols or sequences in order, not {type(items).__name__}")
    if not hasattr(items, "shape") or hasattr(items, "lengths"):  # `Sequences` are no array
        return list(items)
    return _array_items(items)


def _array_items(items: Any) -> np.ndarray | list[Any]:
    if len(items.shape) > 2:
        raise InputError(f"an array of sequences has 1 or 2 dimensions, not {len(items.shape)}")
    if is_pandas(items) and items.ndim == 2:
        dtypes = set(items.dtypes)
        are_plain = all(isinstance(each, np.dtype) and each.kind in "iuf" for each in dtypes)
        dtype = np.result_type(*dtypes) if dtypes and are_plain else next(iter(dtypes), None)
        dtype = dtype if are_plain or len(dtypes) == 1 else None
    else:
        dtype = getattr(items, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and not np.ma.is_masked(items):
        return np.asarray(items)
    if is_pandas(items) and getattr(dtype, "kind", "") == "f":
        return np.asarray(items.to_numpy(float, na_value=np.nan))
    # Series.tolist keeps the integers of a column that also has gaps; asarray would not.
    return list(items.tolist() if hasattr(items, "tolist") else np.asarray(items, object).tolist())


def _joined(rows: list[Any]) -> np.ndarray | list[Any]:
    are_arrays = all(isinstance(row, np.ndarray) and row.ndim == 1 for row in rows)
    if are_arrays and len({row.dtype.kind for row in rows}) == 1:
        return np.concatenate(rows)
    lists = (row.tolist() if isinstance(row, np.ndarray) else row for row in rows)
    values = next(lists) if len(rows) == 1 else list(chain.from_iterable(lists))
    if values and isinstance(values[0], float) and set(map(type, values)) <= {float, np.float64}:
        return np.array(values)
    return values


def flatten(data: Any, lengths: ArrayLike | None) -> Flat:
    data = familiar(data)
    if tuple(getattr(data, "shape", ()))[1:] == (1,):
        if lengths is None:
            raise InputError(
                "an (N, 1) array may be one sequence or N: pass lengths=[N] or flatten it"
            )
        data = data.iloc[:, 0] if is_pandas(data) else np.asanyarray(data).reshape(-1)
    items = _as_items(data)
    flat = _of_array(items) if isinstance(items, np.ndarray) else _of_list(items)
    if not len(flat.cells):
        raise InputError("the data hold no symbol")
    if is_series_of_steps(data):
        flat.cells.is_categorical = data.dtype.name == "category"
        flat = flat._replace(steps=data.index)
    elif is_pandas(data):
        if data.ndim == 2 and isinstance(flat.cells, Numbers) and not flat.cells.has_fractions():
            flat.cells.are_integers = any(dtype.kind in "iu" for dtype in data.dtypes)
        flat = flat._replace(rows=data.index, columns=data.columns if data.ndim == 2 else None)
    if lengths is None:
        return flat._replace(is_table=len(getattr(data, "shape", ())) == 2)
    if len(flat.cells) != len(items):
        raise InputError("lengths goes with one flat sequence, not with a list of sequences")
    return Flat(flat.cells, checked_lengths(lengths, len(items)), steps=flat.steps)


def checked_lengths(lengths: ArrayLike, n_steps: int) -> Ints:
    sizes = [checks.whole_number("each length", size) for size in np.ravel(lengths).tolist()]
    if sum(sizes) != n_steps:
        raise InputError(f"lengths add up to {sum(sizes)}, but there are {n_steps} steps")
    return np.array(sizes)


def _of_array(numbers: np.ndarray) -> Flat:
    return Flat(Numbers(numbers.ravel()), np.full(numbers.shape[:-1] or 1, numbers.shape[-1]))


def _of_list(items: list[Any]) -> Flat:
    types = set(map(type, items))
    nested = {issubclass(each, Iterable) and not issubclass(each, str | bytes) for each in types}
    if len(nested) > 1:
        raise InputError("the data mix sequences with single symbols")
    rows = list(map(_as_items, items)) if True in nested else [items]
    flat = Flat(of_values(_joined(rows)), np.fromiter(map(len, rows), np.intp))
    if items and all(map(is_pandas, types)) and all(map(is_series_of_steps, items)):
        return flat._replace(steps=items[0].index.append([item.index for item in items[1:]]))
    return flat
