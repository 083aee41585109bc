"""The group of each sequence, from columns of the data's own table or of another."""

from collections.abc import Hashable

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import spelling
from vbhmm.data.cells import Numbering, folding
from vbhmm.data.coded import Coded, is_gap
from vbhmm.data.header import Header
from vbhmm.data.numerals import BadCell
from vbhmm.data.options import Options, as_list
from vbhmm.data.table import Table


def group_columns(header: Header, options: Options) -> list[int]:
    if not options.group or options.group_file:
        return []
    is_one = isinstance(options.group, str) and header.find(options.group)
    titles = [str(options.group)] if is_one else as_list(options.group)
    return [header.column(title, "group") for title in titles]


def by_row(table: Table, options: Options) -> tuple[list[Hashable], Ints]:
    """The labels, and that of each row. Several columns make a group of each combination."""
    fold, columns = folding(options), []
    for place in group_columns(table.header, options):
        labels, codes = table.cells(place).trimmed("groups").factors
        labels = [fold(each.strip()) if isinstance(each, str) else each for each in labels]
        with table.placing(place):
            if (is_empty := np.array([is_gap(each) or each == "" for each in labels])[codes]).any():
                raise BadCell(
                    int(is_empty.argmax()), "there is no group; give it one, such as 'unknown'"
                )
        columns.append((labels, codes))
    keys = np.column_stack([codes for _, codes in columns])
    distinct, codes = np.unique(keys, axis=0, return_inverse=True)
    parts = ([own[code] for (own, _), code in zip(columns, row, strict=True)] for row in distinct)
    numbering = Numbering()
    joined = numbering.of(own[0] if len(own) == 1 else " / ".join(map(str, own)) for own in parts)
    if len({str(label).lower() for label in numbering}) < len(numbering):
        warn("groups that differ only in letter case are kept apart; --fold-case joins them")
    return list(numbering), joined[codes.ravel()]


def of_other_table(table: Table, options: Options, data: Coded) -> tuple[Hashable, ...]:
    """By id if the table has the data's, and otherwise row by row."""
    labels, codes = by_row(table, options)
    ids = table.header.find(options.id) if options.id else table.header.id_columns()
    names = list(map(spelling, data.names or ()))
    if ids and names:
        texts, own = table.cells(ids[0]).factors
        of_rows = (spelling(str(texts[code]).strip()) for code in own.tolist())
        pairs = set(zip(of_rows, codes.tolist(), strict=True))
        code_of = dict(pairs)
        if len(code_of) < len(pairs):
            twice = min(name for name, code in pairs if code_of[name] != code)
            raise InputError(f"id {twice!r} is in two different groups")
        if not (absent := [name for name in names if name not in code_of]):
            return tuple(labels[code_of[name]] for name in names)
        if not is_numbered(data):
            raise InputError(f"no row has the id {absent[0]!r}")
    if len(codes) != len(data):
        raise InputError(f"it has {len(codes):,} rows, but there are {len(data):,} sequences")
    return tuple(labels[code] for code in codes.tolist())


def is_numbered(data: Coded) -> bool:
    """As are the rows of a table without ids."""
    return all(name == str(row) for row, name in enumerate(data.names or (), start=1))
