"""One search in stages: a plain HMM, then clusters, then a richer chain, and last the groups.

A pass with covariates or sub-states costs many times a plain one. So the blind search runs without
them, and its best fits of each size, or of each number of clusters, then descend with them. A plain
fit may have spent states on what they explain, or have missed one, so merges and splits follow.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from vbhmm.data.sequences import Sequences
from vbhmm.dynamics.form import Form
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Fit
from vbhmm.search import settings
from vbhmm.search.leaderboard import Leaderboard, lowest
from vbhmm.search.strategy import SearchResult, Strategy
from vbhmm.search.structures.clusters import grow_clusters
from vbhmm.search.structures.groups import price, separate_groups
from vbhmm.search.structures.optimiser import Mixture, Optimiser
from vbhmm.search.structures.restating import Edit, edited, restatements


class Stages:
    """`single` is the strategy for one plain HMM of all the data. From a `start`, only the groups'
    rows are searched. `n_clusters` of None is chosen."""

    def __init__(
        self, single: Strategy, form: Form, n_clusters: int | None, start: Mixture | None
    ) -> None:
        self._single, self._n_clusters, self._start = single, n_clusters, start
        self._keeps_states = bool(start or single.search.priors.names_states)
        self._plain = self._final = Optimiser(single.search, Form(groups=form.groups), self._keep)
        if not form.is_markov:
            self._final = Optimiser(single.search, form, self._keep)
        self._stage, self._kept = self._plain, list[Fit]()
        self._fits: dict[int, Fit] = {}  # by size, with every row shared by the groups
        self._forget()

    def _forget(self) -> None:
        """Drop the free energies of an earlier stage, which is another model."""
        self._by_size: dict[int, float] = {}
        self._by_full_size: dict[int, float] = {}
        self._by_clusters: dict[int, float] = {}

    def run(self, max_steps: int, tolerance: float) -> SearchResult:
        best, *others = self._plain_fits()
        self._fits = dict(self._single.search.best)
        if self._final is not self._plain:
            best = self._enriched(best, others)
        if len(best.dynamics.groups) > 1:
            sizes = None if self._keeps_states else self._single.sizes
            best = separate_groups(self._final, best, sizes)
        return self._result(self._final.finish(best, max_steps, tolerance))

    def _plain_fits(self) -> list[Fit]:
        """Return the best in which groups share every row, and then its rivals."""
        single, plain = self._single, self._plain
        if self._start:
            self._keep(best := plain.descend(plain.drafted(self._start)))
            return [best]
        fit, self._by_size, self._by_full_size, *_ = single.run(*settings.ROUGH, may_prune=True)
        best = plain.descend(plain.adopted(fit))
        if self._n_clusters == 1:
            self._keep(best)
            fits, size = single.search.best, best.dynamics.n_states
            near = range(size - settings.SMALLER_WITH_RICHER_CHAIN, size + 2)
            return [best, *(fits[k] for k in near if k != size and k in fits and k in single.sizes)]
        given = single.sizes[0] if len(single.sizes) == 1 else None
        found = grow_clusters(plain, self._refit, best, self._n_clusters, given)
        self._forget()
        self._by_clusters = {count: each.free_energy for count, each in found.items()}
        self._keep(best := found.pop(self._n_clusters or found.lowest_size()))
        return [best] if self._n_clusters else [best, *found.values()]

    def _refit(self, members: Sequences, so_far: Counts) -> Counts:
        single, search = self._single, self._single.search.afresh(Trellis(members))
        strategy = Strategy(search, single.largest, single.chooses_size, n_earlier=1)
        search.challenge(len(so_far.start), [so_far])
        return strategy.run(*settings.ROUGH, may_prune=True).fit.counts

    def _enriched(self, best: Fit, others: list[Fit]) -> Fit:
        final, found = self._final, Leaderboard[Fit]()

        def enter(fits: Iterable[Fit]) -> None:
            for fit in fits:
                if not found:
                    self._stage, self._kept = final, []
                    self._forget()
                found.enter(size := fit.dynamics.n_states, fit)
                self._keep(fit)
                count, best = len(fit.dynamics.sizes), found[size]
                self._by_clusters[count] = min(
                    fit.free_energy, self._by_clusters.get(count, np.inf)
                )
                self._by_full_size.pop(size, None)
                if best.counts.uses_all_states():
                    self._by_full_size[size] = best.free_energy

        enter(final.descend(final.adopted(each)) for each in (best, *others))
        for cluster in range(
            len(lowest(*found.values()).dynamics.sizes) * (not self._keeps_states)
        ):
            enter(self._restated(lowest(*found.values()), cluster))
        self._fits |= found
        return lowest(*found.values())

    def _restated(self, best: Fit, cluster: int) -> Iterable[Fit]:
        """On large data, only what gains on a part of them descends on the whole."""
        whole = part = self._final
        if (data := whole.trellis.data).n_steps > 2 * settings.PART_WITH_RICHER_CHAIN:
            shuffled = data.subset(whole.rng.permutation(len(data)))
            part = whole.on(shuffled.beginning(settings.PART_WITH_RICHER_CHAIN))
        scale = float(whole.objective(best).total_steps / part.objective(best).total_steps)
        best = best if part is whole else part.descend(part.adopted(best, 1 / scale))
        while True:
            found = restatements(part, best, cluster, partial(_winner, part, cluster))
            found = [each for each in found if each.dynamics.sizes[cluster] in self._single.sizes]
            to_beat, best = best.free_energy, lowest(best, *found)
            is_gain = best.free_energy < to_beat - settings.WORTHWHILE_GAIN
            if part is whole:
                yield from found
            elif is_gain:
                yield whole.descend(whole.adopted(best, scale))
            if not is_gain:
                return

    def _keep(self, fit: Fit) -> None:
        size = fit.dynamics.n_states
        self._by_size[size] = min(fit.free_energy, self._by_size.get(size, np.inf))
        self._kept = [min([*self._kept, fit], key=self._rank)]
        if on_gain := self._single.search.on_gain:
            on_gain(size, fit.free_energy)

    def _rank(self, fit: Fit) -> tuple[bool, float]:
        return self._n_clusters not in (None, len(fit.dynamics.sizes)), price(fit)

    def _result(self, fit: Fit) -> SearchResult:
        return SearchResult(fit, self._by_size, self._by_full_size, self._by_clusters, self._fits)

    def n_checks(self) -> int:
        if self._start:
            return 0
        return self._single.n_checks() if self._n_clusters == 1 else 1

    def so_far(self) -> SearchResult | None:
        """It has fewer clusters than were asked for, if the search has not come further."""
        if self._kept and self._stage is self._final:
            return self._result(replace(self._kept[0], converged=False))
        single = None if self._kept or self._start else self._single.so_far()
        if not (fit := self._kept[0] if self._kept else single and single.fit):
            return None
        self._forget()
        return self._result(self._final.descend(self._final.adopted(fit), max_steps=0))


def _winner(optimiser: Optimiser, cluster: int, base: Fit, edits: list[Edit], most: int) -> Fit:
    return optimiser.winner(edited(optimiser, base, cluster, edits), most)
