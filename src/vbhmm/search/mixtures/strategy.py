"""One search for a mixture: a single HMM first, then clusters, then groups."""

from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.search import settings
from vbhmm.search.leaderboard import Leaderboard
from vbhmm.search.mixtures.clusters import grow_clusters
from vbhmm.search.mixtures.groups import price, separate_groups
from vbhmm.search.mixtures.objective import Cluster, Mixture, Stratum
from vbhmm.search.mixtures.optimiser import Optimiser
from vbhmm.search.strategy import Result, Strategy


class Population:
    """The sequences that count, with their groups: as one stratum, and as one for each group."""

    def __init__(self, data: Sequences, groups: Ints, n_groups: int) -> None:
        self._data, self.groups, self.n_groups = data, groups, n_groups
        self.sizes = np.bincount(groups, data.counts, n_groups).astype(float)

    def _stratum(self, is_in: np.ndarray) -> Stratum:
        chosen = np.flatnonzero(is_in & (self._data.counts > 0))
        return Stratum(self._data.subset(chosen), self.groups[chosen])

    @cached_property
    def together(self) -> list[Stratum]:
        return [self._stratum(self.groups >= 0)]

    @cached_property
    def apart(self) -> list[Stratum]:
        return [self._stratum(self.groups == group) for group in range(self.n_groups)]


class MixtureStrategy:
    """`n_clusters` of None is chosen. `single` is the strategy for one HMM of all the data."""

    def __init__(
        self,
        population: Population,
        n_clusters: int | None,
        single: Strategy,
        start: Mixture | None,
    ) -> None:
        self.population, self.n_clusters = population, n_clusters
        self.single, self.start = single, start
        self._kept: Mixture | None = None
        self._by_size: dict[int, float] = {}
        self._by_full_size: dict[int, float] = {}
        self._by_clusters: dict[int, float] = {}

    def run(self, max_steps: int, tolerance: float) -> Result:
        population, single, best = self.population, self.single, self.pooled()[0]
        optimiser = Optimiser(population.together, single.search, self._keep)
        if population.n_groups > 1:
            optimiser = Optimiser(population.apart, single.search, self._keep)
            keeps_states = self.start or single.search.priors.names_states
            best = separate_groups(optimiser, best, None if keeps_states else single.sizes)
        return self._result(optimiser.finish(best, max_steps, tolerance))

    def pooled(self) -> tuple[Mixture, dict[int, Mixture]]:
        """The best in which groups share every row, and that of each number of clusters tried."""
        population, single, start = self.population, self.single, self.start
        if start is None:
            fit, self._by_size, self._by_full_size, *_ = single.run(*settings.ROUGH, may_prune=True)
            start = Mixture(population.sizes[:, None], [Cluster.shared(fit.counts)])
        optimiser = Optimiser(population.together, single.search, self._keep)
        best, found = optimiser.descend(start), Leaderboard[Mixture]()
        if self.start is None and self.n_clusters != 1:
            size = single.sizes[0] if len(single.sizes) == 1 else None
            found = grow_clusters(optimiser, self._refit, best, self.n_clusters, size)
            best = found[self.n_clusters or found.lowest_size()]
            self._by_clusters = {count: each.free_energy for count, each in sorted(found.items())}
            self._by_size, self._by_full_size = {}, {}
        self._keep(best)
        return best, found

    def _refit(self, members: Sequences, so_far: Counts) -> Counts:
        single, search = self.single, self.single.search.afresh(Trellis(members))
        strategy = Strategy(search, single.largest, single.chooses_size, n_earlier=1)
        search.challenge(len(so_far.start), [so_far])
        return strategy.run(*settings.ROUGH, may_prune=True).fit.counts

    def _keep(self, mixture: Mixture) -> None:
        size, held = mixture.n_states, self._kept
        self._by_size[size] = min(mixture.free_energy, self._by_size.get(size, np.inf))
        if held is None or self._rank(mixture) < self._rank(held):
            self._kept = mixture
        if on_gain := self.single.search.on_gain:
            on_gain(size, mixture.free_energy)

    def _rank(self, mixture: Mixture) -> tuple[bool, float]:
        return self.n_clusters not in (None, len(mixture.clusters)), price(mixture)

    def _result(self, mixture: Mixture) -> Result:
        sizes = self._by_size, self._by_full_size
        return Result(mixture.as_fit(), *sizes, mixture, self._by_clusters)

    def needs_check(self) -> bool:
        return not self.start and (self.n_clusters != 1 or self.single.needs_check())

    def so_far(self) -> Result | None:
        """It has fewer clusters than were asked for, if the search has not come further."""
        if self._kept:
            return self._result(self._kept._replace(converged=False))
        if self.start or not (single := self.single.so_far()):
            return None
        one = [Cluster.shared(single.fit.counts)]
        return self._result(Mixture(self.population.sizes[:, None], one, single.fit.free_energy))
