"""One search with transition covariates.

A pass with covariates costs many times a plain one. So the blind search runs without them, and its
best fits of each size, or of each number of clusters, then descend with them. A plain fit may have
spent states on what the covariates explain, or have missed one, so merges and splits follow.
"""

import numpy as np

from vbhmm.data.design import Design
from vbhmm.search import settings
from vbhmm.search.covariates.objective import CovariateData, CovariateObjective
from vbhmm.search.leaderboard import Leaderboard, lowest
from vbhmm.search.mixtures.objective import Cluster, Mixture, MixtureObjective, Stratum
from vbhmm.search.mixtures.optimiser import Optimiser
from vbhmm.search.mixtures.restating import restatements
from vbhmm.search.mixtures.strategy import MixtureStrategy
from vbhmm.search.search import Search
from vbhmm.search.strategy import Result


class _Optimiser(Optimiser):
    def __init__(self, stratum: Stratum, search: Search, design: Design) -> None:
        super().__init__([stratum], search, lambda _: None)
        self.priors, self._design = search.priors.for_logits(), design
        self._data = CovariateData(stratum.data, design)
        self.n_steps = float(self._data.n_steps.sum())

    def on_a_part(self) -> "_Optimiser":
        data = self.strata[0].data
        if len(data.codes) <= 2 * settings.PART_WITH_COVARIATES:
            return self
        part = data.subset(self.rng.permutation(len(data))).beginning(settings.PART_WITH_COVARIATES)
        return _Optimiser(Stratum(part, np.zeros(len(part), int)), self.search, self._design)

    def adopted(self, mixture: Mixture, other: "_Optimiser") -> Mixture:
        """After a descent here, if it is a fit of other data."""
        if other is self:
            return mixture
        scale = self.n_steps / other.n_steps
        clusters = [Cluster.shared(each.pooled().times(scale)) for each in mixture.clusters]
        return self.descend(Mixture(mixture.shares * scale, clusters))

    def objective(
        self, like: Mixture, may_prune: bool = True, is_soft: bool = False
    ) -> MixtureObjective:
        parts = super().objective(like, may_prune, is_soft).parts
        return CovariateObjective(self.strata, like, parts, self._data)


class CovariateStrategy:
    def __init__(self, plain: MixtureStrategy, design: Design) -> None:
        self._plain, self._single = plain, plain.single
        self._optimiser = _Optimiser(plain.population.together[0], plain.single.search, design)
        self._by_size: Leaderboard[Mixture] = Leaderboard()
        self._by_clusters: Leaderboard[Mixture] = Leaderboard()

    def run(self, max_steps: int, tolerance: float) -> Result:
        for start in self._starts():
            self._enter(self._optimiser.descend(start))
        if not (self._plain.start or self._optimiser.priors.names_states):
            for place in range(len(self._best().clusters)):
                self._restate(place)
        return self._result(self._optimiser.finish(self._best(), max_steps, tolerance))

    def _starts(self) -> list[Mixture]:
        best, by_clusters = self._plain.pooled()
        if by_clusters:
            return [best] if self._plain.n_clusters else list(by_clusters.values())
        if self._plain.start:
            return [best]
        fits, size = self._single.search.best, best.clusters[0].size
        near = range(size - settings.SMALLER_WITH_COVARIATES, size + 2)
        others = [fits[k] for k in near if k != size and k in fits and k in self._single.sizes]
        return [best, *(best.with_cluster(0, Cluster.shared(fit.counts)) for fit in others)]

    def _restate(self, place: int) -> None:
        """On large data, only what gains on a part of them descends on the whole."""
        whole, part = self._optimiser, self._optimiser.on_a_part()
        best = part.adopted(self._best(), whole)
        while True:
            found, to_beat = restatements(part, best, place, part.winner), best.free_energy
            found = [each for each in found if each.clusters[place].size in self._single.sizes]
            best = lowest(best, *found)
            is_gain = best.free_energy < to_beat - settings.WORTHWHILE_GAIN
            for each in found if part is whole else [best] * is_gain:
                self._enter(whole.adopted(each, part))
            if not is_gain:
                return

    def _enter(self, mixture: Mixture) -> None:
        self._by_size.enter(mixture.n_states, mixture)
        self._by_clusters.enter(len(mixture.clusters), mixture)
        if on_gain := self._single.search.on_gain:
            on_gain(mixture.n_states, mixture.free_energy)

    def _best(self) -> Mixture:
        return lowest(*self._by_size.values())

    def _result(self, mixture: Mixture) -> Result:
        by_size, by_clusters = (
            {number: each.free_energy for number, each in board.items()}
            for board in (self._by_size, self._by_clusters)
        )
        full = {k: by_size[k] for k, each in self._by_size.items() if each.uses_all_states}
        return Result(mixture.as_fit(), by_size, full, mixture, by_clusters)

    def needs_check(self) -> bool:
        return self._plain.needs_check()

    def so_far(self) -> Result | None:
        if self._by_size:
            return self._result(self._best()._replace(converged=False))
        if not (plain := self._plain.so_far()) or not plain.mixture:
            return None
        return self._result(self._optimiser.descend(plain.mixture, max_steps=0))
