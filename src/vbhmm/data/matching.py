"""New data in the terms of a fitted model's channels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed
from vbhmm.data import objects
from vbhmm.data.building import as_channel, column_of, in_channel
from vbhmm.data.coded import Coded, respelled
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.forms import (
    check_measurements,
    familiar,
    is_pandas,
    stacked,
    width_of,
)
from vbhmm.data.header import numbered_names
from vbhmm.data.sequences import Sequences
from vbhmm.data.table import FrameTable


def in_terms_of(data: Any, wanted: list[Column], lengths: ArrayLike | None = None) -> Sequences:
    """With a model's channels, in its order, its kinds and its alphabets."""
    names, kinds = [each.name for each in wanted], {each.name: each.kind for each in wanted}
    if not (isinstance(data, Sequences) and data.channels):
        data, lengths = Sequences.of(_with_kinds(*stacked(familiar(data), lengths), kinds)), None
    if lengths is not None:
        raise InputError("a Sequences object has its lengths already")
    given = _chosen({column.name: column for column in data.columns}, names)
    return data.replace(columns=tuple(_matched(given[w.name], w, data) for w in wanted))


def _with_kinds(data: Any, lengths: ArrayLike | None, kinds: dict[str, str]) -> Coded:
    """Return data that are not coded yet, with these channels."""
    names = list(kinds)
    if isinstance(data, Mapping):
        return objects.of_channels(_chosen(data, names), kinds, lengths=lengths)
    if isinstance(data, Coded) and len(names) == 1:
        return as_channel(data, names[0], kinds[names[0]])
    if (width := width_of(data)) is not None and len(data):
        check_measurements([data])
        if len(names) > 1 or is_pandas(data) or (width > 1 and names[0] in numbered_names(width)):
            table = objects.as_table(data)
            if len(names) > 1 or table.header.called(names[0]):
                return _of_table(table, lengths, kinds)
    if len(names) > 1:
        raise InputError(
            f"the model has the channels {listed(names)}; pass a dict of them, or a table with a "
            "column for each"
        )
    if width == 1 and hasattr(data, "shape") and lengths is None and not is_pandas(data):
        lengths = [len(data)]
    return as_channel(objects.of_one_kind(data, lengths, kinds[names[0]]), names[0])


def _of_table(table: FrameTable, lengths: ArrayLike | None, kinds: dict[str, str]) -> Coded:
    titles = {name: name for name in kinds if table.header.called(name)}
    if len(titles) < len(kinds):
        titles = _chosen({title: title for title in objects.variables_of(table)}, list(kinds))
    data = objects.of_columns(table, {titles[name]: kind for name, kind in kinds.items()}, lengths)
    pairs = zip(kinds, data.columns, strict=True)
    return data.replace(columns=tuple(each._replace(name=name) for name, each in pairs))


def _chosen(given: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """By name. Where one side has no names of its own, by position."""
    if not (absent := [name for name in names if name not in given]):
        return {name: given[name] for name in names}
    numbered = numbered_names(len(names))
    if len(given) == len(names) and (numbered == [*given] or numbered == names == absent):
        return dict(zip(names, given.values(), strict=True))
    if len(given) > 1 and [*given] == numbered_names(len(given)):
        raise InputError(
            f"the data have {len(given):,} columns, but the model has the channels {listed(names)}"
        )
    raise InputError(f"the data lack the channel {absent[0]!r}; if it is unknown, give gaps")


def _matched(column: Column, wanted: Column, data: Sequences) -> Column:
    if column.kind != wanted.kind:
        with in_channel(wanted.name):
            column = column_of(wanted.name, wanted.kind, data.replace(columns=(column,))).narrowed()
    if column.name != wanted.name:
        column = column._replace(name=wanted.name)
    return respelled(column, wanted.alphabet, data) if column.kind == CATEGORICAL else column


def without_empty_channels(data: Sequences) -> Sequences:
    """Drop the channels in which every sequence that counts has only gaps, unless that is all."""
    if len(data.columns) == 1:
        return data
    counts = np.repeat(data.counts > 0, data.lengths)
    kept = tuple(each for each in data.columns if (counts & ~each.is_gap).any())
    return data.replace(columns=kept or data.columns)
