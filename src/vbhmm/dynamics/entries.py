"""The probabilities that a chain learns, laid end to end and labelled."""

from dataclasses import dataclass
from functools import cached_property
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.dynamics.base import ByName

ONE, NEVER = -2, -1  # in place of an entry's number, the constant probabilities 1 and 0
START, TRANSITION, SHARE = "start", "transition", "share"


class Parameter(NamedTuple):
    """Dirichlet rows under one name: one row over the states, or a row for each state."""

    name: str
    prior: Floats  # (K,) or (K, ·); a zero forbids its entry
    fixed: Floats | None = None  # probabilities in that shape, with NaN where they are learned
    is_over_states: bool = True  # or its columns are other outcomes, such as staying and leaving


@dataclass(frozen=True, eq=False)
class Entries:
    """The allowed entries of some parameters. Those of a row lie side by side."""

    parameter: np.ndarray  # its name
    cluster: Ints
    state: Ints  # −1 if the parameter has only one row
    outcome: Ints
    is_state: Flags  # whether the outcome is one
    prior: Floats
    fixed: Floats

    @classmethod
    def of(cls, *parameters: Parameter) -> tuple["Entries", list[Ints]]:
        """Also return the number of each entry, in the shape of its parameter."""
        parts, numbers, size = [], [], 0
        for name, prior, fixed, is_over_states in parameters:
            *states, outcome = at = np.nonzero(prior)
            numbers.append(np.full(prior.shape, NEVER))
            numbers[-1][at] = np.arange(size, size := size + len(outcome))
            state = states[0] if states else np.full(len(outcome), -1)
            names, is_state = (np.full(len(outcome), each) for each in (name, is_over_states))
            held = np.full(len(outcome), np.nan) if fixed is None else fixed[at]
            parts.append(cls(names, 0 * outcome, state, outcome, is_state, prior[at], held))
        return cls.joined(parts), numbers

    @classmethod
    def joined(cls, parts: list["Entries"]) -> "Entries":
        fields = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(each, name) for each in parts]) for name in fields))

    def __len__(self) -> int:
        return len(self.prior)

    @cached_property
    def row(self) -> Ints:
        labels = self.parameter, self.cluster, self.state
        return np.append(0, np.any([each[1:] != each[:-1] for each in labels], axis=0).cumsum())

    @cached_property
    def firsts(self) -> Ints:
        """The first entry of each row."""
        return np.flatnonzero(np.diff(self.row, prepend=-1))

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

    def as_rows(self, values: Floats) -> Floats:
        """(..., entries) → (..., rows, outcomes), with zeros for the rest."""
        rows = np.zeros((*values.shape[:-1], len(self.firsts), self.outcome.max() + 1))
        rows[..., self.row, self.outcome] = values
        return rows

    def as_tables(self, values: Floats, n_states: int, fill: float = 0.0) -> ByName:
        """(..., entries) → each parameter in its own shape, with `fill` for what is forbidden."""
        tables = {}
        for name, entries, cells in self._by_name():
            width = n_states if self.is_state[entries[0]] else cells[-1].max() + 1
            shape = (*values.shape[:-1], *[n_states] * (len(cells) - 1), width)
            tables[name] = np.full(shape, fill)
            tables[name][_last(cells)] = values[..., entries]
        return tables

    def from_tables(self, tables: ByName) -> Floats:
        """Undo `as_tables`."""
        found = [(at, tables[name][_last(cells)]) for name, at, cells in self._by_name()]
        entries, values = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
        return values[..., np.argsort(entries)]

    def _by_name(self) -> list[tuple[str, Ints, tuple[Ints, ...]]]:
        found: list[tuple[str, Ints, tuple[Ints, ...]]] = []
        for name in dict.fromkeys(self.parameter[self.firsts].tolist()):
            at = np.flatnonzero(self.parameter == name)
            cells = self.state[at], self.outcome[at]
            found.append((name, at, cells if cells[0][0] >= 0 else cells[1:]))
        return found


def _last(cells: tuple[Ints, ...]) -> tuple[EllipsisType | Ints, ...]:
    """Return the index of these cells along the last axes."""
    return ..., *cells
