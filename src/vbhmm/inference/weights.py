"""What the kernel takes."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints


class Weights(NamedTuple):
    """Log-weights of a batch of chains. Nothing need be normalised, and −inf forbids.

    A path's weight is the product of its start, transition, emission and end weights. They are
    an HMM's probabilities, a Boltzmann chain's exp(−energy), or VB's exp⟨log θ⟩.
    """

    start: Floats  # (B, K)
    transition: Floats  # (B, K, K), from row to column; for loners also (B, steps, K, K)
    emission: Floats  # (B, K, U + 1); the last column is the weight of a blank
    end: Floats | None = None  # (B, K)
    may_prune: bool = False  # see `arithmetic.py`

    def models(self, chosen: slice | Ints) -> "Weights":
        end = None if self.end is None else self.end[chosen]
        start, transition, emission = (part[chosen] for part in self[:3])
        return Weights(start, transition, emission, end, self.may_prune)


def in_one_batch(batches: list[Weights]) -> Weights:
    """One after another, with no end weights. Smaller models get states that no path enters."""
    n_models, size = len(batches[0].start), max(each.start.shape[1] for each in batches)
    shape = len(batches) * n_models, size
    start, transition = np.full(shape, -np.inf), np.full((*shape, size), -np.inf)
    emission = np.empty((*shape, batches[0].emission.shape[-1]))
    for place, each in enumerate(batches):
        models, own = slice(place * n_models, (place + 1) * n_models), each.start.shape[1]
        start[models, :own], transition[models, :own, :own], emission[models, :own] = each[:3]
        emission[models, own:] = each.emission[:, :1]
    return Weights(start, transition, emission, None, batches[0].may_prune)
