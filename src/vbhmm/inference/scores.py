"""Expected counts sequence by sequence, from which a sampler estimates the Fisher information."""

import numpy as np

from vbhmm.common.arrays import Floats, unbuffered
from vbhmm.inference.forward_backward import Sweep
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights


@unbuffered()
def counts_by_sequence(trellis: Trellis, weights: Weights) -> tuple[Floats, Floats]:
    """Log-weights (B, S) and expected counts (B, D, S), with D ordered as by `Counts.flat`.

    The trellis must have no chunks and share nothing.
    """
    n_models, n_states = weights.start.shape
    n_symbols = trellis.n_symbols
    log_weights, counts = [], []
    for filtered in Sweep(trellis, weights).filtered():
        n_lanes = len(filtered.block.pieces)
        flat = np.zeros((n_models, n_states * (1 + n_states + n_symbols), n_lanes))
        start, moves, emitted = np.split(flat, [n_states, n_states * (1 + n_states)], axis=1)
        moves, emitted = (
            part.reshape(n_models, n_states, -1, n_lanes) for part in (moves, emitted)
        )
        later = None
        for step, states, _ in filtered.smooth(np.ones(n_lanes)):
            if later is not None:
                running = later.shape[-1]
                before = filtered.messages[step][..., :running]
                moves[..., :running] += filtered.arithmetic.moves(before, later)
            symbols = filtered.block.levels[step].symbols
            is_symbol = (symbols == np.arange(n_symbols)[:, None]).astype(float)
            emitted[..., : len(symbols)] += states[:, :, None, :] * is_symbol
            later = states
        start += states
        log_weights.append(filtered.log_weight)
        counts.append(flat)
    return np.concatenate(log_weights, axis=-1), counts[0] if len(counts) == 1 else np.concatenate(
        counts, axis=-1
    )
