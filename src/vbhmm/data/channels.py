"""Sequences with several variables a step, from what users hand over."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, spelling
from vbhmm.data import building, forms
from vbhmm.data.alignment import aligned_channels
from vbhmm.data.forms import Flat, familiar, flatten, is_pandas
from vbhmm.data.kinds import (
    UNNAMED,
    as_number,
    has_steps_in_rows,
    inferred_kind,
    is_declared_categorical,
    kinds_of,
    variables_of,
    width_of,
)
from vbhmm.data.outcomes import CATEGORICAL, GAUSSIAN, KINDS, Column, Outcomes, joined
from vbhmm.data.sequences import Sequences, as_symbols
from vbhmm.data.timeline import numbers_rows, only_counts

MAX_CHANNELS = 1000


def in_channel(name: str) -> AbstractContextManager[None]:
    return located(f"channel {name!r}")


def symbols_or_channels(
    data: Any,
    alphabet: Iterable[Hashable] | None,
    lengths: ArrayLike | None,
    padded: bool | None,
    rows_are_sequences: bool,
) -> Sequences:
    """The work of `Sequences(data)`."""
    if isinstance(data, Sequences) and data.channels and alphabet is None and lengths is None:
        return data.recoded(data.codes, data.alphabet)
    data, lengths = forms.stacked(familiar(data), lengths)
    forms.check_measurements([data])
    may_measure = alphabet is None and not isinstance(data, Sequences)
    if lengths is None:
        has_variables = may_measure and not rows_are_sequences and has_steps_in_rows(data)
    else:
        has_variables = may_measure and (width_of(data) or 0) > 1
    if has_variables:
        if lengths is not None:
            _require_rows(data, lengths)
        variables = variables_of(data)
        return from_channels(variables, kinds_of(variables), lengths=lengths)
    if is_pandas(data) and width_of(data) == 1 and lengths is not None:
        data = data.iloc[:, 0]
    flat = flatten(data, lengths)
    if may_measure and not is_declared_categorical(data) and inferred_kind(flat.values) == GAUSSIAN:
        name = data.name if is_pandas(data) and data.ndim == 1 else None
        name = name if name and isinstance(name, str) else UNNAMED
        return from_channels({name: flat}, GAUSSIAN, padded=padded)
    found = building.coded(flat, alphabet)
    if not found.alphabet:
        raise InputError("the alphabet is empty: there is no symbol to model")
    if flat.is_table if padded is None else padded:
        is_seen = found.codes < len(found.alphabet)
        found = building.shortened(found, building.unpadded_lengths(is_seen, found))
    building.put_on_timeline(found, flat)
    return found


def _require_rows(table: Any, lengths: ArrayLike) -> None:
    """That `lengths` counts those of the table."""
    if not hasattr(table, "shape") and np.size(lengths) == len(table):
        raise InputError("lengths goes with one flat sequence, not with a list of sequences")
    forms.checked_lengths(lengths, len(table))


def from_channels(
    channels: Any,
    kinds: Mapping[str, str] | str | None = None,
    counts: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
    names: Any = None,
    padded: bool | None = None,
) -> Sequences:
    given = _by_name(channels)
    kind_of, parts, flats = _kinds(list(given), kinds), {}, {}
    for name, value in aligned_channels(given, may_grow=lengths is None).items():
        with in_channel(name):
            if isinstance(value, Sequences):
                parts[name] = value
                kind_of.setdefault(name, next(iter(value.channels.values()), CATEGORICAL))
                continue
            flat = flats[name] = value if isinstance(value, Flat) else flatten(value, lengths)
            if name not in kind_of:
                is_declared = is_declared_categorical(value)
                kind_of[name] = CATEGORICAL if is_declared else inferred_kind(flat.values)
            parts[name] = _uncoded(flat) if kind_of[name] != CATEGORICAL else building.coded(flat)
    if ragged := [n for n, flat in flats.items() if (flat.is_table if padded is None else padded)]:
        parts |= _without_padding(parts, ragged)
    columns = []
    for name, part in parts.items():
        with in_channel(name):
            require_aligned(part, *next(iter(parts.items())))
            columns.append(column_of(name, kind_of[name], part))
    data = _joined(columns, list(parts.values()), with_counts=counts is None)
    if flats:
        building.put_on_timeline(data, _best_labelled(list(flats.values())))
    building.weigh_and_name(data, counts, names)
    return data


def _by_name(channels: Any) -> dict[str, Any]:
    channels = familiar(channels)
    if len(getattr(channels, "shape", ())) == 2 and channels.shape[1] <= MAX_CHANNELS:
        channels = variables_of(channels)
    if not hasattr(channels, "items") or not (given := dict(channels.items())):
        raise InputError("channels must be a dict from each channel's name to its sequences")
    if len(given) > MAX_CHANNELS:
        raise InputError(f"there are {len(given):,} channels; the limit is {MAX_CHANNELS:,}")
    given = {name: familiar(value) for name, value in given.items()}
    raw = [value for value in given.values() if not isinstance(value, Sequences | Flat)]
    forms.check_measurements(raw)
    forms.check_steps(max(map(forms.n_values, raw), default=0))
    return given


def _uncoded(flat: Flat) -> Sequences:
    """For a channel of numbers. In an array, each step is an outcome of its own for now."""
    if not isinstance(flat.values, np.ndarray):
        return building.coded(flat)
    steps = np.arange(len(flat.values), dtype=np.uint32)
    outcomes = Outcomes([Column(UNNAMED, GAUSSIAN, (), flat.values.astype(float, copy=False))])
    return building.named(Sequences.from_codes(steps, flat.lengths, None, outcomes), flat)


def _without_padding(parts: dict[str, Sequences], ragged: list[str]) -> dict[str, Sequences]:
    """A sequence goes on for as long as any of its channels does."""
    if len(set(map(len, parts.values()))) > 1:
        return {}
    ends = [part.lengths for name, part in parts.items() if name not in ragged]
    for part in map(parts.__getitem__, ragged):
        is_gap = part.codes == len(part.alphabet)
        if part.channels:
            is_gap = part.alphabet.columns[0].with_blank().is_gap[part.codes]
        ends.append(building.unpadded_lengths(~is_gap, part))
    longest = np.max(ends, axis=0)
    return {n: building.shortened(parts[n], np.minimum(longest, parts[n].lengths)) for n in ragged}


def _joined(columns: list[Column], parts: list[Sequences], with_counts: bool) -> Sequences:
    weighted = [part.counts for part in parts if with_counts and (part.counts != 1).any()]
    if any(not np.array_equal(each, weighted[0]) for each in weighted):
        raise InputError("the channels have different counts; pass them once, as `counts`")
    (codes, outcomes), first = joined(columns), parts[0]
    data = Sequences.from_codes(codes, first.lengths, weighted[0] if weighted else None, outcomes)
    data.names, data.groups = next((p.names for p in parts if p.names), None), first.groups
    labelled = (part.times for part in parts if part.times is not None)
    data.times = next((times for times in labelled if len(times) >= first.lengths.max()), None)
    data.step_times = next((p.step_times for p in parts if p.step_times is not None), None)
    data.given = first.given
    data.take_covariates(first)
    return data


def _best_labelled(flats: list[Flat]) -> Flat:
    def merit(flat: Flat) -> tuple[bool, ...]:
        labels = flat.steps if flat.columns is None else flat.columns
        has_own = labels is not None and not only_counts(labels)
        return has_own and not numbers_rows(labels), has_own, labels is not None

    rows = next((flat.rows for flat in flats if flat.rows is not None), None)
    return max(flats, key=merit)._replace(rows=rows)


def require_aligned(data: Sequences, other_name: str, other: Sequences) -> None:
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


def _kinds(names: list[Any], kinds: Mapping[str, str] | str | None) -> dict[str, str]:
    """Those that are given."""
    if odd := [name for name in names if not isinstance(name, str) or not name]:
        raise InputError(f"a channel's name must be text, not {odd[0]!r}")
    kinds = dict.fromkeys(names, kinds) if isinstance(kinds, str) else kinds
    if not isinstance(kinds := {} if kinds is None else kinds, Mapping):
        raise InputError(f"kinds must be one kind, or a dict such as {{{names[0]!r}: 'gaussian'}}")
    for name, kind in kinds.items():
        if name not in names:
            raise InputError(f"kinds names {name!r}, but the channels are {listed(names)}")
        if str(kind).strip().lower() not in KINDS:
            raise InputError(
                f"the kind of {name!r} must be one of {listed(list(KINDS))}, not {kind!r}"
            )
    return {name: kind.strip().lower() for name, kind in kinds.items()}


def column_of(name: str, kind: str, data: Sequences) -> Column:
    """At each step, from plain symbols or a single channel."""
    if len(data.channels) > 1:
        raise InputError("it has channels of its own")
    if data.channels and CATEGORICAL in (kind, *data.channels.values()):
        data = as_symbols(data)
    if kind == CATEGORICAL:
        return Column(name, kind, data.alphabet, data.codes.astype(np.intp))
    if data.channels:
        numbers = data.alphabet.columns[0].with_blank().values
        is_gap = np.isnan(numbers)
    else:
        numbers = np.array([*map(as_number, data.alphabet), np.nan])
        is_gap = np.arange(len(numbers)) == len(data.alphabet)
    support = KINDS[kind]
    if not (is_valid := (support.holds(numbers) | is_gap)[data.codes]).all():
        code = data.codes[step := int(is_valid.argmin())]
        shown = spelling(numbers[code]) if data.channels else repr(data.alphabet[code])
        raise InputError(f"{data.place_of(step)}: {shown} is not {support.description}")
    return Column(name, kind, (), numbers[data.codes])


def without_empty_channels(data: Sequences) -> Sequences:
    """Without those in which every sequence that counts has only gaps, unless that is all."""
    if not data.channels:
        return data
    is_used = np.zeros(len(data.alphabet) + 1, dtype=bool)
    is_used[data.codes[np.repeat(data.counts > 0, data.lengths)]] = True
    kept = [each for each in data.alphabet.columns if (is_used[:-1] & ~each.is_gap).any()]
    if len(kept) in (0, len(data.channels)):
        return data
    return data.recoded(*joined([column.with_blank().take(data.codes) for column in kept]))
