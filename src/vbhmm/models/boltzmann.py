"""Linear Boltzmann chains, after MacKay's "Equivalence of Linear Boltzmann Chains and Hidden
Markov Models".

Let βᵢ = log Σₘ exp(−Bᵢₘ) and Wᵢⱼ = exp(βᵢ − Aᵢⱼ). For any positive h, the weight of a path
factors into steps Wᵢⱼ hⱼ / hᵢ, a term for its first state and a term exp(β) / h for its last.
The steps are probabilities (up to one constant) when h is the Perron vector of W, and the
term for the last state is constant once that state is fixed.
"""

from collections.abc import Hashable, Iterable
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Seed, log_normalise
from vbhmm.common.errors import InputError
from vbhmm.common.labels import aligned
from vbhmm.data.coded import as_alphabet
from vbhmm.data.sequences import SequencesLike, as_sequences
from vbhmm.models.base import PathModel, read_only
from vbhmm.models.chain_fitting import ChainLikelihood, ascend
from vbhmm.models.hmm import HMM, require_symbols
from vbhmm.models.perron import is_irreducible, perron_vector, resolvent_column

# Past this, rounding in the sum of two energies would exceed 1e-10.
MAX_ENERGY = 1e5
_MOST_FITTED_STATES = 64  # L-BFGS needs ever more passes, and each takes time like K²


class BoltzmannChain(PathModel):
    """A linear Boltzmann chain.

    Given its length, a path with its symbols has the probability exp(−total energy) / Z. That is
    MacKay's eq. 1.

    Parameters
    ----------
    start_energy, transition_energy, emission_energy : array-like
        Of the shapes (K,), (K, K) and (K, M). They lie within ±10⁵, or are +inf to forbid.
    alphabet : sequence, optional
        The M symbols. By default they are 0 to M − 1.

    Examples
    --------
    >>> from vbhmm import BoltzmannChain
    >>> chain = BoltzmannChain([0, 1], [[0, 2], [1, 0]], [[0, 3], [2, 0]])
    >>> chain
    <BoltzmannChain: 2 states, 2 symbols>
    """

    def __init__(
        self,
        start_energy: ArrayLike,
        transition_energy: ArrayLike,
        emission_energy: ArrayLike,
        alphabet: Iterable[Hashable] | None = None,
    ) -> None:
        given = {
            "start_energy": start_energy,
            "transition_energy": transition_energy,
            "emission_energy": emission_energy,
        }
        alphabet = None if alphabet is None else as_alphabet(alphabet)
        given = aligned(given, alphabet)
        self._parts = [read_only(checks.real_array(name, value)) for name, value in given.items()]
        checks.model_shapes(list(given), *self._parts)
        for name, part in zip(given, self._parts, strict=True):
            if (np.abs(part[part != np.inf]) > MAX_ENERGY).any():
                raise InputError(f"{name} must lie within ±{MAX_ENERGY:g}, or be +inf to forbid")
        start, transition, emission = self._parts
        self._set_weights(-start, -transition, -emission, alphabet)
        self._log_emission, self._beta = log_normalise(-emission)
        self.log_steps = self._beta[:, None] - transition

    @property
    def start_energy(self) -> Floats:
        return self._parts[0]

    @property
    def transition_energy(self) -> Floats:
        return self._parts[1]

    @property
    def emission_energy(self) -> Floats:
        return self._parts[2]

    @classmethod
    def from_hmm(cls, hmm: HMM) -> "BoltzmannChain":
        """The chain whose energies are the HMM's negative log-probabilities.

        Parameters
        ----------
        hmm : HMM
            A model of symbols.

        Returns
        -------
        BoltzmannChain
            It gives every sequence the same probability.

        Examples
        --------
        >>> from vbhmm import HMM, BoltzmannChain
        >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
        >>> BoltzmannChain.from_hmm(hmm).transition_energy[0].round(2).tolist()
        [0.69, 0.69]
        """
        require_symbols(hmm, "a Boltzmann chain")
        start, transition, emission = hmm.log_weights[:3]
        energies = (-start[0], -transition[0], -emission[0, :, :-1])
        return cls(*energies, alphabet=hmm.alphabet)

    @classmethod
    def fit(
        cls,
        data: SequencesLike,
        n_states: int,
        *,
        end_state: int | None = None,
        n_starts: int = 8,
        max_passes: int = 2000,
        random_state: Seed = 0,
    ) -> "BoltzmannChain":
        """The chain of highest likelihood that L-BFGS finds.

        Each sequence's length is taken as given. Many energies give the same distribution.

        Parameters
        ----------
        data : Sequences, or anything that it accepts
            The sequences.
        n_states : int
            Up to 64.
        end_state : int, optional
            Condition on this being the last hidden state. Pass the same to the chain's methods.
        n_starts : int, default 8
            The number of random starts.
        max_passes : int, default 2000
            The most passes over the data for each start.
        random_state : int or numpy.random.Generator, default 0
            Seeds the starts.

        Returns
        -------
        BoltzmannChain

        Examples
        --------
        >>> from vbhmm import BoltzmannChain
        >>> chain = BoltzmannChain.fit([list("abab")] * 3 + [list("baba")], 2)
        >>> chain.log_prob([list("abab")]).round(1).tolist()
        [-0.3]
        """
        sequences, rng = as_sequences(data), checks.generator(random_state)
        if sequences.channels:
            raise InputError("a Boltzmann chain emits symbols, and not channels or measurements")
        size = checks.whole_number("n_states", n_states, 1, _MOST_FITTED_STATES)
        if end_state is not None:
            end_state = checks.whole_number("end_state", end_state, 0, size - 1)
        if not (sequences.alphabet and sequences.counts.any()):
            raise InputError("there is nothing to fit: the data have no symbol that counts")
        most = checks.whole_number("max_passes", max_passes)
        likelihood = ChainLikelihood(sequences, size, end_state)
        ends = [
            ascend(likelihood.with_gradient, likelihood.random_start(rng), most)
            for _ in range(checks.whole_number("n_starts", n_starts, 1, 10**4))
        ]
        best, _, has_converged = max(ends, key=lambda end: max(end[1]))
        if not has_converged:
            warn(f"the best fit was still rising after max_passes={most}", stacklevel=2)
        energies = likelihood.layout.split(np.clip(-best, -MAX_ENERGY, MAX_ENERGY))
        return cls(*energies, alphabet=sequences.alphabet)

    def log_partition(self, length: int, end_state: int | None = None) -> float:
        """The log of Z, the total weight of all paths and symbols.

        Parameters
        ----------
        length : int
            The steps of a sequence.
        end_state : int, optional
            Condition on this being the last hidden state.

        Returns
        -------
        float

        Examples
        --------
        >>> from vbhmm import BoltzmannChain
        >>> chain = BoltzmannChain([0, 1], [[0, 2], [1, 0]], [[0, 3], [2, 0]])
        >>> round(chain.log_partition(1), 2)
        0.38
        """
        return self._log_normaliser(checks.whole_number("length", length), end_state)

    def log_end_factor(self) -> Floats:
        """The whole difference between an irreducible chain and its HMM, if the end is free.

        Returns
        -------
        ndarray of shape (K,)
            MacKay's α + β. The chain is `to_hmm()`, reweighted by exp(α + β) of its last state.

        Examples
        --------
        >>> from vbhmm import BoltzmannChain
        >>> chain = BoltzmannChain([0, 1], [[0, 2], [1, 0]], [[0, 3], [2, 0]])
        >>> chain.log_end_factor().shape
        (2,)
        """
        return self._beta - self._perron_vector()

    def to_hmm(self, end_state: int | None = None) -> HMM:
        """The HMM that equals this chain once both are conditioned on length and end state.

        For an irreducible chain, one HMM of the same size serves every end state. A reducible
        one, such as a left-to-right chain, needs `end_state` and gets one more state, the last:
        a stop state that no path to `end_state` visits. All other states keep their indices.

        Parameters
        ----------
        end_state : int, optional
            The last hidden state. Only a reducible chain needs it.

        Returns
        -------
        HMM

        Examples
        --------
        >>> from vbhmm import BoltzmannChain
        >>> chain = BoltzmannChain([0, 1], [[0, 2], [1, 0]], [[0, 3], [2, 0]])
        >>> both = chain, chain.to_hmm()
        >>> one, other = (each.log_prob([0, 1, 1], end_state=1)[0] for each in both)
        >>> bool(abs(one - other) < 1e-12)
        True
        """
        if end_state is not None:
            end_state = checks.whole_number("end_state", end_state, 0, self.n_states - 1)
            if not is_irreducible(self.log_steps):
                return self._with_stop_state(end_state)
        return self.in_gauge(self._perron_vector())

    def _perron_vector(self) -> Floats:
        if not is_irreducible(self.log_steps):
            raise InputError(
                "the chain is reducible (some state never leads to another), so it may have no "
                "positive Perron vector: convert it with to_hmm(end_state=...)"
            )
        return perron_vector(self.log_steps)

    def in_gauge(self, log_h: Floats) -> HMM:
        start = self._start_in_gauge(log_h)
        transition = log_normalise(self.log_steps + log_h)[0]
        return HMM.from_logs(start, transition, self._log_emission, self.alphabet)

    def _start_in_gauge(self, log_h: Floats) -> Floats:
        start, total = log_normalise(log_h - self.start_energy)
        if total == -np.inf:
            raise InputError("the chain has no path from an allowed start to its end")
        return start

    def _with_stop_state(self, end_state: int) -> HMM:
        """Here h = W h / r + e_end, so only the end state's row falls short of 1."""
        if self._beta[end_state] == -np.inf:
            raise InputError(f"state {end_state} can emit no symbol, so no path ends in it")
        log_h, log_rate = resolvent_column(self.log_steps, end_state)
        stop = self.n_states
        transition = np.full((stop + 1, stop + 1), -np.inf)
        transition[:stop, :stop] = self.log_steps + log_h - log_rate
        transition[[end_state, stop, *np.flatnonzero(log_h == -np.inf)], stop] = 0.0
        # States that no path visits still need some row of emissions.
        emission = np.full((stop + 1, len(self.alphabet)), -np.log(len(self.alphabet)))
        emits = np.flatnonzero(np.isfinite(self._beta))
        emission[emits] = self._log_emission[emits]
        start = np.append(self._start_in_gauge(log_h), -np.inf)
        return HMM.from_logs(start, log_normalise(transition)[0], emission, self.alphabet)
