"""A posterior's predictions as arrays, for any chain, and for large data a batch at a time.

The chain says which table each step uses, and the kernel works on its sub-states. They are added up
here, so that callers see only states.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, sum_by
from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, positions
from vbhmm.data.ahead import BYTES_A_STEP
from vbhmm.data.clock import POSITIONS, as_times, at_times, with_instants
from vbhmm.data.coded import OF_EMISSIONS, OF_TRANSITIONS, Alphabet, step_positions, steps_of
from vbhmm.data.covariates import CovariatesLike, no_future
from vbhmm.data.forms import familiar, without_targets
from vbhmm.data.labels import numbered_states, state_names
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike, only_gaps
from vbhmm.data.side import SideData, with_future, with_side_data
from vbhmm.data.timeline import times_ahead
from vbhmm.dynamics.form import rows_of
from vbhmm.dynamics.rates import Timing
from vbhmm.emissions.family import Family
from vbhmm.inference.cases import ANY_GROUP, ONE_CASE
from vbhmm.inference.sampling import sample_steps
from vbhmm.inference.weights import Weights
from vbhmm.models.base import best_paths, final_states, sequence_weights
from vbhmm.models.hmm import HMM
from vbhmm.models.outlook import Outlook
from vbhmm.models.stepwise import PREDICTED, SMOOTHED, state_windows
from vbhmm.posterior.parameters import Parameters
from vbhmm.posterior.rates import after_times, rate_matrix
from vbhmm.posterior.sub_states import between_states
from vbhmm.structures.targets import Score

Windows = Iterator[tuple[slice, Floats]]  # runs of steps, each with a row for every step
METHODS = VITERBI, POSTERIOR = "viterbi", "posterior"
MOST_STEPS, MOST_SEQUENCES = 2**21, 2**18  # at a time; fewer would leave the kernel's arrays narrow
_MOST_PROBABILITIES = 2**23  # at a time, of which a few copies are made


def require_method(method: str) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be {VITERBI!r} or {POSTERIOR!r}, not {method!r}")


def in_batches(data: Sequences) -> Iterator[Sequences]:
    """Yield runs of whole sequences that the kernel can take at once."""
    return data.batches(MOST_STEPS, MOST_SEQUENCES)


def counted_total(scores: Floats, data: Sequences) -> float:
    """Add up each sequence's score as often as it counts. One that never does may be impossible."""
    is_counted = data.counts > 0
    return float(data.counts[is_counted] @ scores[is_counted])


class Stratum(NamedTuple):
    """Sequences that the kernel takes together, as they have one table or one for each step."""

    sequences: Ints  # their numbers in the whole data
    data: Sequences
    chain: Weights  # between the sub-states, with nothing emitted
    # It turns a draw from the posterior mean at these states into one with any shared effects.
    changed: Callable[[Sequences, Ints], Sequences] = lambda sample, _: sample

    def steps_in(self, whole: Sequences) -> Ints:
        return steps_of(whole.offsets[self.sequences], self.data.lengths)


class Expectation(NamedTuple):
    """A run of steps. Each is drawn by one of E *emitters*: a state, with any history of states."""

    steps: slice
    chances: Floats  # (steps, E); the emitters of a state lie side by side
    parameters: Callable[[Family], Floats]  # of one of the marginals, as (E, steps or 1, P)
    log_densities: Callable[[Score], Floats] | None = None  # (E, steps), unless states alone emit


class Predictor:
    """Its methods take `data` from `encode`, and obey any known states of those."""

    def __init__(
        self, parameters: Parameters, state_labels: Alphabet = (), hmm: HMM | None = None
    ) -> None:
        """Any `hmm` emits in place of the posterior mean."""
        self._parameters, self._state_labels = parameters, state_labels
        self.hmm, self.state_of = hmm or parameters.hmm(), parameters.dynamics.state_of
        self.timing = parameters.form.timing
        self._has_sub_states = len(self.state_of) > self.hmm.n_states
        self.codings = {
            OF_EMISSIONS: parameters.emissions.regressors.covariates,
            OF_TRANSITIONS: design.covariates if (design := parameters.form.design) else (),
        }

    def encode(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        groups: GroupsLike = None,
        states: SequencesLike | None = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> Sequences:
        """Return the data in the model's terms. What is given replaces what they have of it."""
        lengths = without_targets(data := familiar(data), lengths)
        self._require(side := SideData(groups, states, emission_covariates, transition_covariates))
        side, form = side.found_in(data, self.codings), self._parameters.form
        coded = with_side_data(self.hmm.matched(data, lengths), side, form.groups)
        coded = self.hmm.emissions.regressors.attached(coded)
        if form.design:
            form.design.inputs(coded)  # it names what is lacking
        size, labels = int(self._parameters.known_as.max()) + 1, self._state_labels
        coded = numbered_states(coded, labels and state_names(labels, size))[0]
        if coded.known is not None and (highest := coded.known.max()) >= size:
            raise InputError(f"states: the model has no state {highest}; they count from 0")
        return self._timed(coded)

    def _timed(self, data: Sequences) -> Sequences:
        structure = self._parameters.structure
        return with_instants(data) if structure.trend or structure.cycle or self.timing else data

    def require_timing(self) -> Timing:
        if not self.timing:
            raise InputError("the model moves in steps: pass structure='continuous-time' to VBHMM")
        return self.timing

    def grouped(self) -> Alphabet:
        """Return the groups, or raise an error if the model has none."""
        if not (groups := self._parameters.form.groups):
            raise InputError("the model has no groups: pass `groups` to fit")
        return groups

    def require_logits(self) -> None:
        self._require(SideData(transition_covariates={}))

    def _require(self, side: SideData) -> None:
        """Raise an error if the model has no use for something that is given."""
        for role, coding in self.codings.items():
            if getattr(side, role) is not None and not coding:
                raise InputError(f"the model has no {role.replace('_', ' ')}: pass `{role}` to fit")
        if side.groups is not None:
            self.grouped()

    def _number_of(self, group: Hashable) -> int:
        if group is None:
            return ANY_GROUP
        (number,) = positions([group], groups := self.grouped())
        if number < 0:
            raise InputError(f"the model has no group {group!r}; it has {listed(groups)}")
        return number

    def in_group(self, group: Hashable, n_sequences: int) -> Alphabet | None:
        """Return the `groups` of so many sequences that are all in this one."""
        return None if group is None else (self.grouped()[self._number_of(group)],) * n_sequences

    def _gaps(self, lengths: Ints, group: Hashable, covariates: SideData) -> Sequences:
        """Return sequences of this group and with these covariates, in which nothing is seen."""
        self._require(covariates)
        groups = self.in_group(group, len(lengths))
        return with_side_data(only_gaps(lengths), covariates).replace(groups=groups)

    def table(
        self, group: Hashable = None, covariates: CovariatesLike = None, time: float | None = None
    ) -> Floats:
        """Return the start and the moves between the states, as (1 + K, K).

        They are at one value of each transition covariate, or else the means over the fit's steps.
        In continuous time they are those over this time, or else over a usual step.
        """
        if covariates is None and time is None:
            return self._parameters.dynamics.average(self._parameters.chain, self._number_of(group))
        table = self.sub_state_table(group, covariates)
        if self.timing or time is not None:
            timing = self.require_timing()
            time = timing.clock.usual_step if time is None else checks.number("time", time, 0)
            table[1:] = after_times(rate_matrix(table[1:], timing), np.array([time], float))[0]
        return between_states(table, self.state_of)

    def long_run_table(self, group: Hashable = None, covariates: CovariatesLike = None) -> Floats:
        """Return a table whose states have the chain's long-run shares and mean stays.

        In continuous time it is that of one tick.
        """
        return between_states(self.sub_state_table(group, covariates), self.state_of)

    def sub_state_table(self, group: Hashable = None, covariates: CovariatesLike = None) -> Floats:
        if covariates is None:
            return self._average(group)
        step = self._gaps(np.ones(1, int), group, SideData(transition_covariates=covariates))
        dynamics = self._parameters.dynamics
        return np.exp(dynamics.mean(self._parameters.chain, dynamics.circumstances(step, True))[0])

    def _average(self, group: Hashable) -> Floats:
        """Return the table between the sub-states, as a mean over any covariates of the fit."""
        rows, counts = rows_of(self._parameters.dynamics, self._parameters.chain)
        cases = ONE_CASE._replace(groups=np.array([self._number_of(group)]))
        return np.exp(rows.mean(counts, cases)[0])

    def _hmm_of_sub_states(self, group: Hashable) -> HMM:
        table, emission = self._average(group), [each[self.state_of] for each in self.hmm.tables]
        return HMM.of(
            table[0], table[1:], emission, self.hmm.emissions, self.hmm.records.of(self.state_of)
        )

    @cached_property
    def sub_state_hmm(self) -> HMM:
        """The posterior mean with a state for each sub-state, which is what an `Outlook` needs."""
        return self._hmm_of_sub_states(None)

    def by_state(self, of_sub_states: Floats) -> Floats:
        """Add up each state's sub-states, along the last axis."""
        if not self._has_sub_states:
            return of_sub_states
        return sum_by(of_sub_states, self.state_of, self.hmm.n_states)

    def strata(
        self, data: Sequences, is_needed: bool | None = None, as_drawn: bool = False
    ) -> Iterator[Stratum]:
        """Divide the data by their tables. `is_needed` says whether covariates may have no gap.

        Sequences that keep one table stay apart from others, so that equal ones are still shared.
        `Cases.of_steps` explains `as_drawn`.
        """
        dynamics, blank = self._parameters.dynamics, np.zeros((1, len(self.state_of), 1))
        cases, everything = dynamics.cases(data, is_needed), np.arange(len(data))
        tables = cases.of_steps(
            dynamics.mean(self._parameters.chain, cases), self.state_of, as_drawn
        )[None]
        if cases.of_step is not None:
            yield Stratum(everything, data, Weights.of_tables(tables, cases.of_step, blank))
            return
        for case in [0] if cases.of_sequence is None else np.unique(cases.of_sequence).tolist():
            chain = Weights(tables[:, case, 0], tables[:, case, 1:], blank)
            if cases.of_sequence is None:
                yield Stratum(everything, data, chain)
            else:
                chosen = np.flatnonzero(cases.of_sequence == case)
                yield Stratum(chosen, data.subset(chosen), chain)

    def weights(self, data: Sequences, chain: Weights) -> Weights:
        """Return the chain of a stratum with what its sub-states emit in these data."""
        emission = self.hmm.weights_on(data, self._parameters.known_as).emission
        return chain._replace(
            emission=emission[:, self.state_of] if self._has_sub_states else emission
        )

    def _by_sequence(self, data: Sequences, work: Callable[[Sequences, Weights], Floats]) -> Floats:
        """`work` gives a row for each sequence."""
        strata = self.strata(data)
        return _in_order(
            [(work(part, self.weights(part, chain)), at) for at, part, chain, _ in strata]
        )

    def log_prob(self, data: Sequences) -> Floats:
        return self._by_sequence(data, sequence_weights)

    def viterbi(self, data: Sequences) -> list[Ints]:
        """Return the states along each sequence's most probable path of sub-states."""
        found: dict[int, Ints] = {}
        for sequences, part, chain, _ in self.strata(data):
            paths = best_paths(part, self.weights(part, chain))
            if self._has_sub_states:
                paths = [self.state_of[each] for each in paths]
            found.update(zip(sequences.tolist(), paths, strict=True))
        return [found[sequence] for sequence in range(len(data))]

    def state_windows(self, data: Sequences, given: str = SMOOTHED) -> Windows:
        """Yield runs of steps in their order, each with the states' probabilities."""
        return ((steps, self.by_state(rows)) for steps, rows in self.sub_state_windows(data, given))

    def sub_state_windows(self, data: Sequences, given: str) -> Windows:
        width, first = min(MOST_STEPS, _MOST_PROBABILITIES // len(self.state_of)), 0
        for batch in data.batches(width, MOST_SEQUENCES):
            strata = list(self.strata(batch, as_drawn=given != SMOOTHED))
            found = [
                state_windows(part, self.weights(part, chain), given, width)
                for _, part, chain, _ in strata
            ]
            if len(strata) > 1:
                merged = np.empty((batch.n_steps, len(self.state_of)))
                for stratum, windows in zip(strata, found, strict=True):
                    (merged[stratum.steps_in(batch)],) = windows
                found = [iter([merged])]
            for rows in found[0]:
                yield slice(first, first := first + len(rows)), rows

    def memberships(self, data: Sequences) -> Floats:
        """Return each sequence's probability of each cluster."""
        last = self.by_state(self._by_sequence(data, final_states))
        cluster = self._parameters.cluster_of_state
        return sum_by(last, cluster, int(cluster.max()) + 1)

    def subjects(self, data: Sequences) -> dict[str, Floats]:
        """Return the posterior of any effects that each sequence has of its own."""
        return {}

    def expectations(self, data: Sequences, given: str = PREDICTED) -> Iterator[Expectation]:
        inputs = self.hmm.emissions.regressors.inputs(data)
        for steps, states in self.state_windows(data, given):
            yield Expectation(steps, states, partial(self.hmm.of_channel, inputs=inputs[steps]))

    def following(self, kept: object, piece: Sequences) -> tuple[Sequences, Weights, object]:
        """Return the next steps of one sequence for the kernel, their weights, and what to keep.

        `kept` is what the last call returned, or None at the first steps.
        """
        regressors = self.hmm.emissions.regressors
        values, last = np.full((regressors.lags, len(regressors.channels)), np.nan), None
        values, last = kept if isinstance(kept, tuple) else (values, last)
        piece = regressors.attached(piece, values if regressors.lags else None)
        if regressors.lags:
            values = np.vstack([values, regressors.values(piece)])[-regressors.lags :].copy()
        if self.timing:
            assert piece.instants is not None
            clock = self.timing.clock
            piece = piece.replace(instants=clock.going_on(last and last.instants, piece.instants))
            piece = clock.after(last, piece) if last else piece
            last = piece.take(np.array([-1]), np.ones(1, int))
        chain = next(self.strata(piece, is_needed=True)).chain
        return piece, self.weights(piece, chain), (values, last)

    def predicted(self, data: Sequences, most: int = MOST_STEPS) -> Windows:
        """Yield runs of at most so many steps, with what the steps before lead one to expect."""
        inputs = self.hmm.emissions.regressors.inputs(data)
        for steps, states in self.state_windows(data, given=PREDICTED):
            for first in range(0, len(states), most):
                rows = states[first : first + most]
                run = slice(steps.start + first, steps.start + first + len(rows))
                yield run, self.hmm.expected_outcomes(rows, inputs[run])

    def with_future(
        self,
        prefix: SequencesLike,
        horizon: int,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
        times: ArrayLike | None = None,
    ) -> tuple[Sequences, Sequences | None]:
        """Encode the data of a forecast. With covariates or times, the steps ahead come too.

        Those are gaps, and any times take the place of the horizon.
        """
        if times is not None:
            self.require_timing()
            horizon = len(times := as_times(times))
            past, future = self.with_future(
                prefix, horizon, groups, emission_covariates, transition_covariates
            )
            return past, at_times(future or only_gaps(np.full(len(past), horizon)), times)
        self._require(side := SideData(groups, None, emission_covariates, transition_covariates))
        if not any(self.codings.values()):
            return self.encode(prefix, groups=groups), None
        for role, coding in self.codings.items():
            if coding and getattr(side, role) is None:
                raise no_future(role)
        coded = self.hmm.matched(familiar(prefix))
        horizon = self.hmm.checked_horizon(len(coded), horizon)
        checks.memory(BYTES_A_STEP * len(coded) * horizon, "the forecast", "Forecast fewer steps")
        past, future = with_future(coded, horizon, side)
        return self.encode(past, groups=groups), future

    def _require_future(self, future: Sequences | None) -> None:
        if future is None and (roles := [role for role in self.codings if self.codings[role]]):
            raise no_future(roles[0])

    def steps_ahead(self, data: Sequences, horizon: int, future: Sequences | None) -> Sequences:
        """Return the `future` of these sequences, or gaps if the model needs nothing of it."""
        self._require_future(future)
        steps = (future or only_gaps(np.full(len(data), horizon))).replace(groups=data.groups)
        return self.timing.clock.after(data, steps) if self.timing else steps

    def times_ahead(
        self, data: Sequences, horizon: int, future: Sequences | None
    ) -> ArrayLike | None:
        """Return the times of the steps of a forecast, end to end, if they are known."""
        if not self.timing or (clock := self.timing.clock).kind == POSITIONS:
            return times_ahead(data, horizon)
        if future is not None and future.step_times is not None:
            return future.step_times
        return clock.as_times(clock.ahead(data, self.steps_ahead(data, horizon, future)))

    def _outlooks(
        self, data: Sequences, horizon: int, future: Sequences | None
    ) -> Iterator[tuple[HMM, Sequences, Outlook, Ints]]:
        """Yield for each stratum the `sub_state_hmm`, the data, their outlook and their numbers."""
        horizon, size = self.hmm.checked_horizon(len(data), horizon), len(self.state_of)
        self._require_future(future)
        future = self.steps_ahead(data, horizon, future) if self.timing else future
        for sequences, part, chain, _ in self.strata(data):
            last, shape = final_states(part, self.weights(part, chain)), (len(part), horizon)
            inputs: Floats = np.empty((*shape, 0))
            table_of: Ints = np.zeros((1, horizon), np.intp)
            if future is not None:
                with located("the steps ahead"):
                    ahead = future.subset(sequences).replace(groups=part.groups)
                    inputs = self.hmm.emissions.regressors.of_covariates(ahead)
                    chain = next(self.strata(ahead, is_needed=True)).chain
                inputs = inputs.reshape(*shape, inputs.shape[1])
                table_of = table_of if chain.table_of is None else chain.table_of.reshape(shape)
            moves = np.exp(chain.transition).reshape(-1, size, size)
            yield self.sub_state_hmm, part, Outlook(last, moves, table_of, inputs), sequences

    def forecast(self, data: Sequences, horizon: int, future: Sequences | None = None) -> Floats:
        """Return (sequences, horizon, outcomes)."""
        each = self._outlooks(data, horizon, future)
        return _in_order([(hmm.ahead(part, outlook), at) for hmm, part, outlook, at in each])

    def drawn_ahead(
        self,
        data: Sequences,
        horizon: int,
        future: Sequences | None,
        n_paths: int,
        rng: np.random.Generator,
    ) -> dict[str, Floats]:
        """Draw what follows one sequence, as (paths, horizon) for each channel."""
        hmm, part, outlook, _ = next(self._outlooks(data, horizon, future))
        paths = outlook.paths(outlook.states.repeat(n_paths, 0), rng)
        return self._where_recorded(hmm.draws.after(part, outlook, paths, rng), paths)

    def _where_recorded(self, drawn: dict[str, Floats], paths: Ints) -> dict[str, Floats]:
        states, at = self.state_of[paths].T, self.hmm.records.at
        return {
            name: np.where(at(name, states), each.reshape(states.shape), np.nan)
            for name, each in drawn.items()
        }

    @property
    def has_one_chain(self) -> bool:
        """Whether all the steps of a group are drawn alike."""
        return not (self.timing or any(self.codings.values()))

    def strata_to_draw(
        self,
        data: Sequences,
        rng: np.random.Generator,
        is_needed: bool | None = None,
        as_drawn: bool = True,
    ) -> Iterator[Stratum]:
        return self.strata(data, is_needed, as_drawn)

    def sample(
        self,
        n_sequences: int,
        length: int,
        seed: Seed,
        group: Hashable = None,
        emission_covariates: CovariatesLike = None,
        transition_covariates: CovariatesLike = None,
    ) -> tuple[Sequences, Ints]:
        """Draw new sequences, and return them with their states end to end."""
        self._require(side := SideData(None, None, emission_covariates, transition_covariates))
        if self.has_one_chain:
            data, paths = self._hmm_of_sub_states(group).sample_paths(n_sequences, length, seed)
            narrow = self.state_of.astype(np.min_scalar_type(self.hmm.n_states))
            data, states = (
                data.replace(groups=self.in_group(group, len(data))),
                narrow[paths].ravel(),
            )
            return self.hmm.records.with_gaps(data, states), states
        n_sequences = checks.whole_number("n_sequences", n_sequences)
        length, rng = checks.whole_number("length", length), checks.generator(seed)
        checks.memory(BYTES_A_STEP * n_sequences * length, "the sample", "Draw it in parts")
        return self.sample_at(self._gaps(np.full(n_sequences, length), group, side), rng)

    def sample_at(self, gaps: Sequences, rng: np.random.Generator) -> tuple[Sequences, Ints]:
        """Draw a `sample` at these steps, with their groups and covariates."""
        states = np.empty(gaps.n_steps, np.intp)
        if (
            self.timing
            and gaps.times_at() is None
            and (clock := self.timing.clock).kind != POSITIONS
        ):
            gaps = gaps.replace(
                step_times=clock.as_times(step_positions(gaps.lengths).astype(float))
            )
        for stratum in self.strata_to_draw(gaps, rng, is_needed=True):
            paths = sample_steps(stratum.chain, stratum.data.lengths, rng)
            states[stratum.steps_in(gaps)] = self.state_of[paths]
        sample = stratum.changed(self.hmm.emitted_at(gaps, states, rng), states)
        return self.hmm.records.with_gaps(sample, states), states


def _in_order(parts: list[tuple[Floats, Ints]]) -> Floats:
    """Join the rows of each stratum, by the numbers of its sequences."""
    if len(parts) == 1:
        return parts[0][0]
    rows, sequences = map(np.concatenate, zip(*parts, strict=True))
    return rows[np.argsort(sequences)]
