"""A smooth drift: Legendre's polynomials over the time of the fit. It is level beyond both ends."""

import numpy as np
from numpy.polynomial.legendre import legvander

from vbhmm.common.arrays import Floats
from vbhmm.structures.terms import Term


def of_trend(readings: Floats, span: float, degree: int) -> Term:
    """The prior expects the polynomial of degree d to be 1/d as large as the straight line."""
    degrees, x = np.arange(1, degree + 1), np.clip(2 * readings / (span or 1.0) - 1, -1, 1)
    return Term(legvander(x, degree)[:, 1:] * np.sqrt(2 * degrees + 1) / degrees)
