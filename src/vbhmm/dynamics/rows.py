"""Chains made of Dirichlet rows. A kind of them only has to say how they are wired."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.special import gammaln

from vbhmm.common.arrays import TINY, Flags, Floats, Ints, log, normalise, sum_by
from vbhmm.common.intervals import dirichlet_interval
from vbhmm.dynamics.base import Dynamics, Estimate, Tails, Weighed
from vbhmm.dynamics.entries import SHARE, ByName, Entries
from vbhmm.dynamics.rates import TICKS, InTicks, Timing, in_ticks
from vbhmm.dynamics.wiring import Wiring
from vbhmm.inference.cases import ANY_GROUP, Cases
from vbhmm.inference.passages import Passages
from vbhmm.priors.conjugate import Conjugate, Held
from vbhmm.priors.dirichlet import DirichletRows
from vbhmm.priors.variances import Variances, after_update, log_odds


class Rows(Dynamics):
    """q holds the counts of the `entries`, and then any copies that other groups have.

    `Wiring` explains `factors` and `state_of`.
    """

    def __init__(
        self,
        entries: Entries,
        factors: Ints,
        state_of: Ints,
        sizes: tuple[int, ...] = (),
        timing: Timing | None = None,
    ) -> None:
        self.entries, self.wiring = entries, Wiring(factors, state_of, len(entries))
        self.timing = timing
        self.state_of, self.sizes = state_of, sizes or (int(state_of[-1]) + 1,)
        edges = state_of.searchsorted([0, *accumulate(self.sizes)]).tolist()
        self.blocks = list(map(slice, edges, edges[1:]))
        self.differs = np.zeros(entries.row[-1] + 1, dtype=bool)
        self._set_copies(np.arange(len(entries))[None], entries.row)

    def _set_copies(self, of_group: Ints, row: Ints) -> None:
        """`of_group` is (G, entries): where each group's counts lie in q. `row` is for q."""
        self.of_group, self.size, entries = of_group, len(row), self.entries
        self.entry_of = np.empty(self.size, np.intp)
        self.entry_of[of_group] = np.arange(len(entries))
        self.row, self.prior = row, entries.prior[self.entry_of]
        self.conjugate: Conjugate = DirichletRows(self.prior, row)
        if self.timing:
            self.conjugate = InTicks(self.conjugate, self._is_stay[self.entry_of])
        if not entries.is_free.all():
            is_held, known = ~entries.is_free[self.entry_of], log(entries.scale)[self.entry_of]
            self.conjugate = Held(self.conjugate, is_held, known)

    @property
    def _is_stay(self) -> Flags:
        """Mark the entries that keep the chain in its sub-state."""
        return np.isin(np.arange(len(self.entries)), self.wiring.factors[0, 1:].diagonal())

    def timed(self, timing: Timing) -> "Rows":
        """Return this chain of one cluster in continuous time."""
        entries = in_ticks(self.entries, self._is_stay)
        return Rows(entries, self.wiring.factors, self.state_of, timing=timing)

    def _in_steps(self, moves: Floats, power: int = -1) -> Floats:
        """In continuous time, the diagonal of `counts` is the time in usual steps."""
        if not self.timing:
            return moves
        size = moves.shape[-1]
        return moves * np.where(np.eye(1 + size, size, -1), float(TICKS) ** power, 1.0)

    @property
    def row_names(self) -> list[tuple[str, int]]:
        entries, at = self.entries, self.entries.firsts
        index = np.where(entries.state[at] < 0, entries.cluster[at], entries.state[at])
        return [
            (entries.names[n], i)
            for n, i in zip(entries.parameter[at], index.tolist(), strict=True)
        ]

    @property
    def cluster_of_row(self) -> Ints:
        return self.entries.cluster[self.entries.firsts]

    def _gathered(self, by_group: Floats, groups: Ints | slice) -> Floats:
        """(..., groups, entries) → q."""
        if by_group.shape[-2] == len(self.of_group) == 1:
            return by_group[..., 0, :]
        flat = by_group.reshape(*by_group.shape[:-2], -1)
        return sum_by(flat, self.of_group[groups].ravel(), self.size)

    def weights(self, natural: Floats, cases: Cases) -> Weighed:
        logs = natural[:, self.of_group[cases.groups]] if self.groups else natural[:, None]
        return Weighed(self.wiring.tables(logs), 0.0, lambda moves: self.tallied(moves, cases))

    def tallied(self, moves: Floats, cases: Cases) -> Floats:
        """(..., T, 1 + S, S) → q."""
        return self._gathered(self.wiring.tally(moves), cases.groups)

    def counts(self, q: Floats) -> Floats:
        by_group = q[..., None, :]
        if self.groups:  # they get equal parts of a shared row
            by_group = q[..., self.of_group] / np.bincount(self.of_group.ravel())[self.of_group]
        return self._in_steps(self.wiring.between_states(self.wiring.moves(by_group)))

    def starting_from(self, counts: Floats, cases: Cases) -> Floats:
        counts = self._in_steps(self.wiring.between_sub_states(counts), 1)
        if counts.shape[-3] < (n_groups := len(self.of_group)):
            counts = np.repeat(counts / n_groups, n_groups, axis=-3)
        return self._gathered(self.wiring.tally(counts), slice(None))

    def fitted(self, moves: Floats, cases: Cases) -> tuple[Floats, Floats]:
        q = self.tallied(moves, cases)
        prior, seen = self.chosen(q)[0], q * self.entries.is_free[self.entry_of]
        before, added = np.bincount(self.row, prior), np.bincount(self.row, seen)
        by_row = np.bincount(self.row, gammaln(prior + seen) - gammaln(prior)).astype(float)
        by_row -= gammaln(before + added) - gammaln(before)
        return q, sum_by(by_row, self.row_of_copy, len(self.differs))

    @property
    def row_of_copy(self) -> Ints:
        """For each row of q, the row of the `entries` that it is, or is a copy of."""
        return self.entries.row[self.entry_of[np.diff(self.row, prepend=-1) > 0]]

    def entries_in(self, other: "Rows", states: Ints) -> Ints:
        """Find each entry among those of the same chain, whose `states` are here in this order."""
        entries, numbers = self.entries, np.arange(float(len(other.entries)))
        outcome, is_share = entries.outcome.copy(), entries.are_of(SHARE)
        outcome[entries.is_state] = states[outcome[entries.is_state]]
        lasts = states[np.cumsum(self.sizes) - 1]
        outcome[is_share] = other.cluster_of_state[lasts[outcome[is_share]]]
        state = np.where(entries.state < 0, -1, states[entries.state])
        there = replace(entries, state=state, outcome=outcome)
        return there.from_tables(other.entries.as_tables(numbers, self.n_states)).astype(np.intp)

    def copies_in(self, other: "Rows", states: Ints) -> Ints:
        """Do the same for each number of q."""
        found = np.empty(self.size, np.intp)
        found[self.of_group] = other.of_group[:, self.entries_in(other, states)]
        return found

    def taken_from(self, other: Self, q: Floats, states: Ints) -> Floats:
        return q[self.copies_in(other, states)]

    def by_group(self, q: Floats) -> Floats:
        """(G + 1, entries): the counts that each group learns from, and last those of all."""
        return np.vstack([q[self.of_group], np.bincount(self.entry_of, q)])

    def posterior(self, q: Floats) -> Floats:
        """(G + 1, entries): the Dirichlet parameters, in the order of `by_group`."""
        return self.entries.prior + self.by_group(q) * self.entries.is_free

    def kept(self, q: Floats) -> Floats:
        return (self.prior + q * self.entries.is_free[self.entry_of]) - self.prior

    def _means(self, q: Floats) -> Floats:
        return self.entries.probabilities(self.posterior(q))

    def mean(self, q: Floats, cases: Cases) -> Floats:
        return self.wiring.tables(log(self._means(q)[cases.groups]))

    def average(self, q: Floats, group: int = ANY_GROUP) -> Floats:
        wiring, table = self.wiring, self.wiring.probabilities(self._means(q)[group])
        if self.timing:
            one_step = Passages(np.zeros(1, np.intp), np.full(1, float(TICKS)), np.zeros(1))
            table = np.exp(one_step.chances(log(table)[None], self.state_of)[0])
        if not wiring.has_sub_states:
            return table
        visits = wiring.moves(self.posterior(q)[group]).sum(axis=-1, keepdims=True)
        return normalise(wiring.between_states(table * (visits + TINY)))

    def n_free(self, is_used: Flags) -> int:
        entries, is_used = self.entries, np.append(is_used, True)
        concerns = is_used[entries.state] & is_used[np.where(entries.is_state, entries.outcome, -1)]
        in_rows = np.bincount(self.row, (entries.is_free & concerns)[self.entry_of])
        return int(np.maximum(in_rows - 1, 0).sum())

    def ratios(self, inflation: ByName | None) -> Floats:
        """(G + 1, entries): the true variance of each over VB's."""
        return self.entries.from_tables(inflation or self.no_inflation())

    def gamma_shapes(self, q: Floats, inflation: ByName | None) -> Floats:
        """(G + 1, entries): those of gammas that have the true variances, for rates."""
        posterior = self.posterior(q)
        return np.maximum(posterior / self.ratios(inflation), np.minimum(posterior, 1.0))

    def estimates(self, q: Floats, tails: Tails, inflation: ByName | None) -> Iterator[Estimate]:
        entries = self.entries
        posterior, ratios = entries.as_rows(self.posterior(q)[-1]), self.ratios(inflation)[-1]
        found = dirichlet_interval(posterior, tails, np.maximum(entries.as_rows(ratios), 1.0))
        found = found[:, entries.row, entries.outcome] * entries.scale
        return (Estimate(*entries.label(each), *found[:, each]) for each in entries.listed())

    def no_inflation(self) -> ByName:
        return self.as_inflation(np.ones((len(self.of_group) + 1, len(self.entries))))

    def as_inflation(self, ratios: Floats) -> ByName:
        return self.entries.as_tables(ratios, self.n_states, fill=1.0)

    def inflation(self, q: Floats, variances: Variances, moves: Floats, cases: Cases) -> ByName:
        posterior, counts = self.posterior(q), self.by_group(q)[:-1]
        ratios = np.empty(posterior.shape)
        rows = np.split(np.arange(len(self.entries)), self.entries.firsts[1:])
        for row, differs in zip(rows, self.differs, strict=True):
            pooled, copies = log_odds(posterior[-1, row]), self.of_group[:, row]
            if not differs:
                ratios[:, row] = variances.along(copies[0], pooled)
                continue
            for group, at in enumerate(copies):
                ratios[group, row] = variances.along(at, log_odds(posterior[group, row]))
            shares = normalise(counts[:, row].sum(axis=1) + TINY)
            ratios[-1, row] = variances.along(
                copies.ravel(), np.hstack([each * pooled for each in shares])
            )
        return self.as_inflation(ratios)

    def inflation_after(self, before: ByName, now: ByName, old: Floats, new: Floats) -> ByName:
        seen = (self.entries.totals(self.by_group(each)[-1]) for each in (old, new))
        return self.as_inflation(after_update(self.ratios(before), self.ratios(now), *seen))
