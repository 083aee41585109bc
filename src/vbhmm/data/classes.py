"""Every channel as a few classes, in which data can be counted and drawn."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.sequences import Sequences

_QUANTILES = (0.2, 0.4, 0.6, 0.8)
OTHERS = "(others)"


class Classes(NamedTuple):
    """Of one channel: its most frequent symbols, or ranges that hold a fifth of its values."""

    place: int
    name: str
    labels: list[Any]
    are_ranges: bool
    rule: np.ndarray  # the class of each symbol and of a gap, or the top of each range but the last

    def of(self, data: Sequences) -> Ints:
        """The class of each step, with the number of classes for a gap."""
        column, gap = data.columns[self.place], len(self.labels)
        narrow = np.min_scalar_type(gap)
        if self.are_ranges:
            return np.where(column.is_gap, gap, self.rule.searchsorted(column.values)).astype(
                narrow
            )
        return self.rule.astype(narrow)[column.values]


def classes_of(data: Sequences, most: int | None = None) -> list[Classes]:
    found = []
    for place, column in enumerate(data.columns):
        is_numeric = column.kind != CATEGORICAL
        labels, rule = _ranges(column) if is_numeric else _symbols(column, most)
        found.append(Classes(place, column.name, labels, is_numeric, rule))
    return found


def _symbols(column: Column, most: int | None) -> tuple[list[Any], Ints]:
    size = len(column.alphabet)
    if most is None or size <= most:
        return list(column.alphabet), np.arange(size + 1)
    counts = np.bincount(column.values, minlength=size + 1)[:size]
    kept, rule = (
        np.sort(np.argsort(-counts, kind="stable")[: most - 1]),
        np.full(size + 1, most - 1),
    )
    rule[kept], rule[size] = np.arange(most - 1), most
    return [*(column.alphabet[symbol] for symbol in kept), OTHERS], rule


def _ranges(column: Column) -> tuple[list[Any], np.ndarray]:
    if not len(values := column.values[~column.is_gap]):
        return ["any"], np.empty(0)
    tops = np.unique(np.quantile(values, _QUANTILES, method="inverted_cdf"))
    if not len(tops := tops[tops < values.max()]):
        return ["any"], tops
    digits = next((d for d in range(3, 17) if len({f"{t:.{d}g}" for t in tops}) == len(tops)), 17)
    texts = [f"{top:.0f}" if column.is_whole else _rounded(top, digits) for top in tops]
    inner = [f"({low}, {high}]" for low, high in pairwise(texts)]
    return [f"≤ {texts[0]}", *inner, f"> {texts[-1]}"], tops


def _rounded(number: float, digits: int) -> str:
    """Rounded first and printed afterwards, so that 1100 does not become 1.1e+03."""
    return format(float(f"{number:.{digits}g}"), f".{max(digits, 6)}g")
