"""What each column of a long table is for: by the options, by its title, or by what it holds."""

from shlex import quote
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.data import keys, kinds, times
from vbhmm.data.columns import CATEGORICAL, KINDS
from vbhmm.data.course import Course
from vbhmm.data.grid import nearly_all
from vbhmm.data.groups import group_columns
from vbhmm.data.header import TIME_WORD, Header
from vbhmm.data.keys import Keys
from vbhmm.data.options import Options
from vbhmm.data.table import Table

_FEWEST_TO_LABEL = 20  # rows; in fewer, symbols may all differ by chance
_FEWEST_IDS = 4  # fewer blocks may well be the spells of a channel


class Roles(NamedTuple):
    keys: Keys
    observed: dict[str, int]  # the columns to model, by their names
    kinds: dict[str, str]
    are_channels: bool  # otherwise the one column may be plain symbols


def of(table: Table, options: Options, kind: str | None, member: Ints | None) -> Roles:
    """`kind` is that of the observations, if it is settled, and `member` is each row's sequence,
    if that is given."""
    header = table.header
    if options.columns is not None:
        raise InputError("--columns is for wide tables; a long one takes --id, --time and --symbol")
    named = options.channel_kinds()
    observed = {name: _channel(header, name) for name in named}
    if not (observed or options.symbol or header.find("symbol")):
        observed = {header[p].removeprefix("channel "): p for p in header.our_channels()}
    are_channels = bool(observed)
    beside = _beside(header, options)
    if options.symbol and not observed:
        observed = {header[place]: place for place in [header.column(options.symbol, "symbol")]}
    free = [p for p in range(len(header)) if p not in (*beside, *observed.values())]
    titled = [] if observed else _titled(table, options, free)
    may_be_keys = [place for place in free if place not in titled]
    if member is not None and not table.has_titles:  # hmmlearn's X has nothing but channels
        may_be_keys = list(range(table.n_index))
    found = keys.of(table, options, may_be_keys, member, is_open=not (observed or titled))
    _require_different([*found, *observed.values(), *beside], options)
    spare = [p for p in free if p not in found and p >= table.n_index and header[p]]
    spare = [p for p in spare if p not in header.remark_columns()] or spare
    spare = [] if header.is_ours else spare
    is_sure = found.id is not None or found.time is not None or kind or len(spare) < 2
    if titled and (is_sure or options.format) and (member is None or kind):
        observed = {header[titled[0]]: titled[0]}
    if observed:
        _mention_spare(
            table, options, found, [p for p in spare if p not in observed.values()], titled
        )
    else:
        observed = _all_of(table, spare, kind)
    if options.symbol or (not are_channels and [*map(str.lower, observed)] == ["symbol"]):
        kind = kind or CATEGORICAL
    settled = {}
    for name, place in observed.items():
        with table.placing(place):
            own = named.get(name) or kind
            title = header[place] if table.has_titles else None
            settled[name] = own or kinds.of(table.cells(place), options, title)
    if len(observed) > 1 and not are_channels and member is None:
        _require_observations(table, found, observed, settled, options)
    return Roles(found, observed, settled, are_channels or len(observed) > 1)


def _channel(header: Header, name: str) -> int:
    if header.is_ours and (renamed := header.find(f"channel {name}")):
        return renamed[0]  # its own name is one of our titles
    try:
        return header.column(name, "channels")
    except InputError as error:
        other = ". To read a column of another name as this channel, pass --symbol COLUMN"
        advice = f". The kinds are {', '.join(KINDS)}" if ":" in name else other
        raise InputError(f"{error}{advice}") from None


def _beside(header: Header, options: Options) -> list[int]:
    """The columns that the options name beside the observations, each once."""
    places = [header.column(getattr(options, r), r) for r in options.given("known", "weight")]
    for role, covariates in options.covariate_kinds().items():
        places += [header.column(name, role.replace("_", "-")) for name in covariates]
    return list(dict.fromkeys([*places, *group_columns(header, options)]))


def _require_different(places: list[int | None], options: Options) -> None:
    used = [place for place in places if place is not None]
    if len(set(used)) < len(used) and not (options.weight or options.covariate_kinds()):
        raise InputError(
            "--id, --time, --symbol, --channels, --group and --known must name different columns"
        )


def _titled(table: Table, options: Options, free: list[int]) -> list[int]:
    """The column whose title says that it holds the observations."""
    named = [
        p for role in options.given("id", "time") for p in table.header.find(getattr(options, role))
    ]
    others = [p for p in range(len(table.header)) if p not in free or p < table.n_index]
    if len(found := table.header.usual_for("symbol", [*others, *named])) > 1:
        raise InputError("several columns could be the symbol; name one with --symbol")
    return found


def _all_of(table: Table, spare: list[int], kind: str | None) -> dict[str, int]:
    header = table.header
    if not spare or (kind and len(spare) > 1):
        raise InputError(
            "name the column of symbols with --symbol, or those of numbers with --channels; the "
            f"header is {header.listing()}"
        )
    return dict(zip(header.distinct_titles(spare), spare, strict=True))


def _require_observations(
    table: Table, found: Keys, observed: dict[str, int], settled: dict[str, str], options: Options
) -> None:
    """Refuse to make a channel of a column that describes the rows or the sequences."""
    member = None if found.id is None else keys.numbered(table.cells(found.id))
    doubts = {
        name: doubt
        for name, place in observed.items()
        if (doubt := _doubt(table, place, settled[name], member, options))
    }
    if doubts:
        name, doubt = next(iter(doubts.items()))
        others = ",".join(title for title in observed if title not in doubts) or "A,B"
        raise InputError(
            f"the column {name!r} {doubt}. Say which columns to model, as in --channels "
            f"{quote(others)}, and name any --id and --time; the header is {table.header.listing()}"
        )


def _doubt(table: Table, place: int, kind: str, member: Ints | None, options: Options) -> str:
    """Return what speaks against this column as a channel, if anything does."""
    cells, title = table.cells(place), table.header[place].lower()
    is_calendar = TIME_WORD.search(title) and kind == CATEGORICAL and cells.holds_numbers(options)
    if is_calendar or title == "year" or times.holds_dates(cells):
        return "seems to hold times, but does not tell the rows apart"
    if place in table.header.id_columns():
        return "seems to label the rows"
    if len(cells) < _FEWEST_TO_LABEL and member is None:
        return ""
    if kind != CATEGORICAL and _counts_up(cells.numbers(options)):
        return "advances in equal steps, as a clock or a counter does"
    if kind != CATEGORICAL and member is None and (cells.numbers(options)[:1000] % 1 > 0).any():
        return ""
    own = keys.numbered(cells)
    n_values, is_large = own.max() + 1, len(own) >= _FEWEST_TO_LABEL
    if kind == CATEGORICAL and is_large and 2 * n_values > len(own):
        return "seems to label the rows"
    if kind == CATEGORICAL and is_large and 0.8 < cells.is_empty().mean() < 1:
        return "is nearly empty, as a column of remarks is"
    if member is None:
        is_id = (
            _FEWEST_IDS <= n_values <= len(own) / 2
            and np.count_nonzero(np.diff(own)) <= n_values + 1
        )
        return "has its values in blocks, as an id has" * bool(is_id)
    moves = Course(own, member)
    is_constant = (moves.rises | moves.falls).sum() <= 2 * is_large
    is_shown = n_values > 1 and len(own) > 2 * member.max() + 2
    return "is the same throughout each sequence, as a group is" * bool(is_constant and is_shown)


def _counts_up(numbers: Floats) -> bool:
    moves = np.diff(numbers[np.isfinite(numbers)])
    return bool(len(moves) and (usual := np.median(moves)) and nearly_all(moves == usual))


def _mention_spare(
    table: Table, options: Options, found: Keys, spare: list[int], titled: list[int]
) -> None:
    """Note a column that is not read, if it could be the id or the time that is lacking, or holds
    numbers that only a title has left out."""
    header = table.header
    if numeric := [header[p] for p in spare if titled and table.cells(p).holds_numbers(options)]:
        warn(f"{header[titled[0]]!r} is read, and not {listed(numeric)}; --channels names several")
    for place in spare if found.id is None and options.id is None else []:
        own = keys.numbered(table.cells(place))
        n_blocks = np.count_nonzero(np.diff(own)) + 1
        has_ties = found.time is None or keys.numbered(table.cells(found.time)).max() < len(own) / 2
        if 1 < n_blocks == own.max() + 1 <= len(own) / 2 and has_ties:
            warn(f"no column is read as the id; if {header[place]!r} is, pass --id")
            break
