"""Wide tables: a row for each sequence and a column for each time step."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from vbhmm.data.readers.options import Options, Records
from vbhmm.data.readers.table import Table

_COUNTER = re.compile(r"\d+|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")


def records(table: Table, options: Options) -> Records:
    if unused := options.given("time", "symbol"):
        raise ValueError(f"--{unused[0]} is for long tables, but this one is read as wide")
    named = {
        option: table.column(getattr(options, option), option)
        for option in options.given("id", "weight")
    }
    ids = [named["id"]] if "id" in named else table.id_columns()
    if options.columns is None:
        others = {*named.values(), *table.id_columns()}
        steps = [place for place in range(len(table.header)) if place not in others]
        _require_no_doubt(table, steps)
    else:
        steps = _chosen(table, options.columns)
        for option, column in named.items():
            if column in steps:
                raise ValueError(f"--columns includes the {option} column {table.header[column]!r}")

    rows = []
    for line, cells in table.rows:
        row = [cells[place] if place < len(cells) else "" for place in steps]
        while row and not row[-1]:
            row.pop()
        if not row:
            raise ValueError(f"line {line} has no symbol in the columns of the time steps")
        rows.append(row)
    ids = [column for column in ids if column not in steps]
    names = table.values(ids[0]) if ids else [str(place + 1) for place in range(len(rows))]
    description = f"a wide table, columns {table.header[steps[0]]} to {table.header[steps[-1]]}"
    return Records(
        rows, names, description, table.weights(options.weight) if options.weight else None
    )


def _chosen(table: Table, columns: str | Sequence[str]) -> list[int]:
    """Names and FIRST:LAST ranges. A title may itself hold colons or commas."""
    if isinstance(columns, str):
        columns = [columns] if table.find(columns) or _span(table, columns) else columns.split(",")
    steps = []
    for part in map(str, columns):
        if ":" in part and not table.find(part) and not _span(table, part):
            for end in part.split(":", 1):
                table.column(end, "columns")
        steps += _span(table, part) or [table.column(part, "columns")]
    if not steps or len(set(steps)) < len(steps):
        raise ValueError("--columns must name one column or more, each only once")
    return steps


def _span(table: Table, text: str) -> list[int]:
    for colon in re.finditer(":", "" if table.find(text) else text):
        ends = text[: colon.start()], text[colon.end() :]
        if all(ends) and all(map(table.find, ends)):
            first, last = (table.column(end, "columns") for end in ends)
            if first > last:
                raise ValueError(f"--columns: {ends[0]!r} comes after {ends[1]!r} in the file")
            return list(range(first, last + 1))
    return []


def _require_no_doubt(table: Table, steps: list[int]) -> None:
    """Time steps have titles of one numbered pattern, and share their symbols."""
    if len(steps) < 2:
        raise ValueError(
            f"the header {table.listing()} has too few columns for a wide table; pass --symbol "
            "COLUMN for one symbol in each row, or --format text for one sequence on each line"
        )
    values = {place: set(table.values(place)) for place in steps}
    in_columns = Counter(value for column in values.values() for value in column - {""})
    titles = [table.header[place] for place in steps]
    patterns = [_COUNTER.sub("#", title.lower()) for title in titles]
    is_numbered = len(set(patterns)) == 1 and "#" in patterns[0] and len(set(titles)) == len(titles)
    like_symbols = sum(title in in_columns for title in titles) > len(titles) / 2
    if table.header_line and like_symbols and not (is_numbered and _counts_up(titles)):
        raise ValueError(
            f"line {table.header_line} looks like data, not a header; pass --no-header, or name "
            "the time steps with --columns"
        )
    if not is_numbered:
        runs = [
            list(run)
            for _, run in groupby(zip(patterns, titles, strict=True), key=lambda pair: pair[0])
        ]
        longest = max(runs, key=len)
        example = f"{longest[0][1]}:{longest[-1][1]}" if len(longest) > 1 else "FIRST:LAST"
        raise ValueError(
            f"the columns {table.listing()} may include ids or covariates; name the time steps, "
            f"as in --columns {example}, or for a long table name --id, --time and --symbol"
        )
    numbers = [re.findall(r"\d+", title) for title in titles]
    counters = [int(found[0]) for found in numbers if len(found) == 1]
    if patterns[0].count("#") == 1 and counters != sorted(counters):
        raise ValueError(
            f"the columns {table.listing()} are not in rising order; list them in order of time "
            "with --columns"
        )
    n_rows = len(table.rows)
    for place, column in values.items():
        own = sum(in_columns[value] == 1 for value in column)
        looks_like_id = len(column) == n_rows > 2 and own >= n_rows / 2
        if (
            "" not in column
            and n_rows > 1
            and (own == len(column) or looks_like_id)
            and (n_rows > 4 or place == steps[0])
        ):
            raise ValueError(
                f"column {table.header[place]!r} has values that the others lack, so it may be an "
                "id or a covariate; name the time steps with --columns FIRST:LAST"
            )


def _counts_up(titles: list[str]) -> bool:
    return (
        titles in ([str(first + place) for place in range(len(titles))] for first in (0, 1))
        and len(titles) > 3
    )
