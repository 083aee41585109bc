"""Which logit takes the place of which Dirichlet row.

With clusters, one logit picks the first state among those of all clusters. Only if the start is
fixed or may differ between groups do the shares have a logit of their own.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, log
from vbhmm.dynamics.entries import SHARE, START
from vbhmm.dynamics.rows import Rows
from vbhmm.inference.cases import Cases


class Label(NamedTuple):
    """What one logit decides."""

    number: int
    parameter: str
    state: int | None
    group: int | None  # None if all groups share it
    outcomes: Ints  # those that are not fixed
    are_states: bool
    against: int  # the outcome that odds are taken against: staying, or else the first
    scale: float  # what the fixed outcomes leave to these


class LogitLayout:
    """Each `free` number n of the rows' q is the outcome `column[n]` of the logit `logit_of[n]`.

    The logits are in the order of the parameters, and then of the states and the groups.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows, entries, entry_of = rows, rows.entries, rows.entry_of
        is_start = entries.are_of(START)
        self.has_one_start = not rows.groups and bool(entries.is_free[is_start].all())
        is_absorbed = entries.are_of(SHARE) & self.has_one_start
        self._group = np.empty(rows.size, np.intp)
        self._group[rows.of_group[::-1]] = np.arange(len(rows.of_group))[::-1, None]
        as_start = (is_start | is_absorbed) & self.has_one_start
        like = np.where(as_start, is_start.argmax(), np.arange(len(entries)))[entry_of]
        keys = np.column_stack([entries.parameter[like], entries.row[like], self._group])
        self.logit_of: Ints = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        self.column, self._is_free = entries.outcome[entry_of], entries.is_free & ~is_absorbed
        self.free, self._known = np.flatnonzero(self._is_free[entry_of]), log(entries.scale)
        self.shape = int(self.logit_of.max()) + 1, int(self.column.max()) + 1

    def cells(self, numbers: Ints) -> tuple[Ints, Ints]:
        return self.logit_of[numbers], self.column[numbers]

    def as_table(self, values: Floats) -> Floats:
        """Arrange the free ones among numbers for the rows' q as (logits, outcomes)."""
        table = np.zeros(self.shape)
        table[self.cells(self.free)] = values[self.free]
        return table

    def labels(self) -> Iterator[Label]:
        """Yield that of each logit that has a choice to make."""
        rows, entries = self._rows, self._rows.entries
        for number in np.flatnonzero(np.bincount(self.logit_of[self.free]) > 1).tolist():
            at = self.free[self.logit_of[self.free] == number]
            name, state, first = entries.label(entry := rows.entry_of[at[0]])
            group = int(self._group[at[0]]) if rows.differs[entries.row[entry]] else None
            outcomes, are_states = self.column[at], bool(entries.is_state[entry])
            against = state if are_states and state is not None and state in outcomes else first
            scale = float(entries.scale[entry])
            yield Label(number, name, state, group, outcomes, are_states, against, scale)

    def _runs(self, cases: Cases) -> Iterator[tuple[slice, Ints, Ints]]:
        """Yield the cases of each group, and its entries in q and among the logits' outcomes."""
        edges = np.flatnonzero(np.diff(cases.groups, prepend=-2, append=-2))
        for first, stop in pairwise(edges.tolist()):
            numbers = self._rows.of_group[cases.groups[first]]
            yield slice(first, stop), numbers, np.ravel_multi_index(self.cells(numbers), self.shape)

    def by_entry(self, log_weights: Floats, cases: Cases) -> Floats:
        """(B · logits, outcomes, T) → (B, T, entries), with the fixed probabilities."""
        flat = log_weights.reshape(-1, self.shape[0] * self.shape[1], len(cases.groups))
        runs = [flat[:, cells, run].mT for run, _, cells in self._runs(cases)]
        logs = runs[0] if len(runs) == 1 else np.concatenate(runs, axis=1)
        return logs if self._is_free.all() else np.where(self._is_free, logs, 0.0) + self._known

    def by_logit(self, moves: Floats, cases: Cases) -> tuple[Floats, Floats]:
        """(B, T, 1 + S, S) → the rows' counts, and the moves as (B · logits, outcomes, T)."""
        tally, counts = self._rows.wiring.tally(moves), np.zeros((len(moves), self._rows.size))
        flat = np.zeros((len(moves), self.shape[0] * self.shape[1], len(cases.groups)))
        free = slice(None) if self._is_free.all() else self._is_free
        for run, numbers, cells in self._runs(cases):
            flat[:, cells[free], run] = tally[:, run, free].mT
            counts[:, numbers] += tally[:, run].sum(axis=1)
        return counts, flat.reshape(-1, self.shape[1], len(cases.groups))
