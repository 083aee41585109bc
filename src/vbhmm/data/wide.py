"""Wide tables: a row for each sequence and a column for each time step."""

import re
from collections.abc import Collection
from itertools import groupby

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.data import building, footers, groups, kinds
from vbhmm.data.cells import Cells
from vbhmm.data.coded import step_positions
from vbhmm.data.columns import CATEGORICAL
from vbhmm.data.grid import regular_grid
from vbhmm.data.header import UNNAMED, are_numbered, counts_up, name_times, pattern_of
from vbhmm.data.layout import MADE_UP
from vbhmm.data.long import Reading, check_sequences
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Options
from vbhmm.data.table import Table

_FEWEST_TO_COUNT_FROM_ONE = 4  # titles; a first row of data may well be 1, 2, 3
_FEWEST_TO_STAND_OUT = 5  # rows; in fewer, any column may have values of its own by chance


def read(
    table: Table,
    options: Options,
    known: Collection[object] | None = None,
    kind: str | None = None,
    padded: bool | None = None,
    is_said: bool = False,
) -> Reading:
    """`known` are the symbols of a model, and the data tell the kind if it is None. `is_said`
    means that the caller vouches for every column but the ids."""
    header = table.header
    if unused := options.given("time", "symbol", "date_order", "known"):
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} is for long tables, but this one is read as wide")
    if options.covariate_kinds():
        raise InputError("covariates are columns of a long table, but this one is read as wide")
    check_sequences(len(table), "rows")
    steps = _steps(table, options, is_said)
    flat = table.block(steps)
    kind = kind or kinds.of(flat.cells, options, "" if table.has_titles else None)
    cells = flat.cells.cleared(kind, options, known or ())
    position = step_positions(flat.lengths)
    if options.columns is None and not is_said:
        _require_steps_in_titles(table, steps, cells, known is not None, kind != CATEGORICAL)
        is_made_up = MADE_UP.fullmatch(pattern_of(header[steps[0]]))
        if kind == CATEGORICAL and is_made_up and known is None:
            _require_shared_symbols(table, steps, cells, position)
    n_filled = np.add.reduceat(~cells.is_empty(), flat.lengths.cumsum() - flat.lengths, dtype=int)
    footers.mention_no_symbols(table, np.flatnonzero(n_filled == 0))
    # A column that --columns leaves out is no hole.
    has_holes = steps == list(range(steps[0], steps[-1] + 1)) and not options.verbatim
    data, remark = building.of_flats(
        {UNNAMED: flat._replace(cells=cells)}, {UNNAMED: kind}, options, padded, False, has_holes
    )
    ids = [header.column(options.id, "id")] if options.id else header.id_columns()
    if ids := [p for p in ids if p not in steps and (p >= table.n_index or data.names is None)]:
        labels, codes = table.cells(ids[0]).factors
        bare = [label.strip() if isinstance(label, str) else label for label in labels]
        data.set_names(map(bare.__getitem__, codes.tolist()))
    elif names := table.default_names(len(table)):
        data.set_names(names)
    if options.weight:
        data.set_counts(table.weights(options))
    if options.has_own_groups:
        labels, of_row = groups.by_row(table, options)
        data.groups = tuple(labels[code] for code in of_row.tolist())
    description = f"a wide table, columns {header[steps[0]]} to {header[steps[-1]]}"
    return Reading(data, description + remark, is_wide=True)


def _steps(table: Table, options: Options, is_said: bool) -> list[int]:
    header = table.header
    named = {header.column(getattr(options, r), r): r for r in options.given("id", "weight")}
    named |= dict.fromkeys(groups.group_columns(header, options), "group")
    if options.columns is not None:
        steps = header.chosen(options.columns)
        for place in named.keys() & steps:
            raise InputError(f"--columns includes the {named[place]} column {header[place]!r}")
        return steps
    others = {*named, *header.id_columns(), *header.remark_columns(), *range(table.n_index)}
    steps = [place for place in range(len(header)) if place not in others]
    titles = [header[place] for place in steps]
    if table.header_line and titles and all(map(is_number, titles)):
        # Whole numbers may be titles, and so may others if the sequences have names.
        has_fraction = not all(title.isdecimal() for title in titles)
        if len(steps) == len(header) and (has_fraction or len(steps) < 2):
            raise _no_header(table)
    if len(steps) < 2 - is_said:
        raise InputError(
            f"the header {header.listing()} has too few columns for a wide table; pass "
            "--symbol COLUMN for one symbol in each row, or --format text for one sequence on "
            "each line"
        )
    return steps


def _held(cells: Cells, position: Ints) -> tuple[Ints, Ints]:
    """Each label that a column holds, once: the column, and the label's code."""
    labels, codes = cells.factors
    is_filled = ~cells.is_empty()
    return np.divmod(np.unique(position[is_filled] * len(labels) + codes[is_filled]), len(labels))


def _no_header(table: Table) -> InputError:
    return InputError(
        f"line {table.header_line} looks like data, not a header; pass --no-header, or name the "
        "time steps with --columns, or a long table's symbols with --symbol"
    )


def _require_steps_in_titles(
    table: Table, steps: list[int], cells: Cells, are_checked: bool, are_measured: bool
) -> None:
    """Time steps have titles of one numbered pattern, in rising order. Any titles will do if the
    cells `are_checked` against a model's symbols."""
    titles, listing = [table.header[place] for place in steps], table.header.listing()
    symbols = set(cells.factors[0] if table.header_line else ())
    if (
        table.header_line
        and are_measured
        and len(steps) == len(table.header)
        and _are_values(titles)
    ):
        raise _no_header(table)
    if sum(title in symbols for title in titles) > len(titles) / 2:
        is_counted = counts_up(titles) and (
            titles[0] == "0" or len(titles) >= _FEWEST_TO_COUNT_FROM_ONE
        )
        has_id = len(steps) < len(table.header) and are_numbered(titles)
        if not (has_id or is_counted):
            raise _no_header(table)
        if not has_id:
            warn(f"line {table.header_line} is read as the header; if it is data, pass --no-header")
    if not are_numbered(titles):
        longest = max((list(run) for _, run in groupby(titles, key=pattern_of)), key=len)
        if are_checked and len(longest) == 1:
            return
        first, *_, last = longest if len(longest) > 1 else titles
        raise InputError(
            f"the columns {listing} may include ids or covariates; name the time steps, as in "
            f"--columns {first}:{last}, or for a long table name --id, --time and --symbol or "
            "--channels"
        )
    counters = [
        int(found[0][:18]) for title in titles if len(found := re.findall(r"\d+", title)) == 1
    ]
    is_signed = any(title.startswith(("-", "−")) for title in titles)
    if pattern_of(titles[0]).count("#") == 1 and counters != sorted(counters) and not is_signed:
        raise InputError(
            f"the columns {listing} are not in rising order; list them in order of time "
            "with --columns"
        )


def _are_values(titles: list[str]) -> bool:
    """Whether they are numbers that rise in no even steps, and are no years."""
    if not all(title.isdecimal() for title in titles) or name_times(titles):
        return False
    return regular_grid(np.array(list(map(float, titles))), np.array([len(titles)])) is None


def _require_shared_symbols(table: Table, steps: list[int], cells: Cells, position: Ints) -> None:
    """A column without gaps whose values no other has is likelier an id or a covariate."""
    n_rows, (columns, codes) = len(table), _held(cells, position)
    filled = np.bincount(position[~cells.is_empty()], minlength=len(steps))
    distinct = np.bincount(columns, minlength=len(steps))
    own = np.bincount(columns, np.bincount(codes)[codes] == 1, len(steps))
    looks_like_id = (distinct == n_rows) & (n_rows > 2) & (own >= n_rows / 2)
    stands_out = (filled == n_rows) & (n_rows > 1) & ((own == distinct) | looks_like_id)
    stands_out[1:] &= n_rows >= _FEWEST_TO_STAND_OUT
    if stands_out.any():
        raise InputError(
            f"column {table.header[steps[stands_out.argmax()]]!r} has values that the others lack, "
            "so it may be an id or a covariate; name the time steps with --columns FIRST:LAST"
        )
