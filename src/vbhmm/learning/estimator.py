"""The estimator that users call."""

import inspect
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Seed, normalise
from vbhmm.common.errors import InputError, warn
from vbhmm.common.files import write_safely
from vbhmm.common.labels import aligned
from vbhmm.data.sequences import Sequences, as_sequences
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.learning import limits, model_file, tuning
from vbhmm.learning.fitted import Fitted
from vbhmm.learning.objective import Objective
from vbhmm.learning.priors import PRIOR_NAMES, Priors
from vbhmm.learning.result import Result
from vbhmm.learning.search import moves
from vbhmm.learning.search.leaderboard import Leaderboard, Progress
from vbhmm.learning.search.repeats import Outcome, Repeats, n_agreeing
from vbhmm.learning.search.strategy import Strategy
from vbhmm.learning.workers import workers


class VBHMM(Fitted):
    """A hidden Markov model fitted by variational Bayes, with a search for the global optimum.

    Parameters
    ----------
    n_states : the size of the model. None chooses it by free energy, up to `max_states`.
    transition_prior, emission_prior, start_prior : Dirichlet parameters. Each is one number,
        "auto" to choose that by free energy, or an array of shape (K, K), (K, M) or (K,) in which
        a zero forbids its entry. An array needs `n_states`, and the states then keep their indices.
    start : "learn", or "first" for sequences that all start in state 0.
    topology : "full", or "left-to-right" for states that can only stay or move to the next.
    max_iter, tol : the final descent stops after that many steps, or when about `tol` nats are
        left to gain. Only the latter counts as converged.
    effort : independent searches run until one more than this many agree on the lowest free
        energy, or three times as many have been tried. 0 makes one search.
    random_state : seeds the search. None draws a fresh seed.
    n_jobs : processes for a large fit, or -1 for one on each core. The result is the same.

    docs/library.md lists the fitted attributes.
    """

    _objective_type: type[Objective] = Objective

    def __init__(
        self,
        n_states: int | None = None,
        *,
        max_states: int = 12,
        transition_prior: ArrayLike = 1.0,
        emission_prior: ArrayLike = 1.0,
        start_prior: ArrayLike = 1.0,
        start: str = "learn",
        topology: str = "full",
        max_iter: int = 500,
        tol: float = 1e-3,
        effort: int = 1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_states = n_states
        self.max_states = max_states
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.start_prior = start_prior
        self.start = start
        self.topology = topology
        self.max_iter = max_iter
        self.tol = tol
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(VBHMM).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := set(params) - set(self.get_params()):
            raise InputError(f"VBHMM has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        given, defaults = self.get_params(), VBHMM().get_params()
        changed = [
            f"{name}={value!r}"
            for name, value in given.items()
            if repr(value) != repr(defaults[name])
        ]
        return f"VBHMM({', '.join(changed)})"

    def fit(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        progress: Callable[[int, float], None] | None = None,
    ) -> Self:
        """Fit to anything that `Sequences` accepts, or to hmmlearn's `X` and `lengths`.

        `progress(size, free_energy)` is called as the search goes. After a KeyboardInterrupt,
        which is raised again, the model holds the best fit so far, with `converged_` false.
        """
        largest = self._checked_size()
        limits.check_steps(_known_steps(data))  # before they are coded, which takes a while
        sequences = as_sequences(data, lengths=lengths)
        priors = self._checked_priors(sequences, largest)
        rng, trellis = checks.generator(self.random_state), Trellis(sequences)
        with workers(self.n_jobs, trellis.n_nodes) as mapper:
            make_objective = partial(self._objective_type, mapper=mapper)

            def strategy(report: Progress, n_earlier: int) -> Strategy:
                def make(kind: type[Leaderboard], priors: Priors) -> Leaderboard:
                    return kind(trellis, priors, rng, report, make_objective)

                return Strategy(priors, largest, self.n_states is None, make, n_earlier)

            repeats = Repeats(strategy, progress)
            try:
                outcome = repeats.run(int(self.effort), int(self.max_iter), float(self.tol))
                self._keep(outcome, repeats)
            # The last means that a worker was killed.
            except (KeyboardInterrupt, MemoryError, BrokenExecutor):
                if so_far := repeats.so_far():
                    self._keep(so_far, repeats)
                raise
        if self.hit_max_states_:
            warn(
                f"the free energy is lowest at the bound of {largest} states, "
                "so a larger max_states may fit better"
            )
        if len(ends := self.free_energy_by_search_) > 1 and self.n_agreeing_searches_ == 1:
            warn(
                f"the searches disagree: {len(ends)} ended up to {max(ends) - min(ends):,.1f} nats "
                "apart, and only one at the lowest, so a larger effort may fit better"
            )
        return self

    @property
    def n_agreeing_searches_(self) -> int:
        """How many of `free_energy_by_search_` reached the lowest."""
        return n_agreeing(self.free_energy_by_search_)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON, replacing the file in one step. `load` reads it."""
        write_safely(Path(path), [as_json(self)])

    @property
    def auto_gain_(self) -> float:
        """The nats by which "auto" for every prior would lower the free energy, at least."""
        result = self._result()
        priors = Priors.parse(
            result.family, start=self.start, topology=self.topology, **result.priors
        )
        prior = priors.of_size(self.n_states_)
        counts = Counts(
            *(np.maximum(u - a, 0) for u, a in zip(result.posterior, prior, strict=True))
        )
        parts = [part for part in Counts._fields if not getattr(priors, part).ndim]
        return max(0.0, tuning.tuned(priors, counts, parts)[1])

    def _checked_size(self) -> int:
        """The largest size to be returned. It checks all that can be checked without data."""
        checks.whole_number("max_iter", self.max_iter)
        checks.number("tol", self.tol)
        checks.whole_number("effort", self.effort, 0, limits.MAX_EFFORT)
        checks.generator(self.random_state)
        name = "max_states" if self.n_states is None else "n_states"
        return checks.whole_number(name, getattr(self, name), 1, limits.MAX_STATES)

    def _checked_priors(self, data: Sequences, largest: int) -> Priors:
        names = (*PRIOR_NAMES, "start", "topology")
        priors = Priors.parse(Symbols(data.alphabet), **{key: getattr(self, key) for key in names})
        if priors.names_states and self.n_states is None:
            raise InputError("a prior that is an array needs n_states")
        limits.check(data, priors, largest)
        return priors

    def _keep(self, outcome: Outcome, repeats: Repeats) -> None:
        search, fit = outcome
        counts, size = fit.counts, len(fit.counts.start)
        if search.priors.allows_wide_search:
            counts = moves.select(counts, _stable_order(counts, search.priors.starts_in_first))
        result = Result(
            search.family,
            Counts(*map(np.add, search.objective(size).prior, counts)),
            free_energy=fit.free_energy,
            free_energy_by_size=repeats.by_size(outcome),
            free_energy_by_search=list(repeats.free_energies),
            n_active_states=len(moves.active_states(counts)),
            converged=fit.converged,
            hit_max_states=self.n_states is None and size == self.max_states,
            priors=search.priors.by_argument(),
        )
        self._set_result(result)


def _known_steps(data: Any) -> int:
    return len(data) if isinstance(data, str | list) else int(getattr(data, "size", 0))


def _stable_order(counts: Counts, keep_first: bool) -> np.ndarray:
    """Most visited first. States visited equally, to 0.1%, are ordered by their emissions."""
    share = normalise(counts.visits()).round(3)
    if keep_first:
        share[0] = np.inf
    return np.lexsort([*-normalise(counts.emission).round(3).T[::-1], -share])


def as_json(model: VBHMM, reading: dict[str, Any] | None = None) -> str:
    result, params = model._result(), model.get_params()
    params |= aligned({name: params[name] for name in PRIOR_NAMES}, result.family.outcomes)
    return model_file.dumps(model_file.Saved(params, result, reading or {}))


def load_with_reading(path: str | Path) -> tuple[VBHMM, dict[str, Any]]:
    with model_file.opened(model_file.locate(path)) as saved:
        model = VBHMM().set_params(**saved.params)
        model._set_result(saved.result)
    return model, saved.reading


def load(path: str | Path) -> VBHMM:
    """The model that `VBHMM.save` wrote, or the one in a folder that `vbhmm fit` wrote."""
    return load_with_reading(path)[0]
