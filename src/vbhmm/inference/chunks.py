"""Join the chunks of long sequences, through their transfer matrices.

Entry (i, j) of a chunk's transfer matrix is the weight of passing through it from state i just
before it to state j at its end. Products of these give the messages at every cut, so the
result does not depend on the chain forgetting its start.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, finite_or_zero, log_matmul, log_normalise
from vbhmm.inference.arithmetic import Arithmetic, without_underflow
from vbhmm.inference.passes import forward
from vbhmm.inference.trellis import Block, Trellis
from vbhmm.inference.weights import Weights

TOLERANCE = 1e-11  # between a guessed and a computed log-message; some 10⁴ roundings


class Cuts(NamedTuple):
    """Log-messages around each chunk, as (B, K, chunks)."""

    before: Floats  # P(state just before the chunk | all earlier outcomes)
    after: Floats  # the weight of all later outcomes given the chunk's last state, up to a factor


def join_chunks(trellis: Trellis, weights: Weights, both_ways: bool) -> Cuts:
    n_models, n_states = weights.start.shape
    is_first, is_last = trellis.is_first[: trellis.n_chunks], trellis.is_last[: trellis.n_chunks]
    transfer = np.empty((trellis.n_chunks, n_models, n_states, n_states))
    for block in trellis.blocks:
        if block.is_chunked:
            # The state before the chunk is one more batch axis. A first chunk ignores it.
            entry = np.where(
                is_first[block.pieces],
                weights.start[:, None, :, None],
                weights.transition[..., None],
            )
            transfer[block.pieces] = without_underflow(
                partial(_transfer_matrices, block, entry),
                weights.transition[:, None],
                weights.emission[:, None],
            )

    reached = _running_products(transfer, is_first)[:, :, 0, :]
    before = np.moveaxis(log_normalise(np.roll(reached, 1, axis=0))[0], 0, -1)
    if not both_ways:
        return Cuts(before, np.zeros_like(before))

    following = np.roll(transfer, -1, axis=0)
    following[is_last] = 0.0 if weights.end is None else weights.end[..., None]
    ahead = _running_products(following[::-1].swapaxes(-1, -2), is_last[::-1])[::-1, :, 0, :]
    return Cuts(before, np.moveaxis(ahead, 0, -1))


def _transfer_matrices(block: Block, log_entry: Floats, arithmetic: Arithmetic) -> Floats:
    result = forward(block, arithmetic, log_entry, keep=False)
    return np.moveaxis(arithmetic.to_log(result.last) + result.log_weight[..., None, :], -1, 0)


def _running_products(matrices: Floats, restarts: Flags) -> Floats:
    """Products from the latest restart up to each matrix, each up to a factor, by pairing."""
    if restarts.all() or len(matrices) == 1:
        return matrices
    products = matrices.copy()
    pairs = _multiply(matrices[:-1:2], matrices[1::2], restarts[1::2])
    products[1::2] = _running_products(pairs, restarts[:-1:2] | restarts[1::2])
    if len(matrices) > 2:
        products[2::2] = _multiply(products[1:-1:2], matrices[2::2], restarts[2::2])
    return products


def _multiply(left: Floats, right: Floats, restarts: Flags) -> Floats:
    product = log_matmul(left, right)
    product[restarts] = right[restarts]
    return product - finite_or_zero(product.max(axis=(-2, -1), keepdims=True))
