"""Statistics that are the products of a vector w with itself. Its first entry is 1.

They are the lower triangle of Σ w wᵀ, row by row. Their η describes a quadratic form Q, so that
η · T = −½ wᵀ Q w.
"""

from functools import cache
from math import isqrt

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, lower_root
from vbhmm.emissions.per_state import Coupled


@cache
def triangle(size: int) -> tuple[Ints, Ints]:
    """The row and the column of each statistic."""
    rows, columns = np.tril_indices(size)
    return rows, columns


@cache
def _places(width: int) -> Ints:
    size = isqrt(2 * width)
    rows, columns = triangle(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(width)
    return places


def as_matrix(statistics: Floats) -> Floats:
    return statistics[..., _places(statistics.shape[-1])]


def as_statistics(matrix: Floats) -> Floats:
    return matrix[..., *triangle(matrix.shape[-1])]


def as_form(natural: Floats) -> Floats:
    matrix = as_matrix(natural)
    return -matrix * (1 + np.eye(matrix.shape[-1]))


def as_natural(form: Floats) -> Floats:
    return as_statistics(-form / (1 + np.eye(form.shape[-1])))


def induced(change: Floats) -> Floats:
    """(..., W, W): what becomes of the statistics if each w becomes `change` times w."""
    rows, columns = triangle(change.shape[-1])
    by_row, by_column = change[..., rows, :], change[..., columns, :]
    mirrored = by_row[..., columns] * by_column[..., rows] * (rows != columns)
    return by_row[..., rows] * by_column[..., columns] + mirrored


class Products(Coupled):
    """They are valid if their matrix is positive semi-definite. So its root serves as their
    coordinates."""

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        own = self._by_state(counts)
        n = own[..., 0]
        shrink = (n > TINY) * n_steps / np.maximum(n, np.maximum(n_steps, TINY))
        return self._flat(own * shrink[..., None])

    def unconstrained(self, counts: Floats) -> Floats:
        return self._flat(as_statistics(lower_root(as_matrix(self._by_state(counts)))))

    def constrained(self, coordinates: Floats) -> Floats:
        root = np.tril(as_matrix(self._by_state(coordinates)))
        return self._flat(as_statistics(root @ root.mT))
