"""Checks of arguments, with messages that name the argument and its value."""

from numbers import Integral
from typing import Any

import numpy as np

from vbhmm.common.arrays import Floats


def whole_number(name: str, value: Any, low: int = 1, high: float = np.inf) -> int:
    """Return `value` as an int. Floats such as 1e8 pass when they are whole."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole or not low <= value <= high:
        limits = f"of at least {low}" if high == np.inf else f"from {low} to {high:,.0f}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}")
    return int(value)


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state (the seed) must be a whole number of at least 0, not {random_state!r}"
        ) from None


def real_array(name: str, value: Any) -> Floats:
    """Return a float copy of `value`, which must hold no NaN."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers, in rows of equal length") from None
    if np.isnan(array).any():
        raise ValueError(f"{name} must be numbers, but holds NaN or None")
    return array


def non_negative_array(name: str, value: Any) -> Floats:
    array = real_array(name, value)
    wrong = array[~np.isfinite(array) | (array < 0)]
    if wrong.size:
        raise ValueError(f"{name} must be finite and not negative, but holds {wrong[0]:g}")
    return array


def model_shapes(names: list[str], start: Floats, transition: Floats, emission: Floats) -> None:
    """Require the shapes (K,), (K, K) and (K, M)."""
    if start.ndim != 1 or not start.size:
        raise ValueError(f"{names[0]} must have one entry per state, not shape {start.shape}")
    size = len(start)
    if transition.shape != (size, size):
        raise ValueError(f"{names[1]} must have shape {(size, size)}, not {transition.shape}")
    if emission.ndim != 2 or len(emission) != size or not emission.size:
        raise ValueError(f"{names[2]} must have shape ({size}, symbols), not {emission.shape}")
