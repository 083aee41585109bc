"""Divide counts at random between two twins."""

import numpy as np
from scipy.special import expit

from vbhmm.common.arrays import Floats, normalise

_LEAST_WEIGHT = 1e-9  # so that the counts of an empty state still have a mean
_LEAST_SPREAD = 0.1  # where one entry has nearly all the weight, the others are not blown up


def random_shares(
    size: int, contrast: float, rng: np.random.Generator, weight: Floats | None = None
) -> Floats:
    """(2, size). The log-odds have mean 0 and deviation `contrast`, under those weights."""
    noise = rng.normal(size=size)
    weight = np.full(size, 1 / size) if weight is None else normalise(weight + _LEAST_WEIGHT)
    noise -= noise @ weight
    share = expit(contrast * noise / np.maximum(np.sqrt(noise**2 @ weight), _LEAST_SPREAD))
    return np.array([share, 1 - share])
