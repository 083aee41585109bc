"""From each channel's sequences to coded data: padding is dropped, and holes are filled."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.common.errors import InputError, located
from vbhmm.data import keys, long, timeline
from vbhmm.data.cells import of_coded
from vbhmm.data.coded import COVARIATE_ROLES, Coded, Given, step_positions, steps_of
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.forms import Flat, only_counts
from vbhmm.data.numerals import BadCell
from vbhmm.data.options import NO_OPTIONS, Options
from vbhmm.data.timeline import Timeline


def in_channel(name: str) -> AbstractContextManager[None]:
    return located(f"channel {name!r}")


@contextmanager
def placing(data: Coded) -> Iterator[None]:
    """Say in which sequence a bad value stands."""
    try:
        yield
    except BadCell as error:
        raise InputError(f"{data.spelled_step(error.index)}: {error}") from None


def of_flats(
    parts: Mapping[str, Flat | Coded],
    kinds: Mapping[str, str],
    options: Options = NO_OPTIONS,
    padded: bool | None = None,
    are_channels: bool = True,
    has_holes: bool = True,
) -> tuple[Coded, str]:
    """Return the data, and a remark on their times. One part of symbols need not be a channel."""
    flats = [part for part in parts.values() if isinstance(part, Flat)]
    shapes = {n: part if isinstance(part, Coded) else _shape(part) for n, part in parts.items()}
    columns = {}
    for name, part in parts.items():
        with in_channel(name) if are_channels else nullcontext(), placing(shapes[name]):
            if isinstance(part, Coded):
                columns[name] = column_of(name, kinds[name], part)
            else:
                columns[name] = part.cells.column(name, kinds[name], options)
    ragged = {
        name: unpadded_lengths(~part.cells.is_empty(), part.lengths)
        for name, part in parts.items()
        if isinstance(part, Flat) and (part.is_table if padded is None else padded)
    }
    if ragged and len(set(map(len, shapes.values()))) == 1:
        # A sequence goes on for as long as any of its channels does.
        longest = np.max([ragged.get(name, own.lengths) for name, own in shapes.items()], axis=0)
        for name in ragged:
            own, lengths = shapes[name], np.minimum(longest, shapes[name].lengths)
            if not np.array_equal(lengths, own.lengths):
                columns[name], own.lengths = (
                    columns[name].take(steps_of(own.offsets, lengths)),
                    lengths,
                )
    first = next(iter(shapes.values()))
    for name, shape in shapes.items():
        with in_channel(name):
            require_aligned(shape, next(iter(shapes)), first)
    line, given, names = Timeline(first.lengths), Given(), None
    if flats:
        line, given, names = _timeline(_best_labelled(flats), first.lengths, has_holes)
    data = line.filled(list(columns.values()), given, are_channels)
    data.names = names or next((own.names for own in shapes.values() if own.names), None)
    if line.places is None:
        _inherit(data, [part for part in parts.values() if isinstance(part, Coded)], bool(flats))
    return data, line.remark


def _shape(flat: Flat) -> Coded:
    """Sequences of these lengths and names, with no steps yet."""
    shape = Coded.from_codes(np.empty(0, np.uint8), flat.lengths, None, ())
    if flat.rows is not None and not (hasattr(flat.rows, "nlevels") and only_counts(flat.rows)):
        shape.names = tuple(flat.rows)
    return shape


def unpadded_lengths(is_seen: Flags, lengths: Ints) -> Ints:
    """Up to the last step that is seen. A sequence of nothing but gaps keeps one, and its place."""
    ends = lengths.cumsum()
    if is_seen[ends - 1].all():
        return lengths
    return np.maximum.reduceat(step_positions(lengths) * is_seen, ends - lengths) + 1


def _best_labelled(flats: list[Flat]) -> Flat:
    def merit(flat: Flat) -> tuple[bool, ...]:
        labels = flat.steps if flat.columns is None else flat.columns
        has_own = labels is not None and not only_counts(labels)
        return has_own and keys.times_in(labels) is not None, has_own, labels is not None

    rows = next((flat.rows for flat in flats if flat.rows is not None), None)
    return (max(flats, key=merit) if len(flats) > 1 else flats[0])._replace(rows=rows)


def _timeline(
    flat: Flat, lengths: Ints, has_holes: bool
) -> tuple[Timeline, Given, tuple[object, ...] | None]:
    """With the times of `flat`, whose padding is no part of `lengths`, and any ids among them."""
    steps, given = flat.steps, Given(flat.rows is not None, flat.steps, flat.lengths, lengths)
    if flat.columns is not None:
        return timeline.by_title(flat.columns, lengths, has_holes), given, None
    if steps is None or only_counts(steps):
        return Timeline(lengths), given, None
    if len(steps) > lengths.sum():
        steps = steps[steps_of(flat.lengths.cumsum() - flat.lengths, lengths)]
    own = lengths if len(lengths) > 1 else None
    names, line, given = long.arranged(*keys.in_index(steps, long.members_of(own)), own, NO_OPTIONS)
    return line, given._replace(padded_lengths=flat.lengths), tuple(names) if names else None


def _inherit(data: Coded, parts: list[Coded], has_own_form: bool) -> None:
    """Channels that are sequences already bring their counts, groups, times and covariates."""
    if not parts:
        return
    weighted = [part.counts for part in parts if (part.counts != 1).any()]
    if any(not np.array_equal(each, weighted[0]) for each in weighted):
        raise InputError("the channels have different counts; pass them once, as `counts`")
    data.counts, data.groups = weighted[0] if weighted else data.counts, parts[0].groups
    if data.times is None and data.step_times is None:
        labelled = (part.times for part in parts if part.times is not None)
        data.times = next((times for times in labelled if len(times) >= data.lengths.max()), None)
        data.step_times = next((p.step_times for p in parts if p.step_times is not None), None)
    data.given = data.given if has_own_form else parts[0].given
    for role in COVARIATE_ROLES:
        setattr(data, role, getattr(parts[0], role))


def require_aligned(data: Coded, other_name: str, other: Coded) -> None:
    if len(data) != len(other):
        raise InputError(f"it has {len(data):,} sequences, but {other_name!r} has {len(other):,}")
    if data.names and other.names and data.names != other.names:
        one, two = next((a, b) for a, b in zip(data.names, other.names, strict=True) if a != b)
        raise InputError(
            f"it has sequence {one!r} where {other_name!r} has {two!r}; put them in one order"
        )
    if (differs := data.lengths != other.lengths).any():
        first = int(differs.argmax())
        raise InputError(
            f"{data.name_of(first)} has {data.lengths[first]:,} steps, but "
            f"{other.lengths[first]:,} in {other_name!r}; fill what is missing with gaps"
        )


def column_of(name: str, kind: str, data: Coded) -> Column:
    """Return plain symbols or a single channel as a channel of this kind, at each step."""
    cells = of_coded(data)
    if kind == CATEGORICAL and set(data.channels.values()) <= {CATEGORICAL}:
        labels, codes = cells.factors  # a declared alphabet stays whole, and in its order
        return Column(name, kind, tuple(labels[:-1]), codes.astype(np.intp))
    cells.are_integers = bool(data.channels) and data.columns[0].is_whole
    with placing(data):
        return cells.column(name, kind, NO_OPTIONS)


def as_channel(data: Coded, name: str, kind: str | None = None) -> Coded:
    """Return plain symbols or a single channel as a channel of this name."""
    kind = kind or next(iter(data.channels.values()), CATEGORICAL)
    return data.replace(columns=(column_of(name, kind, data).narrowed(),))
