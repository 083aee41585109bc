"""The search when a prior is an array, so that states cannot be added, dropped or renamed."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.learning.descent import screen
from vbhmm.learning.search import moves
from vbhmm.learning.search.leaderboard import Leaderboard
from vbhmm.learning.search.sizes import Search

_RANDOM_STARTS = 16  # many, because the zeros of a prior can rule out the unconstrained fit
_ASSIGNMENTS = 4  # swaps are greedy, so they get a few orders to start from
_MOST_RESEEDS = 24  # every pair of states up to five, and a random choice beyond


class NamedSearch(Leaderboard):
    def reach(self, n_states: int) -> None:
        """Fit without constraints, assign the states found to the named ones, then refine."""
        objective = self.objective(n_states)
        self._offer(n_states, [objective.prior])
        if n_states == 1:
            return
        free = self._unconstrained(objective.trellis, n_states)
        shuffles = [
            np.arange(n_states),
            *(self.rng.permutation(n_states) for _ in range(_ASSIGNMENTS)),
        ]
        self._offer(n_states, [self._assign(moves.select(free, order)) for order in shuffles])
        pooled = free.emission.sum(axis=0)
        self._offer(n_states, self._random_starts(pooled, n_states, _RANDOM_STARTS))
        while self._offer(n_states, self._neighbours(self.best[n_states].counts)):
            pass

    def _unconstrained(self, trellis: Trellis, n_states: int) -> Counts:
        def typical(prior: Floats) -> Floats:
            return np.array(min(1.0, np.median(prior[prior > 0])))

        given = self.priors
        priors = replace(
            given,
            start=typical(given.start),
            transition=typical(given.transition),
            emission=typical(given.emission),
        )
        search = Search(trellis, priors, self.rng, make_objective=self.make_objective)
        search.reach(n_states)
        return search.best[n_states].counts

    def _assign(self, counts: Counts) -> Counts:
        """Swap states for as long as that lowers the free energy under the real prior."""
        objective = self.objective(len(counts.start))
        for _ in range(objective.n_states):
            options = [counts, *self._swaps(counts)]
            best = int(screen(objective, options).argmin())
            if best == 0:
                break
            counts = options[best]
        return counts

    def _swaps(self, counts: Counts) -> list[Counts]:
        return [moves.swap(counts, *pair) for pair in combinations(range(len(counts.start)), 2)]

    def _neighbours(self, counts: Counts) -> list[Counts]:
        """Give up one state and let it return, in its own place, as the twin of another."""
        size = len(counts.start)
        starts = []
        for pair in self.rng.permutation(size * (size - 1))[:_MOST_RESEEDS]:
            freed, state = divmod(int(pair), size - 1)
            kind = self.rng.choice(moves.SPLITS)
            twins = self._split(moves.prune(counts, freed), state, kind)
            starts.append(
                moves.select(
                    twins, np.insert(np.delete(np.arange(size), state + 1), freed, state + 1)
                )
            )
        swaps = self._swaps(counts)
        ranked = np.argsort(screen(self.objective(size), swaps))
        return starts + [swaps[place] for place in ranked[:_ASSIGNMENTS]]
