"""Guess the messages at the cuts from a few outcomes on either side.

Most chains forget their start within some tens of steps. For those, this costs K² a step where
transfer matrices cost K³. A guess is never trusted: the pass that uses it also works out the
message at the far end of each chunk, which must be the guess for the next one.
"""

from functools import partial

import numpy as np

from vbhmm.common.arrays import Flags, Floats, log_matmul, log_normalise
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.chunks import TOLERANCE, Cuts, join_chunks
from vbhmm.inference.passes import forward
from vbhmm.inference.relay import relay_pays, relayed
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Weights

_WIDTHS = (24, 48, 96, 192, 384)  # of a window; few, because the trellis keeps each one's block
_PROBED_CHUNKS = 16  # a wrong answer costs only time, so a sample will do
_WORST_OVER_PROBED = 1.5  # the steps that the worst of all chunks needs, over those of the sample
_UNSCALED_STEPS = 4  # few enough for the probe's weights, all below 1, seldom to underflow


def find_cuts(trellis: Trellis, weights: Weights, both_ways: bool) -> tuple[Cuts, bool]:
    """The cuts, and whether any is a guess. They are exact for models that never forget."""
    n_models, n_states = weights.start.shape
    cuts = Cuts(*np.zeros((2, n_models, n_states, trellis.n_chunks)))
    width, forgets = _probe(trellis, weights)
    if forgets.any():
        found = _guess(trellis, weights.models(np.flatnonzero(forgets)), both_ways, width)
        cuts.before[forgets], cuts.after[forgets] = found
    if relay_pays(len(slow := np.flatnonzero(~forgets)), trellis.n_chunks, n_states):
        found, forgets[slow] = relayed(trellis, weights.models(slow), both_ways)
        cuts.before[slow], cuts.after[slow] = found
    if len(slow := np.flatnonzero(~forgets)):
        cuts.before[slow], cuts.after[slow] = join_chunks(trellis, weights.models(slow), both_ways)
    return cuts, bool(forgets.any())


def _probe(trellis: Trellis, weights: Weights) -> tuple[int, Flags]:
    """Filter the first chunks from two starts, to see which models forget and in how many steps."""
    n_models, n_states = weights.start.shape
    forgets, needed = np.zeros(n_models, dtype=bool), 0
    # Guessing both ways costs two windows a chunk, and a transfer matrix K − 1 chunks.
    longest = min(1.0, (n_states - 1) / 4) * trellis.chunk_length
    widths = [width for width in _WIDTHS if width <= longest]
    if (
        not widths
        or not np.isfinite(weights.transition).all()
        or not np.isfinite(weights.emission).all()
    ):
        return needed, forgets
    transition = np.exp(log_normalise(weights.transition.reshape(n_models, -1))[0]).reshape(
        weights.transition.shape
    )
    incoming = transition.swapaxes(1, 2)
    offsets = np.tile(
        trellis.offsets[: trellis.n_chunks : -(-trellis.n_chunks // _PROBED_CHUNKS)], 2
    )
    codes = trellis.codes[offsets + np.arange(widths[-1])[:, None]]
    used, codes = np.unique(codes, return_inverse=True)  # measurements have far more outcomes
    emission = np.exp(log_normalise(weights.emission.take(used, axis=-1), axis=1)[0])
    # Two starts that favour opposite states, and rule none out.
    ramp = np.arange(1.0, n_states + 1) ** 3
    message = np.repeat(np.column_stack([ramp, ramp[::-1]]), len(offsets) // 2, axis=1)
    with np.errstate(all="ignore"):  # a probe that underflows gives NaN, which counts as "no"
        for step, now in enumerate(codes.reshape(widths[-1], -1), start=1):
            message = incoming @ message * emission.take(now, axis=-1)
            if step % _UNSCALED_STEPS == 0:
                message /= message.sum(axis=1, keepdims=True)
            if (width := _WORST_OVER_PROBED * step) in widths:
                one, other = np.split(np.log(message), 2, axis=-1)
                newly = (np.abs(one - other).max(axis=(1, 2)) < TOLERANCE) & ~forgets
                forgets, needed = forgets | newly, int(width) if newly.any() else needed
                if forgets.all() or width == widths[-1]:
                    break
    return needed, forgets


def _guess(trellis: Trellis, weights: Weights, both_ways: bool, width: int) -> Cuts:
    def through(window: Block, transition: Floats) -> Floats:
        run = partial(_filtered_from_uniform, window, weights.start.shape)
        return without_underflow(run, transition, weights.emission)

    before = np.roll(through(trellis.window(width, at_end=True), weights.transition), 1, axis=-1)
    if not both_ways:
        return Cuts(before, np.zeros_like(before))
    # The backward message is the forward one of the reversed chain.
    ahead = through(trellis.window(width, at_end=False), weights.transition.swapaxes(1, 2))
    after = np.roll(log_matmul(weights.transition, ahead), -1, axis=-1)
    after[..., trellis.is_last[: trellis.n_chunks]] = (
        0.0 if weights.end is None else weights.end[..., None]
    )
    return Cuts(before, after)


def _filtered_from_uniform(window: Block, shape: tuple[int, ...], arithmetic: Arithmetic) -> Floats:
    return arithmetic.to_log(forward(window, arithmetic, np.zeros((*shape, 1)), keep=False).last)
