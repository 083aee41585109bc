"""Tell measurements from counts and from symbols, when no kind is named.

The rules look at the values, and not at their type, their spelling or their gaps: pandas makes
floats of integers that have a gap, and a file has no types at all.
"""

import re

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.cells import Cells, Texts
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN, POISSON
from vbhmm.data.header import ROLE_TITLES
from vbhmm.data.options import Options

_COUNT_TITLE = re.compile(r"(.*[_. ])?counts?|n|(n|num|number)[_. ].*")
_LABEL_TITLE = re.compile(r"(.*[_. ])?(id|code|token|word|label|class|category|type)s?")
_SYMBOL_TITLES = set(ROLE_TITLES["symbol"]) - {"value", "observation"}
_GROUPED = re.compile(r"\D*\d{1,3}([.,'’\s]\d{2,3})+\D*")
_STRAY_SHARE, _ROWS_TO_SHOW_A_STRAY = 0.005, 20
# Of distinct whole numbers: fewer than the first show no shape, and more than the second need none.
_FEW, _MANY = 10, 20
_LONGEST_SCALE = 101  # a longer run from 0 with no number missing is a vocabulary, and no scale
_JUDGED = 20  # the most frequent values, which are compared with their neighbours


def of(cells: Cells, options: Options, title: str | None = None) -> str:
    """`title` is that of a table's column. Without a table, integers are symbols by their type."""
    if options.alphabet is not None or cells.is_categorical:
        return CATEGORICAL
    if title is None and cells.are_integers:
        return CATEGORICAL
    if title is not None and type(cells) is Cells and len(labels := cells.factors[0]) > _MANY:
        # pandas leaves a whole column as text for one cell that it cannot read.
        texts = [label if isinstance(label, str) else "" for label in labels]
        if (spelled := Texts(texts, cells.factors[1])).holds_numbers(options):
            is_fraction = _finite(spelled.numbers(options)) % 1 > 0
            return GAUSSIAN if is_fraction.any() or _are_grouped(spelled, options) else CATEGORICAL
    if not cells.holds_numbers(options):
        return CATEGORICAL
    title = (title or "").lower()
    if _COUNT_TITLE.fullmatch(title):
        counts = _finite(cells.numbers(options, are_whole=True))
        if not _are_more_than_strays((counts < 0) | (counts > np.floor(counts))):
            return POISSON
    numbers = _finite(cells.numbers(options))
    is_fraction = numbers > np.floor(numbers)
    if _are_more_than_strays(is_fraction) or (is_fraction.any() and np.ptp(numbers) < 1):
        return GAUSSIAN
    if title in _SYMBOL_TITLES or _LABEL_TITLE.fullmatch(title):
        return CATEGORICAL
    is_scale = _lie_on_a_scale(*np.unique(numbers[~is_fraction], return_counts=True))
    return GAUSSIAN if is_scale or _are_grouped(cells, options) else CATEGORICAL


def of_covariate(cells: Cells, options: Options) -> str:
    """Any numbers get a slope. A few other values among them are then reported as mistakes."""
    return GAUSSIAN if not cells.is_categorical and cells.holds_numbers(options) else CATEGORICAL


def _finite(numbers: Floats) -> Floats:
    is_finite = np.isfinite(numbers)
    return numbers if is_finite.all() else numbers[is_finite]


def _are_more_than_strays(is_odd: np.ndarray) -> bool:
    n_strays = max(1, _STRAY_SHARE * len(is_odd)) * (len(is_odd) >= _ROWS_TO_SHOW_A_STRAY)
    return bool(is_odd.sum() > min(n_strays, _FEW))


def _are_grouped(cells: Cells, options: Options) -> bool:
    """Nobody sets off the thousands of a code."""
    if not isinstance(cells, Texts):
        return False
    labels, codes = cells.factors
    large = np.unique(codes[np.abs(cells.numbers(options)) >= 1000])
    return bool(len(large)) and all(_GROUPED.fullmatch(labels[code]) for code in large[:_JUDGED])


def _lie_on_a_scale(values: Floats, counts: Ints) -> bool:
    """Whether whole numbers are measurements that were rounded, and no codes.

    On a scale, neighbouring values are evenly spaced and about equally frequent, and their
    frequencies have a shape. Codes are a numbering from 0 or 1, or bear no relation to each other.
    """
    if (size := len(values)) < _FEW:
        return False
    is_numbering = ((values < 0) | (values > size)).sum() <= 1 + size / 50
    if size > 0.9 * counts.sum():  # nothing could be learnt of them as symbols
        return size > _MANY or not is_numbering
    roots = np.sqrt(counts)  # their noise has an sd of a half, however large they are
    top = 1 + np.argsort(-counts[1:-1], kind="stable")[:_JUDGED]
    around = (roots[top - 1] + roots[top + 1]) / 2
    stands_out = np.abs(roots[top] - around) > np.maximum(2, 0.15 * around)
    if (stands_out & (values[top] % 5 > 0)).mean() > 1 / 4:  # people favour round numbers
        return False
    ranks = np.sort(counts).searchsorted(counts).astype(float)
    has_shape = np.mean(np.diff(ranks) ** 2) < np.var(ranks)  # a serial correlation above a half
    if is_numbering:
        return _MANY < size <= _LONGEST_SCALE and bool(has_shape)
    highest = values[-2]  # the last may be a stray
    if 0 <= values[1] <= 3 and 3 * size > 2 * highest and not has_shape:
        # A numbering lacks its rarest codes, but it does not thin out towards its end.
        return size > _MANY and counts[values > 0.75 * highest].sum() < 0.08 * counts.sum()
    spaces = np.diff(values)
    is_even = np.abs(np.log2(spaces[top] / spaces[top - 1])) <= 1
    is_dense = 2 * size > counts.sum() or is_even.mean() > 0.6
    return bool(is_dense and (size > _MANY or has_shape))
