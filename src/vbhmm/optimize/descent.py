"""Local minimisation of the free energy, for a batch of starts at once."""

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.inference.layout import Counts
from vbhmm.optimize.lbfgs import LBFGS
from vbhmm.optimize.objective import Fit, Objective, Points
from vbhmm.optimize.steps import FIRST_STRIDE, Step, Stepped, extrapolated_step, newton_step
from vbhmm.priors.conjugate import Tuned

# In `newton_work`. Below the first, a step's time is mostly Python's overhead. Above the second,
# it costs more than the steps of EM that it could save.
_CHEAP_NEWTON, _AFFORDABLE_NEWTON = 2e5, 1e8
_LARGEST_NEWTON_MATRIX = 400  # its eigenvectors cost the cube of this
_HEAVY_NODE = 100  # observations; EM slows down as each node stands for more of them
_MANY_NODES = 200_000  # with fewer, the arithmetic of L-BFGS shows beside a pass
_MOST_IN_LBFGS = 100_000  # starts times statistics; what L-BFGS keeps of them then takes 64 MB

PATIENCE = 3  # for the final descent; `Descent` says why one calm step is not enough


def newton_work(objective: Objective) -> int:
    """Of one step of one candidate."""
    return objective.trellis.n_nodes * objective.n_states * objective.curvature_size


def choose_step(objective: Objective, finishing: bool = False) -> Step:
    """Newton's method where it pays for itself, and extrapolated EM elsewhere."""
    trellis, work = objective.trellis, newton_work(objective)
    is_large = objective.curvature_size > _LARGEST_NEWTON_MATRIX or work > _AFFORDABLE_NEWTON
    if is_large or not objective.has_curvature:
        return extrapolated_step
    if objective.total_steps > _HEAVY_NODE * trellis.n_nodes or (
        finishing and work < _CHEAP_NEWTON and not trellis.is_few
    ):
        return newton_step
    return extrapolated_step


class Descent:
    """Starts on their way down.

    One has converged when less than `tolerance` nats seem left to gain, `patience` steps in a
    row. A single estimate can mislead: just off the floor of a curved valley, the valley looks
    much shorter than it is.
    """

    def __init__(
        self,
        objective: Objective,
        starts: Floats,
        step: Step,
        tolerance: float,
        patience: int,
    ) -> None:
        self.objective, self.step = objective, step
        self.tolerance, self.patience = tolerance, patience
        self.points = objective.evaluate(starts)
        self.stride = np.full(len(starts), FIRST_STRIDE)
        self.converged: Flags = np.zeros(len(starts), dtype=bool)
        self.running: Flags = np.isfinite(self.points.free_energy)
        self._calm_steps = np.zeros(len(starts), dtype=int)
        pays = objective.n_nodes >= _MANY_NODES and starts.size <= _MOST_IN_LBFGS
        pays &= step is extrapolated_step and objective.is_conjugate
        self._lbfgs = LBFGS(objective, len(starts)) if pays else None

    def advance(self, n_steps: int) -> None:
        for _ in range(n_steps):
            members = np.flatnonzero(self.running)
            if not len(members):
                return
            for batch in self.objective.batches(len(members)):
                self._step(members[batch])
            self.converged = self._calm_steps >= self.patience
            self.running &= ~self.converged

    def _step(self, members: Ints) -> None:
        points, stride = self.points.take(members), self.stride[members]
        if self._lbfgs:
            moved, remaining = self._lbfgs.step(points, members)
            stepped = Stepped(moved, stride, remaining)
        else:
            stepped = self.objective.take_step(self.step, points, stride)
        self.points.put(members, stepped.points)
        self.stride[members] = stepped.stride
        rounding = self.objective.rounding(stepped.points.free_energy)
        is_calm = stepped.remaining < np.maximum(self.tolerance, rounding)
        self._calm_steps[members] = (self._calm_steps[members] + 1) * is_calm

    def ranked(self, number: int | None = None) -> list[Fit]:
        """The lowest so many, in order."""
        counts, free_energy, _ = self.points
        return [
            self.objective.as_fit(
                counts[each], float(free_energy[each]), bool(self.converged[each])
            )
            for each in np.argsort(free_energy, kind="stable")[:number]
        ]

    def best(self) -> Fit:
        return self.ranked(1)[0]


def _rough_step(objective: Objective, points: Points, stride: Floats) -> Stepped:
    """A tuned prior is chosen once for the step, and not for each of its three posteriors."""
    return extrapolated_step(objective.held_for(points.expected), points, stride)


def for_ranking(objective: Objective, step: Step) -> Step:
    """A quicker form of this step, where a descent need only tell better starts from worse."""
    is_small = objective.n_nodes < _MANY_NODES
    is_tuned = isinstance(objective.conjugate, Tuned)
    return _rough_step if is_tuned and is_small and step is extrapolated_step else step


def finish(objective: Objective, start: Counts | Fit, max_steps: int, tolerance: float) -> Fit:
    """Descend from one start to the bottom of its basin."""
    step = choose_step(objective, finishing=True)
    descent = Descent(objective, objective.pack(start)[None], step, tolerance, PATIENCE)
    descent.advance(max_steps)
    return descent.best()
