"""A table that holds only covariates, for the steps of a forecast or of a sample."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, positions
from vbhmm.data import footers, groups, keys, layout, long
from vbhmm.data.columns import Column
from vbhmm.data.options import Options, as_list
from vbhmm.data.sequences import Sequences
from vbhmm.data.table import Table
from vbhmm.io.readers.one_file import Source, read_table

_LEAST_MATCHED = 0.25  # of the data's ids; a column that has more holds ids, whatever its title


def read_covariates(
    path: Path, kinds: Mapping[str, str], options: Options, past: Sequences | None
) -> Sequences:
    """Return those of these covariates that the table has, as channels.

    The `id`, `time` and `group` of the options count only if the table has such columns. A time
    that is missing from a regular grid becomes a step of gaps, unless the rows follow a `past`,
    whose grid is then the one that counts.
    """
    options = replace(options, format="long")
    table = Source.of(path, options).table(options)
    header = table.header

    def if_there(title: str | None) -> str | None:
        return title if not title or header.called(title) else None

    has_group = any(map(header.called, [str(options.group), *as_list(options.group or [])]))
    options = replace(options, format=None, id=if_there(options.id), time=if_there(options.time))
    options = options if has_group else replace(options, group=None)
    with located(path):
        if not len(table):
            raise InputError("the table has no rows")
        if found := {name: kind for name, kind in kinds.items() if header.called(name)}:
            return _long(table, found, options, past)
        if len(kinds) > 1 or layout.is_long(table, replace(options, time=None), *kinds.values()):
            raise InputError(
                f"it has none of the model's covariates, {listed(list(kinds))}; the header is "
                f"{header.listing()}"
            )
        return read_table(table, replace(options, format="wide", time=None, channels=kinds)).data


def _long(
    table: Table, kinds: dict[str, str], options: Options, past: Sequences | None
) -> Sequences:
    header = table.header
    numbers = {name: header.column(name, "covariates") for name in kinds}
    taken = [*numbers.values(), *groups.group_columns(header, options)]
    free = [each for each in range(len(header)) if each not in taken]
    if options.id is None and (id := _id_among(table, free, options, past)) is not None:
        options = replace(options, id=header[id])
    found = keys.of(table, options, free)
    footers.refuse_a_total(table, begins_with_ids=found.id == 0)
    names, line, given = long.arranged(
        table, found, None, replace(options, verbatim=past is not None)
    )

    def column(name: str) -> Column:
        with table.placing(numbers[name]):
            return table.cells(numbers[name]).column(name, kinds[name], options)

    steps = Sequences.of(line.filled(list(map(column, kinds)), given))
    if names:
        steps.set_names(names)
        if options.group:
            steps.groups = groups.of_other_table(
                table, replace(options, id=header[found.id or 0]), steps
            )
    return steps


def _id_among(
    table: Table, free: list[int], options: Options, past: Sequences | None
) -> int | None:
    """Find a column of ids even if each has one row, which in data would only number the rows."""
    header = table.header
    of_time = {*header.usual_for("time"), *header.called(options.time or "")}
    for column in (each for each in free if header[each] and each not in of_time):
        if column in header.usual_for("id") and (not of_time if past is None else len(past) > 1):
            return column
        if past is not None and past.names:
            labels = [str(each).strip() for each in table.cells(column).factors[0]]
            if np.mean(np.array(positions(past.names, labels)) >= 0) > _LEAST_MATCHED:
                return column
    return None
