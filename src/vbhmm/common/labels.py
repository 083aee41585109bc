"""Match the labels that users bring to those that a model has."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from vbhmm.common.errors import InputError, warn

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


def spelling(label: Any) -> str:
    """As a file would spell it. pandas writes the integers of a column with gaps as 1.0."""
    text = str(label)
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


def positions(labels: Iterable[Hashable], known: Sequence[Hashable]) -> list[int]:
    """Where each label is in `known`, or −1. Failing an equal one, the only one spelled the same
    will do, because a file has only text: '1' finds 1 and 1.0, and '01' finds neither."""
    place = {label: position for position, label in enumerate(known)}
    labels = list(labels)
    if all(label in place for label in labels):
        return [place[label] for label in labels]
    spelled = list(map(spelling, known))
    uses = Counter(spelled)
    alike = {text: position for position, text in enumerate(spelled) if uses[text] == 1}
    return [place.get(label, alike.get(spelling(label), -1)) for label in labels]


def by_label(name: str, value: Any, *axes: Sequence[Hashable] | None) -> Any:
    """A Series or DataFrame with each axis in the order of these labels; anything else as it is.

    None stands for states, 0 to K − 1. An axis that has none of the labels goes by position.
    """
    if not hasattr(value, "iloc") or value.ndim != len(axes):
        return value
    for axis, (given, wanted) in enumerate(zip(value.axes, axes, strict=True)):
        numbers = range(len(given))
        found = positions(given, numbers if wanted is None else wanted)
        if sorted(found) == list(numbers):
            value = value.take(sorted(numbers, key=found.__getitem__), axis=axis)
        elif wanted is not None and list(given) != list(numbers):
            if max(found, default=-1) >= 0:
                raise InputError(
                    f"{name} has the labels {listed(given)}, which must be {listed(wanted)} in any "
                    "order; pass an array to go by position"
                )
            warn(f"{name} is applied by position, as its labels are not {listed(wanted)}")
    return value


def aligned(given: dict[str, Any], symbols: Sequence[Hashable] | None) -> dict[str, Any]:
    """A start, a transition and an emission, in that order, by their labels if they have any."""
    axes = (None,), (None, None), (None, symbols)
    pairs = zip(given.items(), axes, strict=True)
    return {name: by_label(name, value, *labels) for (name, value), labels in pairs}


def listed(labels: Any) -> str:
    return ", ".join(map(repr, list(labels[:10]))) + (", ..." if len(labels) > 10 else "")


def as_json(symbol: Any) -> Any:
    if isinstance(symbol, np.generic):
        symbol = symbol.item()
    if type(symbol) is tuple:
        return [as_json(part) for part in symbol]
    if type(symbol) not in (str, int, float, bool):
        raise InputError(
            f"symbol {symbol!r} cannot be saved: use strings, numbers, booleans or tuples of them"
        )
    return symbol


def as_json_or_text(label: Any) -> Any:
    """One that JSON lacks, such as a date or an interval, is saved as its text, and found by it."""
    try:
        return as_json(label)
    except InputError:
        return str(label)


def from_json(saved: Any) -> Any:
    return tuple(map(from_json, saved)) if isinstance(saved, list) else saved


def spelled_time(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, unit="auto"))
    return str(time).removesuffix(" 00:00:00")
