"""Descents among mixtures. The proposals are made in `clusters.py` and `groups.py`."""

from collections.abc import Callable
from functools import cache

import numpy as np

from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import PATIENCE, Descent
from vbhmm.optimize.halving import consistent, screen, successive_halving
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.search import settings, subsample
from vbhmm.search.mixtures.objective import Mixture, MixtureObjective, Stratum
from vbhmm.search.search import Search


class Optimiser:
    """For mixtures of these strata, under the priors of `search`. `keep` is told of each gain."""

    def __init__(
        self, strata: list[Stratum], search: Search, keep: Callable[[Mixture], None]
    ) -> None:
        self.strata, self.search, self.keep = strata, search, keep
        self.priors, self.rng, self.single = search.priors, search.rng, cache(self._single)

    def _single(self, trellis: Trellis, size: int, is_soft: bool = False) -> Objective:
        priors = self.priors.softened() if is_soft else self.priors
        return self.search.objective_under(priors, size, trellis)

    def objective(
        self, like: Mixture, may_prune: bool = True, is_soft: bool = False
    ) -> MixtureObjective:
        parts = [
            [self.single(s.trellis, each.size, is_soft).pruning(may_prune) for s in self.strata]
            for each in like.clusters
        ]
        return MixtureObjective(self.strata, like, parts)

    def on_a_part(self) -> "Optimiser":
        """Of large data, with the groups as one. For any other data, it is this one."""
        (stratum,) = self.strata
        if (part := subsample.draw_whole(stratum.trellis, self.rng)) is None:
            return self
        return Optimiser([Stratum(part, np.zeros(len(part), int))], self.search, self.keep)

    def descend(self, start: Mixture, max_steps: int = settings.ROUGH[0]) -> Mixture:
        """Far enough to compare it with others."""
        return self._descended(self.objective(start), start, max_steps, settings.ROUGH[1], 1)

    def finish(self, start: Mixture, max_steps: int, tolerance: float) -> Mixture:
        exact = self.objective(start, may_prune=False)
        return self._descended(exact, start, max_steps, tolerance, PATIENCE)

    def _descended(
        self,
        objective: MixtureObjective,
        start: Mixture,
        max_steps: int,
        tolerance: float,
        patience: int,
    ) -> Mixture:
        vectors = consistent(objective, [start])
        descent = Descent(objective, vectors, extrapolated_step, tolerance, patience)
        descent.advance(max_steps)
        return descent.best()

    def winner(self, starts: list[Mixture], most: int | None = None) -> Mixture:
        """Of mixtures of one shape; of only the `most` that are lowest after an EM step."""
        objective = self.objective(starts[0])
        if most and len(starts) > most:
            points = screen(objective, starts)
            vectors = points.expected[np.argsort(points.free_energy)[:most]]
        else:
            vectors = consistent(objective, starts)
        return successive_halving(objective, vectors, settings.HALVING).best()
