"""From a chain's entries to its table of moves, and back.

The probability of each move is a product of some entries. So ⟨log probability⟩ is a sum of their
⟨log θ⟩, and an entry's count is the sum of the expected moves in which it is a factor.
"""

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.dynamics.entries import NEVER, ONE


class Wiring:
    """`factors` is (·, 1 + S, S): tables of the entries' numbers, `ONE` or `NEVER`.

    A move's probability is the product of its entries in all the tables. Its entry in the first
    must serve no move between another pair of states. `state_of` has the state of each sub-state.
    """

    def __init__(self, factors: Ints, state_of: Ints, n_entries: int) -> None:
        self.factors, self.state_of, n_states = factors, state_of, int(state_of[-1]) + 1
        numbers = factors.ravel()
        self._is_dense = len(numbers) == n_entries and (numbers == np.arange(n_entries)).all()
        self._folds = None
        if len(state_of) > n_states:  # they add up a table's rows and its columns by state
            rows = np.eye(1 + n_states)[np.append(0, 1 + state_of)].T
            self._folds = rows, rows[1:, 1:].T
        if self._is_dense:
            return
        self.factors = np.where((factors == NEVER).any(axis=0), NEVER, factors)
        numbers, leading = self.factors.ravel(), self.factors[0]
        used = np.argsort(numbers, kind="stable")[(numbers < 0).sum() :]
        self._cells, self._firsts = used % leading.size, np.unique(numbers[used], True)[1]
        if len(self._firsts) < n_entries:
            raise ValueError("every entry of a chain must be a factor of some move")
        self._leading = leading.clip(0)
        self._parts = (leading >= 0) / np.bincount(leading.ravel() - ONE)[leading - ONE]

    @property
    def has_sub_states(self) -> bool:
        return self._folds is not None

    def tables(self, logs: Floats) -> Floats:
        """(..., entries) → (..., 1 + S, S): add the logarithms of each move's factors."""
        if self._is_dense:
            return logs.reshape(logs.shape[:-1] + self.factors.shape[1:])
        padded = np.empty((*logs.shape[:-1], logs.shape[-1] + 2))
        padded[..., :ONE], padded[..., ONE], padded[..., NEVER] = logs, 0.0, -np.inf
        first, *others = (padded.take(each, axis=-1) for each in self.factors)
        return sum(others, first)

    def probabilities(self, values: Floats) -> Floats:
        """Do the same for the probabilities of one posterior, with no rounding by logarithms."""
        return np.append(values, [1.0, 0.0])[self.factors].prod(axis=0)

    def tally(self, moves: Floats) -> Floats:
        """(..., 1 + S, S) → (..., entries): add the moves in which each entry is a factor."""
        flat = moves.reshape((*moves.shape[:-2], -1))
        if self._is_dense:
            return flat
        uses = flat.take(self._cells, axis=-1)
        return (
            uses
            if len(self._cells) == len(self._firsts)
            else np.add.reduceat(uses, self._firsts, -1)
        )

    def moves(self, counts: Floats) -> Floats:
        """Undo `tally`, by sharing each count among the moves of which it is the first factor."""
        if self._is_dense:
            return self.tables(counts)
        return counts.take(self._leading, axis=-1) * self._parts

    def between_states(self, moves: Floats) -> Floats:
        """(..., 1 + S, S) → (..., 1 + K, K)."""
        return moves if self._folds is None else self._folds[0] @ moves @ self._folds[1]

    def between_sub_states(self, moves: Floats) -> Floats:
        """Undo that, by sharing each count evenly among the moves that are allowed."""
        if self._folds is None or moves.shape[-1] == len(self.state_of):
            return moves
        n_allowed = self.between_states((self.factors[0] != NEVER).astype(float))
        return self._folds[0].T @ (moves / np.maximum(n_allowed, 1.0)) @ self._folds[1].T
