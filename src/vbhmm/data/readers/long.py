"""Long tables: a row for each time step, with an id, a time and a symbol."""

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data.outcomes import KINDS
from vbhmm.data.readers import times
from vbhmm.data.readers.groups import by_row, group_columns
from vbhmm.data.readers.header import Header
from vbhmm.data.readers.options import Options
from vbhmm.data.readers.records import Records, check_sequences
from vbhmm.data.readers.table import Table

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def _column(header: Header, options: Options, role: str, taken: list[int]) -> int | None:
    """The column that was named for this role, or else the one with the most usual title."""
    if (name := getattr(options, role)) is not None:
        return header.column(name, role)
    if len(found := header.usual_for(role, taken)) > 1:
        raise InputError(f"several columns could be the {role}; name one with --{role}")
    return found[0] if found else None


def looks_long(header: Header, options: Options) -> bool:
    if options.columns is not None or options.given("time", "symbol", "channels", "known"):
        return options.columns is None
    has_no_more = len(header) == len(header.id_columns()) + len(group_columns(header, options)) + 1
    return bool(header.usual_for("symbol") and (header.usual_for("time") or has_no_more))


def records(table: Table, options: Options) -> list[Records]:
    """For the symbols or for each channel, and last for any known states."""
    header = table.header
    channels = [_channel(header, name) for name in options.channel_kinds()]
    known = [header.column(options.known, "known")] if options.known else []
    roles = _roles(header, options, channels, known + group_columns(header, options))
    names, member = _members(table, roles)
    order = _in_order(table, roles.get("time"), member, options)
    observed = channels or [roles["symbol"]]
    columns = [table.labels(table.column(place), "symbols") for place in observed + known]
    lengths = np.bincount(member)
    firsts = order[lengths.cumsum() - lengths]
    is_filled = [np.array(list(map(bool, spellings)))[codes] for spellings, codes in columns]
    n_symbols = np.bincount(member, np.any(is_filled[: len(observed)], axis=0))
    table.mention_no_symbols(firsts[n_symbols == 0])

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
    described = ", ".join(["a long table", *(f"{r} {header[p]!r}" for r, p in roles.items())])
    shared = _shared_times(table, roles["time"], order, lengths) if "time" in roles else None
    return [
        Records(spellings, codes[order], lengths, names, described, weights, groups, shared)
        for spellings, codes in columns
    ]


def _shared_times(table: Table, place: int, order: Ints, lengths: Ints) -> list[str] | None:
    """Those of the longest sequence, if each of the others has the first so many of them."""
    texts, _, codes = table.distinct(place)
    codes, offsets = codes[order], lengths.cumsum() - lengths
    longest = codes[offsets[lengths.argmax()] :][: lengths.max()]
    is_shared = (codes == longest[np.arange(len(codes)) - np.repeat(offsets, lengths)]).all()
    return [texts[code] for code in longest.tolist()] if is_shared else None


def _channel(header: Header, name: str) -> int:
    try:
        return header.column(name, "channels")
    except InputError as error:
        kinds = f". The kinds are {', '.join(KINDS)}"
        advice = kinds if ":" in name else ". For a wide table of one channel, pass --format wide"
        raise InputError(f"{error}{advice}") from None


def _roles(
    header: Header, options: Options, channels: list[int], others: list[int]
) -> dict[str, int]:
    if options.columns is not None:
        raise InputError("--columns is for wide tables; a long one takes --id, --time and --symbol")
    taken = channels + others
    wanted = ("id", "time") if channels else ("id", "time", "symbol")
    found = {role: _column(header, options, role, taken) for role in wanted}
    roles = {role: place for role, place in found.items() if place is not None}
    if "symbol" not in roles and not channels:
        raise InputError(
            f"name the column of symbols with --symbol; the header is {header.listing()}"
        )
    if len(set(used := [*roles.values(), *taken])) < len(used):
        flags = "--channels, --group and --known" if taken else "--symbol"
        raise InputError(
            f"--id, --time{',' if taken else ' and'} {flags} must name different columns"
        )
    spare = [title for place, title in enumerate(header) if title and place not in used]
    for role in ("id", "time"):
        if role not in roles and spare:
            warn(f"no column is read as the {role}; if {spare[0]!r} is, pass --{role}")
    return roles


def _members(table: Table, roles: dict[str, int]) -> tuple[list[str], Ints]:
    """The sequences' names in order of appearance, and the sequence of each row."""
    if "id" not in roles:
        return ["1"], np.zeros(len(table.widths), np.intp)
    ids, codes = table.labels(table.column(roles["id"]), "ids")
    keys = codes.astype(np.int64)
    if table.header.is_ours and "time" in roles:
        # Two sequences may have one name. Each of ours begins at position 0.
        steps, _, step_codes = table.distinct(roles["time"])
        begins = np.array([step == "0" for step in steps])[step_codes]
        if np.bincount(codes[begins]).max(initial=0) > 1:
            keys += len(ids) * begins.cumsum()
    elif (is_unnamed := np.array([not id.strip() for id in ids])[codes]).any():
        raise InputError(f"line {table.lines[is_unnamed.argmax()]} has no id")
    _, firsts, member = np.unique(keys, return_index=True, return_inverse=True)
    check_sequences(len(firsts), "ids")
    order = np.argsort(firsts)
    return [ids[code] for code in codes[firsts[order]].tolist()], np.argsort(order)[member]


def _in_order(table: Table, place: int | None, member: Ints, options: Options) -> Ints:
    """The rows by sequence and time. The sort is stable, so ties keep the file's order."""
    if place is None:
        return np.argsort(member, kind="stable")
    texts, lines, codes = table.distinct(place)
    try:
        readings = times.readings(texts, options.date_order)
    except times.NoTime as error:
        raise InputError(f"{table.where(lines[error.index], place)}: {error}") from None
    orders = {how: np.lexsort((each.ranks[codes], member)) for how, each in readings.items()}
    (how, order), *others = orders.items()
    for other, differently in others:
        if (differs := order != differently).any():
            rows = order[differs.argmax()], differently[differs.argmax()]
            raise InputError(
                f"{table.where(table.lines[rows[0]], place)}: whether {texts[codes[rows[0]]]!r} "
                f"comes before {texts[codes[rows[1]]]!r} depends on which number is the day; "
                f"pass --date-order {how} or {other}"
            )
    if how and not others and not options.date_order:
        warn(f"dates are read {_ORDER_NAMES[how]}, as no other order fits them all")

    ranks, numbers = readings[how]
    follows = np.diff(member[order]) == 0
    if len(ties := np.flatnonzero(follows & (np.diff(ranks[codes[order]]) == 0))):
        one, other_line = table.lines[order[ties[0] : ties[0] + 2]]
        warn(
            f"rows with the same id and time keep the file's order: {len(ties):,}, such as lines "
            f"{one} and {other_line}"
        )
    if numbers is not None:
        steps = np.diff(numbers[codes[order]])[follows]
        if (steps > 1).any() and (steps == 1).sum() >= len(steps) / 2:
            warn(
                "some times are skipped; time only orders the rows, so add a row with an empty "
                "symbol for each gap"
            )
    return order
