"""The forms in which users hand over sequences: lists, strings, arrays and pandas objects."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError


def has_labelled_rows(data: Any) -> bool:
    """A DataFrame, or a Series of sequences."""
    return hasattr(data, "iloc") and (data.ndim == 2 or _is_sequence(data.iloc[0]))


def time_labels(data: Any) -> Any:
    """A DataFrame's columns, or the index of a Series of symbols, unless they only count."""
    if not hasattr(data, "iloc") or (data.ndim == 1 and has_labelled_rows(data)):
        return None
    labels = data.axes[-1]
    return None if labels.dtype.kind == "i" and (labels == np.arange(len(labels))).all() else labels


def _is_sequence(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def _as_list(items: Any) -> list[Any]:
    if isinstance(items, Mapping):
        raise InputError(
            f"expected symbols or sequences in order, not {type(items).__name__}; for several "
            "variables a step, use Sequences.from_channels"
        )
    if isinstance(items, Set) or not isinstance(items, Iterable):
        raise InputError(f"expected symbols or sequences in order, not {type(items).__name__}")
    if not hasattr(items, "shape") or hasattr(
        type(items), "from_channels"
    ):  # `Sequences` are no array
        return list(items)
    if len(items.shape) > 2:
        raise InputError(f"an array of sequences has 1 or 2 dimensions, not {len(items.shape)}")
    # Series.tolist keeps the integers of a column that also has gaps; asarray would not.
    return items.tolist() if hasattr(items, "tolist") else np.asarray(items, object).tolist()


def flatten(data: Any, lengths: ArrayLike | None) -> tuple[list[Any], Ints]:
    """All the symbols end to end, and the length of each sequence."""
    if tuple(getattr(data, "shape", ()))[1:] == (1,):
        if lengths is None:
            raise InputError(
                "an (N, 1) array may be one sequence or N: pass lengths=[N] or flatten it"
            )
        data = np.asarray(data)[:, 0]
    items = _as_list(data)
    nested = {_is_sequence(item) for item in {type(item): item for item in items}.values()}
    if len(nested) > 1:
        raise InputError("the data mix sequences with single symbols")
    rows = [_as_list(item) for item in items] if True in nested else [items]
    symbols = list(chain.from_iterable(rows))
    if not symbols:
        raise InputError("the data hold no symbol")
    if lengths is None:
        return symbols, np.array([len(row) for row in rows])
    if len(symbols) != len(items):
        raise InputError("lengths goes with one flat sequence, not with a list of sequences")
    sizes = np.array([checks.whole_number("each length", size) for size in np.ravel(lengths)])
    if sizes.sum() != len(symbols):
        raise InputError(f"lengths add up to {sizes.sum()}, but there are {len(symbols)} symbols")
    return symbols, sizes
