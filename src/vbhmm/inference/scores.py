"""Expected counts sequence by sequence, from which a sampler estimates the Fisher information."""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.inference.forward_backward import tabled
from vbhmm.inference.layout import Layout
from vbhmm.inference.memory import tuned
from vbhmm.inference.passes import filtered_blocks
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights


@tuned()
def counts_by_sequence(trellis: Trellis, weights: Weights) -> tuple[Floats, Floats]:
    """Log-weights (B, S) and expected counts (B, D, S), with an emission count for each outcome.

    The sequences are in the order of `all_in_lanes`. The trellis must share nothing.
    """
    if found := tabled(trellis, weights):
        table, patterns, each = found
        return np.log(each), (table.listed(patterns.slopes) / each[..., None]).mT
    n_models, n_states = weights.start.shape
    layout = Layout(n_states, trellis.n_outcomes)
    log_weights, counts = [], []
    for filtered in filtered_blocks(trellis.all_in_lanes, weights):
        n_lanes = len(filtered.block.sequences)
        flat = np.zeros((n_models, layout.size, n_lanes))
        start, moves, emitted = (
            np.moveaxis(part, 1, -1) for part in layout.split(flat.swapaxes(1, 2))
        )
        later = None
        for step, states, _ in filtered.smooth(np.ones(n_lanes)):
            if later is not None:
                running = later.shape[-1]
                before = filtered.messages[step][..., :running]
                moves[..., :running] += filtered.arithmetic.moves(before, later)
            codes = filtered.block.levels[step].codes
            is_outcome = (codes == np.arange(layout.width)[:, None]).astype(float)
            emitted[..., : len(codes)] += states[:, :, None, :] * is_outcome
            later = states
        start += states
        log_weights.append(filtered.log_weight)
        counts.append(flat)
    all_counts = counts[0] if len(counts) == 1 else np.concatenate(counts, axis=-1)
    return np.concatenate(log_weights, axis=-1), all_counts
