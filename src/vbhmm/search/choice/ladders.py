"""For one structure, the best fit of each size."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from vbhmm.common.arrays import TINY, Floats, normalise
from vbhmm.dynamics.durations import staged
from vbhmm.dynamics.rates import with_times
from vbhmm.emissions.family import LEAST_SEEN
from vbhmm.emissions.mixed import Mixed
from vbhmm.emissions.units import codes_among
from vbhmm.inference.layout import Counts
from vbhmm.optimize.halving import consistent, successive_halving
from vbhmm.optimize.objective import Fit
from vbhmm.optimize.structured import StructuredObjective
from vbhmm.search import settings
from vbhmm.search.choice.view import View
from vbhmm.search.leaderboard import Leaderboard
from vbhmm.search.structures.optimiser import Optimiser
from vbhmm.structures.coefficients import as_effects
from vbhmm.structures.covariates import MODES
from vbhmm.structures.cycle import n_phases
from vbhmm.structures.shared import MOST_SUB_STATES, MOST_SYMBOLS, Shared
from vbhmm.structures.structure import (
    BOTH,
    LEVELS,
    OF_MORE_DATA,
    PACE,
    SHAPES,
    SUBJECTS,
)
from vbhmm.structures.targets import Levels
from vbhmm.structures.terms import Effects, Rule, parts_of_key


class Ladder:
    def __init__(self, optimiser: Optimiser, is_asked: bool) -> None:
        self.optimiser, self.structure = optimiser, optimiser.priors.structure
        self.fits: Leaderboard[Fit] = Leaderboard()
        self.were_split: set[int] = set()
        self.was_traded = False
        self._is_asked = is_asked

    def n_sub_states(self, size: int) -> int:
        return int(size ** (1 + self.structure.autocorrelation)) * max(self.structure.durations, 1)

    def has_room_for(self, size: int) -> bool:
        """Unless the structure was asked for, the work of a pass is limited too."""
        is_free = self._is_asked or self.structure.held.keys() <= OF_MORE_DATA
        return self.n_sub_states(size) <= MOST_SUB_STATES and (is_free or self.is_quick(size))

    def is_quick(self, size: int) -> bool:
        structure, data = self.structure, self.optimiser.trellis.data
        emitters, sub_states = size ** (1 + structure.autocorrelation), self.n_sub_states(size)
        n_tables = len(data) if structure.subjects in (PACE, BOTH) else 1
        n_tables *= n_phases(structure.cycle) if structure.harmonics[1] else 1
        weights = emitters * len(data.columns) * max(structure.shapes, 1)
        work = data.n_steps * (sub_states + weights) + min(n_tables, data.n_steps) * sub_states**2
        if structure.timing and structure.durations:
            work += data.n_steps * (size * structure.durations) ** 2
        if acts := structure.of_emissions - {SHAPES}:
            # Each symbol is a level, and has a weight in each case.
            n_cases = len(data) if acts == {SUBJECTS} else data.n_steps
            if SUBJECTS not in acts:
                n_cases = min(n_cases, int(structure.clock.span))
            widths = [len(each.alphabet) for each in data.columns]
            n_levels = sum(each for each in widths if each <= MOST_SYMBOLS)
            work += settings.WORK_OF_A_TILT * n_cases * size * n_levels
        most = np.clip(
            settings.WORK_OF_A_STEP * data.n_steps * len(data.columns), *settings.WORK_OF_A_PASS
        )
        return bool(work <= most)

    def release(self) -> None:
        """Keep only the fits. Objectives have arrays with a row for each step."""
        self.optimiser.release()

    def view(self, size: int) -> View:
        objective = self.optimiser.objective(fit := self.fits[size])
        if not isinstance(objective, StructuredObjective):
            parts = objective.trellis, objective.dynamics, objective.emission_prior
            objective = StructuredObjective(*parts, self.structure, Rule())
        return View(objective, fit)

    def start(
        self,
        sizes: tuple[int, ...],
        counts: Counts,
        effects: Effects,
        stays: Floats | None = None,
        has_times: bool = True,  # on the diagonal of the counts, if this ladder needs them
    ) -> Fit:
        chain = counts.chain()
        if n_stages := self.structure.durations:
            chain = staged(chain, n_stages, stays)
        if self.structure.timing and (n_stages or not has_times):
            chain = with_times(chain)
        return replace(self.optimiser.start(sizes, chain[None], counts.emission), effects=effects)

    def taken_from(self, other: "Ladder", size: int, stays: Floats | None = None) -> Fit:
        """Return a start from the fit of that size under another structure."""
        fit, emissions = other.fits[size], self.optimiser.priors.emissions
        before = other.optimiser.priors.emissions
        if self.structure.covariates != other.structure.covariates:
            fit, before = self._in_other_modes(other.view(size)), emissions.in_parts(1)
        emission = emissions.taken_from(before, fit.emission, self.optimiser.rng)
        counts = fit.counts._replace(emission=emission)
        has_times = other.structure.timing is not None
        start = self.start(fit.dynamics.sizes, counts, fit.effects, stays, has_times)
        is_same = self.structure.of_the_chain == other.structure.of_the_chain
        return replace(start, chain=fit.chain) if is_same else start

    def _in_other_modes(self, view: View) -> Fit:
        """Return its fit with the covariates as they act here, and with no parts.

        A regression that gains or loses inputs takes its statistics from the visits.
        """
        emissions, before = self.optimiser.priors.emissions.in_parts(1), view.objective.emissions
        effects = {k: q for k, q in view.fit.effects.items() if parts_of_key(k)[0] not in MODES}
        effects |= as_effects(self.structure, emissions, view.coefficients)
        earlier = before.in_parts(1)
        statistics = earlier.taken_from(before, view.fit.emission, self.optimiser.rng)
        shared = Shared(
            self.structure._replace(autocorrelation=0), emissions, view.fit.dynamics, view.data
        )
        effects = {key: effects.get(key, q) for key, q in shared.first.items()} | {
            key: q for key, q in effects.items() if parts_of_key(key)[0] not in MODES
        }
        parts = []
        for target, (family, own) in zip(shared.targets, earlier.each(statistics), strict=True):
            if target.family.parameters != family.parameters:
                column = target.without(effects) if isinstance(target, Levels) else target.column
                own = target.family.summed(view.by_state, column)
            parts.append(own)
        return replace(view.fit, emission=np.hstack(parts), effects=effects)

    def dissolved(self, other: "Ladder", size: int) -> Fit:
        """Return a start in which the other fit's briefest state is a part of each of the rest."""
        counts, before = (fit := other.fits[size]).counts, other.optimiser.priors.emissions
        moves, emissions = counts.transition, self.optimiser.priors.emissions
        brief = int(normalise(moves + TINY).diagonal().argmin())
        rest = np.delete(np.arange(size), brief)
        shares, found = normalise(moves[rest, brief] + TINY), counts.select(rest)
        through = np.outer(shares, moves[brief, rest]) + np.diag(shares * moves[:, brief].sum())
        pairs = zip(found.emission, np.outer(shares, counts.emission[brief]), strict=True)
        emission = [
            emissions.taken_from(before, np.array(pair), self.optimiser.rng) for pair in pairs
        ]
        joined = np.array(list(map(emissions.merged, emission)))
        return self.start(
            (size - 1,), Counts(found.start, found.transition + through, joined), fit.effects
        )

    def descend(self, starts: list[Fit], to_beat: float = np.inf) -> bool:
        """Enter the winner, and say whether it gains. A start with no hope is given up."""
        objective, size = self.optimiser.objective(starts[0]), starts[0].dynamics.n_states
        to_beat = min(to_beat, self.fits.to_beat(size))
        vectors = consistent(objective, starts)
        fit = successive_halving(
            objective, vectors, settings.AMONG_STRUCTURES, to_beat=to_beat
        ).best()
        return (self._is_asked or not self._hides_a_code(fit)) and self.fits.enter(size, fit)

    @cached_property
    def _codes(self) -> dict[str, tuple[float, list[float]]]:
        """Each mixed channel's median, and its values that lie far from all others."""
        data, found = self.optimiser.trellis.data, {}
        for family, column in zip(
            self.optimiser.priors.emissions.marginals, data.columns, strict=True
        ):
            if (
                isinstance(family, Mixed)
                and (is_seen := ~column.is_gap & (data.step_counts > 0)).any()
            ):
                values = column.values[is_seen]
                median, distinct = np.median(values), np.unique(values)
                codes = codes_among(values, data.step_counts[is_seen])
                found[family.name] = (
                    median,
                    codes if len(distinct) > 2 else distinct[distinct != median].tolist(),
                )
        return found

    def _hides_a_code(self, fit: Fit) -> bool:
        """A code such as −999 keeps a state of its own. As a part, it would spoil a mean."""
        for family, statistics in self.optimiser.priors.emissions.each(fit.emission):
            if isinstance(family, Mixed) and family.name in self._codes:
                (median, codes), (counts, means) = (
                    self._codes[family.name],
                    family.means_of_parts(statistics),
                )
                is_code = (
                    np.abs(means[..., None] - codes) < np.abs(np.subtract(codes, median)) / 4
                ).any(axis=-1)
                if (
                    np.minimum(np.vecdot(counts, is_code), np.vecdot(counts, ~is_code)) > LEAST_SEEN
                ).any():
                    return True
        return False

    def reseat(self, size: int) -> None:
        if self.structure.subjects in (LEVELS, BOTH) and size > 1:
            fit = self.fits[size]
            self.descend([self.optimiser.objective(fit).reseated(fit)])
