"""Parameters that a user holds fixed."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import by_label, listed
from vbhmm.data.building import in_channel
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts

_ROW_SUM_TOLERANCE = 1e-6  # as for an `HMM`
NOTHING = np.full((1, 1), np.nan)  # stands for a table of any shape in which nothing is fixed


class Fixed(NamedTuple):
    """Values as in a fitted model's tables, with NaN where they are learned.

    They are for the states of one cluster, and apply to each; or for those of all the clusters.
    """

    start: Floats
    transition: Floats
    emission: list[Floats]  # for each channel, or for the one kind of symbol

    @classmethod
    def nothing(cls, emissions: Emissions, n_states: int) -> "Fixed":
        shapes = [(n_states, len(each.parameters)) for each in emissions.families]
        start, transition, *emission = (
            np.full(shape, np.nan) for shape in (n_states, (n_states, n_states), *shapes)
        )
        return cls(start, transition, emission)

    def as_argument(self, emissions: Emissions) -> dict[str, Any]:
        """With JSON values, and in the order of the model's symbols."""

        def plain(values: Floats) -> Any:
            return np.where(np.isnan(values), np.array(None), values).tolist()

        emission: Any = list(map(plain, self.emission))
        if emissions.channels:
            emission = [{f.name: own for f, own in zip(emissions.families, emission, strict=True)}]
        parts = plain(self.start), plain(self.transition), emission[0]
        return dict(zip(Counts._fields, parts, strict=True))

    def require_support(self, emissions: Emissions, data: Sequences) -> None:
        """Refuse a number that the fixed values rule out in every state."""
        if not emissions.channels:
            return
        columns, _ = emissions.distinct_rows(data)
        for family, table, column in zip(emissions.families, self.emission, columns, strict=True):
            if (is_out := np.all(family.rules_out(table, column), axis=0)).any():
                with in_channel(family.name):
                    value = column.values[is_out.argmax()]
                    raise InputError(f"with the fixed values, no state can emit {value:g}")


def by_cluster(fixed: Fixed | None, sizes: Sequence[int]) -> list[Fixed | None]:
    """Return what is fixed in each cluster. A start of all of them leaves their shares open."""
    if fixed is None or set(sizes) == {len(fixed.start)}:
        return [fixed] * len(sizes)
    cluster, found = np.repeat(np.arange(len(sizes)), sizes), list[Fixed | None]()
    if (fixed.transition[cluster[:, None] != cluster] > 0).any():
        raise InputError("fixed transition has a move from one cluster to another")
    if np.isnan(fixed.start).any() and not np.isnan(fixed.start).all():
        raise InputError("a fixed start for the states of all clusters can have no None")
    for number, size in enumerate(sizes):
        at, name = cluster == number, f"transition of cluster {number}"
        if (total := fixed.start[at].sum()) == 0:
            raise InputError(f"fixed start leaves no first state to cluster {number}")
        moves = _probabilities(name, fixed.transition[np.ix_(at, at)], (size, size), None, None)
        found.append(Fixed(fixed.start[at] / total, moves, [each[at] for each in fixed.emission]))
    return found


def left_over(probabilities: Floats) -> Floats:
    """Return what the fixed entries of each row leave to the others."""
    return np.maximum(1 - np.nansum(probabilities, axis=-1, keepdims=True), 0.0)


def parse_fixed(fixed: Any, emissions: Emissions, sizes: Sequence[int]) -> Fixed | None:
    """`sizes` are those of the clusters that are known beforehand, or one for all."""
    if fixed is None:
        return None
    if not isinstance(fixed, Mapping) or not set(fixed) <= set(Counts._fields):
        raise InputError(f"fixed must be a dict with some of the keys {listed(Counts._fields)}")
    if not sizes:
        raise InputError("fixed parameters need n_states")
    given = fixed.get("emission")
    emitted = given.values() if emissions.channels and isinstance(given, Mapping) else [given]
    tables = fixed.get("start"), fixed.get("transition"), *emitted
    n_rows = [
        len(each) for each in tables if isinstance(each, Sized) and getattr(each, "ndim", 1) > 0
    ]
    n_states = sum(sizes) if sum(sizes) in n_rows or len(set(sizes)) > 1 else sizes[0]
    start = _probabilities("start", fixed.get("start"), (n_states,), None)
    transition = _probabilities("transition", fixed.get("transition"), (n_states,) * 2, None, None)
    names = [each.name for each in emissions.families if each.name]
    if not names:
        given = {"": given}
    elif not isinstance(given := {} if given is None else given, Mapping) or set(given) - {*names}:
        raise InputError(f"fixed emission must be a dict with some of the keys {listed(names)}")
    emission = []
    for channel in emissions.families:
        name = f"emission of {channel.name!r}" if names else "emission"
        read, labels = _probabilities if channel.symbols else _array, channel.parameters
        emission.append(read(name, given.get(channel.name), (n_states, len(labels)), None, labels))
    return Fixed(start, transition, emission)


def _array(name: str, value: Any, shape: tuple[int, ...], *axes: Sequence[Any] | None) -> Floats:
    if value is None:
        return np.full(shape, np.nan)
    value = by_label(f"fixed {name}", value, *axes)
    try:
        if isinstance(value, list | tuple) and len(shape) == 2:  # None may stand for a whole row
            value = [np.full(shape[1], np.nan) if row is None else np.ravel(row) for row in value]
        array = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"fixed {name} must be numbers or None, in rows of equal length") from None
    if array.shape != shape and (*array.shape, 1) != shape:
        raise InputError(f"fixed {name} must have shape {shape}, not {array.shape}")
    if np.isinf(array).any():
        raise InputError(f"fixed {name} must be finite")
    return array.reshape(shape)


def _probabilities(name: str, value: Any, shape: tuple[int, ...], *axes: Any) -> Floats:
    rows = np.atleast_2d(_array(name, value, shape, *axes))
    if (rows < 0).any():
        raise InputError(f"fixed {name} must not be negative")
    totals = np.nansum(rows, axis=1)
    is_full = np.abs(totals - 1) <= _ROW_SUM_TOLERANCE
    if (is_wrong := ~is_full & ((totals > 1) | ~np.isnan(rows).any(axis=1))).any():
        row = f"row {is_wrong.argmax()} of " * (len(shape) - 1)
        raise InputError(f"{row}fixed {name} sums to {totals[is_wrong][0]:.8g}, not 1")
    rows[is_full] = np.nan_to_num(rows[is_full]) / totals[is_full, None]
    return rows.reshape(shape)
