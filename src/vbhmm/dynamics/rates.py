"""Continuous time: any chain may move at *ticks*, which are many and come at random times.

If a tick moves from i to j with the probability p, and Λ ticks come in a unit of time, that move
has the rate Λp. So a Dirichlet row stands for a state's rates. Its entry for staying counts the
time in the state, and the others count the moves. With many ticks each rate has a gamma
distribution, and a logit's odds against staying are rates too. So groups, clusters, covariates and
stages need nothing more. `inference/passages.py` leads from the ticks to the steps.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats
from vbhmm.common.numbering import numbered
from vbhmm.data.clock import Clock
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.entries import Entries
from vbhmm.inference.cases import Cases
from vbhmm.inference.passages import Passages
from vbhmm.priors.conjugate import Conjugate, Wrapping

TICKS = 4096  # in a usual step; no rate is higher, and more would cost digits
RATE = "rate"  # in the tables, in place of a transition
_TIE = 1e-6  # usual steps between equal times, so that a change of state stays possible
_LONGEST = 1e9  # usual steps; beyond, squaring leaves too few digits
_DECIMALS = 10  # of a usual step; gaps that differ by less share their table


class Timing(NamedTuple):
    clock: Clock
    is_exact: bool  # whether endings are seen at the moment at which they happen

    @property
    def ticks_in_a_unit(self) -> float:
        """The unit of time is that of the data's numbers, or a day."""
        return TICKS / self.clock.usual_step

    def with_passages(self, cases: Cases, data: Sequences) -> Cases:
        """Return the cases that occur, and a passage for each step."""
        of_step = cases.at_steps(data.lengths)
        used, of_step = np.unique(
            np.zeros(data.n_steps, int) if of_step is None else of_step, return_inverse=True
        )
        steps, is_exact = (
            self.clock.elapsed(data).clip(_TIE, _LONGEST),
            data.is_seen & self.is_exact,
        )
        rounded = steps.round(_DECIMALS)
        numbers, firsts = numbered([of_step, rounded, 1.0 * is_exact], np.zeros(len(steps), bool))
        order = np.argsort(of_step[firsts], kind="stable")
        firsts, numbers = firsts[order], np.argsort(order)[numbers]
        passages = Passages(
            of_step[firsts],
            TICKS * rounded[firsts],
            np.where(is_exact[firsts], self.ticks_in_a_unit, 0.0),
        )
        n_steps = np.bincount(of_step, data.step_counts).astype(float)
        return Cases(cases.groups[used], cases.inputs[used], None, numbers, n_steps, passages)


def in_ticks(entries: Entries, is_stay: Flags) -> Entries:
    """The prior of a stay counts usual steps."""
    return replace(entries, prior=entries.prior * np.where(is_stay, TICKS, 1))


def with_times(moves: Floats) -> Floats:
    """Turn a table of moves from step to step, (1 + S, S), into one whose diagonal is the time."""
    found, states = moves.copy(), np.arange(moves.shape[1])
    found[1 + states, states] = moves[1:].sum(axis=1)
    return found


class InTicks(Wrapping):
    """A descent sees the time in a state in usual steps, which gives it the size of a count."""

    def __init__(self, rows: Conjugate, is_stay: Flags) -> None:
        super().__init__(rows)
        self._ticks = np.where(is_stay, TICKS, 1.0)

    def mean_natural_and_kl(self, counts: Floats) -> tuple[Floats, Floats]:
        return self._inner.mean_natural_and_kl(counts)

    def feasible(self, counts: Floats, n_steps: Floats) -> Floats:
        return self._inner.feasible(counts, n_steps * TICKS * _LONGEST)

    def unconstrained(self, counts: Floats) -> Floats:
        return self._inner.unconstrained(counts / self._ticks)

    def constrained(self, coordinates: Floats) -> Floats:
        return self._inner.constrained(coordinates) * self._ticks
