"""The estimator that users call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm import checks
from vbhmm.arrays import Floats, Ints, Seed, normalise
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Counts
from vbhmm.learning import moves
from vbhmm.learning.descent import finish
from vbhmm.learning.priors import Priors
from vbhmm.learning.search import Search
from vbhmm.models.hmm import HMM
from vbhmm.sequences import as_sequences


class VBHMM:
    """A hidden Markov model fitted by variational Bayes, with a search for the global optimum."""

    def __init__(
        self,
        n_states: int,
        *,
        transition_prior: ArrayLike = 0.5,
        emission_prior: ArrayLike = 1.0,
        start_prior: ArrayLike = 1.0,
        start: str = "learn",
        topology: str = "full",
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: Seed = 0,
    ) -> None:
        self.n_states = n_states
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.start_prior = start_prior
        self.start = start
        self.topology = topology
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, data: Any) -> "VBHMM":
        sequences = as_sequences(data)
        n_states = checks.whole_number("n_states", self.n_states)
        priors = Priors.parse(
            len(sequences.alphabet),
            start_prior=self.start_prior,
            transition_prior=self.transition_prior,
            emission_prior=self.emission_prior,
            start=self.start,
            topology=self.topology,
        )
        rng = np.random.default_rng(self.random_state)
        search = Search(Trellis(sequences), priors, rng, progress=lambda size, value: None)
        search.reach(n_states)
        objective = search.objective(n_states)
        fit = finish(objective, search.best[n_states].counts, self.max_iter, self.tol)

        posterior = Counts(*map(np.add, objective.prior, fit.counts))
        self.start_posterior_, self.transition_posterior_, self.emission_posterior_ = posterior
        self.free_energy_, self.converged_ = fit.free_energy, fit.converged
        self.alphabet_, self.n_states_ = sequences.alphabet, n_states
        self.n_active_states_ = len(moves.active_states(fit.counts))
        start, transition, emission = map(normalise, posterior)
        self.hmm_ = HMM(start, transition, emission, self.alphabet_)
        return self

    def log_prob(self, data: Any) -> Floats:
        return self.hmm_.log_prob(data)

    def decode(self, data: Any) -> list[Ints]:
        return self.hmm_.decode(data)
