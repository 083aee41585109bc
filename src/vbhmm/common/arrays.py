"""Array types and the few reductions that every layer needs."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Seed = int | np.random.Generator | np.random.SeedSequence | None

# Sums above this are far enough from underflow to keep their full relative precision.
SAFE_MINIMUM = 1e-250
TINY = 1e-150  # stands in for a zero divisor; its square is still a float
_JITTER = 1e-13  # of a diagonal entry; some hundred times its rounding
_LARGEST_ONE_HOT = 32  # groups; up to about here, a matrix product adds faster than bincount


def stack(*parts: Floats | float) -> Floats:
    """Side by side along a new last axis. They are broadcast against each other."""
    result = np.empty((*np.broadcast(*parts).shape, len(parts)))
    for place, part in enumerate(parts):
        result[..., place] = part
    return result


def unstack(values: Floats) -> list[Floats]:
    """The parts along the last axis."""
    return [values[..., place] for place in range(values.shape[-1])]


def log(values: Floats) -> Floats:
    """The logarithm, with log 0 = −inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def finite_or_zero(values: Floats) -> Floats:
    """Make a shift safe to subtract: −inf − (−inf) would be NaN."""
    return np.where(np.isfinite(values), values, 0.0)


def log_sum(log_values: Floats, axis: int = -1) -> Floats:
    """log Σ exp along `axis`. SciPy's version costs too much per call for inner loops."""
    peak = finite_or_zero(log_values.max(axis=axis, keepdims=True))
    return log(np.exp(log_values - peak).sum(axis=axis)) + peak.squeeze(axis)


def log_normalise(log_values: Floats, axis: int = -1) -> tuple[Floats, Floats]:
    """Log-probabilities along `axis`, and the log of what they were divided by."""
    total = log_sum(log_values, axis)
    return log_values - np.expand_dims(finite_or_zero(total), axis), total


def log_matmul(left: Floats, right: Floats) -> Floats:
    """log(exp(left) @ exp(right)), with every entry to full relative precision."""
    row_peak = finite_or_zero(left.max(axis=-1, keepdims=True))
    column_peak = finite_or_zero(right.max(axis=-2, keepdims=True))
    product = np.exp(left - row_peak) @ np.exp(right - column_peak)
    if product.min() > SAFE_MINIMUM:
        return np.log(product) + row_peak + column_peak
    result = np.full(product.shape, -np.inf)
    for inner in range(left.shape[-1]):
        np.logaddexp(result, left[..., :, inner, None] + right[..., None, inner, :], out=result)
    return result


_identity = cache(np.eye)


def sum_by(values: Floats, group: Ints, n_groups: int) -> Floats:
    """Add up the last axis of `values` within groups: (..., S) → (..., n_groups)."""
    rows = values.reshape(-1, values.shape[-1])
    if n_groups <= _LARGEST_ONE_HOT:
        return (rows @ _identity(n_groups).take(group, axis=0)).reshape(*values.shape[:-1], -1)
    cells = np.arange(len(rows))[:, None] * n_groups + group
    totals: Any = np.bincount(cells.ravel(), rows.ravel(), len(rows) * n_groups)
    return totals.reshape(*values.shape[:-1], n_groups)


def normalise(weights: Floats) -> Floats:
    """Scale the last axis to sum to 1. A row of zeros stays zero."""
    total = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(total > 0, total, 1.0)


def cumulative(log_weights: Floats) -> Floats:
    """Cumulative probabilities that end at exactly 1, so a forbidden last entry is never drawn.

    A row with no weight draws its first entry, so that every draw is a valid index.
    """
    running = np.exp(log_normalise(log_weights)[0]).cumsum(axis=-1)
    total = running[..., -1:]
    return np.divide(running, total, out=np.ones_like(running), where=total > 0)


def draw_from_rows(weights: Floats, rng: np.random.Generator) -> Ints:
    """One column for each row, in proportion to its weight."""
    return (cumulative(log(weights)) <= rng.random((len(weights), 1))).sum(axis=1)


def diagonal(matrix: Floats) -> Floats:
    return matrix.diagonal(axis1=-2, axis2=-1)


def lower_root(matrix: Floats) -> Floats:
    """Cholesky's factor of this matrix, or of a positive definite one near it."""
    sizes, identity = np.abs(diagonal(matrix)) + TINY, np.eye(matrix.shape[-1])
    try:
        root: Any = np.linalg.cholesky(matrix + identity * (_JITTER * sizes)[..., None])
    except np.linalg.LinAlgError:
        scales = np.sqrt(sizes)[..., None]
        values, vectors = np.linalg.eigh(np.nan_to_num(matrix / scales / scales.mT).clip(-1, 1))
        nearest = (vectors * np.maximum(values, _JITTER)[..., None, :]) @ vectors.mT
        root = scales * np.linalg.cholesky(nearest)
    return root


def matvec(matrices: Floats, vectors: Floats) -> Floats:
    """(..., M, N) and (..., N) → (..., M), as numpy has it from version 2.2 on."""
    return (matrices @ vectors[..., None])[..., 0]
