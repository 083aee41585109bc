"""One search from start to finish: which proposals it makes, and in which order."""

from typing import NamedTuple

from vbhmm.inference.layout import Counts
from vbhmm.optimize.descent import finish
from vbhmm.optimize.objective import Fit
from vbhmm.search import edits, named_states, parting, restarts, settings, sizes, sparsity, wide
from vbhmm.search.search import Search


class SearchResult(NamedTuple):
    fit: Fit
    by_size: dict[int, float]  # the lowest free energy that the search found for each
    by_full_size: dict[int, float]  # those of them with no more inactive states than this fit
    by_clusters: dict[int, float] | None = None
    fits: dict[int, Fit] | None = None  # the best of each size
    stopped_at: int | None = None  # the last size of a search that stopped early


def _n_inactive(counts: Counts) -> int:
    return len(counts.start) - len(counts.active_states())


class Strategy:
    """`n_earlier` searches have gone before it. From a `start`, it only descends.

    It may take over what was `found` under another form of the model, one start for each size.
    """

    def __init__(
        self,
        search: Search,
        largest: int,
        chooses_size: bool,
        n_earlier: int,
        start: Counts | None = None,
        found: list[Counts] | None = None,
    ) -> None:
        self._found = found
        self.search, self._start, self._is_check = search, start, n_earlier > 0
        self.largest, self.chooses_size = largest, chooses_size
        search.is_brief = n_earlier == 1  # most often it only confirms the first
        is_wide = largest > settings.THOROUGH_UP_TO and not parting.suits(search)
        self._began_wide = self._is_wide = is_wide and search.priors.allows_wide_search

    @property
    def sizes(self) -> range:
        least = self.search.priors.least_size if self.chooses_size else self.largest
        return range(least, self.largest + 1)

    def run(self, max_steps: int, tolerance: float, may_prune: bool = False) -> SearchResult:
        if self._start:
            objective = self.search.objective(len(self._start.start))
            self.search.adopt(objective.as_fit(objective.pack(self._start)))
        elif self._found:
            sizes.take_over(self.search, self._found, self.largest, self.chooses_size)
        elif self._is_wide:
            wide.choose(self.search, self.largest)
            self._follow_up()
        else:
            self._size_by_size(self.largest)
        return self._result(self._finish(max_steps, tolerance, may_prune))

    def _size_by_size(self, largest: int) -> None:
        way = named_states if self.search.priors.names_states else sizes
        (way.choose if self.chooses_size else way.reach)(self.search, largest)

    def _follow_up(self) -> None:
        """If a wide search ended with a small model, the thorough one gets to challenge it."""
        best, size, largest = self.search.best, self.search.lowest_size(), self.largest
        if largest > settings.MAX_STATES_ONE_BY_ONE and self.chooses_size:
            largest = settings.SMALL_AFTER_ALL
        if size <= settings.THOROUGH_UP_TO and largest <= settings.MAX_STATES_ONE_BY_ONE:
            for other in best.keys() - {size}:
                del best[other]
            self._is_wide = False
            self._size_by_size(largest)

    def _finish(self, max_steps: int, tolerance: float, may_prune: bool) -> Fit:
        search, size = self.search, self._size()
        held = search.lowest_size() if self._is_wide else size
        objective = search.objective(size).pruning(may_prune)
        start = edits.pad(search.best[held].counts, size)
        search.adopt(fit := finish(objective, start, max_steps, tolerance))
        sparsity.revive(search, size)
        if self._is_check and not self._start and self._has_weak_state(size):
            restarts.restart(search, size)
        if search.best[size].free_energy < fit.free_energy - settings.NOTICEABLE:
            fit = finish(objective, search.best[size].counts, max_steps, tolerance)
        return fit

    def _result(self, fit: Fit) -> SearchResult:
        least, fits = self.search.priors.least_size, self.search.best.items()
        by_size = {size: each.free_energy for size, each in fits if size >= least}
        spare = _n_inactive(fit.counts)
        full = [k for k, each in fits if k in by_size and _n_inactive(each.counts) <= spare]
        by_full_size = {size: by_size[size] for size in full}
        return SearchResult(fit, by_size, by_full_size, None, dict(fits), self.search.stopped_at)

    def n_checks(self) -> int:
        """Return how many searches must confirm the best fit, for each unit of effort.

        None must if no model could fit much better, or if the search is too slow to repeat unasked.
        Among many states, two searches often agree on a poor optimum, so a quick one gets two.
        """
        search, size = self.search, self._size()
        is_quick = search.trellis.n_nodes * size**2 <= settings.MOST_REPEATED_WORK
        if self._start or self.largest == 1 or (self._began_wide and not is_quick):
            return 0
        if search.explains_data(size):
            return int(self._has_weak_state(size))
        return 2 if is_quick and size >= settings.FEWEST_TO_TRADE else 1

    def _has_weak_state(self, size: int) -> bool:
        return not self._is_wide and restarts.has_weak_state(self.search, size)

    def so_far(self) -> SearchResult | None:
        """For a fit that is interrupted."""
        search, allowed = self.search, range(self.search.priors.least_size, self.largest + 1)
        if not (found := [size for size in search.best if size in allowed]):
            return None
        counts = search.best[min(found, key=search.best.to_beat)].counts
        counts = counts if self.chooses_size else edits.pad(counts, self.largest)
        objective = search.objective(len(counts.start)).pruning(False)
        return self._result(objective.as_fit(objective.pack(counts), objective.free_energy(counts)))

    def _size(self) -> int:
        return self.search.lowest_size() if self.chooses_size else self.largest
