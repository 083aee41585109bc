"""Races and descents among mixtures."""

from functools import cache

import numpy as np

from vbhmm.inference.trellis import Trellis
from vbhmm.learning.descent import PATIENCE, Descent, raced
from vbhmm.learning.mixtures.objective import Mixture, MixtureObjective, Stratum
from vbhmm.learning.objective import Objective
from vbhmm.learning.priors import Priors
from vbhmm.learning.search.leaderboard import MakeObjective
from vbhmm.learning.steps import extrapolated_step

ROUGH_STEPS, ROUGH_TOLERANCE = 40, 0.02  # for a mixture that is only to be compared


class Landscape:
    """The mixtures of these strata, under these priors."""

    def __init__(self, strata: list[Stratum], priors: Priors, make: MakeObjective) -> None:
        self.strata, self.priors, self.make_objective = strata, priors, make
        self.single = cache(self._single)

    def _single(self, trellis: Trellis, size: int) -> Objective:
        return self.make_objective(trellis, self.priors.family, self.priors.of_size(size))

    def objective(self, like: Mixture) -> MixtureObjective:
        return MixtureObjective(self.strata, like, self.single)

    def descend(
        self, start: Mixture, max_steps: int = ROUGH_STEPS, tolerance: float = ROUGH_TOLERANCE
    ) -> Mixture:
        objective = self.objective(start)
        # One EM step first, so that the counts of an edited model agree with each other.
        settled = objective.evaluate(objective.pack(start)[None]).expected
        patience = 1 if tolerance == ROUGH_TOLERANCE else PATIENCE
        descent = Descent(objective, settled, extrapolated_step, tolerance, patience)
        descent.advance(max_steps)
        return _member(objective, descent)

    def race(self, starts: list[Mixture], most: int | None = None) -> Mixture:
        """Of mixtures of one shape; of only the `most` that are lowest after an EM step."""
        objective = self.objective(starts[0])
        vectors = np.array([objective.pack(start) for start in starts])
        if most and len(starts) > most:
            points = objective.evaluate(objective.evaluate(vectors).expected)
            vectors = points.counts[np.argsort(points.free_energy)[:most]]
        return _member(objective, raced(objective, vectors, extrapolated_step))

    def advanced(self, starts: list[Mixture], n_steps: int) -> list[Mixture]:
        """All these mixtures of one shape, so many steps further down."""
        objective = self.objective(starts[0])
        vectors = np.array([objective.pack(start) for start in starts])
        descent = Descent(objective, vectors, extrapolated_step, ROUGH_TOLERANCE, 1)
        descent.advance(n_steps)
        return [_member(objective, descent, member) for member in range(len(starts))]


def _member(objective: MixtureObjective, descent: Descent, member: int | None = None) -> Mixture:
    """The lowest, unless another is named."""
    member = int(descent.points.free_energy.argmin()) if member is None else member
    return objective.unpack(descent.points.counts[member])._replace(
        free_energy=float(descent.points.free_energy[member]),
        converged=bool(descent.converged[member]),
    )
