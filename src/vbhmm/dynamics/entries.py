"""The probabilities that a chain learns, laid end to end and labelled."""

from dataclasses import dataclass
from functools import cached_property
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints

ONE, NEVER = -2, -1  # in place of an entry's number, the constant probabilities 1 and 0
START, TRANSITION, SHARE = "start", "transition", "share"
ByName = dict[str, Floats]  # a table for each parameter
_Cells = tuple[EllipsisType | Ints, ...]  # an index along the last axes of a table


class Parameter(NamedTuple):
    """Dirichlet rows under one name: one row over the states, or a row for each state."""

    name: str
    prior: Floats  # (K,) or (K, ·); a zero forbids its entry
    fixed: Floats | None = None  # probabilities in that shape, with NaN where they are learned
    is_over_states: bool = True  # or its columns are other outcomes, such as staying and leaving


@dataclass(frozen=True, eq=False)
class Entries:
    """The allowed entries of some parameters. Those of a row lie side by side."""

    names: tuple[str, ...]  # of the parameters, in the order in which tables list them
    parameter: Ints
    row: Ints
    cluster: Ints
    state: Ints  # −1 if the parameter has only one row
    outcome: Ints
    is_state: Flags  # whether the outcome is one
    prior: Floats
    fixed: Floats

    @classmethod
    def of(cls, *parameters: Parameter) -> tuple["Entries", list[Ints]]:
        """Also return the number of each entry, or `NEVER`, in the shape of its parameter."""
        parts, numbers, size, n_rows = [], [], 0, 0
        for number, (_, prior, fixed, is_over_states) in enumerate(parameters):
            rows, outcome = np.nonzero(np.atleast_2d(is_allowed := prior > 0))
            numbers.append(
                np.where(is_allowed, size - 1 + is_allowed.cumsum().reshape(prior.shape), NEVER)
            )
            held = (np.full(prior.shape, np.nan) if fixed is None else fixed)[is_allowed]
            used, row = np.unique(rows, return_inverse=True)  # a row may have no entry
            labels = (zero := 0 * rows) + number, row + n_rows, zero, rows - (prior.ndim == 1)
            parts.append((*labels, outcome, zero < is_over_states, prior[is_allowed], held))
            size, n_rows = size + len(rows), n_rows + len(used)
        names = tuple(each.name for each in parameters)
        return cls(names, *map(np.concatenate, zip(*parts, strict=True))), numbers

    def __len__(self) -> int:
        return len(self.prior)

    def are_of(self, name: str) -> Flags:
        return np.equal(self.names, name)[self.parameter]

    @cached_property
    def firsts(self) -> Ints:
        """The first entry of each row."""
        return self.row.searchsorted(np.arange(self.row[-1] + 1))

    @cached_property
    def is_free(self) -> Flags:
        return np.isnan(self.fixed)

    @cached_property
    def scale(self) -> Floats:
        """A fixed entry's probability; and for a free one, what those leave to its row."""
        left = np.maximum(1 - self.totals(np.nan_to_num(self.fixed)), 0.0)
        return np.where(self.is_free, left, self.fixed)

    def totals(self, values: Floats) -> Floats:
        """Give each entry the sum of its row, along the last axis."""
        return np.add.reduceat(values, self.firsts, axis=-1)[..., self.row]

    def probabilities(self, weights: Floats) -> Floats:
        """The free entries of a row share what its fixed ones leave, by these weights."""
        return self.scale * np.where(self.is_free, weights / self.totals(weights), 1.0)

    def label(self, entry: int) -> tuple[str, int | None, int]:
        """Return its parameter, its state if it has one, and its outcome."""
        name, state = self.names[self.parameter[entry]], int(self.state[entry])
        return name, None if state < 0 else state, int(self.outcome[entry])

    def listed(self) -> list[int]:
        """Return the free entries in the order of a table: by parameter, and then by state."""
        order = np.argsort(self.parameter, kind="stable")
        return order[self.is_free[order]].tolist()

    def as_rows(self, values: Floats) -> Floats:
        """(..., entries) → (..., rows, outcomes), with zeros for the rest."""
        rows = np.zeros((*values.shape[:-1], len(self.firsts), self.outcome.max() + 1))
        rows[..., self.row, self.outcome] = values
        return rows

    def as_tables(self, values: Floats, n_states: int, fill: float = 0.0) -> ByName:
        """(..., entries) → each parameter in its own shape, with `fill` for what is forbidden."""
        tables = {}
        for name, entries, cells in self._by_name():
            width = n_states if self.is_state[entries[0]] else self.outcome[entries].max() + 1
            shape = (*values.shape[:-1], *[n_states] * (len(cells) - 2), width)
            tables[name] = np.full(shape, fill)
            tables[name][cells] = values[..., entries]
        return tables

    def from_tables(self, tables: ByName) -> Floats:
        """Undo `as_tables`."""
        values = np.concatenate([tables[name][cells] for name, _, cells in self._by_name()], -1)
        return values[..., np.argsort(np.argsort(self.parameter, kind="stable"))]

    def _by_name(self) -> list[tuple[str, Ints, _Cells]]:
        found: list[tuple[str, Ints, _Cells]] = []
        for number, name in enumerate(self.names):
            if not len(at := np.flatnonzero(self.parameter == number)):
                continue  # such as where to go, if there is only one state
            states = [self.state[at]] if self.state[at[0]] >= 0 else []
            found.append((name, at, (..., *states, self.outcome[at])))
        return found
