"""Independent searches, until enough of them agree."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Protocol

from vbhmm.common.threads import Threads
from vbhmm.optimize.agreement import n_agreeing
from vbhmm.search import settings
from vbhmm.search.leaderboard import OnGain
from vbhmm.search.strategy import SearchResult


class Repeatable(Protocol):
    def run(self, max_steps: int, tolerance: float) -> SearchResult: ...
    def n_checks(self) -> int: ...
    def so_far(self) -> SearchResult | None: ...


class Repeats:
    """It holds all that has been found so far, should the fit be interrupted.

    `make` gives the search of each number, which depends on no other. So the ones that may be
    needed can start early on idle cores, and are dropped if they are not.
    """

    def __init__(
        self, make: Callable[[OnGain | None, int], Repeatable], progress: OnGain | None
    ) -> None:
        self._make, self._progress = make, progress
        self._first = make(self._report, 0)
        self._lowest: dict[int, float] = {}
        self._ended: list[SearchResult] = []
        self.best: SearchResult | None = None

    @property
    def free_energies(self) -> list[float]:
        return [each.fit.free_energy for each in self._ended]

    def run(
        self, effort: int, limits: tuple[int, float], threads: Threads, rival: float = float("inf")
    ) -> SearchResult:
        """`limits` are the most steps and the tolerance of the final descent. `rival` is the free
        energy of another form of the model."""
        early: dict[int, Future[SearchResult]] = {}

        def search(number: int, report: OnGain | None = None) -> SearchResult:
            return (self._make(report, number) if number else self._first).run(*limits)

        for number in count():
            if number not in early:
                for later in range(number + 1, effort + 1):
                    if later not in early and (future := threads.if_idle(partial(search, later))):
                        early[later] = future
                last = search(number, self._report)
            else:  # it was silent, as a user's callback expects the calling thread
                last = threads.result_of(early[number])
                for size, free_energy in last.by_size.items():
                    self._report(size, free_energy)
            self._ended.append(last)
            lowest = self.best.fit.free_energy if self.best else float("inf")
            if self.best is None or last.fit.free_energy < lowest - settings.NOTICEABLE:
                self.best = last
            if self._is_enough(effort) or self.best.fit.free_energy > rival + settings.HOPELESS:
                break
        assert self.best
        return self.best

    def _is_enough(self, effort: int) -> bool:
        done = len(self._ended)
        if not (n_checks := self._first.n_checks()):
            return done >= effort
        most = settings.SEARCHES_FOR_EFFORT * effort
        return n_agreeing(self.free_energies) > n_checks * effort or done >= most

    def _report(self, size: int, free_energy: float) -> None:
        self._lowest[size] = min(free_energy, self._lowest.get(size, free_energy))
        if self._progress:
            self._progress(size, self._lowest[size])

    def so_far(self) -> SearchResult | None:
        if self.best:
            return self.best._replace(fit=replace(self.best.fit, converged=False))
        return self._first.so_far()

    def lowest(self, kept: SearchResult, field: str, own: int) -> dict[int, float]:
        """Of one of the results' tables, in the kept search or any that has ended."""
        found = [getattr(each, field) or {} for each in (kept, *self._ended)]
        lowest = {k: min(each[k] for each in found if k in each) for k in set().union(*found)}
        return dict(sorted((lowest | {own: kept.fit.free_energy}).items()))
