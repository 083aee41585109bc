"""A posterior's predictions as arrays: groups apart, and large data a batch at a time."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints, sum_by
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed, positions
from vbhmm.data.covariates import CovariatesLike
from vbhmm.data.forms import familiar, without_targets
from vbhmm.data.labels import group_numbers, known_states, state_names
from vbhmm.data.sequences import Alphabet, GroupsLike, Sequences, SequencesLike, steps_of
from vbhmm.inference.weights import Weights
from vbhmm.models.base import best_paths
from vbhmm.models.channel_hmm import ChannelHMM
from vbhmm.models.hmm import HMM
from vbhmm.models.stepwise import PREDICTED, SMOOTHED, state_windows
from vbhmm.posterior.parameters import Division, Parameters

METHODS = VITERBI, POSTERIOR = "viterbi", "posterior"
MOST_STEPS, MOST_SEQUENCES = 2**21, 2**18  # at a time; fewer would leave the kernel's arrays narrow
_MOST_PROBABILITIES = 2**23  # at a time, of which a few copies are made

MeanHMM = HMM | ChannelHMM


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

    def encode(
        self,
        data: SequencesLike,
        lengths: ArrayLike | None = None,
        groups: GroupsLike = None,
        emission_covariates: CovariatesLike = None,
    ) -> Sequences:
        """In the model's alphabet, and with any groups or covariates in place of the data's own."""
        lengths = without_targets(data := familiar(data), lengths)
        if emission_covariates is None:
            coded = self.hmm.encode(data, lengths)
        else:
            coded = self.with_covariates().encode(data, lengths, emission_covariates)
        if groups is not None:
            numbers, labels = group_numbers(groups, coded, self.grouped().groups)
            coded = coded.recoded(coded.codes, coded.alphabet)
            coded.groups = tuple(labels[number] for number in numbers.tolist())
        return coded

    def encode_states(self, states: SequencesLike | None, data: Sequences) -> Ints | None:
        """The number of each step's state, which is negative where it is unknown."""
        if states is None:
            return None
        names = self._state_labels and state_names(self._state_labels, self.hmm.n_states)
        known = known_states(states, data, names)[0]
        if known.max() >= self.hmm.n_states:
            raise InputError(f"states: the model has no state {known.max()}; they count from 0")
        return known

    def grouped(self) -> Division:
        """The groups, or an error if the model has none."""
        if not (division := self._parameters.division) or not division.groups:
            raise InputError("the model has no groups: pass `groups` to fit")
        return division

    def with_covariates(self, group: Hashable = None) -> ChannelHMM:
        """The HMM, or an error if it has no covariates."""
        hmm = self.hmm_of(group)
        if not isinstance(hmm, ChannelHMM) or not hmm.emissions.regressors.covariates:
            raise InputError("the model has no covariates: pass `emission_covariates` to fit")
        return hmm

    def hmm_of(self, group: Hashable) -> MeanHMM:
        """None stands for all groups together."""
        if group is None:
            return self.hmm
        (place,) = positions([group], groups := self.grouped().groups)
        if place < 0:
            raise InputError(f"the model has no group {group!r}; it has {listed(groups)}")
        return self._parameters.hmm(place)

    def by_group(self, data: Sequences) -> Iterator[tuple[MeanHMM, Sequences, Ints]]:
        """Each HMM, with its sequences and their places."""
        division = self._parameters.division
        if not (division and division.groups and data.groups):
            yield self.hmm, data, np.arange(len(data))
            return
        numbers = group_numbers(data.groups, data, division.groups)[0]
        for group in np.unique(numbers).tolist():
            places = np.flatnonzero(numbers == group)
            yield self._parameters.hmm(group), data.subset(places), places

    def _by_sequence(self, data: Sequences, work: Callable[[MeanHMM, Sequences], Floats]) -> Floats:
        """`work` gives a row for each sequence."""
        return _in_order([(work(hmm, part), places) for hmm, part, places in self.by_group(data)])

    def _kernel_inputs(
        self, data: Sequences, known: Ints | None
    ) -> Iterator[tuple[tuple[Sequences, Weights], Ints]]:
        """What the kernel takes for each group, and the places of its sequences."""
        for hmm, part, places in self.by_group(data):
            own = None if known is None else known[steps_of(data.offsets[places], part.lengths)]
            yield hmm.kernel_input(part, known=own), places

    def log_prob(self, data: Sequences) -> Floats:
        return self._by_sequence(data, lambda hmm, part: hmm.log_prob(part))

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
        last = self._by_sequence(data, lambda hmm, part: hmm.last_states(part))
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

    def with_coming(
        self, prefix: SequencesLike, horizon: int, groups: GroupsLike, covariates: CovariatesLike
    ) -> tuple[Sequences, Floats | None]:
        """As `encode`, for a forecast. With covariates, their inputs at the steps ahead too."""
        if covariates is None and not self.hmm.emissions.regressors.covariates:
            return self.encode(prefix, groups=groups), None
        data, coming = self.with_covariates().with_coming(prefix, horizon, covariates)
        return self.encode(data, groups=groups), coming

    def forecast(self, data: Sequences, horizon: int, coming: Floats | None = None) -> Floats:
        """(sequences, horizon, outcomes)."""
        found = [
            (hmm.ahead(part, horizon, None if coming is None else coming[places]), places)
            for hmm, part, places in self.by_group(data)
        ]
        return _in_order(found)


def _in_order(parts: list[tuple[Floats, Ints]]) -> Floats:
    """From each group's rows and their places."""
    if len(parts) == 1:
        return parts[0][0]
    rows, places = map(np.concatenate, zip(*parts, strict=True))
    return rows[np.argsort(places)]
