"""Long tables: a row for each time step, with an id, a time and a symbol."""

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError
from vbhmm.io.readers import timeline
from vbhmm.io.readers.groups import by_row
from vbhmm.io.readers.options import Options
from vbhmm.io.readers.records import Records, check_sequences
from vbhmm.io.readers.roles import Roles
from vbhmm.io.readers.table import Table


def records(table: Table, roles: Roles, options: Options) -> dict[int, Records]:
    """By column: for the symbols or for each channel, and for any known states."""
    header = table.header
    known = [header.column(options.known, "known")] if options.known else []
    names, member = _members(table, roles)
    columns = {p: table.labels(table.column(p), "symbols") for p in [*roles.kinds, *known]}
    is_filled = [np.array(list(map(bool, columns[p][0])))[columns[p][1]] for p in roles.kinds]
    line, n_rows = timeline.of_rows(table, roles.time, member, options), np.bincount(member)
    firsts = line.order[n_rows.cumsum() - n_rows]
    table.mention_no_symbols(firsts[np.bincount(member, np.any(is_filled, axis=0)) == 0])
    table.refuse_a_total(begins_with_ids=roles.id == 0)

    def by_sequence(values: np.ndarray, what: str) -> np.ndarray:
        if (differs := values != values[firsts][member]).any():
            row = differs.argmax()
            one, other = sorted(table.lines[[firsts[member[row]], row]])
            raise InputError(
                f"lines {one} and {other} give id {names[member[row]]!r} two different {what}"
            )
        return values[firsts]

    weights = by_sequence(table.weights(options.weight), "weights") if options.weight else None
    groups = None
    if options.has_own_groups:
        labels, of_row = by_row(table, options)
        groups = tuple(labels[code] for code in by_sequence(of_row, "groups").tolist())
    places = {"id": roles.id, "time": roles.time, "symbol": roles.symbol}
    parts = [f"{role} {header[place]!r}" for role, place in places.items() if place is not None]
    return {
        place: Records(
            [*spellings, ""],
            line.steps(codes, gap=len(spellings)),
            line.lengths,
            names,
            ", ".join(["a long table", *parts]) + line.remark,
            weights,
            groups,
            line.times,
            line.step_times,
            table.hints,
            is_ours=header.is_ours,
            is_verbatim=table.is_verbatim,
        )
        for place, (spellings, codes) in columns.items()
    }


def _members(table: Table, roles: Roles) -> tuple[list[str], Ints]:
    """The sequences' names in order of appearance, and the sequence of each row."""
    if roles.id is None:
        return ["1"], np.zeros(len(table.widths), np.intp)
    ids, codes = table.labels(table.column(roles.id), "ids")
    keys = codes.astype(np.int64)
    if table.header.is_ours and roles.time is not None:
        # Two sequences may have one name. Each of ours begins at position 0.
        steps, _, step_codes = table.distinct(roles.time)
        begins = np.array([step == "0" for step in steps])[step_codes]
        if np.bincount(codes[begins]).max(initial=0) > 1:
            keys += len(ids) * begins.cumsum()
    elif (is_unnamed := np.array([not id.strip() for id in ids])[codes]).any():
        raise InputError(f"line {table.lines[is_unnamed.argmax()]} has no id")
    _, firsts, member = np.unique(keys, return_index=True, return_inverse=True)
    check_sequences(len(firsts), "ids")
    order = np.argsort(firsts)
    return [ids[code] for code in codes[firsts[order]].tolist()], np.argsort(order)[member]
