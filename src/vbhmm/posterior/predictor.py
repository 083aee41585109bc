"""A posterior's predictions as arrays: groups apart, and large data a batch at a time."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, sum_by
from vbhmm.common.errors import InputError, located
from vbhmm.common.labels import listed, positions
from vbhmm.data.coded import OF_EMISSIONS, OF_TRANSITIONS, Alphabet, steps_of
from vbhmm.data.covariates import (
    NO_COVARIATES,
    Covariates,
    CovariatesLike,
    among,
    no_future,
    with_covariates,
    with_future,
)
from vbhmm.data.forms import familiar, without_targets
from vbhmm.data.labels import group_numbers, known_states, state_names
from vbhmm.data.sequences import GroupsLike, Sequences, SequencesLike, only_gaps
from vbhmm.inference.sampling import sample_steps
from vbhmm.inference.weights import Weights
from vbhmm.models.base import best_paths, final_states, sequence_weights
from vbhmm.models.hmm import HMM, Outlook
from vbhmm.models.stepwise import PREDICTED, SMOOTHED, state_windows
from vbhmm.posterior.parameters import Parameters

METHODS = VITERBI, POSTERIOR = "viterbi", "posterior"
MOST_STEPS, MOST_SEQUENCES = 2**21, 2**18  # at a time; fewer would leave the kernel's arrays narrow
_MOST_PROBABILITIES = 2**23  # at a time, of which a few copies are made


def require_method(method: str) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be {VITERBI!r} or {POSTERIOR!r}, not {method!r}")


def in_batches(
    data: Sequences, known: Ints | None, most_steps: int = MOST_STEPS
) -> Iterator[tuple[Sequences, Ints | None]]:
    """Runs of whole sequences, each with its known states."""
    first = 0
    for part in data.batches(most_steps, MOST_SEQUENCES):
        steps = slice(first, first := first + len(part.codes))
        yield part, None if known is None else known[steps]


class Predictor:
    """Its methods take `data` from `encode`, and `known` states from `encode_states`."""

    def __init__(self, parameters: Parameters, state_labels: Alphabet) -> None:
        self._parameters, self._state_labels = parameters, state_labels
        self.hmm = parameters.hmm()
        self.codings = {
            OF_EMISSIONS: parameters.emissions.regressors.covariates,
            OF_TRANSITIONS: design.covariates if (design := parameters.form.design) else (),
        }

    def encode(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        groups: GroupsLike = None,
        covariates: Covariates = NO_COVARIATES,
    ) -> Sequences:
        """In the model's alphabet, and with any groups or covariates in place of the data's own."""
        lengths = without_targets(data := familiar(data), lengths)
        self._require_roles(covariates)
        coded = with_covariates(self.hmm.matched(data, lengths), self.found_in(data, covariates))
        coded = self.hmm.emissions.regressors.attached(coded)
        if design := self._parameters.form.design:
            design.inputs(coded)  # it names what is lacking
        if groups is not None:
            numbers, labels = group_numbers(groups, coded, self.grouped())
            coded = coded.recoded(coded.codes, coded.alphabet)
            coded.groups = tuple(labels[number] for number in numbers.tolist())
        return coded

    def encode_states(self, states: SequencesLike | None, data: Sequences) -> Ints | None:
        """The number of each step's state, which is negative where it is unknown."""
        if states is None:
            return None
        size = int(self._parameters.known_as.max()) + 1
        known = known_states(
            states, data, self._state_labels and state_names(self._state_labels, size)
        )[0]
        if known.max() >= size:
            raise InputError(f"states: the model has no state {known.max()}; they count from 0")
        return known

    def grouped(self) -> Alphabet:
        """Return the groups, or raise an error if the model has none."""
        if not (groups := self._parameters.form.groups):
            raise InputError("the model has no groups: pass `groups` to fit")
        return groups

    def require_logits(self) -> None:
        self._require_roles(Covariates(transition={}))

    def _require_roles(self, given: Covariates) -> None:
        for (role, coding), own in zip(self.codings.items(), given, strict=True):
            if own is not None and not coding:
                raise InputError(f"the model has no {role.replace('_', ' ')}: pass `{role}` to fit")

    def found_in(self, data: SequencesLike, given: Covariates) -> Covariates:
        """What is not given may be among the columns of the data."""
        pairs = zip(self.codings.values(), given, strict=True)
        return Covariates(
            *(among(data, dict(coding)) if own is None else own for coding, own in pairs)
        )

    def with_logits(
        self, weights: Weights, data: Sequences, is_needed: bool | None = None
    ) -> Weights:
        """With the start and the transitions that any covariates give at these steps."""
        dynamics, chain = self._parameters.dynamics, self._parameters.chain
        if not self._parameters.form.design:
            return weights
        cases = dynamics.cases(data, is_needed)
        assert cases.of_step is not None
        return Weights.of_tables(dynamics.mean(chain, cases)[None], cases.of_step, weights.emission)

    def hmm_of(self, group: Hashable) -> HMM:
        """None stands for all groups together."""
        if group is None:
            return self.hmm
        (place,) = positions([group], groups := self.grouped())
        if place < 0:
            raise InputError(f"the model has no group {group!r}; it has {listed(groups)}")
        return self._parameters.hmm(place)

    def chain(self, group: Hashable, values: CovariatesLike) -> tuple[Floats, Floats]:
        """The start and the transitions: at one value of each covariate, or else their means."""
        hmm = self.hmm_of(group)
        if values is None:
            return hmm.start, hmm.transition
        self._require_roles(given := Covariates(transition=values))
        step = with_covariates(only_gaps(np.ones(1, int)), given)
        step = step.replace(groups=None if group is None else (group,))
        weights = self.with_logits(hmm.log_weights, step, is_needed=True)
        return np.exp(weights.start_at(0)), np.exp(weights.moves_into(0))

    def by_group(self, data: Sequences) -> Iterator[tuple[HMM, Sequences, Ints]]:
        """Each HMM, with its sequences and their places."""
        groups = self._parameters.form.groups
        if not (groups and data.groups):
            yield self.hmm, data, np.arange(len(data))
            return
        numbers = group_numbers(data.groups, data, groups)[0]
        for group in np.unique(numbers).tolist():
            places = np.flatnonzero(numbers == group)
            yield self._parameters.hmm(group), data.subset(places), places

    def _by_sequence(self, data: Sequences, work: Callable[[Sequences, Weights], Floats]) -> Floats:
        """`work` gives a row for each sequence."""
        return _in_order([(work(*own), places) for own, places in self._kernel_inputs(data, None)])

    def _kernel_inputs(
        self, data: Sequences, known: Ints | None
    ) -> Iterator[tuple[tuple[Sequences, Weights], Ints]]:
        """What the kernel takes for each group, and the places of its sequences."""
        for hmm, part, places in self.by_group(data):
            own = None if known is None else known[steps_of(data.offsets[places], part.lengths)]
            sequences, weights = hmm.kernel_input(
                part, known=own, known_as=self._parameters.known_as
            )
            yield (sequences, self.with_logits(weights, part)), places

    def log_prob(self, data: Sequences) -> Floats:
        return self._by_sequence(data, sequence_weights)

    def viterbi(self, data: Sequences, known: Ints | None) -> list[Ints]:
        found: dict[int, Ints] = {}
        for inputs, places in self._kernel_inputs(data, known):
            found.update(zip(places.tolist(), best_paths(*inputs), strict=True))
        return [found[place] for place in range(len(data))]

    def state_windows(
        self, data: Sequences, known: Ints | None = None, given: str = SMOOTHED
    ) -> Iterator[tuple[slice, Floats]]:
        """Runs of steps in their order, each with the states' probabilities."""
        width, first = min(MOST_STEPS, _MOST_PROBABILITIES // self.hmm.n_states), 0
        for part, own in in_batches(data, known, width):
            groups = list(self._kernel_inputs(part, own))
            if len(groups) == 1:
                windows = state_windows(*groups[0][0], given, width)
            else:
                merged = np.empty((len(part.codes), self.hmm.n_states))
                for inputs, places in groups:
                    steps = steps_of(part.offsets[places], part.lengths[places])
                    (merged[steps],) = state_windows(*inputs, given, width)
                windows = iter([merged])
            for rows in windows:
                yield slice(first, first := first + len(rows)), rows

    def memberships(self, data: Sequences) -> Floats:
        """(sequences, clusters)."""
        last = self._by_sequence(data, final_states)
        cluster = self._parameters.cluster_of_state
        return sum_by(last, cluster, int(cluster.max()) + 1)

    def predicted(self, data: Sequences, most: int = MOST_STEPS) -> Iterator[tuple[slice, Floats]]:
        """Runs of at most so many steps, with what is expected at each from the steps before it."""
        inputs = self.hmm.emissions.regressors.inputs(data)
        for steps, states in self.state_windows(data, given=PREDICTED):
            for first in range(0, len(states), most):
                own = states[first : first + most]
                place = slice(steps.start + first, steps.start + first + len(own))
                yield place, self.hmm.expected_outcomes(own, inputs[place])

    def with_future(
        self, prefix: SequencesLike, horizon: int, groups: GroupsLike, covariates: Covariates
    ) -> tuple[Sequences, Sequences | None]:
        """As `encode`, for a forecast. With covariates, the steps ahead come too, as gaps."""
        self._require_roles(covariates)
        if not any(self.codings.values()):
            return self.encode(prefix, groups=groups), None
        for (role, coding), own in zip(self.codings.items(), covariates, strict=True):
            if coding and own is None:
                raise no_future(role)
        coded = self.hmm.matched(familiar(prefix))
        horizon = self.hmm.checked_horizon(len(coded), horizon)
        checks.memory(200 * len(coded) * horizon, "the forecast", "Forecast fewer steps")
        past, future = with_future(coded, horizon, covariates)
        return self.encode(past, groups=groups), future

    def outlooks(
        self, data: Sequences, horizon: int, future: Sequences | None
    ) -> Iterator[tuple[HMM, Sequences, Outlook, Ints]]:
        """As `by_group`, with what is known of the steps that follow."""
        for hmm, part, places in self.by_group(data):
            own, weights = hmm.kernel_input(part)
            if future is None and self._parameters.form.design:
                raise no_future(OF_TRANSITIONS)
            outlook = hmm.outlook(own, horizon, self.with_logits(weights, own))
            if future is not None:
                with located("the steps ahead"):
                    outlook = self._with_covariates(
                        outlook, future.subset(places).replace(groups=part.groups)
                    )
            yield hmm, own, outlook, places

    def _with_covariates(self, outlook: Outlook, future: Sequences) -> Outlook:
        shape, inputs = (
            outlook.inputs.shape[:2],
            self.hmm.emissions.regressors.of_covariates(future),
        )
        outlook = outlook._replace(inputs=inputs.reshape(*shape, inputs.shape[1]))
        weights = self.with_logits(self.hmm.log_weights, future, is_needed=True)
        if weights.table_of is None:
            return outlook
        tables = np.exp(weights.transition[0])
        return outlook._replace(transition=tables, table_of=weights.table_of.reshape(shape))

    def forecast(self, data: Sequences, horizon: int, future: Sequences | None = None) -> Floats:
        """(sequences, horizon, outcomes)."""
        each = self.outlooks(data, horizon, future)
        return _in_order([(hmm.ahead(own, outlook), places) for hmm, own, outlook, places in each])

    def sample(
        self, n_sequences: int, length: int, seed: Seed, group: Hashable, covariates: Covariates
    ) -> tuple[Sequences, Ints]:
        """New sequences, and their states end to end."""
        self._require_roles(covariates)
        hmm = self.hmm_of(group)
        if not any(self.codings.values()):
            data, states = hmm.sample_paths(n_sequences, length, seed)
            return data, states.ravel()
        n_sequences = checks.whole_number("n_sequences", n_sequences)
        length, rng = checks.whole_number("length", length), checks.generator(seed)
        checks.memory(200 * n_sequences * length, "the sample", "Draw it in parts")
        like = with_covariates(only_gaps(np.full(n_sequences, length)), covariates)
        like = like.replace(groups=None if group is None else (group,) * n_sequences)
        weights = self.with_logits(hmm.log_weights, like, is_needed=True)
        states = sample_steps(weights, like.lengths, rng)
        return hmm.emitted_at(like, states, rng), states


def _in_order(parts: list[tuple[Floats, Ints]]) -> Floats:
    """From each group's rows and their places."""
    if len(parts) == 1:
        return parts[0][0]
    rows, places = map(np.concatenate, zip(*parts, strict=True))
    return rows[np.argsort(places)]
