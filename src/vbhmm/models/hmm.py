"""A hidden Markov model with known probabilities."""

from collections.abc import Hashable, Iterable
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, log, normalise
from vbhmm.common.errors import InputError
from vbhmm.common.labels import aligned
from vbhmm.data.coded import OF_EMISSIONS, Alphabet, as_alphabet
from vbhmm.data.columns import Column
from vbhmm.data.covariates import no_future
from vbhmm.data.forms import familiar
from vbhmm.data.matching import in_terms_of
from vbhmm.data.patterns import all_patterns_in, coupled_multinomial
from vbhmm.data.sequences import Sequences, SequencesLike, as_sequences
from vbhmm.data.side import NO_SIDE_DATA, with_side_data
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Family
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.inference.outcomes import Outcomes
from vbhmm.inference.weights import Weights
from vbhmm.models.base import PathModel, final_states, read_only
from vbhmm.models.draws import Draws
from vbhmm.models.outlook import Outlook
from vbhmm.models.records import ALL_RECORDED, Records
from vbhmm.models.regression import Regression

MAX_COUNT = 10**10  # the largest n at which the draws have been tested
_MAX_HORIZON, _MAX_FORECAST = 10**5, 5 * 10**7  # steps in Python, and 400 MB of floats
_ROW_SUM_TOLERANCE = 1e-6  # takes rows that were stored as 32-bit floats


class HMM(PathModel):
    """A hidden Markov model with known probabilities.

    Zeros forbid. So the transitions of a left-to-right model are zero except on the diagonal and
    just right of it.

    The constructor makes a model of symbols. The `hmm_` of a fit of channels is an `HMM` too.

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
        They are read-only. With channels, `emission` is a dict by the channel's name, whose tables
        have a row for each state: probabilities, a rate, or a mean and an sd, for example.
    channels : dict
        The kind of each channel. Plain symbols have none.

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
        start, transition, emission = map(normalise, parts)
        self._set_weights(log(start), log(transition), log(emission), alphabet)
        self._set_parts(start, transition, [emission], Emissions.of_symbols(self.alphabet))

    def _set_parts(
        self,
        start: Floats,
        transition: Floats,
        tables: list[Floats],
        emissions: Emissions,
        records: Records = ALL_RECORDED,
    ) -> None:
        self.records = records
        self._start, self._transition = read_only(start), read_only(transition)
        self.emissions, self.channels = emissions, emissions.channels
        self.tables = list(map(read_only, tables))
        parts = list(zip(emissions.families, self.tables, strict=True))
        by_name = {m.name: t[:, f.slice_of(m.name)] for f, t in parts for m in f.marginals}
        self._by_channel = {each.name: by_name[each.name] for each in emissions.marginals}
        linear = [(f, table) for f, table in parts if isinstance(f, LinearGaussian)]
        self.regression = Regression(linear, emissions.regressors, records) if linear else None
        self.draws = Draws(emissions, self.tables, self.regression)

    @classmethod
    def of(
        cls,
        start: Floats,
        transition: Floats,
        tables: list[Floats],
        emissions: Emissions,
        records: Records = ALL_RECORDED,
    ) -> Self:
        """Return the model whose `tables` hold each family's parameters, with a row per state."""
        if emissions.alphabet:
            return cls(start, transition, tables[0], emissions.alphabet)
        hmm = cls.__new__(cls)
        hmm.n_states, hmm.alphabet, blank = len(start), (), np.zeros((1, len(start), 1))
        hmm.log_weights = Weights(log(start)[None], log(transition)[None], blank)
        hmm._set_parts(start, transition, tables, emissions, records)  # noqa: SLF001
        return hmm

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
        return self._start

    @property
    def transition(self) -> Floats:
        return self._transition

    @property
    def emission(self) -> Any:  # an array for symbols, and a dict of arrays for channels
        return self._by_channel if self.channels else self.tables[0]

    def matched(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        """Return the data with this model's channels, in its order, kinds and alphabets."""
        if self.alphabet:
            return as_sequences(data, self.alphabet, lengths)
        return in_terms_of(data, self._empty_columns(), lengths)

    def _empty_columns(self) -> list[Column]:
        return [each.column(np.empty(0)) for each in self.emissions.marginals]

    def encode(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        """Return the data `matched`, and with the inputs of any lags and covariates."""
        regressors, data = self.emissions.regressors, familiar(data)
        found = NO_SIDE_DATA.found_in(data, {OF_EMISSIONS: regressors.covariates})
        return regressors.attached(with_side_data(self.matched(data, lengths), found))

    def _log_normaliser(self, length: int, end_state: int | None) -> float:
        return 0.0 if end_state is None else super()._log_normaliser(length, end_state)

    def _log_emissions(self, outcomes: Outcomes) -> Floats:
        if self.alphabet:  # the logs may hold more than the tables; see `from_logs`
            return super()._log_emissions(outcomes)
        size = len(outcomes) + 1
        checks.memory(24 * self.n_states * size, "these data", "Pass fewer sequences at a time")
        total, emissions = np.zeros((1, self.n_states, size)), self.emissions
        columns = emissions.by_family(outcomes.with_blank())
        for family, table, column in zip(emissions.families, self.tables, columns, strict=True):
            total += family.log_likelihoods(table, column)
        return total

    def emitted_at(self, like: Sequences, states: Ints, rng: np.random.Generator) -> Sequences:
        if self.alphabet:
            return super().emitted_at(like, states, rng)
        return self.draws.at(like, states.reshape(len(states), -1), rng)

    def of_channel(self, channel: Family, inputs: Floats) -> Floats:
        """Return the parameters of one of the `marginals` at these inputs, (K, steps or 1, P)."""
        if self.regression and channel.name in self.regression.names:
            return self.regression.given(inputs, channel.name)
        return self._by_channel[channel.name][:, None]

    @property
    def outcomes(self) -> list[Hashable]:
        """A forecast lists these: symbols, or pairs of a channel and a symbol, "mean" or "sd"."""
        return list(self.alphabet) or [
            (f.name, what) for f in self.emissions.marginals for what in f.symbols or ("mean", "sd")
        ]

    def expected_outcomes(self, states: Floats, inputs: Floats | None = None) -> Floats:
        """Return what states with these probabilities emit, at steps with these inputs."""
        regressed, inputs = {}, np.empty((len(states), 0)) if inputs is None else inputs
        if regression := self.regression:
            for name in regression.names:
                means, deviations = regression.given(inputs, name).T
                mean = np.vecdot(chances := self.records.given(name, states), means)
                variance = np.vecdot(chances, deviations**2 + (means - mean[:, None]) ** 2)
                regressed[name] = np.array([mean, np.sqrt(variance)])
        return self._expected(states, regressed)

    def _expected(self, states: Floats, regressed: dict[str, Floats]) -> Floats:
        """`regressed` has the mean and the sd of each channel of the regression, as (2, ·)."""
        found: list[Floats] = []
        for each in self.emissions.marginals:
            table, chances = self._by_channel[each.name], self.records.given(each.name, states)
            if each.name in regressed:
                found.append(regressed[each.name].T)
            elif each.symbols:
                found.append(chances @ table)
            else:
                found.append(np.stack(list(each.forecast(table, chances).values()), axis=-1))
        return found[0] if len(found) == 1 else np.concatenate(found, axis=-1)

    def checked_horizon(self, n_sequences: int, horizon: int) -> int:
        width = len(self.outcomes)
        longest = max(1, _MAX_FORECAST // (n_sequences * width))
        horizon = checks.whole_number("horizon", horizon, 1, min(longest, _MAX_HORIZON))
        n_bytes = 8 * n_sequences * (horizon + 1) * width  # the result, and one step of it
        checks.memory(n_bytes, "the forecast", "Forecast fewer sequences at a time")
        return horizon

    def outlook(self, data: Sequences, horizon: int, weights: Weights | None = None) -> Outlook:
        """Return the outlook with no covariates ahead. Any `weights` serve for the past."""
        horizon = self.checked_horizon(len(data), horizon)
        states = final_states(data, weights or self.weights_on(data))
        tables, inputs = np.zeros((1, horizon), np.intp), np.empty((len(data), horizon, 0))
        return Outlook(states, np.exp(self.log_weights.transition), tables, inputs)

    def ahead(self, data: Sequences, outlook: Outlook) -> Floats:
        """Return (sequences, horizon, outcomes), for the steps after each encoded sequence."""
        if self.emissions.regressors.covariates and not outlook.inputs.size:
            raise no_future(OF_EMISSIONS)
        found = np.empty((*outlook.inputs.shape[:2], len(self.outcomes)))
        regressed = self.regression.ahead(outlook, data) if self.regression else repeat({})
        for step, (states, moments) in enumerate(
            zip(outlook.states_ahead(), regressed, strict=False)
        ):
            found[:, step] = self._expected(states, moments)
        return found

    def __repr__(self) -> str:
        if self.alphabet:
            return super().__repr__()
        return f"<HMM: {self.n_states} states, channels {', '.join(self.channels)}>"

    def forecast(self, data: SequencesLike, horizon: int = 1) -> Any:
        """Return the probability of each symbol at each of the steps that follow each sequence.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        horizon : int, default 1
            The number of steps ahead.

        Returns
        -------
        ndarray of shape (n_sequences, horizon, M)
            With channels, it is a dict of arrays (n_sequences, horizon). Each key pairs a channel
            with one of its symbols, or with "mean" or "sd".

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.forecast([0]).round(2).tolist()
        [[[0.55, 0.45]]]
        """
        ahead = self.ahead(encoded := self.encode(data), self.outlook(encoded, horizon))
        if self.alphabet:
            return ahead
        return dict(zip(self.outcomes, np.moveaxis(ahead, -1, 0), strict=True))

    def expected_counts(self, n: float, length: int) -> Sequences:
        """Return the data that n sequences would give with no sampling noise.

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
        patterns = all_patterns_in(self._empty_columns(), length)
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


def require_symbols(hmm: HMM, purpose: str) -> None:
    if not hmm.alphabet:
        raise InputError(f"{purpose} needs an HMM of plain symbols, and this one has channels")
