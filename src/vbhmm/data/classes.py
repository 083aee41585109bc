"""Every channel as a few classes, in which data can be counted and drawn."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.data.outcomes import CATEGORICAL, Column
from vbhmm.data.sequences import Sequences

_QUANTILES = (0.2, 0.4, 0.6, 0.8)
OTHERS = "(others)"


def columns_of(data: Sequences) -> list[Column]:
    """With a value for each outcome, and last for the blank. Plain symbols have no name."""
    if data.channels:
        return [column.with_blank() for column in data.alphabet.columns]
    return [Column("", CATEGORICAL, data.alphabet, np.arange(len(data.alphabet) + 1))]


def has_values(data: Sequences) -> Flags:
    """Whether each step has a value in any channel."""
    return ~np.all([each.is_gap for each in columns_of(data)], axis=0)[data.codes]


class Classes(NamedTuple):
    """Of one channel: its most frequent symbols, or ranges that hold a fifth of its values."""

    place: int
    name: str
    labels: list[Any]
    are_ranges: bool
    rule: np.ndarray  # the class of each symbol and of a gap, or the top of each range but the last

    def of(self, data: Sequences) -> Ints:
        """The class of each step, with the number of classes for a gap."""
        column, gap = columns_of(data)[self.place], len(self.labels)
        if self.are_ranges:
            by_outcome = np.where(column.is_gap, gap, self.rule.searchsorted(column.values))
        else:
            by_outcome = self.rule[column.values]
        return by_outcome.astype(np.min_scalar_type(gap))[data.codes]


def classes_of(data: Sequences, most: int | None = None) -> list[Classes]:
    seen, found = np.bincount(data.codes, minlength=len(data.alphabet) + 1), []
    for place, column in enumerate(columns_of(data)):
        is_numeric = column.kind != CATEGORICAL
        labels, rule = _ranges(column, seen) if is_numeric else _symbols(column, seen, most)
        found.append(Classes(place, column.name, labels, is_numeric, rule))
    return found


def _symbols(column: Column, seen: Ints, most: int | None) -> tuple[list[Any], Ints]:
    size = len(column.alphabet)
    if most is None or size <= most:
        return list(column.alphabet), np.arange(size + 1)
    counts = np.bincount(column.values, seen, size + 1)[:size]
    kept, rule = (
        np.sort(np.argsort(-counts, kind="stable")[: most - 1]),
        np.full(size + 1, most - 1),
    )
    rule[kept], rule[size] = np.arange(most - 1), most
    return [*(column.alphabet[symbol] for symbol in kept), OTHERS], rule


def _ranges(column: Column, seen: Ints) -> tuple[list[Any], np.ndarray]:
    is_used = ~column.is_gap & (seen > 0)
    if not is_used.any():
        return ["any"], np.empty(0)
    values = column.values[is_used]
    tops = np.unique(np.quantile(values, _QUANTILES, weights=seen[is_used], method="inverted_cdf"))
    if not len(tops := tops[tops < values.max()]):
        return ["any"], tops
    digits = next((d for d in range(3, 17) if len({f"{t:.{d}g}" for t in tops}) == len(tops)), 17)
    texts = [f"{top:.0f}" if column.is_whole else _rounded(top, digits) for top in tops]
    inner = [f"({low}, {high}]" for low, high in pairwise(texts)]
    return [f"≤ {texts[0]}", *inner, f"> {texts[-1]}"], tops


def _rounded(number: float, digits: int) -> str:
    """Rounded first and printed afterwards, so that 1100 does not become 1.1e+03."""
    return format(float(f"{number:.{digits}g}"), f".{max(digits, 6)}g")
