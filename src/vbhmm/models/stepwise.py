"""The states' probabilities at each step, for sequences of any length, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from vbhmm.common.arrays import Floats, log_matmul
from vbhmm.data.sequences import Sequences
from vbhmm.inference.forward_backward import log_filtered, marginals
from vbhmm.inference.levels import levelled
from vbhmm.inference.outcomes import with_same_outcomes
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights, moved
from vbhmm.models.base import impossible

# Given the whole sequence, the steps so far, or the steps before.
SMOOTHED, FILTERED, PREDICTED = "smoothed", "filtered", "predicted"


def state_windows(data: Sequences, weights: Weights, given: str, width: int) -> Iterator[Floats]:
    """(steps, K) for an HMM. A single sequence comes in windows of so many steps."""
    windows = [(data, weights)]
    if len(data) == 1:
        cuts = (slice(first, first + width) for first in range(0, data.lengths[0], width))
        windows = [(with_same_outcomes(data, steps), weights.on_steps(steps)) for steps in cuts]
    ends: list[Floats | None] = [None] * len(windows)
    for place in range(len(windows) - 1, 0, -1) if given == SMOOTHED else ():
        ends[place - 1] = _log_after(*windows[place], ends[place])
    last = None
    for (window, own), end in zip(windows, ends, strict=True):
        trellis = Trellis.under(own, window, share=False)
        own = after(levelled(trellis, own)[0], last)
        if given != SMOOTHED or end is not None:
            last = (so_far := log_filtered(trellis, own)[0])[-1:]
        rows = marginals(trellis, own._replace(end=end))[0] if given == SMOOTHED else np.exp(so_far)
        if (is_dead := ~rows[window.lengths.cumsum() - 1].any(axis=1)).any():
            raise impossible(data, int(is_dead.argmax()), weights)
        if given == PREDICTED:
            rows = moved(np.roll(rows, 1, axis=0), np.exp(own.moves_into(slice(None))))
            rows[window.offsets] = np.exp(own.start_at(window.offsets))
        yield rows


def after(weights: Weights, last: Floats | None) -> Weights:
    """For a sequence that goes on from a step with these log-probabilities, (1, K), if any."""
    return weights if last is None else weights.entered_by(log_matmul(last, weights.moves_into(0)))


def _log_after(window: Sequences, weights: Weights, end: Floats | None) -> Floats:
    """log β just before the window, up to a constant: the chain is filtered backwards."""
    trellis = Trellis.under(weights, with_same_outcomes(window, np.s_[::-1]), share=False)
    table_of = None if weights.table_of is None else np.roll(weights.table_of[::-1], 1)
    backwards = levelled(trellis, weights)[0].entered_by(np.zeros(1) if end is None else end)
    backwards = backwards._replace(transition=weights.transition.mT, table_of=table_of)
    return log_matmul(log_filtered(trellis, backwards)[0, -1:], weights.moves_into(0).T)
