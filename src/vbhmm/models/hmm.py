"""A hidden Markov model with known probabilities."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, log, normalise
from vbhmm.common.errors import InputError
from vbhmm.common.labels import aligned
from vbhmm.data.coded import Alphabet, as_alphabet
from vbhmm.data.patterns import all_patterns, coupled_multinomial
from vbhmm.data.sequences import Sequences, SequencesLike
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.weights import Weights, moved
from vbhmm.models.base import PathModel, final_states, read_only

MAX_COUNT = 10**10  # the largest n at which the draws have been tested
_MAX_HORIZON, _MAX_FORECAST = 10**5, 5 * 10**7  # steps in Python, and 400 MB of floats
_ROW_SUM_TOLERANCE = 1e-6  # takes rows that were stored as 32-bit floats


class Outlook(NamedTuple):
    """What is known of the steps that follow some sequences."""

    states: Floats  # (sequences, K): the probabilities at the last step of each
    transition: Floats  # (tables, K, K)
    table_of: Ints  # (sequences or 1, horizon)
    inputs: Floats  # (sequences, horizon, ·): of any emission covariates

    def moves(self) -> Iterator[Floats]:
        """Into each step ahead, as `moved` takes them."""
        is_shared = len(self.table_of) == 1
        return (self.transition[own[0] if is_shared else own] for own in self.table_of.T)

    def states_ahead(self) -> Iterator[Floats]:
        states = self.states
        for each in self.moves():
            yield (states := moved(states, each))


class NormalisedModel(PathModel):
    """One whose weights are probabilities.

    `tables` has the parameters of each of the `emissions`' families, with a row for each state.
    """

    emissions: Emissions
    tables: list[Floats]

    def _log_normaliser(self, length: int, end_state: int | None) -> float:
        return 0.0 if end_state is None else super()._log_normaliser(length, end_state)

    @property
    def outcomes(self) -> list[Hashable]:
        """The labels of the last axis of `expected_outcomes`."""
        return list(self.alphabet)

    def expected_outcomes(self, states: Floats, inputs: Floats | None = None) -> Floats:
        """What states with these probabilities emit, at steps with these `Regressors.inputs`."""
        return states @ self.tables[0]

    def matched(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        """As `encode`, with no lags or covariates in the outcomes."""
        return self.encode(data, lengths)

    def emitted_at(self, like: Sequences, states: Ints, rng: np.random.Generator) -> Sequences:
        """Draws from a state at each step of these sequences, with their covariates."""
        return like.recoded(*self.emit(states[:, None], rng))

    def checked_horizon(self, n_sequences: int, horizon: int) -> int:
        width = len(self.outcomes)
        longest = max(1, _MAX_FORECAST // (n_sequences * width))
        horizon = checks.whole_number("horizon", horizon, 1, min(longest, _MAX_HORIZON))
        n_bytes = 8 * n_sequences * (horizon + 1) * width  # the result, and one step of it
        checks.memory(n_bytes, "the forecast", "Forecast fewer sequences at a time")
        return horizon

    def outlook(self, data: Sequences, horizon: int, weights: Weights | None = None) -> Outlook:
        """With no covariates ahead. `weights` take the place of the model's for the past."""
        horizon = self.checked_horizon(len(data), horizon)
        states = final_states(data, weights or self.weights_on(data))
        tables, inputs = np.zeros((1, horizon), np.intp), np.empty((len(data), horizon, 0))
        return Outlook(states, np.exp(self.log_weights.transition), tables, inputs)

    def ahead(self, data: Sequences, outlook: Outlook) -> Floats:
        """(sequences, horizon, outcomes), for the steps that follow each coded sequence."""
        found = np.empty((*outlook.inputs.shape[:2], len(self.outcomes)))
        for step, states in enumerate(outlook.states_ahead()):
            found[:, step] = self.expected_outcomes(states)
        return found


class HMM(NormalisedModel):
    """A hidden Markov model of symbols, with known probabilities.

    Zeros forbid. So the transitions of a left-to-right model are zero except on the diagonal and
    just right of it.

    Parameters
    ----------
    start : array-like of shape (K,)
        The probability of each state at the first step.
    transition : array-like of shape (K, K)
        Row i is the distribution of the state that follows state i.
    emission : array-like of shape (K, M)
        Row i is the distribution of the symbol in state i.
    alphabet : sequence, optional
        The M symbols. By default they are 0 to M − 1.

    Attributes
    ----------
    start, transition, emission, alphabet, n_states
        They are read-only.

    Examples
    --------
    >>> from vbhmm import HMM
    >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
    >>> hmm
    <HMM: 2 states, 2 symbols>
    """

    def __init__(
        self,
        start: ArrayLike,
        transition: ArrayLike,
        emission: ArrayLike,
        alphabet: Iterable[Hashable] | None = None,
    ) -> None:
        alphabet = None if alphabet is None else as_alphabet(alphabet)
        given = aligned({"start": start, "transition": transition, "emission": emission}, alphabet)
        parts = [checks.non_negative_array(name, value) for name, value in given.items()]
        checks.model_shapes(list(given), *parts)
        for name, part in zip(given, parts, strict=True):
            for row, total in enumerate(np.atleast_1d(part.sum(axis=-1))):
                if abs(total - 1) > _ROW_SUM_TOLERANCE:
                    where = name if part.ndim == 1 else f"row {row} of {name}"
                    raise InputError(f"{where} sums to {total:.8g}, not 1")
        self._parts = [read_only(normalise(part)) for part in parts]
        self._set_weights(log(self.start), log(self.transition), log(self.emission), alphabet)
        self.emissions, self.tables = Emissions.of_symbols(self.alphabet), [self.emission]

    @classmethod
    def from_logs(
        cls, start: Floats, transition: Floats, emission: Floats, alphabet: Alphabet
    ) -> "HMM":
        """Keep probabilities below 1e-308, which conditioning on an end state can bring back."""
        hmm = cls(np.exp(start), np.exp(transition), np.exp(emission), alphabet)
        hmm._set_weights(start, transition, emission, alphabet)
        return hmm

    @property
    def start(self) -> Floats:
        return self._parts[0]

    @property
    def transition(self) -> Floats:
        return self._parts[1]

    @property
    def emission(self) -> Floats:
        return self._parts[2]

    def forecast(self, data: SequencesLike, horizon: int = 1) -> Floats:
        """The probability of each symbol at each of the steps that follow each sequence.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        horizon : int, default 1
            The number of steps ahead.

        Returns
        -------
        ndarray of shape (n_sequences, horizon, M)

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.forecast([0]).round(2).tolist()
        [[[0.55, 0.45]]]
        """
        return self.ahead(coded := self.encode(data), self.outlook(coded, horizon))

    def expected_counts(self, n: float, length: int) -> Sequences:
        """The data that n sequences would give with no sampling noise.

        Parameters
        ----------
        n : float
            The number of sequences.
        length : int
            The steps of each. There may be up to 2²⁰ patterns of that length.

        Returns
        -------
        Sequences
            Every pattern of that length, with the count n · p(pattern).

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.expected_counts(100, 1).counts.round().tolist()
        [90.0, 10.0]
        """
        patterns = all_patterns(self.alphabet, length)
        patterns.counts = checks.non_negative_array("n", n) * np.exp(self.log_prob(patterns))
        return patterns

    def sample_counts(self, n: int, length: int, random_state: Seed = None) -> Sequences:
        """Draw n sequences, and count how often each pattern occurs.

        The cost does not grow with n. Draws for different n from one integer seed are coupled:
        each is an exact multinomial, and they deviate from their means in the same direction.

        Parameters
        ----------
        n : int
            The number of sequences, up to 10¹⁰.
        length : int
            The steps of each. There may be up to 2²⁰ patterns of that length.
        random_state : int or numpy.random.Generator, optional
            By default, each call draws a fresh seed.

        Returns
        -------
        Sequences
            Every pattern of that length, with its count.

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> data = hmm.sample_counts(10**9, 3, random_state=0)
        >>> len(data), int(data.counts.sum())
        (8, 1000000000)
        """
        n = checks.whole_number("n", n, 1, MAX_COUNT)
        patterns = self.expected_counts(1, length)
        patterns.counts = coupled_multinomial(n, patterns.counts, checks.generator(random_state))
        return patterns
