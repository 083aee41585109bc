"""The predictions of a model whose states share effects.

Every sequence is a new subject, whose effects are inferred from its own steps. Where a prediction
may use only the steps so far, they are inferred again each time that those have grown by half.
All other effects are taken at their posterior means.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.common.errors import located
from vbhmm.data.coded import joined, split, step_positions, steps_of
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import Family
from vbhmm.inference.weights import Weights
from vbhmm.models.base import best_paths, final_states, sequence_weights
from vbhmm.models.hmm import HMM
from vbhmm.models.outlook import Outlook
from vbhmm.models.stepwise import PREDICTED, SMOOTHED, state_windows
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.predictor import (
    MOST_SEQUENCES,
    MOST_STEPS,
    Expectation,
    Predictor,
    Stratum,
    Windows,
)
from vbhmm.structures import seating
from vbhmm.structures.ahead import moments_ahead, noise_at_the_end, with_effects
from vbhmm.structures.shared import Given, Shared, as_gaps
from vbhmm.structures.terms import LEAST_LOG_VARIANCE, Effects

_GROWTH = 1.5  # of the steps so far, before a subject is inferred again
_FLOATS_AT_ONCE = 2**21  # sub-states times steps


def predictor_of(
    parameters: Parameters, state_labels: tuple[Hashable, ...] = (), hmm: HMM | None = None
) -> Predictor:
    kind = StructuredPredictor if parameters.structure.has_effects else Predictor
    return kind(parameters, state_labels, hmm)


class _Held(NamedTuple):
    """The model at work on some steps, with values for all its effects."""

    shared: Shared
    effects: dict[str, Floats]
    given: Given
    hmm: HMM
    as_drawn: bool = False  # as in `Cases.of_steps`

    def _each(self, method: str, *others: object) -> list:
        parts = zip(self.shared.targets, self.shared.emissions.slices, self.hmm.tables, strict=True)
        return [
            getattr(target, method)(self.effects, self.given.natural[:, at], table, *others)
            for target, at, table in parts
        ]

    @property
    def tables(self) -> Floats:
        """The chain's log-probabilities in each case."""
        return self.shared.mean_tables(self.effects, self.given, self.as_drawn)

    @property
    def weights(self) -> Weights:
        return self.shared.weights(self.tables, self.log_densities())

    def log_densities(
        self, score: Callable[[Family, Floats, Column], Floats] | None = None
    ) -> list[Floats]:
        return self._each("log_densities", score)

    @property
    def parameters(self) -> dict[str, Floats]:
        """(K, H or 1, N, P), for each channel on which an effect acts."""
        return {name: each for found in self._each("parameters") for name, each in found.items()}


class StructuredPredictor(Predictor):
    @cached_property
    def _natural(self) -> Floats:
        emitting, statistics = self._parameters.emission_prior, self._parameters.fit.emission
        natural = emitting.conjugate.mean_natural_and_kl(emitting.pack(statistics))[0]
        return emitting.unpack(natural, -np.inf)

    def _held(self, data: Sequences, subjects: Effects | None = None, **options) -> _Held:  # type: ignore[no-untyped-def]
        """By default the subjects are not known: each has the population's mean and spread."""
        own = self._parameters
        data = data.replace(counts=np.ones(len(data)))
        shared = Shared(own.structure, own.emissions, own.dynamics, data, own.known_as, **options)
        effects = {key: _exact(q) if key in shared.terms else q for key, q in own.effects.items()}
        for key in shared.of_subjects:
            effects[key] = shared.first[key].copy()
            effects[key][1] = -np.log(own.precisions[key])
        tables = own.dynamics.mean(own.chain, shared.cases)
        given = Given(tables, np.exp(tables), self._natural, own.emission)
        return _Held(shared, effects | dict(subjects or {}), given, self.hmm)

    def _seated(self, data: Sequences) -> _Held:
        held = self._held(data)
        if not held.shared.of_subjects:
            return held
        start = held.effects | {key: held.shared.first[key] for key in held.shared.of_subjects}
        return held._replace(
            effects=seating.seated(held.shared, start, held.given, self._parameters.precisions)
        )

    def subjects(self, data: Sequences) -> dict[str, Floats]:
        held = self._seated(data)
        return {key: held.effects[key] for key in held.shared.of_subjects}

    def subjects_with_variances(self, data: Sequences) -> dict[str, Floats]:
        """Return (2, sequences, levels): the means, and variances that allow for the paths."""
        found = []
        for shared, effects, given, *_ in map(self._seated, self._batches(data)):
            variances = seating.covariance(
                shared, effects, given, self._parameters.precisions
            ).diagonal(0, 1, 2)
            found.append(
                [np.hstack([effects[key][0] for key in shared.of_subjects]), np.abs(variances)]
            )
        edges = np.cumsum([effects[key].shape[2] for key in shared.of_subjects])
        parts = np.split(np.concatenate(found, axis=1), edges[:-1], axis=2)
        return dict(zip(shared.of_subjects, parts, strict=True))

    def _known(self, data: Sequences) -> _Held:
        """Return the model with each subject at its mean, given all its steps."""
        held = self._seated(data)
        return held._replace(effects=_with_exact(held.effects, held.shared.of_subjects))

    def _so_far(self, data: Sequences) -> _Held:
        """Return it with each subject as its earlier steps show it."""
        if not self._parameters.structure.subjects:
            return self._held(data)
        cuts = np.unique(np.append(0, _GROWTH ** np.arange(50)).astype(int))
        period = cuts.searchsorted(step_positions(data.lengths), "right") - 1
        is_first = step_positions(data.lengths) == cuts[period]
        firsts, held = np.flatnonzero(is_first), self._held(data, owner=is_first.cumsum() - 1)
        lengths = cuts[period[firsts]]
        if (is_later := lengths > 0).any():
            begins, lengths = (firsts - lengths)[is_later], lengths[is_later]
            earlier = data.take(steps_of(begins, lengths), lengths)
            if data.groups:
                earlier.groups = tuple(data.groups[s] for s in data.offsets.searchsorted(begins))
            for key, q in self.subjects(earlier).items():
                held.effects[key][:, is_later] = q
        return held

    def _batches(self, data: Sequences) -> Iterator[Sequences]:
        width = len(self.state_of) * self.hmm.n_states**self._parameters.structure.autocorrelation
        return self._timed(data).batches(_FLOATS_AT_ONCE // width, MOST_SEQUENCES)

    def by_state(self, of_sub_states: Floats) -> Floats:
        return super().by_state(self._without_histories(of_sub_states))

    def _without_histories(self, rows: Floats) -> Floats:
        return rows.reshape(*rows.shape[:-1], len(self.state_of), -1).sum(axis=-1)

    def _by_sequence(self, data: Sequences, work: Callable[[Sequences, Weights], Floats]) -> Floats:
        each = map(self._known, self._batches(data))
        return np.concatenate([work(held.shared.steps, held.weights) for held in each])

    def log_prob(self, data: Sequences) -> Floats:
        """A subject's effects are integrated out by Laplace's method."""
        found, precisions = [], self._parameters.precisions
        for held in map(self._seated, self._batches(data)):
            shared, effects, given, *_ = held
            weights = held._replace(effects=_with_exact(effects, shared.of_subjects)).weights
            found.append(sequence_weights(shared.steps, weights))
            for key in shared.of_subjects:
                found[-1] += (np.log(precisions[key]) - precisions[key] * effects[key][0] ** 2).sum(
                    1
                ) / 2
            if shared.of_subjects:
                found[-1] += (
                    np.linalg.slogdet(seating.covariance(shared, effects, given, precisions))[1] / 2
                )
        return np.concatenate(found)

    def viterbi(self, data: Sequences) -> list[Ints]:
        paths = [
            held.shared.state_of[path]
            for held in map(self._known, self._batches(data))
            for path in best_paths(held.shared.steps, held.weights)
        ]
        return split(np.concatenate(paths), data)

    def _windows(self, data: Sequences, given: str) -> Iterator[tuple[slice, Floats, _Held]]:
        first = 0
        for held in map(self._known if given == SMOOTHED else self._so_far, self._batches(data)):
            held, steps = held._replace(as_drawn=given != SMOOTHED), held.shared.steps
            (rows,) = state_windows(steps, held.weights, given, steps.n_steps)
            yield slice(first, first := first + len(rows)), rows, held

    def sub_state_windows(self, data: Sequences, given: str) -> Windows:
        return (
            (steps, self._without_histories(rows)) for steps, rows, _ in self._windows(data, given)
        )

    def expectations(self, data: Sequences, given: str = PREDICTED) -> Iterator[Expectation]:
        for steps, rows, held in self._windows(data, given):
            yield self._expectation(steps, rows, held)

    def _expectation(self, steps: slice, rows: Floats, held: _Held) -> Expectation:
        shape = self.hmm.n_states, held.shared.histories.size
        by_history = rows.reshape(len(rows), len(self.state_of), -1).swapaxes(1, 2)
        chances = Predictor.by_state(self, by_history).swapaxes(1, 2).reshape(len(rows), -1)
        inputs, changed = self.hmm.emissions.regressors.inputs(held.shared.data), held.parameters

        def flat(values: Floats) -> Floats:
            return np.broadcast_to(values, shape + values.shape[2:]).reshape(-1, *values.shape[2:])

        def parameters(channel: Family) -> Floats:
            if channel.name in changed:
                return flat(changed[channel.name])
            return flat(self.hmm.of_channel(channel, inputs)[:, None])

        return Expectation(
            steps,
            chances,
            parameters,
            lambda score: flat(reduce(np.add, held.log_densities(score))),
        )

    def predicted(self, data: Sequences, most: int = MOST_STEPS) -> Windows:
        for steps, chances, parameters, _ in self.expectations(data):
            rows = np.hstack(
                [
                    _outcomes(f, self.hmm.records.given(f.name, chances), parameters(f))
                    for f in self.hmm.emissions.marginals
                ]
            )
            for first in range(0, len(rows), most):
                yield (
                    slice(steps.start + first, min(steps.start + first + most, steps.stop)),
                    rows[first : first + most],
                )

    def following(self, kept: object, piece: Sequences) -> tuple[Sequences, Weights, object]:
        """It keeps the last steps that any noise or lag needs, and all those of a subject."""
        own, regressors = self._parameters.structure, self.hmm.emissions.regressors
        if piece.instants is not None:
            before = kept.instants if isinstance(kept, Sequences) else None
            piece = piece.replace(instants=own.clock.going_on(before, piece.instants))
        whole = regressors.attached(joined(kept, piece) if isinstance(kept, Sequences) else piece)
        weights, new = self._so_far(whole).weights, slice(whole.n_steps - piece.n_steps, None)
        weights = weights.on_steps(new)._replace(emission=weights.emission[..., new])
        needed = whole.n_steps if own.subjects else max(own.autocorrelation, regressors.lags, 1)
        return self._held(piece).shared.steps, weights, whole.stretch(slice(-needed, None))

    # Steps that have not been seen.

    def _coming(
        self, data: Sequences, horizon: int, future: Sequences | None
    ) -> tuple[_Held, _Held, Floats]:
        """Return the model on the past and on the steps ahead, and the last sub-states."""
        past = self._seated(data)
        known = past._replace(effects=_with_exact(past.effects, past.shared.of_subjects))
        future = as_gaps(self.steps_ahead(data, horizon, future), self.hmm.emissions)
        readings = self._parameters.structure.clock.ahead(data, future)
        subjects = {key: past.effects[key] for key in past.shared.of_subjects}
        with located("the steps ahead"):
            ahead = self._held(future, subjects, readings=readings, is_needed=True)
        return past, ahead, final_states(past.shared.steps, known.weights)

    def _outlook(self, ahead: _Held, last: Floats) -> Outlook:
        shared, shape = ahead.shared, (len(last), -1)
        inputs = self.hmm.emissions.regressors.of_covariates(shared.data)
        inputs = inputs.reshape(len(last), shared.data.n_steps // len(last), inputs.shape[1])
        moves = np.exp(ahead.tables[:, 1:])
        return Outlook(
            self._without_histories(last), moves, shared.case_of_step.reshape(shape), inputs
        )

    def forecast(self, data: Sequences, horizon: int, future: Sequences | None = None) -> Floats:
        horizon, found, done = self.hmm.checked_horizon(len(data), horizon), [], 0
        most = max(1, _FLOATS_AT_ONCE // (horizon * len(self.state_of) ** 2))
        for part in (
            each for batch in self._batches(data) for each in batch.batches(MOST_STEPS, most)
        ):
            chosen = np.arange(done, done := done + len(part))
            found.append(self._forecast(part, horizon, future and future.subset(chosen)))
        return np.concatenate(found)

    def _forecast(self, data: Sequences, horizon: int, future: Sequences | None) -> Floats:
        past, ahead, last = self._coming(data, horizon, future)
        outlook = self._outlook(ahead, last)
        found, first = self.sub_state_hmm.ahead(data, outlook), 0
        chances = Predictor.by_state(self, np.stack(list(outlook.states_ahead()), axis=1))
        changed = ahead._replace(shared=ahead.shared.without_noise()).parameters
        noise = noise_at_the_end(past.shared, past.effects, past.given.natural)
        for channel in self.hmm.emissions.marginals:
            columns = slice(first, first := first + (len(channel.symbols) or 2))
            if channel.name not in changed:
                continue
            parameters = changed[channel.name][:, 0]
            if channel.name in noise:
                moments = _moments(channel, parameters).reshape(2, -1, len(data), horizon)
                spreads = _moments(channel, self.hmm.of_channel(channel, np.empty((1, 0))))[1, :, 0]
                found[..., columns] = moments_ahead(
                    noise[channel.name],
                    last,
                    list(outlook.moves()),
                    self.state_of,
                    moments,
                    spreads,
                    self.hmm.records.at(channel.name, self.state_of),
                )
            else:
                given = self.hmm.records.given(channel.name, chances.reshape(-1, chances.shape[2]))
                rows = _outcomes(channel, given, parameters)
                found[..., columns] = rows.reshape(len(data), horizon, -1)
        return found

    def drawn_ahead(
        self,
        data: Sequences,
        horizon: int,
        future: Sequences | None,
        n_paths: int,
        rng: np.random.Generator,
    ) -> dict[str, Floats]:
        past, ahead, last = self._coming(data := self._timed(data), horizon, future)
        outlook = self._outlook(ahead, last)
        ends = rng.choice(last.shape[1], n_paths, p=normalise(last[0]))
        paths = outlook.paths(np.eye(len(self.state_of))[ends // past.shared.histories.size], rng)
        drawn = self.sub_state_hmm.draws.after(data, outlook, paths, rng)
        steps = ahead.shared.data.take(
            np.tile(np.arange(horizon), n_paths), np.full(n_paths, horizon)
        )
        subjects = {
            key: _drawn(past.effects[key].repeat(n_paths, 1), rng)
            for key in past.shared.of_subjects
        }
        held = self._held(
            steps.replace(groups=data.groups and data.groups * n_paths),
            subjects,
            readings=np.tile(ahead.shared.readings, n_paths),
        )
        noise = noise_at_the_end(past.shared, past.effects, past.given.natural)
        before = {name: each.of_paths(ends) for name, each in noise.items()}
        values = {name: each.ravel() for name, each in drawn.items()}
        found = with_effects(
            *held[:2],
            held.given.natural,
            self.hmm.tables,
            self.state_of[paths].T.ravel(),
            values,
            rng,
            before,
        )
        return self._where_recorded(found, paths)

    def strata_to_draw(
        self,
        data: Sequences,
        rng: np.random.Generator,
        is_needed: bool | None = None,
        as_drawn: bool = True,
    ) -> Iterator[Stratum]:
        """Each sequence is a new subject."""
        held = self._held(
            as_gaps(self._timed(data), self.hmm.emissions)
            if data.is_blank.all()
            else self._timed(data),
            is_needed=is_needed,
        )
        effects = held.effects | {
            key: _drawn(held.effects[key], rng) for key in held.shared.of_subjects
        }
        held = held._replace(effects=effects, as_drawn=as_drawn)

        def changed(sample: Sequences, states: Ints) -> Sequences:
            values = {each.name: each.values for each in sample.columns}
            found = with_effects(
                held.shared, effects, held.given.natural, self.hmm.tables, states, values, rng
            )
            return sample.replace(
                columns=tuple(c._replace(values=found[c.name]).narrowed() for c in sample.columns)
            )

        blank = np.zeros((1, len(self.state_of), 1))
        chain = Weights.of_tables(held.tables[None], held.shared.case_of_step, blank)
        yield Stratum(np.arange(len(data)), data, chain, changed)

    @property
    def has_one_chain(self) -> bool:
        return False


def _exact(q: Floats) -> Floats:
    return np.array([q[0], np.full(q.shape[1:], LEAST_LOG_VARIANCE)])


def _with_exact(effects: Effects, keys: list[str]) -> dict[str, Floats]:
    return {**effects, **{key: _exact(effects[key]) for key in keys}}


def _drawn(q: Floats, rng: np.random.Generator) -> Floats:
    return _exact(rng.normal(q[0], np.exp(q[1] / 2))[None].repeat(2, axis=0))


def _moments(channel: Family, parameters: Floats) -> Floats:
    """(..., P) → (2, ...)."""
    flat = channel.moments(parameters.reshape(-1, parameters.shape[-1]))
    return np.reshape(flat, (2, *parameters.shape[:-1]))


def _outcomes(channel: Family, chances: Floats, parameters: Floats) -> Floats:
    """Return what a forecast lists, from (N, E) probabilities and (E, N or 1, P) parameters."""
    if channel.symbols:
        return (chances.T[..., None] * parameters).sum(axis=0)
    means, variances = _moments(channel, parameters).mT
    return np.column_stack(list(channel.pooled_moments(means, variances, chances).values()))
