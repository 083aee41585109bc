"""What HMMs and Boltzmann chains share: both are weights on paths, normalised per length."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, log_sum
from vbhmm.common.errors import InputError
from vbhmm.data.coded import as_alphabet, split
from vbhmm.data.columns import UNKNOWN
from vbhmm.data.sequences import Sequences, SequencesLike, as_sequences, only_gaps
from vbhmm.emissions.categorical import draw_symbols
from vbhmm.inference import sampling
from vbhmm.inference.forward_backward import last_states, log_weights, marginals
from vbhmm.inference.outcomes import Outcomes, outcomes_of
from vbhmm.inference.recursion import NoPath, viterbi
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

MAX_SAMPLED_STEPS = 10**8  # their states alone take 800 MB


class PathModel:
    """Every method takes `end_state=k` to condition on the last hidden state being k."""

    def _set_weights(
        self,
        start: Floats,
        transition: Floats,
        emission: Floats,
        alphabet: Iterable[Hashable] | None,
    ) -> None:
        self.n_states, n_symbols = emission.shape
        self.alphabet = as_alphabet(range(n_symbols) if alphabet is None else alphabet)
        if len(self.alphabet) != n_symbols:
            raise InputError(f"{n_symbols} emission columns, but {len(self.alphabet)} symbols")
        with_gap = np.column_stack([emission, log_sum(emission)])
        self.log_weights = Weights(start[None], transition[None], with_gap[None])

    def _weights(self, end_state: int | None) -> Weights:
        if end_state is None:
            return self.log_weights
        end = np.full((1, self.n_states), -np.inf)
        end[0, checks.whole_number("end_state", end_state, 0, self.n_states - 1)] = 0.0
        return self.log_weights._replace(end=end)

    def encode(self, data: SequencesLike, lengths: ArrayLike | None = None) -> Sequences:
        return as_sequences(data, self.alphabet, lengths)

    def _log_emissions(self, outcomes: Outcomes) -> Floats:
        """Return the (1, K, U + 1) log-weights of the outcomes, whatever states are known."""
        if outcomes.are_symbols:
            return self.log_weights.emission
        return self.log_weights.emission.take(outcomes.columns[0].with_blank().values, axis=-1)

    def weights_on(self, encoded: Sequences, known_as: Ints | None = None) -> Weights:
        """Return the kernel's weights for data from `encode`. They obey any known states.

        State k matches the known state `known_as[k]`, and by default k.
        """
        emission = self._log_emissions(outcomes := outcomes_of(encoded))
        outcomes.forbid_other_states(emission, known_as)
        return self.log_weights._replace(emission=emission)

    def weights_for(self, data: Sequences, known_as: Ints | None = None) -> Weights:
        """Return `weights_on` for data that may have more lags or covariates than this model."""
        weights = self.weights_on(encoded := self.encode(data), known_as)
        if (ours := outcomes_of(encoded)) is (theirs := outcomes_of(data)):
            return weights
        ours_of = np.full(len(theirs) + 1, len(ours))
        ours_of[theirs.codes] = ours.codes
        return weights._replace(emission=weights.emission[..., ours_of])

    def _kernel_input(
        self, data: SequencesLike, end_state: int | None
    ) -> tuple[Sequences, Weights]:
        weights = self.weights_on(encoded := self.encode(data))
        return encoded, weights._replace(end=self._weights(end_state).end)

    def _log_normaliser(self, length: int, end_state: int | None) -> float:
        total = sampling.log_partition(self._weights(end_state), length)
        if total == -np.inf:
            ending = "" if end_state is None else f" that ends in state {end_state}"
            raise InputError(f"the model has no path of length {length}{ending}")
        return total

    def log_prob(self, data: SequencesLike, end_state: int | None = None) -> Floats:
        """Return the log-probability of each sequence, given its length.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        ndarray of shape (n_sequences,)
            It holds −inf for a sequence that the model forbids.

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.log_prob([[0], [0, 1]]).round(2).tolist()
        [-0.11, -0.9]
        """
        sequences, weights = self._kernel_input(data, end_state)
        lengths, which = np.unique(sequences.lengths, return_inverse=True)
        normalisers = np.array([self._log_normaliser(length, end_state) for length in lengths])
        return sequence_weights(sequences, weights) - normalisers[which]

    def decode(self, data: SequencesLike, end_state: int | None = None) -> list[Ints]:
        """Return the most probable state path (Viterbi) of each sequence.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        list of ndarray
            For each sequence, the number of the state at each step.

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.decode([0, 0, 1, 1])[0].tolist()
        [0, 0, 1, 1]
        """
        return best_paths(*self._kernel_input(data, end_state))

    def marginals(self, data: SequencesLike, end_state: int | None = None) -> list[Floats]:
        """Return the probability of each state at each step, given the whole sequence.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        list of ndarray of shape (length, K)

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.marginals([0, 1])[0].round(2).tolist()
        [[1.0, 0.0], [0.11, 0.89]]
        """
        return state_marginals(*self._kernel_input(data, end_state))

    def sample_paths(
        self, n_sequences: int, length: int, random_state: Seed = None, end_state: int | None = None
    ) -> tuple[Sequences, Ints]:
        """Draw sequences, with their hidden states.

        Parameters
        ----------
        n_sequences, length : int
            How many sequences to draw, and the steps of each.
        random_state : int or numpy.random.Generator, optional
            By default, each call draws a fresh seed.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        Sequences, and ndarray of shape (n_sequences, length)

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> data, states = hmm.sample_paths(3, 2, end_state=1)
        >>> states.tolist()
        [[0, 1], [0, 1], [0, 1]]
        """
        n_sequences = checks.whole_number("n_sequences", n_sequences)
        length = checks.whole_number("length", length)
        checks.whole_number("n_sequences × length", n_sequences * length, 1, MAX_SAMPLED_STEPS)
        # The states, the draws for one state's symbols, and a table for each position or sequence.
        floats = 3.5 * n_sequences * length + self.n_states * (length + 1.2 * n_sequences)
        checks.memory(8 * floats, "the sample", "Draw it in parts")
        self._log_normaliser(length, end_state)
        rng = checks.generator(random_state)
        states = sampling.sample_states(self._weights(end_state), n_sequences, length, rng)
        like = only_gaps(np.full(n_sequences, length))
        return self.emitted_at(like, states, rng), states.T

    def emitted_at(self, like: Sequences, states: Ints, rng: np.random.Generator) -> Sequences:
        """Draw what these states emit at the steps of `like`, whose side data the draw keeps.

        The states are end to end, or (length, sequences).
        """
        codes = np.empty(states.shape, np.min_scalar_type(len(self.alphabet)))
        for state, emission in enumerate(self.log_weights.emission[0, :, :-1]):
            here = states == state
            codes[here] = draw_symbols(emission, here.sum(), rng)
        return like.with_symbols(codes.T.ravel(), self.alphabet)

    def sample(
        self, n_sequences: int, length: int, random_state: Seed = None, end_state: int | None = None
    ) -> Sequences:
        """Draw sequences.

        Parameters
        ----------
        n_sequences, length : int
            How many sequences to draw, and the steps of each.
        random_state : int or numpy.random.Generator, optional
            By default, each call draws a fresh seed.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> from vbhmm import HMM
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> hmm.sample(3, 10, random_state=0)
        <Sequences: 3 sequences, 30 steps, 2 symbols>
        """
        return self.sample_paths(n_sequences, length, random_state, end_state)[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_states} states, {len(self.alphabet)} symbols>"


def sequence_weights(data: Sequences, weights: Weights) -> Floats:
    trellis = Trellis.under(weights, data)
    return log_weights(trellis, weights)[0, trellis.distinct_of]


def final_states(data: Sequences, weights: Weights) -> Floats:
    """Return the states' probabilities at the last step of each sequence, as (sequences, K)."""
    trellis = Trellis.under(weights, data)
    states = last_states(trellis, weights)[0, trellis.distinct_of]
    if (dead := ~states.any(axis=1)).any():
        raise impossible(data, int(dead.argmax()), weights)
    return states


def best_paths(data: Sequences, weights: Weights) -> list[Ints]:
    try:
        return split(viterbi(data, weights), data)
    except NoPath as error:
        raise impossible(data, error.sequence, weights) from None


def state_marginals(data: Sequences, weights: Weights) -> list[Floats]:
    probabilities = marginals(Trellis(data, share=False), weights)[0]
    if (dead := ~probabilities[data.offsets].any(axis=1)).any():
        raise impossible(data, int(dead.argmax()), weights)
    return split(probabilities, data)


def read_only(array: Floats) -> Floats:
    """The model works from its own log-weights, so an edit in place would be ignored."""
    array.flags.writeable = False
    return array


def impossible(data: Sequences, sequence: int, weights: Weights) -> InputError:
    """Return the error for a sequence of weight zero. It names where the last path dies."""
    allowed, emits = np.isfinite(weights.moves_into(0)), np.isfinite(weights.emission[0])
    reachable = np.isfinite(weights.start_at(0))
    first, codes = int(data.offsets[sequence]), outcomes_of(data).codes
    for position, code in enumerate(codes[first:][: data.lengths[sequence]]):
        reachable = reachable & emits[:, code]
        if not reachable.any():
            return InputError(
                f"the model cannot produce {data.name_of(sequence)}: no path explains "
                f"{_spelled(data, first + position)} at position {position} (counted from 0)"
            )
        reachable = reachable @ allowed
    return InputError(f"the model cannot produce {data.name_of(sequence)} with that end state")


def _spelled(data: Sequences, step: int) -> str:
    values = tuple(each.take(slice(step, step + 1)).objects()[0] for each in data.columns)
    seen = f"the values {values!r}" if data.channels else f"symbol {values[0]!r}"
    state = UNKNOWN if data.known is None else data.known[step]
    return seen if state == UNKNOWN else f"{seen} in the known state {state}"
