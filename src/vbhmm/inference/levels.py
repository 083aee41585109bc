"""Bring emission weights into the range in which rescaled passes work.

A measurement far from a narrow state has a log-weight of minus thousands there, and so has an
unused symbol under a tiny prior. But if a path can
go from any state to any other, it can leave that state for the likeliest one for that step, and
lose at most twice the span of the chain's log-weights. A weight that lies much lower than that can
therefore be raised without changing any sum by as much as its rounding. If a transition or a start
is forbidden, none is raised.
"""

import numpy as np

from vbhmm.common.arrays import Floats, finite_or_zero
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

MARGIN = 60.0  # nats; times 5·10⁷ steps and 256 states, e⁻⁶⁰ is 10⁻¹⁶
_LOW = -150.0  # with no symbol's log-weight below this, rescaled passes need no help


def levelled(trellis: Trellis, weights: Weights) -> tuple[Weights, Floats | None]:
    """With the largest weight of each outcome taken out. Also returns those, as (B, U + 1)."""
    if trellis.outcomes.are_symbols and not -np.inf < weights.emission.min() < _LOW:
        return weights, None
    peaks = weights.emission.max(axis=1)
    emission = weights.emission - finite_or_zero(peaks)[:, None]
    chain = np.hstack([part.reshape(len(part), -1) for part in weights[:2]])
    if weights.end is None and np.isfinite(peaks.min()):
        floor = -MARGIN - 2 * np.ptp(chain, axis=1)[:, None, None]
        np.maximum(emission, floor, out=emission)
    return weights._replace(emission=emission), finite_or_zero(peaks)
