"""What a fitted model can answer. Predictions are those of the posterior mean, `hmm_`.

Where a method takes `groups`, each sequence gets its own group's probabilities. Without them it
gets those of all groups together.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, normalise
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import listed
from vbhmm.data.sequences import Sequences, split
from vbhmm.inference.layout import Counts
from vbhmm.learning import response, tables
from vbhmm.learning.averaging import log_gains
from vbhmm.learning.predictor import VITERBI, Predictor, require_method
from vbhmm.learning.priors import Priors
from vbhmm.learning.result import Result
from vbhmm.learning.tables import labels, table
from vbhmm.models.stepwise import FILTERED, PREDICTED, SMOOTHED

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


class Fitted(Predictor):
    start: str
    topology: str
    free_energy_: float
    free_energy_by_size_: dict[int, float]
    free_energy_by_search_: list[float]
    n_active_states_: int
    converged_: bool
    hit_max_states_: bool
    priors_: dict[str, Any]

    def _set_result(self, result: Result) -> None:
        self.hmm_ = result.hmm()
        self._found, division = result, result.division
        self.start_posterior_, self.transition_posterior_, self.emission_posterior_ = (
            result.posterior
        )
        vars(self).update({f"{name}_": getattr(result, name) for name in _AS_ATTRIBUTES})
        self.n_states_, self.channels_ = self.hmm_.n_states, getattr(self.hmm_, "channels", {})
        self.alphabet_ = getattr(self.hmm_, "alphabet", None)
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

    def _priors(self) -> Priors:
        """Those of the fit, with any that were "auto" as chosen."""
        result = self._result()
        priors = Priors.parse(
            result.family, start=self.start, topology=self.topology, **result.priors
        )
        return replace(priors, held=result.fixed.held(result.family) if result.fixed else None)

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
        sequences, result = self._coded(data, lengths, groups), self._result()
        if average and (self.channels_ or self.groups_ or result.fixed):
            raise InputError("average=True cannot be combined with channels, groups or `fixed`")
        gains = log_gains(sequences, result.posterior, self.hmm_._free) if average else 0.0
        return self._by_sequence(sequences, lambda hmm, part: hmm.log_prob(part)) + gains

    def score(self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None) -> float:
        """The log-probability of all the data, each sequence weighted by its count."""
        sequences = self._coded(data, lengths)
        counted = sequences.counts > 0
        return float(sequences.counts[counted] @ self.log_prob(sequences, groups=groups)[counted])

    def decode(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        method: str = VITERBI,
        groups: Any = None,
        states: Any = None,
    ) -> list[Ints]:
        """The most probable path of each sequence, through any known `states`.

        The method "posterior" takes the most probable state at each step instead. That gets more
        steps right, but need not be a path that the model can take.
        """
        require_method(method)
        sequences = self._coded(data, lengths, groups)
        known = self._known(states, sequences, lengths)
        if method == VITERBI:
            return self._paths(sequences, known)
        likeliest = [rows.argmax(axis=1) for _, rows in self._state_rows(sequences, known)]
        return split(np.concatenate(likeliest), sequences)

    def state_probabilities(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        filtered: bool = False,
        groups: Any = None,
        states: Any = None,
    ) -> "DataFrame":
        """P(state | the whole sequence), or if `filtered` given only the steps up to that one.
        There is a row for each sequence and position."""
        sequences = self._coded(data, lengths, groups)
        known = self._known(states, sequences, lengths)
        windows = self._state_rows(sequences, known, FILTERED if filtered else SMOOTHED)
        return _by_step(sequences, [rows for _, rows in windows], self._states("state"))

    def predict_next(
        self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None
    ) -> "DataFrame":
        """P(symbol | the steps before), with a row for each step and the columns of `forecast`."""
        sequences, columns = self._coded(data, lengths, groups), self._expected(self.hmm_.start)[1]
        checks.memory(16 * len(sequences.codes) * len(columns), "the table", "Pass fewer steps")
        windows = self._state_rows(sequences, given=PREDICTED)
        rows = [self._expected(states)[0] for _, states in windows]
        return _by_step(sequences, rows, self._outcomes(columns))

    def _outcomes(self, columns: list[Any]) -> "Index":
        from pandas import MultiIndex

        if self.channels_:
            return MultiIndex.from_tuples(columns, names=["channel", "outcome"])
        return labels(columns, "symbol")

    def cluster_probabilities(
        self, data: Any, lengths: ArrayLike | None = None, *, groups: Any = None
    ) -> "DataFrame":
        """P(cluster | the sequence), with a row for each sequence."""
        sequences = self._coded(data, lengths, groups)
        return table(
            self._memberships(sequences),
            index=labels(_names(sequences), "sequence"),
            columns=labels(range(self.n_clusters_), "cluster"),
        )

    def forecast(self, prefix: Any, horizon: int = 1, *, groups: Any = None) -> "DataFrame":
        """P(symbol) at each of the next steps. Several prefixes add a level to the index, and
        channels one to the columns; those of numbers have a mean and an sd."""
        sequences = self._coded(prefix, groups=groups)
        ahead, columns = self._forecast(sequences, horizon)
        rows = ahead.reshape(-1, ahead.shape[2])
        found = table(rows, columns=self._outcomes(columns), copy=False)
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

    def credible_intervals(
        self, level: float = 0.95, *, data: Any = None, groups: Any = None, states: Any = None
    ) -> "DataFrame":
        """The mean and central interval of every parameter that is not forbidden or fixed.

        VB's own are too narrow, as its posterior acts as if the hidden paths had been seen. Pass
        the `data` of the fit, with any `groups` and `states`, to have them corrected. That takes
        a pass over the data for each parameter.
        """
        tails = tables.tails(level)
        return tables.credible_intervals(
            self._result(), tails, self._inflation(data, groups, states)
        )

    def group_differences(
        self, level: float = 0.95, *, data: Any = None, groups: Any = None, states: Any = None
    ) -> "DataFrame":
        """Each group's probabilities in the rows that differ and its shares of the clusters, and
        their differences from the first group's. The arguments are as in `credible_intervals`."""
        division, tails = self._grouped(), tables.tails(level)
        inflation = self._inflation(data, groups, states)
        return tables.group_differences(self._result(), division, tails, inflation)

    def _inflation(self, data: Any, groups: Any, states: Any) -> response.Inflation | None:
        if data is None:
            return None
        sequences = self._coded(data, groups=groups)
        known = self._known(states, sequences)
        return response.inflation(self._result(), self._priors(), sequences, known)


def _by_step(data: Sequences, rows: list[Floats], columns: "Index") -> "DataFrame":
    position = np.arange(len(data.codes)) - np.repeat(data.offsets, data.lengths)
    names = labels(np.repeat(_names(data), data.lengths), "sequence")
    found = table(np.concatenate(rows), columns=columns, copy=False)
    return found.set_index([names, labels(position, "position")])


def _names(data: Sequences) -> np.ndarray:
    if data.names is not None and data._is_numbered:
        warn(
            "the sequences are numbered from 0 in this table; to name them by the index of the "
            "data, pass Sequences(data, names=data.index)"
        )
    if data.names is None or data._is_numbered:
        return np.arange(len(data))
    return np.fromiter(data.names, object, len(data))
