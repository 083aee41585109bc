"""Long tables: a row for each time step, with an id, a time and a symbol."""

import warnings
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise

from vbhmm.data.readers.options import Options, Records
from vbhmm.data.readers.table import Table

_TITLES = {
    "time": ("time", "t", "step", "position", "timestamp", "date", "datetime"),
    "symbol": ("symbol", "state", "event", "observation", "activity", "value"),
}


def _column(table: Table, options: Options, role: str) -> int | None:
    """The column that was named for this role, or else the one with the most usual title."""
    if (name := getattr(options, role)) is not None:
        return table.column(name, role)
    if role != "id":
        found = next((found for title in _TITLES[role] if (found := table.find(title))), [])
    else:
        found = table.find("id") or [place for place in table.id_columns() if table.header[place]]
    if len(found) > 1:
        raise ValueError(f"several columns could be the {role}; name one with --{role}")
    return found[0] if found else None


def looks_long(table: Table, options: Options) -> bool:
    if options.columns is not None:
        return False
    return bool(options.given("time", "symbol")) or all(
        _column(table, options, role) is not None for role in _TITLES
    )


def records(table: Table, options: Options) -> Records:
    if options.columns is not None:
        raise ValueError("--columns is for wide tables; a long one takes --id, --time and --symbol")
    id, time, symbol = (_column(table, options, role) for role in ("id", "time", "symbol"))
    if symbol is None:
        raise ValueError(
            f"name the column of symbols with --symbol; the header is {table.listing()}"
        )
    roles = {
        role: place
        for role, place in (("id", id), ("time", time), ("symbol", symbol))
        if place is not None
    }
    if len(set(roles.values())) < len(roles):
        raise ValueError("--id, --time and --symbol must name different columns")
    spare = [
        title for place, title in enumerate(table.header) if title and place not in roles.values()
    ]
    for role in ("id", "time"):
        if role not in roles and spare:
            warnings.warn(
                f"no column is read as the {role}; if {spare[0]!r} is, pass --{role}", stacklevel=5
            )

    lines = [line for line, _ in table.rows]
    times = lines if time is None else _times(table, time)
    symbols, weights = (
        table.values(symbol),
        table.weights(options.weight) if options.weight else None,
    )
    members: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(["1"] * len(lines) if id is None else table.values(id)):
        if not name:
            raise ValueError(f"line {lines[row]} has no id")
        members[name].append(row)
    steps = []
    for name, rows in members.items():
        if not any(symbols[row] for row in rows):
            raise ValueError(f"line {lines[rows[0]]}: id {name!r} has no symbol")
        rows.sort(key=times.__getitem__)
        for one, other in pairwise(rows):
            where = f"lines {lines[one]} and {lines[other]}"
            if times[one] == times[other]:
                raise ValueError(
                    f"{where} have the same time"
                    + (f" for id {name!r}" if id is not None else "; name the sequences with --id")
                )
            if weights and weights[one] != weights[other]:
                raise ValueError(f"{where} give id {name!r} two different weights")
            steps.append(times[other] - times[one])
    if time is not None and len(steps) / 2 <= steps.count(1) < len(steps):
        warnings.warn(
            "some times are skipped; time only orders the rows, so add a row with an empty symbol "
            "for each gap",
            stacklevel=5,
        )

    described = ", ".join(f"{role} {table.header[place]!r}" for role, place in roles.items())
    return Records(
        [[symbols[row] for row in rows] for rows in members.values()],
        list(members),
        f"a long table, {described}",
        [weights[rows[0]] for rows in members.values()] if weights else None,
    )


def _times(table: Table, column: int) -> list:
    """All numbers, or all ISO dates, as the first one is. 01/02/2024 would be ambiguous."""
    times, texts = [], table.values(column)
    are_dates = any(mark in texts[0][1:] for mark in "-/:") or texts[0].count(".") > 1
    for (line, _), text in zip(table.rows, texts, strict=True):
        if not are_dates:
            times.append(int(text) if text.isdecimal() else table.number(line, column, text))
            continue
        try:
            moment = datetime.fromisoformat(
                (text + "-01" if len(text) == 7 else text).replace("/", "-")
            )
        except ValueError:
            raise ValueError(
                f"line {line}, column {table.header[column]!r}: {text!r} is neither a number nor "
                "an ISO date such as 2024-01-31 or 2024-01-31 09:30"
            ) from None
        times.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return times
