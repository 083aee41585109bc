"""Match pandas objects to each other by label.

Objects go by position only where labels cannot be meant: they are no times and have none in
common, or one has the default index and the other labels that are not its numbers.
"""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any

from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import positions
from vbhmm.data.forms import is_pandas, is_series_of_steps, only_counts
from vbhmm.data.keys import times_in


def for_each(what: str, value: Any, labels: Sequence[Hashable] | None) -> Any:
    """The rows of a pandas object for the sequences with these labels; anything else as it is."""
    if labels is None or not is_pandas(value) or (own := list(value.index)) == list(labels):
        return value
    found = positions(labels, own)
    if min(found) >= 0:
        if not value.index.is_unique:
            twice = value.index[value.index.duplicated()].tolist()[0]
            raise InputError(f"{what} has the label {twice!r} twice")
        return value.take(found)
    is_default = only_counts(value.index) or list(labels) == list(range(len(labels)))
    if max(found) < 0 or (is_default and len(own) == len(labels)):
        return value
    raise InputError(
        f"{what} has nothing for sequence {labels[found.index(-1)]!r}; pass an array to go by "
        "position"
    )


def go_by_label(one: Any, other: Any) -> bool:
    """Whether two indexes differ in a way that their labels settle."""
    if one.equals(other) or one.nlevels != other.nlevels:
        return False
    for counting, rest in ((one, other), (other, one)):
        if only_counts(counting):
            return bool(rest.isin(counting).all()) and not only_counts(rest)
    return bool(one.isin(other).any())


def reindexed(value: Any, labels: Any, axis: int = 0) -> Any:
    """With gaps where it has no value."""
    if not (own := value.axes[axis]).is_unique:
        twice = own[own.duplicated()].tolist()[0]
        raise InputError(f"it has the label {twice!r} twice, so it cannot be matched by label")
    if value.ndim == 1 and value.dtype.kind in "iu":
        value = value.convert_dtypes()  # or a gap would make floats of them
    return value.reindex(labels, axis=axis)


def aligned_channels(given: dict[str, Any], may_grow: bool) -> dict[str, Any]:
    """On the union of their labels. Without `may_grow`, on those of the first."""
    if not any(is_pandas(each) or _is_list_of_series(each) for each in given.values()):
        return given
    of_steps = {name: each for name, each in given.items() if is_series_of_steps(each)}
    of_rows = {n: each for n, each in given.items() if is_pandas(each) and n not in of_steps}
    of_rows = _on_one_axis(of_rows, 0, is_time=False)
    tables = {name: each for name, each in of_rows.items() if each.ndim == 2}
    aligned = given | of_rows | _on_one_axis(tables, 1) | _on_one_axis(of_steps, 0, may_grow)
    lists = {name: each for name, each in given.items() if _is_list_of_series(each)}
    if len(lists) > 1 and len(set(map(len, lists.values()))) == 1:
        sequences = (
            dict(zip(lists, own, strict=True)) for own in zip(*lists.values(), strict=True)
        )
        rows = [_on_one_axis(each, 0) for each in sequences]
        aligned |= {name: [row[name] for row in rows] for name in lists}
    return aligned


def _is_list_of_series(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(is_series_of_steps, value))


def _on_one_axis(
    given: dict[str, Any], axis: int, may_grow: bool = True, is_time: bool = True
) -> dict[str, Any]:
    own = {name: each.axes[axis] for name, each in given.items()}
    first = next((labels for labels in own.values() if not only_counts(labels)), None)
    if first is None or all(labels.equals(first) for labels in own.values()):
        return given
    joined = {n: each for n, each in own.items() if each.equals(first) or go_by_label(first, each)}
    for name in own.keys() - joined.keys():
        if not axis and is_time and not only_counts(own[name]) and _are_times(first, own[name]):
            raise InputError(
                f"channel {name!r} has no time in common with the others; pass arrays to go by "
                "position"
            )
    if all(labels.equals(first) for labels in joined.values()):
        return given
    labels = next(iter(joined.values()))
    if may_grow:
        union = reduce(lambda one, other: one.union(other, sort=False), joined.values())
        is_ordered = is_time and (union.dtype.kind in "iu" or _are_times(union))
        labels = union.sort_values() if is_ordered and len(union) > len(labels) else union
    for name in joined:
        with located(f"channel {name!r}"):
            given = given | {name: reindexed(given[name], labels, axis)}
    return given


def _are_times(*indexes: Any) -> bool:
    return all(times_in(index) is not None for index in indexes)
