"""Independent searches, until enough of them agree."""

from collections.abc import Callable
from typing import NamedTuple

from vbhmm.learning.descent import Fit
from vbhmm.learning.search.leaderboard import Leaderboard, Progress
from vbhmm.learning.search.strategy import Strategy

_SAME_NATS, _SAME_SHARE = 1.0, 1e-5  # of F̄: two optima this close are one for any use
_NOTICEABLE = 0.01  # nats; a later search that gains less has found the same optimum
_MOST_FOR_EFFORT = 3  # searches


def n_agreeing(free_energies: list[float]) -> int:
    """How many reached the lowest."""
    lowest = min(free_energies, default=0.0)
    return sum(
        each - lowest <= max(_SAME_NATS, _SAME_SHARE * abs(lowest)) for each in free_energies
    )


class Outcome(NamedTuple):
    search: Leaderboard
    fit: Fit


class Repeats:
    """It holds all that has been found so far, should the fit be interrupted."""

    def __init__(
        self, make: Callable[[Progress, int], Strategy], progress: Progress | None
    ) -> None:
        self._make, self._progress = make, progress
        self._strategies: list[Strategy] = []
        self._lowest: dict[int, float] = {}
        self.free_energies: list[float] = []  # of the searches that have ended
        self.best: Outcome | None = None

    def run(self, effort: int, max_steps: int, tolerance: float) -> Outcome:
        while True:
            self._strategies.append(strategy := self._make(self._report, len(self._strategies)))
            fit = strategy.run(max_steps, tolerance)
            self.free_energies.append(fit.free_energy)
            if self.best is None or fit.free_energy < self.best.fit.free_energy - _NOTICEABLE:
                self.best = Outcome(strategy.search, fit)
            if self._is_enough(effort):
                return self.best

    def _is_enough(self, effort: int) -> bool:
        done = len(self.free_energies)
        if not self._strategies[0].needs_check():
            return done >= effort
        return n_agreeing(self.free_energies) > effort or done >= _MOST_FOR_EFFORT * effort

    def _report(self, size: int, free_energy: float) -> None:
        self._lowest[size] = min(free_energy, self._lowest.get(size, free_energy))
        if self._progress:
            self._progress(size, self._lowest[size])

    def so_far(self) -> Outcome | None:
        if self.best:
            return self.best._replace(fit=self.best.fit._replace(converged=False))
        fit = self._strategies[0].so_far() if self._strategies else None
        return fit and Outcome(self._strategies[0].search, fit)

    def by_size(self, kept: Outcome) -> dict[int, float]:
        """The lowest free energy of each size, in the kept search or any that has ended."""
        ended = [each.search for each in self._strategies[: len(self.free_energies)]]
        searches, size = [kept.search, *ended], len(kept.fit.counts.start)
        lowest = {
            k: min(each.best[k].free_energy for each in searches if k in each.best)
            for k in {k for each in searches for k in each.best}
        }
        return dict(sorted((lowest | {size: kept.fit.free_energy}).items()))
