"""Descents among models of one form. The other files of this folder make the proposals."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, normalise, sum_by
from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.form import Form
from vbhmm.inference.layout import Counts, joined
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.halving import consistent, screen, successive_halving
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.search import settings
from vbhmm.search.search import Search
from vbhmm.structures.structure import NO_STRUCTURE, Structure

_KEPT = 8  # objectives; each holds tables with a row for every distinct observation


class Mixture(NamedTuple):
    """A start as the counts of each cluster, in which the groups differ only by their shares."""

    shares: Floats  # (G, C): the number of each group's sequences in each cluster
    clusters: list[Counts]

    @classmethod
    def of(cls, fit: Fit) -> "Mixture":
        chain = fit.dynamics
        shares = sum_by(chain.counts(fit.chain)[:, 0], chain.cluster_of_state, len(chain.sizes))
        return cls(shares, fit.counts.clusters(chain.sizes))

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(each.start) for each in self.clusters)

    def with_cluster(self, cluster: int, counts: Counts) -> "Mixture":
        clusters = [*self.clusters[:cluster], counts, *self.clusters[cluster + 1 :]]
        return Mixture(self.shares, clusters)


class Optimiser:
    """It works under the priors of `search`, on its data or on these. `keep` is told of gains."""

    def __init__(
        self,
        search: Search,
        form: Form,
        keep: Callable[[Fit], None],
        data: Sequences | None = None,
        structure: Structure = NO_STRUCTURE,
    ) -> None:
        self.search, self.rng, self.keep = search, search.rng, keep
        self.priors, self._objective = (
            search.priors.holding(structure, form),
            lru_cache(_KEPT)(self._new_objective),
        )
        self.trellis = search.trellis if data is None else Trellis(data)
        self._has_cases = False

    def on(self, part: Sequences) -> "Optimiser":
        return Optimiser(self.search, self.priors.form, self.keep, part, self.priors.structure)

    def release(self) -> None:
        self._objective.cache_clear()

    def _new_objective(self, sizes: tuple[int, ...], differs: bytes, is_soft: bool) -> Objective:
        rows, emitting = (self.priors.softened if is_soft else self.priors).components(sizes)
        dynamics = self.priors.form.dynamics(
            rows, np.frombuffer(differs, bool) if differs else None
        )
        if not self._has_cases:  # they are the same at every size
            self.trellis = self.trellis.with_cases(dynamics.cases(self.trellis.data, False))
            self._has_cases = True
        make = self.search.make_objective
        return self.priors.objective_of(make, self.trellis, dynamics, emitting).pruning(True)

    def of_shape(
        self, sizes: tuple[int, ...], differs: Flags | None = None, is_soft: bool = False
    ) -> Objective:
        """By default, the groups share every row."""
        if differs is None or not differs[len(sizes) > 1 :].any():  # shares come first
            return self._objective(sizes, b"", is_soft)
        return self._objective(sizes, differs.tobytes(), is_soft)

    def objective(self, like: Fit, is_soft: bool = False) -> Objective:
        return self.of_shape(like.dynamics.sizes, like.dynamics.differs, is_soft)

    def start(
        self, sizes: tuple[int, ...], chain: Floats, emission: Floats, differs: Flags | None = None
    ) -> Fit:
        """`chain` has the counts of each group, or of all together, as (·, 1 + K, K)."""
        dynamics = self.of_shape(sizes, differs).dynamics
        return Fit(dynamics, dynamics.starting_from(chain, self.trellis.cases), emission)

    def drafted(self, mixture: Mixture) -> Fit:
        whole, sizes = joined(mixture.clusters), mixture.sizes
        chain = np.zeros((len(mixture.shares), 1 + sum(sizes), sum(sizes)))
        within = np.concatenate([normalise(each.start + 1e-100) for each in mixture.clusters])
        chain[:, 0], chain[0, 1:] = np.repeat(mixture.shares, sizes, 1) * within, whole.transition
        return self.start(sizes, chain, whole.emission)

    def adopted(self, fit: Fit, scale: float = 1.0) -> Fit:
        """Return a start from a fit of another form, or of data that are so many times fewer."""
        chain = fit.dynamics.counts(fit.chain)
        return self.start(fit.dynamics.sizes, chain * scale, fit.emission * scale)

    def descend(self, start: Fit, max_steps: int = settings.ROUGH[0]) -> Fit:
        """Go far enough to compare it with others."""
        return _descended(self.objective(start), start, max_steps, settings.ROUGH[1], 1)

    def finish(self, start: Fit, max_steps: int, tolerance: float) -> Fit:
        exact = self.objective(start).pruning(False)
        return _descended(exact, start, max_steps, tolerance, PATIENCE)

    def winner(self, starts: list[Fit], most: int | None = None) -> Fit:
        """The starts have one shape. Only the `most` that are lowest after an EM step descend."""
        objective = self.objective(starts[0])
        if most and len(starts) > most:
            points = screen(objective, starts)
            vectors = points.expected[np.argsort(points.free_energy)[:most]]
        else:
            vectors = consistent(objective, starts)
        return successive_halving(objective, vectors, settings.HALVING).best()


def _descended(
    objective: Objective, start: Fit, max_steps: int, tolerance: float, patience: int
) -> Fit:
    vectors = consistent(objective, [start])
    descent = Descent(objective, vectors, extrapolated_step, tolerance, patience)
    descent.advance(max_steps)
    return descent.best()
