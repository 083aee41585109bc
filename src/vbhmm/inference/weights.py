"""What the kernel takes."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints

Steps = int | slice | Ints


class Weights(NamedTuple):
    """Log-weights of a batch of chains. Nothing need be normalised, and −inf forbids.

    A path's weight is the product of its start, transition, emission and end weights. They are
    an HMM's probabilities, a Boltzmann chain's exp(−energy), or VB's exp⟨log θ⟩.

    With covariates, the start and the transitions have an axis of tables after that of the batch.
    The methods that take `steps` are for the first model.
    """

    start: Floats  # (B, K)
    transition: Floats  # (B, K, K), from row to column
    emission: Floats  # (B, K, U + 1); the last column is the weight of a blank
    end: Floats | None = None  # (B, K)
    may_prune: bool = False  # see `arithmetic.py`
    table_of: Ints | None = None  # for each step of the data: the table of the move into it

    def models(self, chosen: slice | Ints) -> "Weights":
        end = None if self.end is None else self.end[chosen]
        start, transition, emission = (part[chosen] for part in self[:3])
        return Weights(start, transition, emission, end, self.may_prune, self.table_of)

    @classmethod
    def of_tables(cls, tables: Floats, table_of: Ints, emission: Floats) -> "Weights":
        """`tables` is (B, tables, 1 + K, K), with the start before the transitions."""
        return cls(tables[:, :, 0], tables[:, :, 1:], emission, table_of=table_of)

    def on_steps(self, steps: slice) -> "Weights":
        """For data that have only these steps."""
        if self.table_of is None:
            return self
        used, table_of = np.unique(self.table_of[steps], return_inverse=True)
        start, transition = self.start[:, used], self.transition[:, used]
        return self._replace(start=start, transition=transition, table_of=table_of)

    def entered_by(self, start: Floats) -> "Weights":
        """With this start, (K,), whatever the covariates."""
        return self._replace(start=np.broadcast_to(start, self.start.shape))

    def start_at(self, steps: Steps) -> Floats:
        """(steps, K), or (K,) if it is the same for all."""
        return self.start[0] if self.table_of is None else self.start[0, self.table_of[steps]]

    def moves_into(self, steps: Steps) -> Floats:
        """(steps, K, K), or (K, K) if they are the same for all."""
        tables = self.transition[0]
        return tables if self.table_of is None else tables[self.table_of[steps]]


def moved(states: Floats, transition: Floats) -> Floats:
    """Rows of probabilities, one step on. The transitions are (K, K), or a table for each row."""
    return states @ transition if transition.ndim == 2 else (states[:, None] @ transition)[:, 0]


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
