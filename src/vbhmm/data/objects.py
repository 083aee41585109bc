"""From Python's objects to coded data. A frame goes the way of a file's table."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data import building, forms, kinds, layout, long, tables, wide
from vbhmm.data.alignment import aligned_channels, for_each
from vbhmm.data.building import in_channel
from vbhmm.data.coded import Alphabet, Coded, as_alphabet, in_alphabet
from vbhmm.data.columns import CATEGORICAL, KINDS
from vbhmm.data.forms import Flat, familiar, flatten, is_pandas, width_of
from vbhmm.data.header import UNNAMED
from vbhmm.data.keys import times_in
from vbhmm.data.options import NO_OPTIONS, Options
from vbhmm.data.table import FrameTable
from vbhmm.data.times import holds_dates

_MANY_ROWS = 20  # of a list; fewer are sequences, however short


def of_any(
    data: Any,
    counts: ArrayLike | None,
    alphabet: Iterable[Hashable] | None,
    lengths: ArrayLike | None,
    names: Iterable[Hashable] | None,
    padded: bool | None,
) -> Coded:
    """Do the work of `Sequences(data)`."""
    names = None if names is None else tuple(names)
    known = None if alphabet is None else as_alphabet(alphabet)
    if isinstance(data, Coded) and lengths is None:
        found = data.replace()
    else:
        by_row = padded is not None or forms.n_values(counts) > 1 or forms.n_values(names) > 1
        found = of_one_kind(data, lengths, CATEGORICAL if known else None, known, padded, by_row)
    if known:
        found = in_alphabet(found, known)
    require_symbols(found)
    _weigh_and_name(found, counts, names)
    return found


def require_symbols(data: Coded) -> None:
    if not data.channels and not data.alphabet:
        raise InputError("the alphabet is empty: there is no symbol to model")


def of_one_kind(
    data: Any,
    lengths: ArrayLike | None,
    kind: str | None,
    known: Alphabet | None = None,
    padded: bool | None = None,
    by_row: bool = False,
) -> Coded:
    """Return data whose channels have no names. With a `kind`, they are a single one."""
    data, lengths = forms.stacked(familiar(data), lengths)
    forms.check_measurements([data])
    if (table := _as_table(data, lengths, kind, by_row)) is None:
        flat, name = flatten(data, lengths), getattr(data, "name", None)
        name = name if isinstance(name, str) and forms.is_series_of_steps(data) else ""
        if kind is None:
            is_column = name or (flat.steps is not None and times_in(flat.steps) is not None)
            kind = kinds.of(flat.cells, NO_OPTIONS, name if is_column else None)
        name = name or UNNAMED
        return building.of_flats({name: flat}, {name: kind}, NO_OPTIONS, padded, False)[0]
    with _asking_in_python(len(table)):
        if lengths is not None:
            own = forms.checked_lengths(lengths, len(table))
            return long.read(table, NO_OPTIONS, known, kind, own).data
        if by_row and not _has_keys(table):
            return wide.read(table, NO_OPTIONS, known, kind, padded, is_said=True).data
        return tables.read(table, NO_OPTIONS, known, kind).data


def _has_keys(table: FrameTable) -> bool:
    """Whether it is long beyond doubt, so that `counts` and `names` are those of its ids."""
    return bool(table.header.usual_for("id")) and layout.is_long(table, NO_OPTIONS, CATEGORICAL)


@contextmanager
def _asking_in_python(n_rows: int) -> Iterator[None]:
    """Say how to answer a question that is put in terms of options."""
    try:
        yield
    except layout.StepsOrSequences:
        raise _steps_or_sequences(n_rows) from None
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error}. For a data frame, vbhmm.read takes such options") from None


def _steps_or_sequences(n_rows: int) -> InputError:
    return InputError(
        f"these {n_rows:,} rows of measurements may be steps or sequences. For one sequence with a "
        f"channel in each column, pass lengths=[{n_rows}]. For a sequence in each row, pass "
        "Sequences.from_channels({'x': data})"
    )


def _as_table(
    data: Any, lengths: ArrayLike | None, kind: str | None, by_row: bool
) -> FrameTable | None:
    """Return a table whose columns may have roles, or None for nothing but sequences."""
    if (width := width_of(data)) is None or not len(data):
        return None
    if is_pandas(data) and (table := FrameTable(data)).has_titles:
        return table
    is_list = not hasattr(data, "shape")
    if lengths is not None:
        if is_list and np.size(lengths) == len(data):
            raise InputError("lengths goes with one flat sequence, not with a list of sequences")
        return as_table(data) if width > 1 and not kind else None
    if by_row or width >= len(data) > 1 or (kind and width > 1):
        return None
    if is_list and (width > layout.NARROW or len(data) < _MANY_ROWS):
        return None
    as_one = [len(data)] if width == 1 and not is_list else None
    if (kind or kinds.of(flatten(data, as_one).cells, NO_OPTIONS)) == CATEGORICAL:
        return None
    if is_list and not kind:
        raise _steps_or_sequences(len(data))
    return None if is_list else as_table(data)


def as_table(data: Any) -> FrameTable:
    """Return a data frame, an array or a list of rows as a table."""
    import pandas

    if is_pandas(data):
        return FrameTable(data)
    if isinstance(data, np.ndarray) and not np.ma.is_masked(data):
        return FrameTable(pandas.DataFrame(data, copy=False))
    rows = data.tolist() if hasattr(data, "tolist") else list(map(list, data))
    return FrameTable(pandas.DataFrame(rows, dtype=object))


def of_channels(
    channels: Any,
    given_kinds: Mapping[str, str] | str | None = None,
    counts: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    names: Iterable[Hashable] | None = None,
    padded: bool | None = None,
) -> Coded:
    """Do the work of `Sequences.from_channels`."""
    channels = familiar(channels)
    if len(getattr(channels, "shape", ())) == 2:
        long.check_channels(channels.shape[1])
        forms.check_measurements([channels])
        titles = variables_of(table := as_table(channels))
        data = of_columns(table, dict.fromkeys(titles) | _kinds(titles, given_kinds), lengths)
    else:
        given = _by_name(channels)
        kind_of, parts = _kinds(list(given), given_kinds), dict[str, Flat | Coded]()
        for name, value in aligned_channels(given, may_grow=lengths is None).items():
            with in_channel(name):
                if isinstance(value, Coded):
                    own = value if counts is None else value.replace()
                    own.counts = own.counts if counts is None else np.ones(len(own))
                    kind_of.setdefault(name, next(iter(value.channels.values()), CATEGORICAL))
                    parts[name] = own
                else:
                    parts[name] = flat = flatten(value, lengths)
                    kind_of[name] = kind_of.get(name) or kinds.of(flat.cells, NO_OPTIONS)
        data = building.of_flats(parts, kind_of, padded=padded)[0]
    _weigh_and_name(data, counts, None if names is None else tuple(names))
    return data


def of_columns(
    table: FrameTable, channels: Mapping[str, str | None], lengths: ArrayLike | None
) -> Coded:
    """Return these columns as channels, each of its kind or else of the one that it shows."""
    own = None if lengths is None else forms.checked_lengths(lengths, len(table))
    with _asking_in_python(len(table)):
        return long.read(table, Options(channels=channels), lengths=own).data


def variables_of(table: FrameTable) -> list[str]:
    """Return the titles of all columns but the index and the dates."""
    places = range(table.n_index, len(table.header))
    titles = table.header.distinct_titles([p for p in places if not holds_dates(table.cells(p))])
    return titles or table.header[table.n_index :]


def _by_name(channels: Any) -> dict[str, Any]:
    if not hasattr(channels, "items") or not (given := dict(channels.items())):
        raise InputError("channels must be a dict from each channel's name to its sequences")
    long.check_channels(len(given))
    given = {name: familiar(value) for name, value in given.items()}
    raw = [value for value in given.values() if not isinstance(value, Coded)]
    forms.check_measurements(raw)
    forms.check_steps(max(map(forms.n_values, raw), default=0))
    return given


def _kinds(names: list[Any], given: Mapping[str, str] | str | None) -> dict[str, str]:
    """Those that are given."""
    if odd := [name for name in names if not isinstance(name, str) or not name]:
        raise InputError(f"a channel's name must be text, not {odd[0]!r}")
    given = dict.fromkeys(names, given) if isinstance(given, str) else given
    if not isinstance(given := {} if given is None else given, Mapping):
        raise InputError(f"kinds must be one kind, or a dict such as {{{names[0]!r}: 'gaussian'}}")
    for name, kind in given.items():
        if name not in names:
            raise InputError(f"kinds names {name!r}, but the channels are {listed(names)}")
        if str(kind).strip().lower() not in KINDS:
            raise InputError(
                f"the kind of {name!r} must be one of {listed(list(KINDS))}, not {kind!r}"
            )
    return {name: kind.strip().lower() for name, kind in given.items()}


def _weigh_and_name(
    data: Coded, counts: ArrayLike | None, names: tuple[Hashable, ...] | None
) -> None:
    if names is not None and data.labels is None:
        data.set_names(names)
        names = None
    if counts is not None:
        data.set_counts(for_each("counts", counts, data.labels))
    if names is not None:
        data.set_names(names)
