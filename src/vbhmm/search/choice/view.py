"""What one fit leaves unexplained, step by step. The signs of each structure are read from this."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import TINY, Flags, Floats, Ints, normalise
from vbhmm.common.errors import InputError
from vbhmm.data.coded import step_positions
from vbhmm.emissions.emissions import may_be_mixed
from vbhmm.emissions.links import link_of
from vbhmm.optimize.objective import Fit
from vbhmm.optimize.structured import StructuredObjective
from vbhmm.structures.by_state import ByState
from vbhmm.structures.coefficients import as_tables
from vbhmm.structures.shared import has_levels, has_noise
from vbhmm.structures.targets import Levels

# Distribution functions are slow. But a thinner sample would hide a shape that pays on all steps.
_STEPS_FOR_SHAPES, _THINNEST = 3000, 5


class Slopes(NamedTuple):
    """Those of the log-likelihood by an offset at each step, as (N, L)."""

    gradient: Floats
    curvature: Floats

    @classmethod
    def of_choices(cls, chosen: Ints, chances: Floats, weights: Floats) -> "Slopes":
        """The levels of a softmax overlap, so each counts by half."""
        marks, halves = chosen[:, None] == np.arange(chances.shape[1]), weights[:, None] / 2
        return cls((marks - chances) * halves, chances * (1 - chances) * halves)


class View:
    def __init__(self, objective: StructuredObjective, fit: Fit) -> None:
        self.objective, self.fit, self.data = objective, fit, objective.trellis.data
        self.structure, self.size = objective.shared.structure, fit.dynamics.n_states
        stepped, self._given, self._effects = objective.stepped(fit)
        self._visits, self.weights = stepped.visits, self.data.step_counts
        self.by_state = self._visits.sum(axis=1)
        self.path: Ints = self.by_state.argmax(axis=0)
        self.owner, self.position = objective.shared.owner, step_positions(self.data.lengths)
        self._targets = list(zip(objective.shared.targets, objective.emissions.slices, strict=True))

    @cached_property
    def readings(self) -> Floats:
        return self.structure.clock.readings(self.data)

    @cached_property
    def coefficients(self) -> dict[str, Floats]:
        """The effects of covariates on each channel, as `as_tables` has them."""
        statistics, emissions = self.fit.emission, self.objective.emissions
        prior = self.objective.emission_prior.chosen(statistics)[0]
        return as_tables(self.structure, emissions, self._effects, statistics, prior)

    @cached_property
    def _of_channels(self) -> list[tuple[Slopes, bool]]:
        """Each with whether it can have noise."""
        found = []
        for target, at in self._targets:
            family, column = target.family, target.column
            if not has_levels(family, self.objective.emissions):
                continue
            if family.symbols:
                chances = normalise(self.by_state.T) @ normalise(self._given.posterior[:, at])
                weights = self.weights * ~column.is_gap
                found.append((Slopes.of_choices(column.values, chances, weights), False))
                continue
            if not isinstance(target, Levels):
                link = link_of(family)
                assert link
                target = Levels(link, column, {}, None)
            visits = target.lags.to_slots(self._visits) if target.lags else self.by_state[:, None]
            for slopes in target.all_slopes(self._effects, self._given.natural[:, at]):
                sums = ((visits * each).sum(axis=(0, 1))[:, None] for each in slopes)
                found.append((Slopes(*sums), has_noise(family) and not isinstance(target, ByState)))
        return found

    @property
    def of_levels(self) -> list[Slopes]:
        return [slopes for slopes, _ in self._of_channels]

    @property
    def of_noise(self) -> list[Slopes]:
        return [slopes for slopes, is_noisy in self._of_channels if is_noisy]

    @property
    def may_tilt_moves(self) -> bool:
        """Covariates have made logits of the rows, which have no mean to tilt."""
        return self.fit.dynamics.is_conjugate and self.size > 1

    @cached_property
    def _moves(self) -> tuple[Ints, Floats, Floats]:
        """The state before each step, the probabilities of the next, and the step's weight."""
        before, weights = np.roll(self.path, 1), self.weights * (self.position > 0)
        counts = np.bincount(before * self.size + self.path, weights, self.size**2).astype(float)
        return before, normalise(counts.reshape(self.size, -1))[before], weights

    @cached_property
    def of_arrivals(self) -> Slopes:
        return Slopes.of_choices(self.path, *self._moves[1:])

    @property
    def of_pace(self) -> Slopes:
        before, chances, weights = self._moves
        leaves = 1 - chances[np.arange(len(before)), before]
        gradient, curvature = (self.path != before) - leaves, leaves * (1 - leaves)
        return Slopes((weights * gradient)[:, None], (weights * curvature)[:, None])

    def stays(self) -> tuple[Ints, Ints, Flags, Flags, Floats]:
        """Return each one's state and length, whether its two ends are seen, and its weight."""
        firsts = np.flatnonzero((self.position == 0) | (self.path != np.roll(self.path, 1)))
        begins = self.position[firsts] > 0
        lengths = np.diff(firsts, append=len(self.path))
        return self.path[firsts], lengths, begins, np.roll(begins, -1), self.weights[firsts]

    @property
    def thinning(self) -> int:
        """The `normal_scores` are for one step in so many."""
        return min(-(-len(self.path) // _STEPS_FOR_SHAPES), _THINNEST)

    def normal_scores(self, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats]]:
        """Yield the values' normal quantiles in each state, and the visits; both as (K, ·)."""
        steps = np.arange(0, len(self.path), self.thinning)
        for target, at in self._targets:
            if not may_be_mixed(family := target.family):
                continue
            statistics, column = self.fit.emission[:, at], target.column.take(steps)
            table = family.estimate(statistics, self._given.posterior[:, at] - statistics)
            parameters = table[:, None]
            for each in target.parameters(
                self._effects, self._given.natural[:, at], table
            ).values():
                history = self._visits[..., steps].argmax(axis=1) % each.shape[1]
                parameters = each[np.arange(self.size)[:, None], history, steps]
            with suppress(InputError):  # a user's own family need have no tails
                below, above = family.tails(parameters, column)
                below = below + rng.random(len(steps)) * (1 - below - above) * family.has_mass(
                    column
                )
                visits = self.by_state[:, steps] * ~column.is_gap
                yield ndtri(np.nan_to_num(below, nan=0.5).clip(1e-4, 1 - 1e-4)), visits + TINY
