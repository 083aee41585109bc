"""What HMMs and Boltzmann chains share: both are weights on paths, normalised per length."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed, log_sum
from vbhmm.common.errors import InputError
from vbhmm.data.sequences import Sequences, as_alphabet, as_sequences, split
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference import sampling
from vbhmm.inference.forward_backward import last_states, log_weights, marginals
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.viterbi import NoPath, viterbi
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
        self._free = Weights(start[None], transition[None], with_gap[None])

    def _weights(self, end_state: int | None) -> Weights:
        if end_state is None:
            return self._free
        end = np.full((1, self.n_states), -np.inf)
        end[0, checks.whole_number("end_state", end_state, 0, self.n_states - 1)] = 0.0
        return self._free._replace(end=end)

    def _log_normaliser(self, length: int, end_state: int | None) -> float:
        total = sampling.log_partition(self._weights(end_state), length)
        if total == -np.inf:
            ending = "" if end_state is None else f" that ends in state {end_state}"
            raise InputError(f"the model has no path of length {length}{ending}")
        return total

    def log_prob(self, data: Any, end_state: int | None = None) -> Floats:
        """Log-probability of each sequence given its length; −inf if it is impossible."""
        sequences = as_sequences(data, self.alphabet)
        lengths, which = np.unique(sequences.lengths, return_inverse=True)
        normalisers = np.array([self._log_normaliser(length, end_state) for length in lengths])
        trellis = Trellis(sequences)
        distinct = log_weights(trellis, self._weights(end_state))[0]
        return distinct[trellis.distinct_of] - normalisers[which]

    def decode(self, data: Any, end_state: int | None = None) -> list[Ints]:
        """The most probable state path (Viterbi) of each sequence."""
        sequences, weights = as_sequences(data, self.alphabet), self._weights(end_state)
        try:
            return split(viterbi(sequences, weights), sequences)
        except NoPath as error:
            raise _impossible(sequences, error.sequence, weights) from None

    def marginals(self, data: Any, end_state: int | None = None) -> list[Floats]:
        """For each sequence, P(state at a step | the whole sequence), as (length, K)."""
        sequences, weights = as_sequences(data, self.alphabet), self._weights(end_state)
        probabilities = marginals(Trellis(sequences, share=False), weights)[0]
        dead = ~probabilities[sequences.offsets].any(axis=1)
        if dead.any():
            raise _impossible(sequences, int(dead.argmax()), weights)
        return split(probabilities, sequences)

    def _last_states(self, sequences: Sequences) -> Floats:
        trellis = Trellis(sequences)
        states = last_states(trellis, self._free)[0, trellis.distinct_of]
        if (dead := ~states.any(axis=1)).any():
            raise _impossible(sequences, int(dead.argmax()), self._free)
        return states

    def sample_paths(
        self, n_sequences: int, length: int, random_state: Seed = None, end_state: int | None = None
    ) -> tuple[Sequences, Ints]:
        """Exact draws: the sequences, and their hidden states as (n_sequences, length)."""
        n_sequences = checks.whole_number("n_sequences", n_sequences)
        length = checks.whole_number("length", length)
        checks.whole_number("n_sequences × length", n_sequences * length, 1, MAX_SAMPLED_STEPS)
        # The states, the draws for one state's symbols, and a table for each position or sequence.
        floats = 3.5 * n_sequences * length + self.n_states * (length + 1.2 * n_sequences)
        checks.memory(8 * floats, "the sample", "Draw it in parts")
        self._log_normaliser(length, end_state)
        rng = checks.generator(random_state)
        states = sampling.sample_states(self._weights(end_state), n_sequences, length, rng)
        family = Symbols(self.alphabet)
        codes = np.empty(states.shape, np.min_scalar_type(family.width))
        for state, emission in enumerate(self._free.emission[0, :, :-1]):
            here = states == state
            codes[here] = family.sample(emission, here.sum(), rng)
        lengths = np.full(n_sequences, length)
        return Sequences._from_codes(codes.T, lengths, None, self.alphabet), states.T

    def sample(
        self, n_sequences: int, length: int, random_state: Seed = None, end_state: int | None = None
    ) -> Sequences:
        """Exact draws of sequences."""
        return self.sample_paths(n_sequences, length, random_state, end_state)[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_states} states, {len(self.alphabet)} symbols>"


def read_only(array: Floats) -> Floats:
    """The model works from its own log-weights, so an edit in place would be ignored."""
    array.flags.writeable = False
    return array


def _impossible(data: Sequences, sequence: int, weights: Weights) -> InputError:
    """The error for a sequence of weight zero, naming the step where its last path dies."""
    allowed, emits = np.isfinite(weights.transition[0]), np.isfinite(weights.emission[0])
    reachable = np.isfinite(weights.start[0])
    codes = data.codes[data.offsets[sequence] :][: data.lengths[sequence]]
    for position, code in enumerate(codes):
        reachable = reachable & emits[:, code]
        if not reachable.any():
            symbol = (*data.alphabet, None)[code]
            return InputError(
                f"the model cannot produce {data._describe(sequence)}: no path explains symbol "
                f"{symbol!r} at position {position} (counted from 0)"
            )
        reachable = reachable @ allowed
    return InputError(f"the model cannot produce {data._describe(sequence)} with that end state")
