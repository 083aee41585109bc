"""A blind search for the lowest free energy. It sees the data and the priors, nothing else.

The best fit of every size is kept. Splitting a state proposes fits one size up, and merging or
pruning proposes fits one size down. When that improves the smaller size, it is split again.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from vbhmm.inference.forward_backward import Mapper
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Counts
from vbhmm.learning.descent import Fit, race, screen
from vbhmm.learning.objective import Objective
from vbhmm.learning.priors import Priors
from vbhmm.learning.search import moves
from vbhmm.learning.search.pattern_table import PatternTable
from vbhmm.learning.search.twins import TwinSearch

_FEWEST_SPLITS, _MOST_SPLITS = 6, 30
_RANDOM_STARTS = 3
_MOST_SYMBOL_STARTS = 12
_RACED_REDUCTIONS = 3
_SIZES_WITHOUT_GAIN = 2
WORTHWHILE_GAIN = 0.5  # nats; less than this is the same optimum, better converged

Progress = Callable[[int, float], None]  # a size, and its lowest free energy so far


class Leaderboard:
    """`best[k]` is the lowest fit found for a model of k states, some of which may be empty."""

    def __init__(
        self,
        trellis: Trellis,
        priors: Priors,
        rng: np.random.Generator,
        progress: Progress,
        mapper: Mapper = map,
    ) -> None:
        self.priors, self.rng, self.progress, self.mapper = priors, rng, progress, mapper
        self.objective = cache(lambda size: Objective(trellis, priors.of_size(size), mapper))
        self.best: dict[int, Fit] = {}
        self._patterns = PatternTable(trellis)
        self._typical_length = (
            trellis.counts[trellis.owner] @ trellis.lengths / trellis.counts.sum()
        )

    def lowest_size(self) -> int:
        return min(self.best, key=lambda size: self.best[size].free_energy)

    def _offer(self, size: int, starts: list[Counts]) -> bool:
        """Race these starts against the best fit of that size. True if one is clearly better."""
        held = self.best[size].free_energy if size in self.best else np.inf
        fit = race(self.objective(size), starts, to_beat=held)
        if fit.free_energy < held:
            self.best[size] = fit
        self.progress(size, self.best[size].free_energy)
        return fit.free_energy < held - WORTHWHILE_GAIN


class Search(Leaderboard):
    """The search over sizes, for priors that treat all states alike."""

    def reach(self, n_states: int) -> None:
        """Search for the best fit of exactly this size."""
        for size in range(1, n_states + 1):
            self._explore(size)
        # A model with a state to spare escapes optima that trap one of the right size.
        if n_states > 1 and self._is_full(n_states) and not self._explains_data(n_states):
            self._explore(n_states + 1)
        self._arrange_twins(n_states)
        if self.priors.emission < 0.5:
            self._share_out_symbols(n_states)

    def choose(self, max_states: int) -> None:
        """Add states until the free energy has stopped falling, or up to the bound."""
        for size in range(1, max_states + 1):
            self._explore(size)
            if size - self.lowest_size() >= _SIZES_WITHOUT_GAIN:
                return

    def _explore(self, size: int) -> None:
        if size == 1:
            self._offer(1, [self.objective(1).prior])
            return
        while self._grow(size) and size > 2 and self._shrink(size - 1):
            pass
        if self.priors.starts_in_first and not self.priors.left_to_right:
            self._choose_first_state(size)

    def _grow(self, size: int) -> bool:
        """Split the best fit one size down. True if that beats leaving new states empty."""
        base = self._in_use(size - 1)
        # Twins can pay at one size and not at the next, so smaller adequate fits stay in play.
        smaller = [*self._adequate_sizes(below=size - 1), size - 1]
        self._offer(size, [moves.pad(self._in_use(k), size) for k in smaller])

        explained, n_used = self._explains_data(size - 1), len(base.start)
        per_state = 2 if explained else len(moves.SPLITS)
        wanted = max(_FEWEST_SPLITS, n_used, min(per_state * n_used, _MOST_SPLITS))
        n_splits = wanted if self._is_full(size - 1) else 2
        first_kind = self.rng.integers(len(moves.SPLITS))
        starts = []
        for trial in range(n_splits):
            state = n_used - 1 - trial % n_used
            kind = moves.SPLITS[(first_kind + trial // n_used + state) % len(moves.SPLITS)]
            counts = self._split(base, state, kind)
            # The cost of extra states is concave in their number: all may pay where one does not.
            while len(counts.start) < size and (explained or trial % 2):
                busiest = int(counts.visits().argmax())
                twin = len(counts.start) - 1 if self.priors.left_to_right else busiest
                counts = self._split(counts, twin, kind)
            starts.append(moves.pad(counts, size))
        if not explained:
            frequencies = self.best[1].counts.emission[0]
            starts += [
                moves.random_counts(frequencies, size, self.rng) for _ in range(_RANDOM_STARTS)
            ]
        return self._offer(size, starts)

    def _shrink(self, size: int) -> bool:
        """Merge or prune the best fit one size up. True if that improves this size."""
        larger = self.best[size + 1].counts
        pairs = [
            (kept, absorbed)
            for kept, absorbed in combinations(range(size + 1), 2)
            if absorbed == kept + 1 or not self.priors.left_to_right
        ]
        starts = [moves.merge(larger, *pair) for pair in pairs]
        starts += [moves.prune(larger, state) for state in range(size + 1)]
        ranked = np.argsort(screen(self.objective(size), starts))
        return self._offer(size, [starts[place] for place in ranked[:_RACED_REDUCTIONS]])

    def _arrange_twins(self, size: int) -> None:
        """If the data need fewer states, look for the best way to use the others as twins."""
        adequate = self._adequate_sizes(below=size)
        if not adequate:
            return
        needed = min(adequate, key=lambda k: self.best[k].free_energy)
        small, base, objective = self.objective(needed), self.best[needed], self.objective(size)
        twins = TwinSearch(objective, base.counts, self._split, self.rng, self.priors.left_to_right)
        if len(self._in_use(size).start) <= needed:
            if self.priors.left_to_right:
                return
            # A parameter fits half a nat of noise on average; allow each extra one twice that.
            hoped = twins.with_equal_twins() - (objective.size - small.size)
            if hoped > self.best[size].free_energy:
                return
        self._offer(size, [twins.climb(self._patterns, small.log_weights(base.counts))])

    def _share_out_symbols(self, size: int) -> None:
        """Under an emission prior below ½, a state gains from every symbol that it never emits."""
        adequate = self._adequate_sizes(below=size)
        if not adequate:
            return
        base, n_symbols = self.best[adequate[0]].counts, self.priors.n_symbols
        # A state with about √N visits costs only O(1) in likelihood, whatever it emits.
        for fraction in (1.0, min(1.0, 3 / np.sqrt(base.visits().sum()))):
            starts = []
            for trial in range(
                min(adequate[0] * n_symbols, _MOST_SYMBOL_STARTS) * (size - adequate[0])
            ):
                counts, (symbol, state) = base, divmod(trial, adequate[0])
                while len(counts.start) < size:
                    handed = fraction * (np.arange(n_symbols) == symbol % n_symbols)
                    counts = moves.hand_over(counts, state, handed)
                    symbol, state = self.rng.integers([n_symbols, len(counts.start)]).tolist()
                starts.append(counts)
            self._offer(size, starts)

    def _choose_first_state(self, size: int) -> None:
        """With few long sequences, nothing else tells which state should be the fixed start."""
        held = self.best[size]
        starts = [moves.swap(held.counts, 0, state) for state in range(1, size)]
        free_energy = screen(self.objective(size), starts)
        if free_energy.min() < held.free_energy:
            self._offer(size, [starts[free_energy.argmin()]])

    def _split(self, counts: Counts, state: int, kind: str) -> Counts:
        kind = "succession" if self.priors.left_to_right else kind
        return moves.split(counts, state, kind, self._typical_length, self.rng)

    def _in_use(self, size: int) -> Counts:
        """The best fit of that size without its empty states."""
        counts = self.best[size].counts
        active = moves.active_states(counts)
        return moves.select(
            counts, np.arange(active[-1] + 1) if self.priors.left_to_right else active
        )

    def _adequate_sizes(self, below: int) -> list[int]:
        return [k for k in range(1, below) if self._is_full(k) and self._explains_data(k)]

    def _is_full(self, size: int) -> bool:
        return len(self._in_use(size).start) == size

    def _explains_data(self, size: int) -> bool:
        """If so, more states can only lower the cost of the parameters, and fewer proposals do."""
        objective, fit = self.objective(size), self.best[size]
        kl = float(objective.kl(objective.pack(fit.counts)))
        return self._patterns.is_explained_by(kl - fit.free_energy)
