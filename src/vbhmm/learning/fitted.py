"""What a fitted model can answer. Predictions are those of the posterior mean, `hmm_`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, normalise
from vbhmm.common.errors import InputError, warn
from vbhmm.common.intervals import beta_quantile
from vbhmm.data.sequences import Sequences, as_sequences
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference.layout import Counts
from vbhmm.learning.averaging import log_gains
from vbhmm.learning.result import Result
from vbhmm.models.hmm import HMM

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class NotFittedError(ValueError, AttributeError):
    """As scikit-learn's: a ValueError that `hasattr` understands."""


def _table(values: Any, **labels: Any) -> "DataFrame":
    import pandas  # it takes longer to import than a small fit takes to run

    return pandas.DataFrame(values, **labels)


def _labels(values: Any, name: str) -> "Index":
    import pandas

    return pandas.Index(
        list(values) if isinstance(values, tuple) else values, name=name, tupleize_cols=False
    )


class Fitted:
    def _set_result(self, result: Result) -> None:
        start, transition, emission = map(normalise, result.posterior)
        self.hmm_ = HMM(start, transition, emission, result.family.outcomes)
        self.start_posterior_, self.transition_posterior_, self.emission_posterior_ = (
            result.posterior
        )
        self.alphabet_, self.n_states_ = self.hmm_.alphabet, self.hmm_.n_states
        self.free_energy_ = result.free_energy
        self.free_energy_by_size_ = result.free_energy_by_size
        self.free_energy_by_search_ = result.free_energy_by_search
        self.n_active_states_ = result.n_active_states
        self.converged_, self.hit_max_states_ = result.converged, result.hit_max_states
        self.priors_ = result.priors

    def _result(self) -> Result:
        return Result(
            Symbols(self.alphabet_),
            Counts(self.start_posterior_, self.transition_posterior_, self.emission_posterior_),
            self.free_energy_,
            self.free_energy_by_size_,
            self.free_energy_by_search_,
            self.n_active_states_,
            self.converged_,
            self.hit_max_states_,
            self.priors_,
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.endswith("_") and not name.startswith("_") and "hmm_" not in vars(self):
                raise NotFittedError(f"the model has no {name} yet: call fit first")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _coded(self, data: Any, lengths: ArrayLike | None) -> Sequences:
        return as_sequences(data, self.alphabet_, lengths)

    def log_prob(
        self, data: Any, lengths: ArrayLike | None = None, *, average: bool = False
    ) -> Floats:
        """The log-probability of each sequence, whatever its count.

        With `average`, the probability is averaged over the posterior and not taken at its mean.
        That is estimated from 128 hidden paths, with a warning if its error exceeds 0.1 nats.
        """
        sequences = self._coded(data, lengths)
        gains = log_gains(sequences, self._result().posterior, self.hmm_._free) if average else 0.0
        return self.hmm_.log_prob(sequences) + gains

    def score(self, data: Any, lengths: ArrayLike | None = None) -> float:
        """The log-probability of all the data, each sequence weighted by its count."""
        sequences = self._coded(data, lengths)
        counted = sequences.counts > 0
        return float(sequences.counts[counted] @ self.hmm_.log_prob(sequences)[counted])

    def decode(self, data: Any, lengths: ArrayLike | None = None) -> list[Ints]:
        """The most probable state path (Viterbi) of each sequence."""
        return self.hmm_.decode(self._coded(data, lengths))

    def state_probabilities(self, data: Any, lengths: ArrayLike | None = None) -> "DataFrame":
        """P(state | the whole sequence), with a row for each sequence and position."""
        sequences = self._coded(data, lengths)
        table = _table(
            np.concatenate(self.hmm_.marginals(sequences)), columns=self._states("state")
        )
        return table.set_index(
            [
                _labels(np.repeat(_names(sequences), sequences.lengths), "sequence"),
                _labels(
                    np.arange(len(table)) - np.repeat(sequences.offsets, sequences.lengths),
                    "position",
                ),
            ]
        )

    def forecast(self, prefix: Any, horizon: int = 1) -> "DataFrame":
        """P(symbol) at each of the next steps. Several prefixes add a level to the index."""
        sequences = self._coded(prefix, None)
        ahead = self.hmm_.forecast(sequences, horizon)
        rows, symbols = ahead.reshape(-1, ahead.shape[2]), _labels(self.alphabet_, "symbol")
        table = _table(rows, columns=symbols, copy=False)
        steps = _labels(np.tile(np.arange(ahead.shape[1]) + 1, len(ahead)), "step")
        names = _labels(np.repeat(_names(sequences), ahead.shape[1]), "sequence")
        return table.set_index([names, steps] if len(ahead) > 1 else steps)

    def sample(self, n_sequences: int, length: int, random_state: Seed = None) -> Sequences:
        return self.hmm_.sample(n_sequences, length, random_state)

    def _states(self, name: str) -> "Index":
        return _labels(range(self.n_states_), name)

    def transition_table(self) -> "DataFrame":
        return _table(self.hmm_.transition, index=self._states("from"), columns=self._states("to"))

    def emission_table(self) -> "DataFrame":
        return _table(
            self.hmm_.emission,
            index=self._states("state"),
            columns=_labels(self.alphabet_, "symbol"),
        )

    def credible_intervals(self, level: float = 0.95) -> "DataFrame":
        """The mean and central interval of every probability that is not forbidden.

        These are too narrow. VB's posterior acts as if the hidden paths had been observed, so
        the more the states overlap, the more it understates the uncertainty.
        """
        if not 0 < checks.number("level", level, -np.inf) < 1:
            raise InputError(f"level must lie between 0 and 1, not {level!r}")
        states, rows = range(self.n_states_), []
        for parameter, posterior, outcomes in (
            ("start", self.start_posterior_[None], states),
            ("transition", self.transition_posterior_, states),
            ("emission", self.emission_posterior_, self.alphabet_),
        ):
            # Summed from both sides, because the total less a huge entry would lose the small ones.
            sides = [np.pad(posterior[:, ::step], ((0, 0), (1, 0))).cumsum(1) for step in (1, -1)]
            rest = sides[0][:, :-1] + sides[1][:, -2::-1]
            is_free = (posterior > 0) & (rest > 0)
            lower, upper = np.ones((2, *posterior.shape))
            for bound, share in ((lower, (1 - level) / 2), (upper, (1 + level) / 2)):
                bound[is_free] = beta_quantile(posterior[is_free], rest[is_free], share)
            mean = normalise(posterior)
            for i, j in np.argwhere(posterior).tolist():
                state = None if parameter == "start" else i
                rows.append((parameter, state, outcomes[j], mean[i, j], lower[i, j], upper[i, j]))
        table = _table(rows, columns=["parameter", "state", "outcome", "mean", "lower", "upper"])
        return table.astype({"state": "Int64"})


def _names(data: Sequences) -> np.ndarray:
    if data.names is not None and data._is_numbered:
        warn(
            "the sequences are numbered from 0 in this table; to name them by the index of the "
            "data, pass Sequences(data, names=data.index)"
        )
    if data.names is None or data._is_numbered:
        return np.arange(len(data))
    return np.fromiter(data.names, object, len(data))
