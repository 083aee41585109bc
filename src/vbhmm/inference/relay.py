"""Guess the messages at the cuts, for chains that take many chunks to forget their start.

Each chunk hands its last message to the next, as in a relay with several legs. The first leg
starts from nothing, and in the next lap from where the last leg ended. Once a lap ends as the one
before it did, the messages have settled. A lap costs one forward pass, and transfer matrices K.
"""

from functools import partial

import numpy as np

from vbhmm.common.arrays import Flags, Floats, log_matmul, log_normalise
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.chunks import TOLERANCE, Cuts
from vbhmm.inference.passes import forward
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Weights

_FEWEST_STATES = 12  # with fewer, two laps each way cost about as much as transfer matrices
_LEAST_WORK = 3.5e6  # models × chunks × K³; with less, the legs' steps in Python cost more
_LEGS = 8  # more reach further back, but leave fewer lanes to share a step's overhead
_STATES_FOR_A_LAP = 6  # so that laps that never settle waste a small part of the time


def relay_pays(n_models: int, n_chunks: int, n_states: int) -> bool:
    return n_states >= _FEWEST_STATES and n_models * n_chunks * n_states**3 >= _LEAST_WORK


def relayed(trellis: Trellis, weights: Weights, both_ways: bool) -> tuple[Cuts, Flags]:
    """The cuts, and the models for which they have settled."""
    ends, is_settled = _laps(trellis, weights, backwards=False)
    before = np.roll(ends, 1, axis=-1)
    if not both_ways or not is_settled.any():
        return Cuts(before, np.zeros_like(before)), is_settled
    # The backward message is the forward one of the reversed chain.
    end = np.zeros_like(weights.start) if weights.end is None else weights.end
    reverse = Weights(end, weights.transition.swapaxes(1, 2), weights.emission)
    ends, is_also_settled = _laps(trellis, reverse, backwards=True)
    after = np.roll(log_matmul(weights.transition, ends), -1, axis=-1)
    after[..., trellis.is_last[: trellis.n_chunks]] = end[..., None]
    return Cuts(before, after), is_settled & is_also_settled


def _laps(trellis: Trellis, weights: Weights, backwards: bool) -> tuple[Floats, Flags]:
    """The log-messages (B, K, chunks) with which the chunks end, and which models have settled."""
    legs, ends = trellis.relay(_LEGS, backwards), np.zeros((*weights.start.shape, trellis.n_chunks))
    begins, giver = (trellis.is_last, 1) if backwards else (trellis.is_first, -1)
    for _ in range(max(2, weights.start.shape[1] // _STATES_FOR_A_LAP)):
        earlier = ends[..., legs[-1].pieces]
        for leg in legs:
            handed = ends.take(leg.pieces + giver, axis=-1, mode="wrap")
            carried = log_matmul(weights.transition.swapaxes(1, 2), handed)
            entry = np.where(begins[leg.pieces], weights.start[..., None], carried)
            run = partial(_last_message, leg, log_normalise(entry, axis=-2)[0])
            ends[..., leg.pieces] = without_underflow(run, weights.transition, weights.emission)
        is_settled = np.all(np.isclose(ends[..., legs[-1].pieces], earlier, 0, TOLERANCE), (1, 2))
        if is_settled.all():
            break
    return ends, is_settled


def _last_message(leg: Block, log_entry: Floats, arithmetic: Arithmetic) -> Floats:
    return arithmetic.to_log(forward(leg, arithmetic, log_entry, keep=False).last)
