"""What a fitted model can answer. Predictions are those of the posterior mean, `hmm_`.

Where a method takes `groups`, each sequence gets its own group's probabilities. Without them it
gets those of all groups together.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints, Seed, normalise, sum_by
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed, positions
from vbhmm.data.labels import group_numbers, known_states
from vbhmm.data.sequences import Sequences, steps_of
from vbhmm.inference.layout import Counts
from vbhmm.learning import tables
from vbhmm.learning.averaging import log_gains
from vbhmm.learning.result import Division, Result
from vbhmm.learning.tables import labels, table
from vbhmm.models.base import best_paths, state_marginals

if TYPE_CHECKING:
    from pandas import DataFrame, Index

_AS_ATTRIBUTES = (
    "free_energy",
    "free_energy_by_size",
    "free_energy_by_search",
    "n_active_states",
    "converged",
    "hit_max_states",
    "priors",
    "state_labels",
)


class NotFittedError(ValueError, AttributeError):
    """As scikit-learn's: a ValueError that `hasattr` understands."""


class Fitted:
    free_energy_: float
    free_energy_by_size_: dict[int, float]
    free_energy_by_search_: list[float]
    n_active_states_: int
    converged_: bool
    hit_max_states_: bool
    priors_: dict[str, Any]
    state_labels_: tuple[Any, ...]

    def _set_result(self, result: Result) -> None:
        self.hmm_: Any = result.hmm()
        self._found, division = result, result.division
        self.start_posterior_, self.transition_posterior_, self.emission_posterior_ = (
            result.posterior
        )
        vars(self).update({f"{name}_": getattr(result, name) for name in _AS_ATTRIBUTES})
        self.n_states_, self.channels_ = self.hmm_.n_states, getattr(self.hmm_, "channels", {})
        self.alphabet_: Any = getattr(self.hmm_, "alphabet", None)
        self.cluster_of_state_ = result.cluster_of_state
        self.n_clusters_ = len(division.sizes) if division else 1
        self.groups_ = division.groups if division else ()
        self.differing_rows_ = division.differing if division else []
        self.free_energy_by_clusters_ = (
            division.free_energy_by_clusters if division else {1: result.free_energy}
        )

    def _result(self) -> Result:
        posterior = self.start_posterior_, self.transition_posterior_, self.emission_posterior_
        attributes = {name: getattr(self, f"{name}_") for name in _AS_ATTRIBUTES}
        return self._found._replace(posterior=Counts(*posterior), **attributes)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.endswith("_") and not name.startswith("_") and "hmm_" not in vars(self):
                raise NotFittedError(f"the model has no {name} yet: call fit first")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _coded(self, data: Any, lengths: ArrayLike | None = None) -> Sequences:
        return self.hmm_._coded(data, lengths)

    def _grouped(self) -> Division:
        if not self.groups_ or not self._found.division:
            raise InputError("the model has no groups: pass `groups` to fit")
        return self._found.division

    def _hmm_of(self, group: Any) -> Any:
        if group is None:
            return self.hmm_
        (place,) = positions([group], self._grouped().groups)
        if place < 0:
            raise InputError(f"the model has no group {group!r}; it has {listed(self.groups_)}")
        return self._found.hmm(place)

    def _by_group(self, data: Sequences, groups: Any) -> Iterator[tuple[Any, Sequences, Ints]]:
        """Each HMM, with its sequences and their places."""
        if groups is None and not (self.groups_ and data.groups):
            yield self.hmm_, data, np.arange(len(data))
            return
        given = data.groups if groups is None else groups
        numbers = group_numbers(given, data, self._grouped().groups)[0]
        for group in np.unique(numbers).tolist():
            places = np.flatnonzero(numbers == group)
            yield self._found.hmm(group), data._take(places), places

    def _by_sequence(
        self, data: Sequences, groups: Any, work: Callable[[Any, Sequences], Floats]
    ) -> Floats:
        """`work` gives a row for each sequence."""
        parts = [(work(hmm, part), places) for hmm, part, places in self._by_group(data, groups)]
        if len(parts) == 1:
            return parts[0][0]
        rows, places = map(np.concatenate, zip(*parts, strict=True))
        return rows[np.argsort(places)]

    def _by_step(
        self, data: Sequences, groups: Any, known: Ints | None, work: Callable[..., list[Any]]
    ) -> list[Any]:
        """`work` gives an array for each sequence."""
        found: dict[int, Any] = {}
        for hmm, part, places in self._by_group(data, groups):
            own = None if known is None else known[steps_of(data.offsets[places], part.lengths)]
            found.update(zip(places.tolist(), work(*hmm._posed(part, known=own)), strict=True))
        return [found[place] for place in range(len(data))]

    def _known(self, states: Any, data: Sequences, lengths: ArrayLike | None) -> Ints | None:
        if states is None:
            return None
        known = known_states(states, data, lengths, self.state_labels_)[0]
        if known.max() >= self.n_states_:
            raise InputError(f"states: the model has no state {known.max()}; they count from 0")
        return known

    def log_prob(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        average: bool = False,
        groups: Any = None,
    ) -> Floats:
        """The log-probability of each sequence, whatever its count.

        With `average`, the probability is averaged over the posterior and not taken at its mean.
        That is estimated from 128 hidden paths, with a warning if its error exceeds 0.1 nats.
        """
        sequences, result = self._coded(data, lengths), self._result()
        if average and (self.channels_ or self.groups_ or result.fixed):
            raise InputError("average=True cannot be combined with channels, groups or `fixed`")
        gains = log_gains(sequences, result.posterior, self.hmm_._free) if average else 0.0
        return self._by_sequence(sequences, groups, lambda hmm, part: hmm.log_prob(part)) + gains

    def score(self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None) -> float:
        """The log-probability of all the data, each sequence weighted by its count."""
        sequences = self._coded(data, lengths)
        counted = sequences.counts > 0
        return float(sequences.counts[counted] @ self.log_prob(sequences, groups=groups)[counted])

    def decode(
        self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None, states: Any = None
    ) -> list[Ints]:
        """The most probable state path (Viterbi) of each sequence, through any known `states`."""
        sequences = self._coded(data, lengths)
        return self._by_step(sequences, groups, self._known(states, sequences, lengths), best_paths)

    def state_probabilities(
        self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None, states: Any = None
    ) -> "DataFrame":
        """P(state | the whole sequence), with a row for each sequence and position."""
        sequences = self._coded(data, lengths)
        known = self._known(states, sequences, lengths)
        rows = np.concatenate(self._by_step(sequences, groups, known, state_marginals))
        position = np.arange(len(rows)) - np.repeat(sequences.offsets, sequences.lengths)
        names = labels(np.repeat(_names(sequences), sequences.lengths), "sequence")
        found = table(rows, columns=self._states("state"))
        return found.set_index([names, labels(position, "position")])

    def _memberships(self, data: Sequences, groups: Any = None) -> Floats:
        last = self._by_sequence(data, groups, lambda hmm, part: hmm._last_states(part))
        return sum_by(last, self.cluster_of_state_, self.n_clusters_)

    def cluster_probabilities(
        self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None
    ) -> "DataFrame":
        """P(cluster | the sequence), with a row for each sequence."""
        sequences = self._coded(data, lengths)
        return table(
            self._memberships(sequences, groups),
            index=labels(_names(sequences), "sequence"),
            columns=labels(range(self.n_clusters_), "cluster"),
        )

    def _forecast(self, data: Sequences, horizon: int, groups: Any = None) -> tuple[Floats, Any]:
        """(sequences, horizon, ·), and the symbols or, with channels, pairs of labels."""
        columns = list(self.alphabet_ or ())

        def ahead(hmm: Any, part: Sequences) -> Floats:
            found = hmm.forecast(part, horizon)
            if not self.channels_:
                return found
            columns[:] = found
            return np.stack(list(found.values()), axis=-1)

        return self._by_sequence(data, groups, ahead), columns

    def forecast(self, prefix: Any, horizon: int = 1, *, groups: Any = None) -> "DataFrame":
        """P(symbol) at each of the next steps. Several prefixes add a level to the index, and
        channels one to the columns; those of numbers have a mean and an sd."""
        from pandas import MultiIndex

        sequences = self._coded(prefix)
        ahead, columns = self._forecast(sequences, horizon, groups)
        if self.channels_:
            columns = MultiIndex.from_tuples(columns, names=["channel", "outcome"])
        else:
            columns = labels(columns, "symbol")
        found = table(ahead.reshape(-1, ahead.shape[2]), columns=columns, copy=False)
        steps = labels(np.tile(np.arange(ahead.shape[1]) + 1, len(ahead)), "step")
        names = labels(np.repeat(_names(sequences), ahead.shape[1]), "sequence")
        return found.set_index([names, steps] if len(ahead) > 1 else steps)

    def sample(
        self, n_sequences: int, length: int, random_state: Seed = None, *, group: Any = None
    ) -> Sequences:
        return self._hmm_of(group).sample(n_sequences, length, random_state)

    def _states(self, name: str) -> "Index":
        return labels(range(self.n_states_), name)

    def transition_table(self, group: Any = None) -> "DataFrame":
        transition = self._hmm_of(group).transition
        return table(transition, index=self._states("from"), columns=self._states("to"))

    def emission_table(self, channel: str | None = None) -> "DataFrame":
        """Each state's probabilities, its "rate", or its "mean" and "sd". Name the channel if
        there are several."""
        emission, index = self.hmm_.emission, self._states("state")
        if not self.channels_ and channel is None:
            return table(emission, index=index, columns=labels(self.alphabet_, "symbol"))
        by_name = {each.name: each for each, _ in self._found.channels() if self.channels_}
        name = next(iter(by_name)) if channel is None and len(by_name) == 1 else channel
        if name not in by_name:
            have = f"name one of {listed(list(by_name))}" if by_name else "it has no channels"
            raise InputError(f"the model has no channel {name!r}: {have}")
        title = "symbol" if by_name[name].alphabet else "parameter"
        return table(emission[name], index=index, columns=labels(by_name[name].parameters, title))

    def cluster_table(self) -> "DataFrame":
        """The share of each cluster, with a row for each group or one for "all"."""
        shares = self._found.division.shares if self._found.division else np.ones((1, 1))
        return table(
            normalise(shares),
            index=labels(self.groups_ or ("all",), "group"),
            columns=labels(range(self.n_clusters_), "cluster"),
        )

    def credible_intervals(self, level: float = 0.95) -> "DataFrame":
        """The mean and central interval of every parameter that is not forbidden or fixed.

        These are too narrow. VB's posterior acts as if the hidden paths had been observed, so
        the more the states overlap, the more it understates the uncertainty.
        """
        return tables.credible_intervals(self._result(), level)

    def group_differences(self, level: float = 0.95) -> "DataFrame":
        """Each group's probabilities in the rows that differ and its shares of the clusters, and
        their differences from the first group's. The intervals are too narrow, as all are."""
        return tables.group_differences(self._result(), self._grouped(), level)


def _names(data: Sequences) -> np.ndarray:
    if data.names is not None and data._is_numbered:
        warn(
            "the sequences are numbered from 0 in this table; to name them by the index of the "
            "data, pass Sequences(data, names=data.index)"
        )
    if data.names is None or data._is_numbered:
        return np.arange(len(data))
    return np.fromiter(data.names, object, len(data))
