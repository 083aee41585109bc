"""The steps that a forecast or a sample is for, from the rows that give their covariates.

Such steps are `Sequences` in which nothing is observed. A `table` has the covariates as channels.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed, positions, spelled_time
from vbhmm.data import times
from vbhmm.data.coded import step_positions, steps_of
from vbhmm.data.coding import Coding, input_values
from vbhmm.data.columns import Column
from vbhmm.data.forms import cells_of
from vbhmm.data.grid import nearly_all, regular_grid
from vbhmm.data.groups import is_numbered
from vbhmm.data.numerals import BadCell
from vbhmm.data.sequences import Sequences, only_gaps

Codings = Mapping[str, Coding]  # a model's covariates, by their role
BYTES_A_STEP = 200  # of a sample or a forecast with covariates


def at_the_end(
    data: Sequences, codings: Codings, horizon: int | None
) -> tuple[Sequences, Sequences]:
    """Return the steps so far, and those ahead: the last rows, in which nothing is observed.

    If some sequence has no such row, every covariate must be one that never changes.
    """
    n_seen = np.maximum.reduceat((step_positions(data.lengths) + 1) * ~data.is_blank, data.offsets)
    given = _covariates(data, codings)
    if (is_short := n_seen == data.lengths).any():
        lengths = np.full(len(data), horizon or 1)
        advice = (
            f"pass --covariates TABLE, or end {data.name_of(int(is_short.argmax()))} in rows that "
            "have covariates and no observations"
        )
        return data, _steps(_kept(data, codings, {}, lengths, advice), lengths, data, codings)
    if not n_seen.all():
        raise InputError(f"{data.name_of(int(n_seen.argmin()))} has no observation to start from")
    lengths = _cut(data.lengths - n_seen, horizon, data)
    rows = steps_of(data.offsets + n_seen, lengths)
    past = data.take(steps_of(data.offsets, n_seen), n_seen, data.counts)
    columns = {name: each.take(rows) for name, each in given.items()}
    ahead = _steps(columns, lengths, data, codings, data.times_at(rows))
    return past.replace(names=data.names, groups=data.groups), ahead


def after(
    data: Sequences, table: Sequences, codings: Codings, horizon: int | None, date_order: str | None
) -> Sequences:
    """Return the steps that follow the data, from the table's rows with their ids and times."""
    whose, readings = _by_id(data, table), [_readings(each, date_order) for each in (data, table)]
    if all(readings):
        rows, lengths = _by_time(data, table, whose, horizon, list(product(*readings)))
    else:
        rows, lengths = _in_order(table, whose, horizon, 1, data)
    columns = {each.name: each.take(rows) for each in table.columns}
    columns = _kept(data, codings, columns, lengths, "give it a column")
    return _steps(columns, lengths, data, codings, table.times_at(rows))


def to_sample(
    table: Sequences, codings: Codings, n_sequences: int, length: int | None, usual_length: int
) -> Sequences:
    """Return a sequence for each of the table's ids, or else so many that all have its rows."""
    checks.memory(BYTES_A_STEP * n_sequences, "the sample", "Draw it in parts")
    whose = np.arange(len(table)) if table.names else np.zeros(n_sequences, int)
    like = table if table.names else only_gaps(np.ones(n_sequences, int))
    rows, lengths = _in_order(table, whose, length, usual_length, like)
    if lacking := [name for name in _names(codings) if name not in table.channels]:
        raise InputError(f"no column is called {lacking[0]!r}, which is a covariate of the model")
    columns = {each.name: each.take(rows) for each in table.columns}
    return _steps(columns, lengths, like, codings, table.times_at(rows))


def _covariates(data: Sequences, codings: Codings) -> dict[str, Column]:
    return {each.name: each for role in codings for each in getattr(data, role)}


def _names(codings: Codings) -> list[str]:
    return list(dict.fromkeys(name for coding in codings.values() for name, _ in coding))


def _steps(
    columns: Mapping[str, Column],
    lengths: Ints,
    like: Sequences,
    codings: Codings,
    step_times: np.ndarray | None = None,
) -> Sequences:
    """Return steps with these covariates and with the names and groups of `like`."""
    by_role = {role: tuple(columns[name] for name, _ in each) for role, each in codings.items()}
    steps = only_gaps(lengths).replace(
        names=like.names, groups=like.groups, step_times=step_times, **by_role
    )
    for role, coding in codings.items():
        for column in by_role[role]:
            if column.is_gap.any():
                step = int(column.is_gap.argmax())
                sequence = int(steps.offsets.searchsorted(step, "right")) - 1
                when = f"new step {step - steps.offsets[sequence] + 1}"
                when = when if step_times is None else spelled_time(step_times[step])
                whose = steps.name_of(sequence)
                raise InputError(f"covariate {column.name!r} has no value for {whose} at {when}")
        input_values(coding, steps, role, True)  # it names a level that the model does not know
    return steps


def _kept(
    data: Sequences, codings: Codings, columns: dict[str, Column], lengths: Ints, advice: str
) -> dict[str, Column]:
    """Add the covariates that these columns lack. Each must have one value in each sequence."""
    _check_memory(lengths)
    given, kept = _covariates(data, codings), {}
    for name in (each for each in _names(codings) if each not in columns):
        column, source = given[name], np.full(len(data), -1)
        seen = np.flatnonzero(~column.is_gap)
        source[owner := data.offsets.searchsorted(seen, "right") - 1] = seen
        if source.min() < 0 or (column.values[seen] != column.values[source[owner]]).any():
            raise InputError(
                f"a forecast needs the covariate {name!r} at the steps ahead; {advice}"
            )
        kept[name] = column.take(np.repeat(source, lengths))
    if kept:
        warn(f"each sequence is taken to keep its value of {listed(list(kept))}")
    return columns | kept


def _check_memory(lengths: Ints) -> None:
    checks.memory(BYTES_A_STEP * lengths.sum(dtype=float), "the new steps", "Ask for fewer")


def _cut(offered: Ints, wanted: int | None, like: Sequences) -> Ints:
    """Return how many rows each sequence takes, of those that it is offered."""
    if (is_short := offered < (wanted or 1)).any():
        sequence = int(is_short.argmax())
        raise InputError(
            f"{like.name_of(sequence)} has covariates for {offered[sequence]:,} new steps, and "
            f"needs {wanted or 1:,}"
        )
    _check_memory(lengths := offered if wanted is None else np.full(len(offered), wanted))
    return lengths


def _in_order(
    table: Sequences, whose: Ints, wanted: int | None, usual: int, like: Sequences
) -> tuple[Ints, Ints]:
    """Return the rows and the lengths. One row for each id, with no time, holds at every step."""
    if table.n_steps == len(table) and table.times_at() is None:
        _check_memory(lengths := np.full(len(whose), wanted or usual))
        return np.repeat(whose, lengths), lengths
    lengths = _cut(table.lengths[whose], wanted, like)
    return steps_of(table.offsets[whose], lengths), lengths


def _by_id(data: Sequences, table: Sequences) -> Ints:
    """Return the table's sequence for each of the data's. All share a table that has no ids."""
    if len(table) == 1 and not (table.names and data.names):
        return np.zeros(len(data), int)
    whose = np.array(positions(data.names or (), table.names or ()), int)
    if len(whose) and whose.min() >= 0:
        if table.names and len(spare := np.setdiff1d(np.arange(len(table)), whose)):
            warn(f"the data lack some ids of the table, such as {table.names[spare[0]]!r}")
        return whose
    if not (is_numbered(data) or is_numbered(table)):
        raise InputError(f"no row has the id of {data.name_of(int(whose.argmin()))}")
    if len(table) != len(data):
        raise InputError(f"it has {len(table):,} sequences, but the data have {len(data):,}")
    return np.arange(len(data))


def _readings(data: Sequences, date_order: str | None) -> list[times.Times]:
    """Return each way to read the times of the steps, with the likeliest first."""
    import pandas

    with suppress(BadCell):
        if (labels := data.times_at()) is not None:
            cells = cells_of(pandas.Index(labels, tupleize_cols=False))
            found = times.readings(cells, date_order).values()
            return sorted(found, key=lambda each: np.ptp(each.instants))
    return []


def _by_time(
    data: Sequences,
    table: Sequences,
    whose: Ints,
    horizon: int | None,
    readings: list[tuple[times.Times, ...]],
) -> tuple[Ints, Ints]:
    """Return the rows and the lengths, under the first order of day and month that fits."""
    errors = []
    for past, offered in readings:
        try:
            both, lasts = _comparable(past, offered), data.lengths.cumsum() - 1
            rank = np.unique(both, return_inverse=True)[1]
            keys = (
                np.repeat(np.arange(len(table)), table.lengths) * len(both) + rank[data.n_steps :]
            )
            if not table.names and not nearly_all(np.diff(keys) != 0):
                raise InputError("its times repeat, but no column has the data's ids")
            firsts = keys.searchsorted(whose * len(both) + rank[lasts], "right")
            lengths = _cut(table.lengths.cumsum()[whose] - firsts, horizon, data)
            _require_no_hole(data, table, both, rows := steps_of(firsts, lengths), lengths)
            return rows, lengths
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _comparable(past: times.Times, offered: times.Times) -> np.ndarray:
    """Return the times of the data's steps, and then those of the table's rows."""
    kinds = {
        (t.typed.dtype.kind in "iuf" or t.instants.dtype.kind, t.local is None)
        for t in (past, offered)
    }
    if len(kinds) > 1:
        one, other = (str(each.labels[each.codes[0]]) for each in (offered, past))
        raise InputError(
            f"its times, such as {one!r}, are not of the data's kind, such as {other!r}"
        )
    return np.concatenate([past.instants, offered.instants])


def _require_no_hole(
    data: Sequences, table: Sequences, both: np.ndarray, rows: Ints, lengths: Ints
) -> None:
    """Require that the rows go on along the data's grid of times, if those have one."""
    if (before := regular_grid(both[: data.n_steps], data.lengths)) is None or before.n_holes:
        return
    ends = np.repeat(data.lengths.cumsum(), lengths)
    order = np.insert(np.arange(data.n_steps), ends, data.n_steps + rows)
    if (grid := regular_grid(both[order], data.lengths + lengths)) is None:
        raise InputError("its times do not go on in the steps that the data take")
    if grid.n_holes:
        step = int((np.diff(grid.places) > 1).argmax())
        if order[step + 1] < data.n_steps:
            raise InputError("its times lie closer together than those of the data")
        sequence = int((data.lengths + lengths).cumsum().searchsorted(step, "right"))
        labels = np.append(*(np.asarray(each.times_at(), object) for each in (data, table)))
        one, other = map(spelled_time, labels[order[step : step + 2]])
        raise InputError(f"{data.name_of(sequence)} has no row between {one} and {other}")
