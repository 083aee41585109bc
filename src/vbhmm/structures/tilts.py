"""Shared effects on rows of probabilities: the moves of a chain, or what its states emit.

Offsets o tilt a row θ into θ_j exp(o_j) / Σ θ exp(o). By Jensen's inequality, the mean logarithm of
that denominator is at most the logarithm of its mean, which is exact where o is zero. A constant
may be taken off a row's offsets, and the bound is tightest if they average to zero.

The rows keep their Dirichlet posteriors. Their counts are those that the data would have had
without the effects.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, normalise, sum_by
from vbhmm.structures.terms import Effects, Rule, Term

Update = Callable[[Floats, Rule], tuple[Floats, dict[str, Floats]]]


class Tilts(NamedTuple):
    """Each of C cases tilts one of T tables of R rows. Each term has marks (L, R, J), which say how
    much of each level's offset an entry gets."""

    terms: Mapping[str, tuple[Term, Floats]]
    table_of_case: Ints
    case_of_step: Ints

    def _marks(self, key: str, means: Floats) -> Floats:
        marks = self.terms[key][1]
        return (marks - np.vecdot(marks, means.mean(axis=0))[..., None]).reshape(len(marks), -1)

    def _tilted(self, effects: Effects, means: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the offsets, the rows' denominators and the probabilities, as (C, R, ·).

        The cases come last in memory, as there may be one for each step, and rows are short.
        """
        marks = np.vstack([self._marks(key, means) for key in self.terms]).T
        terms = [(term, effects[key]) for key, (term, _) in self.terms.items()]
        shifts = marks @ np.hstack([term.offsets(q) for term, q in terms]).T
        weights = marks**2 / 2 @ np.hstack([term.variances(q) for term, q in terms]).T
        weights += shifts
        np.exp(weights.clip(-300, 300, out=weights), out=weights)
        shifts, weights = (
            e.reshape(*means.shape[1:], -1).transpose(2, 0, 1) for e in (shifts, weights)
        )
        weights *= self._of_cases(means)
        totals = weights.sum(axis=-1, keepdims=True) + TINY
        weights /= totals
        return shifts, totals, weights

    def _of_cases(self, tables: Floats) -> Floats:
        return tables if len(tables) == 1 else tables[self.table_of_case]

    def probabilities(self, effects: Effects, means: Floats) -> Floats:
        return self._tilted(effects, means)[2]

    def weighed(self, effects: Effects, logs: Floats, means: Floats) -> tuple[Floats, Update]:
        """`logs` are the tables' ⟨log θ⟩, and `means` their ⟨θ⟩. Return the cases' log-weights, and
        the way from their expected counts to the tables' counts and the terms' posteriors."""
        shifts, totals, probabilities = self._tilted(effects, means)
        shifts -= np.log(totals)
        shifts += self._of_cases(logs)
        return shifts, partial(self._improved, effects, means, probabilities)

    def _improved(
        self, effects: Effects, means: Floats, probabilities: Floats, counts: Floats, rule: Rule
    ) -> tuple[Floats, dict[str, Floats]]:
        totals, found = counts.sum(axis=-1, keepdims=True), dict[str, Floats]()
        expected = totals * probabilities
        counts = counts.reshape(len(counts), -1)
        for key, (term, _) in self.terms.items():
            marks, flat = self._marks(key, means).T, expected.reshape(counts.shape)
            q = rule.improved(key, term, effects[key], (counts - flat) @ marks, flat @ marks**2)
            found[key] = q - rule.centre_of(term, q)
            if not rule.responding:
                expected = totals * self.probabilities({**effects, **found}, means)
        seen, expected = (
            sum_by(each.T, self.table_of_case, len(means)).T.reshape(means.shape)
            for each in (counts, expected.reshape(counts.shape))
        )
        totals = seen.sum(axis=-1, keepdims=True)
        if rule.responding:  # the natural gradient, which could make a count negative
            return seen - expected + totals * means, found
        return totals * normalise(seen * means / (expected + TINY)), found


def distinct(*columns: np.ndarray) -> tuple[Ints, Ints]:
    """Return the first step of each distinct row of these columns, and the row of each step."""
    rows: Ints = np.zeros(len(columns[0]), np.intp)
    for each in columns:
        values, codes = np.unique(each, return_inverse=True)
        _, firsts, rows = np.unique(rows * len(values) + codes, True, True)
    return firsts, rows
