"""Transition covariates: a multinomial logit takes the place of each Dirichlet row of a chain.

`priors/logit.py` has the arithmetic. q begins with the counts of those rows, which have no part in
F̄. The search edits them, and they give the averages over the steps of the fit.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import TINY, Flags, Floats, Ints, log, log_normalise, normalise, sum_by
from vbhmm.data.design import Design
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.base import Dynamics, Estimate, Tails, Weighed
from vbhmm.dynamics.entries import ByName
from vbhmm.dynamics.logit_layout import LogitLayout
from vbhmm.dynamics.rows import Rows
from vbhmm.inference.cases import ANY_GROUP, Cases
from vbhmm.priors.conjugate import Tallies, Unbounded
from vbhmm.priors.logit import USUAL_PRIOR, Logit, LogitPrior, LogitRows, information
from vbhmm.priors.variances import Variances

COVARIANCE = "of_logits"  # in the inflation: no ratio, but the true covariance of each logit
_TABLES_AT_ONCE, _MATRICES_AT_ONCE = 12, 8  # arrays of those sizes, in an evaluation
_COPIES = 8  # of the tables, in a prediction
_FITTING_STEPS = 8  # of Newton's, from a start without effects


class Logits(Dynamics):
    is_conjugate = False

    def __init__(self, rows: Rows, design: Design) -> None:
        self.rows, self.design, self.layout = rows, design, LogitLayout(rows)
        self.state_of, self.sizes, self.blocks = rows.state_of, rows.sizes, rows.blocks
        self.groups, self.differs, self.timing = rows.groups, rows.differs, rows.timing
        dirichlet = self.layout.as_table(rows.prior)
        dirichlet[~dirichlet.any(axis=1), 0] = 1.0  # a row that is all fixed gets an idle outcome
        self.logit_prior = self._first_prior = LogitPrior.like(dirichlet, design.width)
        self.shape = *self.layout.shape, 1 + design.width, design.width  # of the posterior's tables
        self.conjugate = Tallies(rows.conjugate).beside(Unbounded(int(np.prod(self.shape))))
        self.size, self.prior = self.conjugate.size, np.zeros(self.conjugate.size)

    @property
    def row_names(self) -> list[tuple[str, int]]:
        return self.rows.row_names

    @property
    def cluster_of_row(self) -> Ints:
        return self.rows.cluster_of_row

    @property
    def is_later(self) -> bool:
        """Whether its prior is the posterior of earlier data."""
        return self.logit_prior is not self._first_prior

    def split(self, q: Floats) -> tuple[Floats, Floats]:
        """Return the rows' counts, and the tables that `priors/logit.py` describes."""
        counts, tables = np.split(q, [self.rows.size], axis=-1)
        return counts, tables.reshape(*q.shape[:-1], *self.shape)

    def circumstances(self, data: Sequences, is_needed: bool | None = None) -> Cases:
        inputs, of_step = self.design.distinct_rows(data, is_needed)
        groups = np.full(len(inputs), ANY_GROUP)
        if (group := self.rows.circumstances(data).at_steps(data.lengths)) is not None:
            keys, of_step = np.unique(group * len(inputs) + of_step, return_inverse=True)
            groups, inputs = keys // len(inputs), inputs[keys % len(inputs)]
        n_steps = np.bincount(of_step, np.repeat(data.counts, data.lengths)).astype(float)
        return Cases(groups, inputs, None, of_step, n_steps)

    def floats_for(self, cases: Cases) -> int:
        (n_logits, size), (n_cases, width) = self.layout.shape, cases.inputs.shape
        n_entries = max(n_logits * size, self.rows.wiring.factors[0].size)
        in_tables = n_cases * (n_entries * (_TABLES_AT_ONCE + width) + width**2)
        floats = in_tables + _MATRICES_AT_ONCE * n_logits * (size * width) ** 2
        what = f"{self.n_states} states and {n_cases:,} distinct values of the covariates"
        checks.memory(8 * floats, what, "Use fewer states or groups, or round the covariates")
        return floats // 16

    def weights(self, natural: Floats, cases: Cases) -> Weighed:
        logit = Logit(self.logit_prior, cases.inputs)
        posteriors = logit.rows(self._tables_in(natural))

        def update(moves: Floats) -> Floats:
            return self._updated(logit, posteriors, *self.layout.by_logit(moves, cases))

        tables = self.rows.wiring.tables(self.layout.by_entry(posteriors.log_weights, cases))
        return Weighed(tables, posteriors.kl.reshape(len(natural), -1).sum(axis=1), update)

    def _tables_in(self, natural: Floats) -> Floats:
        return self.split(natural)[1]

    def _updated(self, logit: Logit, now: LogitRows, counts: Floats, moves: Floats) -> Floats:
        return np.hstack([counts, logit.improved(now, moves).reshape(len(counts), -1)])

    def counts(self, q: Floats) -> Floats:
        return self.rows.counts(q[..., : self.rows.size])

    def starting_from(self, counts: Floats, cases: Cases) -> Floats:
        return self._without_effects(self.rows.starting_from(counts, cases), cases)

    def _without_effects(self, counts: Floats, cases: Cases) -> Floats:
        logit = Logit(self.logit_prior, cases.inputs)
        return np.append(counts, logit.without_effects(self.layout.as_table(counts), cases.n_steps))

    def fitted(self, moves: Floats, cases: Cases) -> tuple[Floats, Floats]:
        (counts,), by_logit = self.layout.by_logit(moves[None], cases)
        logit = Logit(self.logit_prior, cases.inputs)
        tables = self.split(self._without_effects(counts, cases))[1]
        for _ in range(_FITTING_STEPS):
            tables = logit.improved(logit.rows(tables), by_logit)
        row = np.empty(self.layout.shape[0], np.intp)
        row[self.layout.logit_of] = self.rows.entries.row[self.rows.entry_of]
        evidence = sum_by(logit.rows(tables).evidence(by_logit), row, len(self.differs))
        return np.append(counts, tables), evidence

    def taken_from(self, other: Self, q: Floats, states: Ints) -> Floats:
        (counts, tables), there = other.split(q), self.rows.copies_in(other.rows, states)
        found, free = self._at_the_prior(), self.layout.free
        found[self.layout.cells(free)] = tables[other.layout.cells(there[free])]
        return np.append(counts[there], found)

    def _at_the_prior(self) -> Floats:
        tables = np.zeros(self.shape)
        tables[:, :, 0] = self.logit_prior.means
        return tables

    def mean(self, q: Floats, cases: Cases) -> Floats:
        """Where the groups are not given, each has its share of the visits to a row."""
        rows, n_cases = self.rows, len(cases.groups)
        checks.memory(
            8 * _COPIES * n_cases * max(self.logit_prior.allowed.size, rows.wiring.factors[0].size),
            f"{n_cases:,} distinct values of the transition covariates",
            "Pass fewer steps at a time, or round the covariates",
        )
        counts, tables = self.split(q)
        scores = tables[:, :, 0] @ cases.inputs.T
        scores = log_normalise(np.where(self.logit_prior.allowed[..., None], scores, -np.inf), 1)[0]
        if not self.groups or cases.groups[0] != ANY_GROUP:
            return rows.wiring.tables(self.layout.by_entry(scores, cases)[0])
        shares = normalise(rows.entries.totals(rows.by_group(counts)[:-1]).T + TINY).T
        each = (cases._replace(groups=np.full(n_cases, group)) for group in range(len(shares)))
        means = (np.exp(self.layout.by_entry(scores, as_group)[0]) for as_group in each)
        return rows.wiring.tables(log(sum(map(np.multiply, shares, means), np.zeros(1))))

    def average(self, q: Floats, group: int = ANY_GROUP) -> Floats:
        return self.rows.average(self.split(q)[0], group)

    def kept(self, q: Floats) -> Floats:
        return np.append(self.rows.kept(q[: self.rows.size]), q[self.rows.size :])

    def n_free(self, is_used: Flags) -> int:
        return self.rows.n_free(is_used) * self.design.width

    def estimates(self, q: Floats, tails: Tails, inflation: ByName | None) -> Iterator[Estimate]:
        return self.rows.estimates(self.split(q)[0], tails, inflation)

    def covariance(self, q: Floats, inflation: ByName | None = None) -> Floats:
        """(logits, outcomes · Q, outcomes · Q): that of the coefficients, or else VB's own."""
        if inflation and COVARIANCE in inflation:
            return inflation[COVARIANCE]
        logit = Logit(self.logit_prior, np.zeros((1, self.design.width)))
        return logit.rows(self.split(q)[1]).covariance

    def under(self, means: Floats, precision: Floats) -> Self:
        other = copy(self)
        other.logit_prior = LogitPrior.of(self.logit_prior.allowed, means, precision)
        return other

    def as_prior(self, q: Floats) -> tuple[Dynamics, Floats, Floats]:
        """The Gaussian posterior stands for the earlier data, of which no statistics suffice."""
        counts, tables = self.split(q)
        precision = np.linalg.inv(self.covariance(q))
        later = self.under(tables[:, :, 0], (precision + precision.mT) / 2)
        first = np.append(counts, later._at_the_prior())  # noqa: SLF001
        return later, first, np.append(counts, np.zeros(tables.size))

    def responding(self, q: Floats, n_steps: float) -> tuple[Dynamics, Floats]:
        tables = self.split(q)[1]
        return _InMeans(self, tables, n_steps), tables[:, :, 0].ravel() * n_steps

    def no_inflation(self) -> ByName:
        return self.rows.no_inflation()

    def inflation(self, q: Floats, variances: Variances, moves: Floats, cases: Cases) -> ByName:
        """The averages get the variances that follow from those of the coefficients."""
        (n_logits, size), width, rows = self.layout.shape, self.design.width, self.rows
        posteriors = Logit(self.logit_prior, cases.inputs).rows(self.split(q)[1])
        at = np.arange(n_logits * size * width).reshape(n_logits, -1)
        response, by_vb = variances.true[at[..., None], at[:, None]], posteriors.covariance
        shifts = np.tile(np.eye(width), (size, size)) * self._shift_weights.reshape(n_logits, 1, -1)
        contrasts = self.logit_prior.allowed.repeat(width, 1)[..., None] * (
            np.eye(size * width) - shifts
        )
        covariance = self._no_narrower(by_vb + contrasts @ (response - by_vb) @ contrasts.mT, by_vb)
        (counts,), by_logit = self.layout.by_logit(moves[None], cases)
        slopes = information(posteriors.shares, by_logit.sum(axis=1), cases.inputs)[:, ::width]
        of_counts = slopes @ covariance @ slopes.mT
        variance, free = np.zeros(rows.size), self.layout.free
        variance[free] = of_counts.diagonal(0, 1, 2)[self.layout.cells(free)]
        if self.layout.has_one_start and len(self.sizes) > 1:
            members = np.eye(len(self.sizes))[self.cluster_of_state]
            starts = of_counts[0, : self.n_states, : self.n_states]  # other logits may be wider
            variance[: len(self.sizes)] = (members.T @ starts @ members).diagonal()
        seen = rows.by_group(counts)
        plain = seen * (1 - seen / (rows.entries.totals(seen) + TINY)) + USUAL_PRIOR
        ratios = np.maximum(rows.by_group(variance) / plain, 1.0)
        return rows.as_inflation(ratios) | {COVARIANCE: covariance}

    @cached_property
    def _shift_weights(self) -> Floats:
        """(logits, outcomes, Q). The mean so weighted is a shift that only the prior sees."""
        first = self._first_prior
        precisions = first.precision.diagonal(0, 1, 2).reshape(first.means.shape)
        return normalise((precisions * first.allowed[..., None]).mT).mT

    def inflation_after(self, before: ByName, now: ByName, old: Floats, new: Floats) -> ByName:
        """The update trusted the earlier means by VB's precision, and they vary more than that."""
        ratios = self.rows.inflation_after(before, now, self.split(old)[0], self.split(new)[0])
        if COVARIANCE not in before:
            return ratios | {COVARIANCE: now[COVARIANCE]}
        gain = now[COVARIANCE] @ self.logit_prior.precision  # of the new means, in the earlier ones
        true = now[COVARIANCE] + gain @ before[COVARIANCE] @ gain.mT - gain @ now[COVARIANCE]
        return ratios | {COVARIANCE: self._no_narrower(true, self.covariance(new))}

    def _no_narrower(self, true: np.ndarray, by_vb: Floats) -> Floats:
        """Widen each to VB's own. Off a minimum, as between twins, the data decide nothing."""
        root = np.linalg.cholesky((by_vb + by_vb.mT) / 2)
        whitened = np.linalg.solve(root, np.linalg.solve(root, true + true.mT).mT) / 2
        ratios, directions = np.linalg.eigh(whitened)
        wider = (root @ directions * np.maximum(ratios, 1.0)[:, None]) @ (root @ directions).mT
        vague = np.linalg.inv(self._first_prior.precision)
        return np.where(ratios.min(axis=1)[:, None, None] > 0, wider, vague)


class _InMeans(Logits):
    """Its q is the means times the number of steps, which gives them the size of counts.

    The variances are held. Its update is a plain gradient step, for which the linear response is
    the inverse of F̄'s Hessian.
    """

    def __init__(self, fitted: Logits, tables: Floats, n_steps: float) -> None:
        vars(self).update(vars(fitted))
        self._tables, self._n_steps = tables, n_steps
        self.conjugate = Unbounded(tables[:, :, 0].size, 1 / n_steps)
        self.size, self.prior = self.conjugate.size, np.zeros(self.conjugate.size)

    def _tables_in(self, natural: Floats) -> Floats:
        tables = np.repeat(self._tables[None], len(natural), axis=0)
        tables[..., 0, :] = natural.reshape(len(natural), *self.layout.shape, -1)
        return tables

    def _updated(self, logit: Logit, now: LogitRows, counts: Floats, moves: Floats) -> Floats:
        # The data cannot see a shift of all states' coefficients, and on much data their rounding
        # would drown the prior that does. So that shift is held still.
        allowed, fitted = self.logit_prior.allowed[now.number, :, None], self._tables[now.number]
        shift = allowed * np.sum(
            (now.means - fitted[:, :, 0]) * self._shift_weights[now.number], axis=1, keepdims=True
        )
        found = (now.means - shift) * self._n_steps + logit.gradient(now, moves)
        return found.reshape(len(counts), -1)
