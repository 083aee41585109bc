"""A model from its definition: its samples, and its likelihoods by listing every path.

Nothing here comes from the library. States are numbered on through the clusters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from coherence.members import ALPHABET, FAMILIES, Kind
from scipy import stats
from scipy.special import log_softmax, logsumexp

K = 3  # states in each cluster
GROUPS = "north", "south"
TWIN = "twin"  # the second Gaussian channel
LONGEST_LISTED = 6  # steps; a longer sequence takes the recursion


@dataclass
class Batch:
    """N sequences of T steps. A gap is NaN, and a symbol is its number."""

    group: np.ndarray  # (N,)
    counts: np.ndarray
    wind: np.ndarray  # (N, T): the transition covariate
    dose: np.ndarray  # the emission covariate
    known: np.ndarray  # the state within its cluster, or −1
    values: dict
    states: np.ndarray | None = None  # the true ones


class Row(NamedTuple):
    free: list  # outcomes
    fixed: dict  # probabilities by outcome

    @property
    def left_over(self):
        return 1 - sum(self.fixed.values())


@dataclass
class Chain:
    """A row's key is its parameter and its state, or else its cluster, or else None."""

    kind: Kind
    n_clusters: int
    rows: dict
    # By a row's key and a group: from the wind, (n,), to the log-weights of the free outcomes as
    # shares of what is left over, (n, ·).
    weights: dict

    def _entry(self, key, outcome, group, wind):
        row = self.rows.get(key, Row([], {}))
        if outcome in row.free:
            shares = self.weights[key, group](wind) if len(row.free) > 1 else np.zeros((1, 1))
            return shares[:, row.free.index(outcome)] + np.log(row.left_over)
        return np.log(row.fixed[outcome]) if outcome in row.fixed else -np.inf

    def _moves(self):
        """Yield where each move lies in a table, and the entries whose product it is."""
        memories = self.kind.memories
        for cluster, to in product(range(self.n_clusters), range(K)):
            first = K * cluster
            start = ("start", None if ("start", None) in self.rows else cluster), first + to
            share = [(("share", None), cluster)] * (("share", None) in self.rows)
            yield 0, (first + to) * memories, [start, *share]
            for state, memory in product(range(K), range(memories)):
                factors, after = self.kind.move(state, memory, to)
                entries = [
                    ((name, first + state), at + first * (name not in self.kind.not_over_states))
                    for name, at in factors
                ]
                yield (
                    1 + (first + state) * memories + memory,
                    (first + to) * memories + after,
                    entries,
                )

    def tables(self, batch):
        """(N, T, 1 + S, S): the log-weights of the start and of each move into that step."""
        winds, at = np.unique(batch.wind, return_inverse=True)
        size = len(self.state_of)
        found = np.full((len(GROUPS), len(winds), 1 + size, size), -np.inf)
        for group, (row, column, entries) in product(range(len(GROUPS)), self._moves()):
            found[group, :, row, column] = sum(self._entry(*x, group, winds) for x in entries)
        return found[batch.group[:, None], at]

    @cached_property
    def state_of(self):
        """A state with each of its memories makes S in all."""
        return np.arange(K * self.n_clusters).repeat(self.kind.memories)

    def with_memories(self, path):
        memory, found = 0, [path[0] * self.kind.memories]
        for state, to in pairwise(path):
            memory = self.kind.move(state % K, memory, to % K)[1]
            found.append(to * self.kind.memories + memory)
        return found


def logit(coefficients):
    """From an intercept and a slope for each outcome, return a row's `weights`."""
    intercepts, slopes = np.transpose(coefficients)
    return lambda wind: log_softmax(intercepts + slopes * wind[:, None], axis=1)


class Emissions(NamedTuple):
    """Each channel has a row for each state, as a dict. The channel None holds plain symbols."""

    tables: dict
    has_lags: bool
    effects: dict  # of the dose through a link, by channel and state, as a list for each level
    centre: float = 0.0  # the dose at which the tables hold then

    @property
    def gaussians(self):
        return [each for each in ("gaussian", TWIN) if each in self.tables]

    @property
    def others(self):
        return [each for each in self.tables if each not in self.gaussians]

    def law(self, channel, state, dose):
        family = FAMILIES[kind := channel or "categorical"]
        none = np.zeros(len(ALPHABET) - 1 if kind == "categorical" else 1)
        offsets = np.outer(dose - self.centre, self.effects.get((channel, state), none))
        return family.law(*family.linked(offsets, *self.tables[channel][state].values()))

    def inputs(self, before, dose):
        """`before` has the Gaussian channels of the step before, along its last axis."""
        lags = [f"lag 1 of {each}" for each in self.gaussians] if len(self.gaussians) > 1 else []
        found = dict(zip(lags or ["lag 1"], np.moveaxis(before, -1, 0), strict=True))
        return found | {"effect of dose": dose, "intercept": 1 + 0 * dose, "mean": 1 + 0 * dose}

    def normal(self, state, inputs):
        """Return the means, with the channels last, and the covariance."""
        rows = [self.tables[each][state] for each in self.gaussians]
        means = [sum(row[name] * x for name, x in inputs.items() if name in row) for row in rows]
        sds = np.array([row["sd"] for row in rows])
        correlation = np.where(np.eye(len(rows)), 1.0, rows[0].get(f"correlation with {TWIN}", 0))
        return np.stack(means, axis=-1), correlation * np.outer(sds, sds)

    def regressed(self, batch):
        """Return the Gaussian values, less those whose lags are not known; and their inputs."""
        values = np.stack([batch.values[each] for each in self.gaussians], axis=-1)
        before = np.concatenate([np.nan * values[:, :1], values[:, :-1]], axis=1)
        is_given = np.isnan(before).any(axis=-1, keepdims=True) & self.has_lags
        return np.where(is_given, np.nan, values), self.inputs(before, batch.dose)

    def log_densities(self, batch):
        """(N, T, states)."""
        n_states = len(next(iter(self.tables.values())))
        found = np.zeros((*batch.wind.shape, n_states))
        for channel, state in product(self.others, range(n_states)):
            is_seen = ~np.isnan(values := batch.values[channel])
            law = self.law(channel, state, batch.dose[is_seen])
            is_count = isinstance(getattr(law, "dist", None), stats.rv_discrete)
            found[is_seen, state] += (law.logpmf if is_count else law.logpdf)(values[is_seen])
        for state in range(n_states * bool(self.gaussians)):
            values, inputs = self.regressed(batch)
            means, covariance = self.normal(state, inputs)
            for steps, seen in patterns(values):
                law = stats.multivariate_normal(cov=covariance[np.ix_(seen, seen)])
                found[steps, state] += law.logpdf((values - means)[steps][:, seen])
        return found

    def draw(self, states, dose, rng, before=0.0):
        found = {each: np.empty(states.shape) for each in self.tables}
        for channel, state in product(self.others, np.unique(states)):
            at = states == state
            found[channel][at] = self.law(channel, state, dose[at]).rvs(at.sum(), random_state=rng)
        last = np.zeros((len(states), len(self.gaussians))) + before
        for step in range(states.shape[1] * bool(self.gaussians)):
            inputs = self.inputs(last.copy(), dose[:, step])
            for state in np.unique(states[:, step]):
                at, (means, covariance) = states[:, step] == state, self.normal(state, inputs)
                noise = rng.normal(size=means[at].shape) @ np.linalg.cholesky(covariance).T
                last[at] = means[at] + noise
            for channel, values in zip(self.gaussians, last.T, strict=True):
                found[channel][:, step] = values
        return found


def patterns(values):
    """Yield the steps at which just the same channels were seen, and those channels."""
    for seen in product([True, False], repeat=values.shape[-1]):
        if any(seen) and (steps := (np.isnan(values) != seen).all(axis=-1)).any():
            yield steps, np.array(seen)


def draw_states(chain, batch, rng):
    tables, rows, found = chain.tables(batch), np.zeros(len(batch.group), int), []
    for step in range(tables.shape[1]):
        weights = tables[np.arange(len(rows)), step, rows]
        rows = 1 + (weights + rng.gumbel(size=weights.shape)).argmax(axis=1)
        found.append(chain.state_of[rows - 1])
    return np.transpose(found)


class Paths:
    """The weights of all paths through a batch, from each state's log-weights as (N, T, states)."""

    def __init__(self, chain, emitted, batch, use_known=True):
        is_other = np.arange(emitted.shape[-1]) % K != batch.known[..., None]
        emitted = np.where(is_other & (batch.known[..., None] >= 0) & use_known, -np.inf, emitted)
        self.chain, self.length = chain, emitted.shape[1]
        self.steps = chain.tables(batch) + emitted[:, :, None, chain.state_of]

    def _indices(self, paths):
        to = np.array([self.chain.with_memories(each) for each in paths])
        return np.arange(self.length), np.column_stack([0 * to[:, 0], 1 + to[:, :-1]]), to

    def weight_of(self, paths):
        """Return the log-weight of one path for each sequence."""
        return self.steps[np.arange(len(paths))[:, None], *self._indices(paths)].sum(axis=1)

    @cached_property
    def _listed(self):
        within = np.array(list(product(range(K), repeat=self.length)))
        paths = np.vstack([within + K * cluster for cluster in range(self.chain.n_clusters)])
        steps = zip(*(each.T for each in self._indices(paths.tolist())), strict=True)
        return paths, sum(self.steps[:, step, row, to] for step, row, to in steps)

    def _forward(self, combine):
        found = [self.steps[:, 0, 0]]
        for step in range(1, self.length):
            found.append(combine.reduce(found[-1][..., None] + self.steps[:, step, 1:], axis=1))
        return np.stack(found, axis=1)

    def log_total(self):
        is_long = self.length > LONGEST_LISTED
        return logsumexp(self._forward(np.logaddexp)[:, -1] if is_long else self._listed[1], axis=1)

    def best(self):
        is_long = self.length > LONGEST_LISTED
        return (self._forward(np.maximum)[:, -1] if is_long else self._listed[1]).max(axis=1)

    def filtered(self):
        marks = np.eye(K * self.chain.n_clusters)[self.chain.state_of]
        return np.exp(log_softmax(self._forward(np.logaddexp), axis=2)) @ marks

    def state_probabilities(self):
        """(N, T, states)."""
        marks = np.eye(K * self.chain.n_clusters)
        if self.length <= LONGEST_LISTED:
            paths, weights = self._listed
            return np.tensordot(np.exp(log_softmax(weights, axis=1)), marks[paths], 1)
        after = [np.zeros(self.steps[:, 0, 0].shape)]
        for step in range(self.length - 1, 0, -1):
            after.append(np.logaddexp.reduce(self.steps[:, step, 1:] + after[-1][:, None], axis=2))
        both = self._forward(np.logaddexp) + np.stack(after[::-1], axis=1)
        return np.exp(log_softmax(both, axis=2)) @ marks[self.chain.state_of]


class Model(NamedTuple):
    chain: Chain
    emissions: Emissions

    def paths(self, batch, use_known=True):
        return Paths(self.chain, self.emissions.log_densities(batch), batch, use_known)

    def log_likelihood(self, batches):
        return sum(each.counts @ self.paths(each).log_total() for each in batches)

    def drawn(self, batch, rng, before=0.0):
        """Return the batch with new states and values. `before` is the lag of its first step."""
        states = draw_states(self.chain, batch, rng)
        values = self.emissions.draw(states, batch.dose, rng, before)
        return replace(batch, states=states, values=values)
