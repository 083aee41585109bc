"""From a chain's weights for one tick of time to those between two steps, and back.

Ticks come at the times of a Poisson process, and the whole path between two steps is hidden. If a
tick has the weights R, the paths over a mean of t ticks sum to exp((R − I)·t). The expected moves
at the ticks are R times the gradient of log Z by R.

An *ending* is a state that can be entered and never left. If its time is exact, a path stays among
the other states until that time, and then moves. Its weight is a density in time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, log, normalise
from vbhmm.inference.exponentials import Exponentials

_LEAST = 1e-280  # a passage with less weight is lost in rounding, and is taken as one long stay
_MIXED = 30.0  # relaxation times, after which nothing is remembered to 13 digits
_AT_REST = 1e-11  # of the fastest decay; a slower one is an eigenvalue of zero
_FLOATS_AN_ENTRY, _TERMS = 8, 32  # of the arrays of one passage


def reachable(is_move: Flags) -> Flags:
    """(..., S, S): mark where any number of these moves lead, none included."""
    found = (is_move | np.eye(is_move.shape[-1], dtype=bool)).astype(float)
    for _ in range((is_move.shape[-1] - 1).bit_length()):
        found = np.minimum(found @ found, 1.0)
    return found > 0


def ending_sub_states(is_move: Flags, state_of: Ints) -> Flags:
    crosses = is_move & (state_of[:, None] != state_of)
    is_left, is_entered = (np.bincount(state_of, crosses.any(axis=n)) > 0 for n in (1, 0))
    return (is_entered & ~is_left)[state_of]


class Passages(NamedTuple):
    """The U distinct ways from one step to the next."""

    case: Ints
    ticks: Floats
    exactness: Floats  # ticks in a unit of time if an ending would be exact there, and otherwise 0

    def floats(self, n_sub_states: int) -> int:
        """Count those that one posterior takes."""
        of_powers = 2 * _TERMS * (int(self.case.max()) + 1) * n_sub_states**2
        return of_powers + len(self.case) * (_FLOATS_AN_ENTRY * n_sub_states**2 + 3 * _TERMS)

    def chances(self, tables: Floats, state_of: Ints) -> Floats:
        """(T, 1 + S, S) → (U, 1 + S, S): log-probabilities, whose rows sum to 1."""
        found = self._replace(exactness=0 * self.ticks).weighed(tables[None], state_of)[0][0]
        return log(normalise(np.exp(found)))

    def weighed(self, tables: Floats, state_of: Ints) -> tuple[Floats, Callable[[Floats], Floats]]:
        """(B, T, 1 + S, S) → (B, U, 1 + S, S); and a function that takes expected moves back."""
        (n_models, n_cases), size = tables.shape[:2], len(state_of)
        logs, states = tables[:, :, 1:].reshape(-1, size, size), np.arange(size)
        generators = (at_a_tick := np.exp(logs)).copy()
        generators[:, states, states] = np.expm1(logs[:, states, states])
        is_possible = reachable(is_move := logs[0] > -np.inf)
        which = (n_cases * np.arange(n_models)[:, None] + self.case).ravel()
        ticks = np.tile(self.ticks, n_models)
        if (is_possible == is_possible.T).all():
            ticks = _until_mixed(generators, which, ticks)
        exponentials = Exponentials(generators, which, ticks)

        weights, is_ending = exponentials.values.copy(), ending_sub_states(is_move, state_of)
        exactness, is_final = np.tile(self.exactness, n_models), ~is_ending[:, None] & is_ending
        exact = np.flatnonzero(exactness * is_ending.any())
        last = at_a_tick[which[exact]] * is_final * exactness[exact, None, None]
        before, goes_on = weights[exact], last + np.diag(~is_ending)
        weights[exact] = before @ goes_on
        floor = np.repeat(_LEAST * is_possible[None], len(weights), axis=0)
        floor[exact] *= ~is_ending[:, None]
        is_lost = weights < floor
        np.maximum(weights, floor, out=weights)

        def back(moves: Floats) -> Floats:
            passed = moves[:, :, 1:].reshape(weights.shape)
            gradient = passed / np.maximum(weights, _LEAST)
            made = np.zeros((len(weights), 1 + size, size))
            made[:, 0] = moves[:, :, 0].reshape(-1, size)
            if is_lost.any():
                gradient[is_lost] = 0.0
                made[:, 1 + states, states] = (passed * is_lost).sum(axis=2) * ticks[:, None]
            made[exact, 1:] += (before.mT @ gradient[exact]) * last
            gradient[exact] = gradient[exact] @ goes_on.mT
            found = np.add.reduceat(made, np.flatnonzero(np.diff(which, prepend=-1)))
            found[:, 1:] += exponentials.gradient(gradient) * at_a_tick
            return found.reshape(tables.shape)

        found = np.empty((n_models, len(self.case), 1 + size, size))
        found[:, :, 0] = tables[:, self.case, 0]
        between = log(weights)
        if is_lost.any():
            of_a_stay = generators[:, states, states][which] * ticks[:, None]
            np.minimum(between, of_a_stay[..., None], out=between, where=is_lost)
        found[:, :, 1:] = between.reshape(n_models, -1, size, size)
        return found, back


def _until_mixed(generators: Floats, which: Ints, ticks: Floats) -> Floats:
    """Shorten a passage to the time in which the chain forgets its state.

    The rest of it would change no probability, but its unseen moves would outweigh all the data.
    """
    identity = np.eye(generators.shape[-1])
    rates = generators * (1 - identity)
    leaving = rates.sum(axis=2)
    is_long = 2 * leaving.max(axis=1)[which] * ticks > _MIXED
    tables = np.unique(which[is_long & np.isfinite(ticks * leaving.sum(axis=1)[which])])
    decays = np.abs(np.linalg.eigvals(rates[tables] - leaving[tables, :, None] * identity).real)
    is_real = decays > _AT_REST * decays.max(axis=1, keepdims=True, initial=0.0)
    longest = np.full(len(generators), np.inf)
    longest[tables] = _MIXED / decays.min(axis=1, where=is_real, initial=np.inf)
    return np.minimum(ticks, longest[which])
