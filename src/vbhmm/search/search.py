"""A blind search for the lowest free energy. It sees the data and the priors, nothing else.

The other files of this folder propose starts. Here they descend, and challenge the best so far.
"""

from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import choose_step, finish, for_ranking
from vbhmm.optimize.halving import Schedule, consistent, screen, successive_halving
from vbhmm.optimize.objective import Fit, Objective
from vbhmm.optimize.priors import MakeObjective, Priors
from vbhmm.optimize.steps import extrapolated_step, newton_step
from vbhmm.search import edits, settings, subsample
from vbhmm.search.leaderboard import Leaderboard, OnGain
from vbhmm.search.odd_values import odd_states
from vbhmm.search.pattern_table import PatternTable


class Search:
    """`best[k]` is the lowest fit found for a model of k states, some of which may be empty."""

    def __init__(
        self,
        trellis: Trellis,
        priors: Priors,
        rng: np.random.Generator,
        make_objective: MakeObjective = Objective,
        on_gain: OnGain | None = None,
        is_brief: bool = False,  # it only checks another search, and may make fewer proposals
    ) -> None:
        self.trellis, self.priors, self.rng, self.is_brief = trellis, priors, rng, is_brief
        self.emissions, self.topology = priors.emissions, priors.topology
        self.make_objective, self.on_gain = make_objective, on_gain
        self.stops_early = False  # at states that may only stand in for a structure
        self.stopped_at: int | None = None
        self.best: Leaderboard[Fit] = Leaderboard()
        self.patterns = PatternTable(trellis)
        self.typical_length = float(trellis.counted_steps(trellis.counts) / trellis.counts.sum())
        self.n_ending = len(priors.endings.states)  # they come first, in a search that moves states
        self.may_cut = priors.allows_wide_search and not priors.starts_in_first
        self._objectives: dict[int, Objective] = {}
        self._explaining: dict[tuple[int, float], bool] = {}

    def afresh(self, trellis: Trellis | None = None, priors: Priors | None = None) -> "Search":
        """A silent search that has found nothing yet, perhaps for other data or priors."""
        trellis, priors = trellis or self.trellis, priors or self.priors
        return Search(trellis, priors, self.rng, self.make_objective, None, self.is_brief)

    def objective(self, size: int) -> Objective:
        if size not in self._objectives:
            self._objectives[size] = self.objective_under(self.priors, size)
        return self._objectives[size]

    def objective_under(self, priors: Priors, size: int, part: Trellis | None = None) -> Objective:
        return priors.objective(self.make_objective, part or self.trellis, size).pruning(True)

    def adopt(self, fit: Fit) -> None:
        """Take this fit as the best of its size."""
        self.best[fit.dynamics.n_states] = fit

    def report(self, size: int) -> None:
        if self.on_gain:
            self.on_gain(size, self.best[size].free_energy)

    def lowest_size(self) -> int:
        """Sizes with no room for the states that end sequences are only steps on the way."""
        return self.best.lowest_size(self.priors.least_size)

    def in_use(self, size: int) -> Counts:
        """The best fit of that size without its empty states."""
        counts = self.best[size].counts
        used = np.union1d(counts.active_states(), np.arange(min(size, self.n_ending)))
        return counts.select(self.topology.needed(used))

    def is_full(self, size: int) -> bool:
        return len(self.in_use(size).start) == size

    def explains_data(self, size: int) -> bool:
        """If so, more states can only lower the cost of the parameters, and fewer proposals do."""
        if not self.emissions.is_discrete:
            return False
        objective, fit = self.objective(size), self.best[size]
        if (key := (size, fit.free_energy)) not in self._explaining:
            kl = objective.kl(objective.pack(fit))
            self._explaining[key] = self.patterns.is_explained_by(kl - fit.free_energy)
        return self._explaining[key]

    def adequate_sizes(self, below: int) -> list[int]:
        sizes = range(self.n_ending + 1, below)
        return [size for size in sizes if self.is_full(size) and self.explains_data(size)]

    def is_heavy(self, size: int) -> bool:
        """Whether few patterns stand for many sequences. Steps are then cheap, and log n large."""
        return choose_step(self.objective(size)) is newton_step

    def split(self, counts: Counts, state: int, kind: str) -> Counts:
        return edits.split(self.emissions, counts, state, kind, self.typical_length, self.rng)

    def random_starts(self, pooled: Floats, size: int, number: int) -> list[Counts]:
        return [edits.random_counts(self.emissions, pooled, size, self.rng) for _ in range(number)]

    @cached_property
    def odd_states(self) -> list[tuple[float, Floats]]:
        return odd_states(self.trellis, self.objective(1).outcomes)

    def subsample(self) -> Trellis | None:
        """A new one each time, so that no part of the data is always left out."""
        return subsample.draw(self.trellis, self.may_cut, self.rng)

    def challenge(self, size: int, starts: list[Counts], are_edited: bool = True) -> bool:
        """Halve these starts as they are. True if one ends clearly below the best fit."""
        fit = winner(self.objective(size), starts, self.best.to_beat(size), are_edited)
        return self.enter(size, fit)

    def enter(self, size: int, fit: Fit) -> bool:
        is_gain = self.best.enter(size, fit)
        self.report(size)
        return is_gain

    def enter_as_they_are(self, size: int, starts: list[Counts]) -> None:
        """For those that are at an optimum after one step of EM, or next to one."""
        counts, free_energy, _ = screen(objective := self.objective(size), starts)
        best = free_energy.argmin()
        self.enter(size, objective.as_fit(counts[best], float(free_energy[best]), False))

    def enter_one_state(self) -> None:
        """One step of EM reaches its optimum, unless a part of the values is hidden."""
        objective = self.objective(1)
        self.enter_as_they_are(1, [objective.prior])
        if objective.outcomes.hidden:
            self.enter(1, finish(objective, self.best[1].counts, *settings.ONE_STATE))

    def offer(self, size: int, starts: list[Counts], are_edited: bool = True) -> bool:
        """As `challenge`, but many starts are first narrowed down, or go under soft priors."""
        is_tuned, few = bool(self.priors.tuning.parts), settings.SHORTLIST.fewest
        # Under a small prior, entries die before new twins have parted.
        priors = self.priors.softened if is_tuned else self.priors
        if len(starts) > few and (part := self.subsample()):
            starts = _shortlist(self.objective_under(priors, size, part), starts)
            if is_tuned:  # a rare move that the part lacks would never come back
                starts = _shortlist(self.objective_under(priors, size), starts, settings.ONE_STEP)
            are_edited = not is_tuned
        elif is_tuned and len(starts) > few and self.is_heavy(size):
            starts = self._with_soft_winner(size, starts)
        elif is_tuned and len(starts) > 2 * few:
            starts, are_edited = _shortlist(self.objective_under(priors, size), starts), False
        return self.challenge(size, starts, are_edited)

    def _with_soft_winner(self, size: int, starts: list[Counts]) -> list[Counts]:
        return [winner(self.objective_under(self.priors.softened, size), starts).counts, *starts]

    def likeliest(self, size: int, starts: list[Counts], number: int) -> list[Counts]:
        """Those that are lowest after one EM step, as that leaves them."""
        _, reached, counts = screen(objective := self.objective(size), starts)
        return [objective.unpack(counts[place]) for place in np.argsort(reached)[:number]]


def winner(
    objective: Objective,
    starts: list[Counts],
    to_beat: float = np.inf,
    are_edited: bool = True,
    schedule: Schedule = settings.HALVING,
) -> Fit:
    vectors = consistent(objective, starts) if are_edited else objective.pack_all(starts)
    step = for_ranking(objective, choose_step(objective))
    return successive_halving(objective, vectors, schedule, step, to_beat).best()


def _shortlist(
    objective: Objective, starts: list[Counts], schedule: Schedule = settings.SHORTLIST
) -> list[Counts]:
    step, vectors = for_ranking(objective, extrapolated_step), objective.pack_all(starts)
    descent = successive_halving(objective, vectors, schedule, step)
    return [fit.counts for fit in descent.ranked(schedule.fewest)]
