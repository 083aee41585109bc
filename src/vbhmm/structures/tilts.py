"""Shared effects on rows of probabilities: the moves of a chain, or what its states emit.

Offsets o tilt a row θ into θ_j exp(o_j) / Σ θ exp(o). By Jensen's inequality, the mean logarithm of
that denominator is at most the logarithm of its mean, which is exact where o is zero. A constant
may be taken off a row's offsets, and the bound is tightest if they average to zero.

The rows keep their Dirichlet posteriors. Their counts are those that the data would have had
without the effects.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, normalise, sum_by
from vbhmm.structures.terms import Effects, Rule, Term


class Tilts(NamedTuple):
    """Each of C cases tilts one of T tables of R rows. Each term has marks (L, R, J), which say how
    much of each level's offset an entry gets."""

    terms: Mapping[str, tuple[Term, Floats]]
    table_of_case: Ints
    case_of_step: Ints

    def _marks(self, key: str, means: Floats) -> Floats:
        marks = self.terms[key][1]
        return (marks - np.vecdot(marks, means.mean(axis=0))[..., None]).reshape(len(marks), -1)

    def _tilted(self, effects: Effects, means: Floats) -> tuple[Floats, Floats]:
        """Return what is added to each log-weight, and the probabilities. Both are (C, R, J)."""
        shifts, variances = np.zeros((2, len(self.table_of_case), means[0].size))
        for key, (term, _) in self.terms.items():
            marks = self._marks(key, means)
            shifts += term.offsets(effects[key]) @ marks
            variances += term.variances(effects[key]) @ marks**2
        shape = len(shifts), *means.shape[1:]
        weights = means[self.table_of_case] * np.exp(
            (shifts + variances / 2).clip(-300, 300)
        ).reshape(shape)
        totals = weights.sum(axis=-1, keepdims=True) + TINY
        return shifts.reshape(shape) - np.log(totals), weights / totals

    def probabilities(self, effects: Effects, means: Floats) -> Floats:
        return self._tilted(effects, means)[1]

    def log_weights(self, effects: Effects, logs: Floats, means: Floats) -> Floats:
        """`logs` are the tables' ⟨log θ⟩, and `means` their ⟨θ⟩."""
        return logs[self.table_of_case] + self._tilted(effects, means)[0]

    def improved(
        self, effects: Effects, means: Floats, counts: Floats, rule: Rule
    ) -> tuple[Floats, dict[str, Floats]]:
        """Return the tables' counts and the terms' posteriors, from the cases' expected counts."""
        totals, found = counts.sum(axis=-1, keepdims=True), dict[str, Floats]()
        expected = totals * self.probabilities(effects, means)
        for key, (term, _) in self.terms.items():
            marks, flat = self._marks(key, means).T, expected.reshape(len(counts), -1)
            slopes = (counts.reshape(flat.shape) - flat) @ marks, flat @ marks**2
            q = rule.improved(key, term, effects[key], *slopes)
            found[key] = q - rule.centre_of(term, q)
            if not rule.responding:
                expected = totals * self.probabilities({**effects, **found}, means)
        seen, expected = (
            sum_by(each.reshape(len(each), -1).T, self.table_of_case, len(means)).T.reshape(
                means.shape
            )
            for each in (counts, expected)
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
