"""The maximum of the likelihood that lies uphill from a fit, by extrapolated EM.

It has the fit's structure: zeros stay zero, held values stay as they are, and groups share the rows
that they share in the fit. Clusters are blocks of one HMM.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, log, normalise
from vbhmm.data.coded import steps_of
from vbhmm.data.design import DistinctRows
from vbhmm.data.labels import group_numbers, labelled
from vbhmm.data.outcomes import Labelled
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.coordinates import Coefficients, Held, Numbers, Probabilities
from vbhmm.emissions.outcome_table import OutcomeTable, only_in_known_states
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import in_batches

_TOLERANCE, _PATIENCE = 2e-3, 3  # nats that seem left to gain, for so many steps in a row
_NOTICEABLE = 0.1  # nats
_BUDGET = 1e7  # microseconds for all passes, as estimated from the size of the data
_MOST_PASSES = 1_000
_MOST_KEPT = 2**23  # steps; the trellises of more are made anew for each pass, to spare the memory
_NUDGE = 1e-3  # towards even rows; EM would seem to stall on an entry that a small prior has killed
_GROWTH = 4.0  # of the longest jump

# A group, a batch of its sequences, and the values of any transition covariates there.
_Piece = tuple[int, Sequences, Trellis, DistinctRows | None]


class Maximum(NamedTuple):
    log_likelihood: float
    is_reached: bool
    at_the_fit: float  # the log-likelihood from which it climbed


class _Point(NamedTuple):
    place: Floats  # the coordinates of all tables, end to end
    log_likelihood: float
    after_em: Floats


def climb(model: Posterior, data: Sequences, known: Ints | None, held: Held) -> Maximum:
    """Known states count as data. The steps are those of `steps.extrapolated_step`."""
    likelihood = _Likelihood(model, data, known, held)
    n_passes = min(_BUDGET / likelihood.microseconds, _MOST_PASSES)
    _, at_the_fit, after_em = likelihood.at(likelihood.start(0.0))
    if n_passes < 6:
        value = likelihood.at(after_em).log_likelihood
        return Maximum(max(value, at_the_fit), value - at_the_fit < _TOLERANCE, at_the_fit)
    nudge = min(_NUDGE, 1 / max(float(data.counts @ data.lengths), TINY))
    here, stride, n_calm, remaining = likelihood.at(likelihood.start(nudge)), _GROWTH, 0, np.inf
    for _ in range(int(n_passes / 3)):
        once = likelihood.at(here.after_em)
        velocity = once.place - here.place
        bend = once.after_em - once.place - velocity
        natural = float(np.linalg.norm(velocity) / (np.linalg.norm(bend) + TINY))
        reach = float(np.clip(natural, 1.0, stride))
        jumped = likelihood.at(here.place + 2 * reach * velocity + reach**2 * bend)
        moved = likelihood.at(jumped.after_em)
        if moved.log_likelihood >= once.log_likelihood:
            stride *= _GROWTH if natural > stride else 1.0
        else:
            moved, stride = once, max(reach / _GROWTH, 2.0)
        by_em, gained = (each.log_likelihood - here.log_likelihood for each in (once, moved))
        here, remaining = moved, max(by_em * max(natural, 1.0), gained)
        is_calm = remaining < max(_TOLERANCE, 1e-12 * abs(here.log_likelihood))
        if (n_calm := (n_calm + 1) * is_calm) == _PATIENCE:
            return Maximum(max(here.log_likelihood, at_the_fit), True, at_the_fit)
    return Maximum(max(here.log_likelihood, at_the_fit), remaining < _NOTICEABLE, at_the_fit)


def _pieces(model: Posterior, data: Sequences, known: Ints | None) -> Iterator[_Piece]:
    for batch, states in in_batches(data, known):
        numbers = np.zeros(len(batch), dtype=int)
        if model.groups and batch.groups:
            numbers = group_numbers(batch.groups, batch, model.groups)[0]
        for group in np.unique(numbers[batch.counts > 0]).tolist():
            places = np.flatnonzero((numbers == group) & (batch.counts > 0))
            own = plain = batch if len(places) == len(batch) else batch.subset(places)
            if states is not None:
                own = labelled(plain, states[steps_of(batch.offsets[places], plain.lengths)])
            logits = model.parameters.logits
            rows = logits.design.distinct_rows(plain) if logits else None
            yield group, plain, Trellis(own, vary=bool(rows)), rows


class _Likelihood:
    """Its tables are the clusters' shares, their starts and the transitions, each with a first
    axis for the groups; and then the emissions of each channel. With transition covariates, the
    coefficients take the place of the first three."""

    def __init__(self, model: Posterior, data: Sequences, known: Ints | None, held: Held) -> None:
        parameters, self._cluster = model.parameters, model.cluster_of_state
        self._emissions, self._channels = parameters.emissions, parameters.emissions.families
        has_groups = bool(model.groups and data.groups)
        hmms = [parameters.hmm(g) for g in range(len(model.groups))] if has_groups else [model.hmm]
        self._pieces: Callable[[], Iterable[_Piece]] = partial(_pieces, model, data, known)
        size = model.n_states
        self.microseconds = size * len(data.codes) / 25
        if len(data.codes) <= _MOST_KEPT:
            kept = list(self._pieces())
            self._pieces = lambda: kept
            self.microseconds = sum(
                100 + 30 * trellis.n_levels + size * (trellis.n_nodes + trellis.n_outcomes) / 50
                for _, _, trellis, _ in kept
            )
        self._differs = {
            "start": np.zeros((model.n_clusters, 1), dtype=bool),
            "transition": np.zeros((size, 1), dtype=bool),
        }
        for kind, index in model.differing_rows:
            self._differs[kind][index] = True
        in_cluster = self._cluster == np.arange(model.n_clusters)[:, None]
        starts = np.array([hmm.start * in_cluster for hmm in hmms])
        start, transition, emission = held
        self._tables: list[Probabilities | Coefficients | Numbers] = [
            Probabilities(starts.sum(axis=-1)),
            Probabilities(normalise(starts), start),
            Probabilities(np.array([hmm.transition for hmm in hmms]), transition),
        ]
        self._logits = parameters.logits
        if self._logits:
            self._tables = [Coefficients(self._logits.means, self._logits.prior.allowed)]
            self.microseconds += self._logits.means.size * len(data.codes) / 50
        for channel, own, is_held in zip(self._channels, hmms[0].tables, emission, strict=True):
            self._tables.append(
                Probabilities(own, is_held) if channel.symbols else Numbers(channel, own, is_held)
            )
        self._edges = np.cumsum([table.values.size for table in self._tables])[:-1]

    def start(self, nudge: float) -> Floats:
        return np.concatenate([table.nudged(nudge).ravel() for table in self._tables])

    def at(self, place: Floats) -> _Point:
        parts = zip(self._tables, np.split(place, self._edges), strict=True)
        tables = [table.parameters(own.reshape(table.values.shape)) for table, own in parts]
        chain, emission = tables[: -len(self._channels)], tables[-len(self._channels) :]
        total, counted = 0.0, []
        statistics = np.zeros((len(self._cluster), self._emissions.width))
        for group, plain, trellis, rows in self._pieces():
            emitted = np.zeros((len(self._cluster), len(plain.alphabet) + 1))
            for channel, own, column in zip(
                self._channels, emission, self._emissions.columns(plain), strict=True
            ):
                emitted += channel.log_likelihoods(own, column)
            if isinstance(trellis.alphabet, Labelled):
                emitted = only_in_known_states(emitted, trellis.alphabet)
            weights = self._weights(chain, group, rows, emitted)
            outcomes = OutcomeTable(self._emissions, trellis.alphabet)
            value, counts = expected_counts(trellis, weights, trellis.counts, outcomes.counting)
            natural = np.zeros(statistics.shape)
            for hides in outcomes.hidden:
                natural[:, self._emissions.places[hides]] = self._channels[hides].natural(
                    emission[hides]
                )
            total += float(value[0])
            counted.append((group, rows, counts.start[0], counts.transition[0]))
            statistics += outcomes.completed(counts.emission[0], natural)
        found = self._of_chain(chain, counted) + np.split(
            statistics, self._emissions.edges[1:-1], axis=1
        )
        best = (t.best(*both).ravel() for t, *both in zip(self._tables, found, tables, strict=True))
        return _Point(place, total, np.concatenate(list(best)))

    def _weights(
        self, chain: list[Floats], group: int, rows: DistinctRows | None, emitted: Floats
    ) -> Weights:
        if self._logits and rows:
            tables = self._logits.with_means(chain[0]).log_probabilities(rows.rows)[None]
            return Weights.of_tables(tables, rows.table_of, emitted[None])
        shares, starts, transitions = (each[group] for each in chain)
        return Weights(log(shares @ starts)[None], log(transitions)[None], emitted[None])

    def _of_chain(self, chain: list[Floats], counted: list[tuple[Any, ...]]) -> list[Floats]:
        """The statistics of its tables, from the expected start and moves of each piece."""
        if self._logits:
            pieces = (
                np.hstack([rows.rows, start, moves.reshape(len(moves), -1)])
                for _, rows, start, moves in counted
            )
            return [np.vstack(list(pieces))]
        firsts, moves = np.zeros(chain[1].shape), np.zeros(chain[2].shape)
        for group, _, start, own in counted:
            firsts[group, self._cluster, np.arange(len(self._cluster))] += start
            moves[group] += own
        return [
            firsts.sum(axis=-1),
            np.where(self._differs["start"], firsts, firsts.sum(axis=0)),
            np.where(self._differs["transition"], moves, moves.sum(axis=0)),
        ]
