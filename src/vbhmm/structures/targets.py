"""Each family at work on all the steps of some data, with any shared effects that act on it.

The log-weights and the visits are (K, H, N), for K states, H histories and N steps. Log-weights
that are the same for all histories have one in place of H.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from vbhmm.common.arrays import TINY, Floats, log, normalise, sum_by
from vbhmm.data.columns import Column
from vbhmm.emissions.categorical import count_symbols, with_blank
from vbhmm.emissions.family import Family
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.links import Linear, Link
from vbhmm.emissions.rounding import hidden_or_tabled
from vbhmm.structures.autocorrelation import RESTART, Lags, Noise
from vbhmm.structures.structure import AUTOCORRELATION
from vbhmm.structures.terms import Effects, Rule, Term, key_of
from vbhmm.structures.tilts import Tilts

LARGEST_VARIANCE = 100.0  # of an offset, so that its exponential stays finite
Updated = tuple[Floats, dict[str, Floats]]  # the statistics, and the effects that have learned
Score = Callable[[Family, Floats, Column], Floats]  # in place of `Family.log_density`; 0 for a gap


class Weighing(NamedTuple):
    log_weights: Floats
    update: Callable[[Floats, Rule], Updated]  # from the visits


class Target(Protocol):
    family: Family
    column: Column

    @property
    def terms(self) -> dict[str, tuple[Term, int]]:
        """Each by its key, with the number of its levels."""

    def weighed(self, effects: Effects, natural: Floats, posterior: Floats) -> Weighing:
        """The last two are the family's part of ⟨η⟩, and of the prior plus the statistics."""

    def log_densities(
        self, effects: Effects, natural: Floats, table: Floats, score: Score | None
    ) -> Floats:
        """Return those of the values, if the states have the parameters in this table."""

    def parameters(self, effects: Effects, natural: Floats, table: Floats) -> dict[str, Floats]:
        """Return (K, H, N, P) for each channel on which an effect acts."""


def _log_density(family: Family, parameters: Floats, column: Column) -> Floats:
    return np.where(column.is_gap, 0.0, family.log_density(parameters, column))


class Untouched:
    def __init__(self, family: Family, column: Column) -> None:
        self.family, self.column, self.terms = family, column, dict[str, tuple[Term, int]]()

    @cached_property
    def _hidden(self) -> Hidden:
        return hidden_or_tabled(self.family, self.column)

    def weighed(self, effects: Effects, natural: Floats, posterior: Floats) -> Weighing:
        def update(visits: Floats, rule: Rule) -> Updated:
            if self.family.symbols:
                return count_symbols(self.family.width, visits.sum(axis=1), self.column.values), {}
            return self._hidden.statistics(natural, visits.sum(axis=1)), {}

        if self.family.symbols:
            return Weighing(with_blank(natural).take(self.column.values, axis=-1)[:, None], update)
        return Weighing(self._hidden.log_weights(natural)[:, None], update)

    def log_densities(
        self, effects: Effects, natural: Floats, table: Floats, score: Score | None
    ) -> Floats:
        return (score or _log_density)(self.family, table[:, None], self.column)[:, None]

    def parameters(self, effects: Effects, natural: Floats, table: Floats) -> dict[str, Floats]:
        return {}


class Symbols:
    """Each symbol is a level."""

    def __init__(self, family: Family, column: Column, tilts: Tilts) -> None:
        self.family, self.column, self._tilts = family, column, tilts
        self.terms = {key: (term, len(marks)) for key, (term, marks) in tilts.terms.items()}
        self._shape = family.width + 1, len(tilts.table_of_case)  # the last symbol is a gap
        self._cells = np.ravel_multi_index((column.values, tilts.case_of_step), self._shape)

    def _at_steps(self, logs: Floats) -> Floats:
        padded = np.zeros((logs.shape[1], *self._shape))
        padded[:, :-1] = logs.transpose(1, 2, 0)
        return padded.reshape(len(padded), 1, -1).take(self._cells, -1)

    def weighed(self, effects: Effects, natural: Floats, posterior: Floats) -> Weighing:
        logs, improved = self._tilts.weighed(effects, natural[None], normalise(posterior)[None])

        def update(visits: Floats, rule: Rule) -> Updated:
            counts = sum_by(visits.sum(axis=1), self._cells, prod(self._shape))
            tables, found = improved(
                counts.reshape(-1, *self._shape)[:, :-1].transpose(2, 0, 1), rule
            )
            return tables[0], found

        return Weighing(self._at_steps(logs), update)

    def log_densities(
        self, effects: Effects, natural: Floats, table: Floats, score: Score | None
    ) -> Floats:
        return self._at_steps(log(self._tilts.probabilities(effects, table[None])))

    def parameters(self, effects: Effects, natural: Floats, table: Floats) -> dict[str, Floats]:
        by_step = self._tilts.probabilities(effects, table[None])[self._tilts.case_of_step]
        return {self.family.name: by_step.swapaxes(0, 1)[:, None]}


class Levels:
    """Numbers. Each channel is a level, and has terms and any noise of its own."""

    def __init__(
        self,
        link: Link,
        column: Column,
        by_name: Mapping[str, Term],
        lags: Lags | None,
        known: Floats | float = 0.0,
    ) -> None:
        """`known` is an offset that is not learned."""
        self.family, self.column, self.link, self.lags = link.family, column, link, lags
        self._by_name, self._known = by_name, known
        self.channels = [each.name for each in link.family.marginals]
        self._by_level = [
            {key_of(n, c): term for n, term in by_name.items()} for c in self.channels
        ]
        self.terms = {key: (term, 1) for each in self._by_level for key, term in each.items()}
        n_copies = lags.histories.size if lags else 1
        self._tiled = column.take(np.tile(np.arange(len(column.values)), n_copies))
        self.is_seen = ~np.isnan(column.values.reshape(len(column.values), -1).T) & ~column.is_gap
        self.is_scored = ~column.is_gap

    def without_noise(self) -> "Levels":
        return Levels(self.link, self.column, self._by_name, None, self._known)

    @property
    def linear(self) -> Linear:
        assert isinstance(self.link, Linear)
        return self.link

    @cached_property
    def _standard(self) -> Floats:
        return np.nan_to_num(self.linear.standard(self.column).T)

    def noise_keys(self, level: int) -> list[str]:
        return [key_of(each, self.channels[level]) for each in (AUTOCORRELATION, RESTART)]

    def noise(self, effects: Effects, level: int) -> Noise:
        return Noise(*(effects[key] for key in self.noise_keys(level)))

    def shared(self, effects: Effects, level: int) -> tuple[Floats, Floats]:
        """Return the mean and the variance of the terms' sum at each step."""
        found = np.zeros((2, len(self.is_scored), 1))
        for key, term in self._by_level[level].items():
            found += term.offsets(effects[key]), term.variances(effects[key])
        return found[0, :, 0] + self._known, found[1, :, 0]

    def departures(self, effects: Effects, level: int) -> Floats:
        return self._standard[level] - self.shared(effects, level)[0]

    def without(self, effects: Effects) -> Column:
        """Return the values less the terms' sum."""
        offsets = [self.shared(effects, level)[0] for level in range(len(self.channels))]
        return self.linear.moved(self.column, np.transpose(offsets))

    def _centres(self, natural: Floats) -> Floats:
        """(L, K). Without lags they are not used."""
        return self.linear.centres(natural)[0].T if self.lags else np.zeros((len(self.channels), 1))

    def offsets(self, effects: Effects, centres: Floats, level: int) -> Floats:
        """(H, N)."""
        shared = self.shared(effects, level)[0]
        if not self.lags:
            return shared[None]
        departures = self._standard[level] - shared
        return shared + self.lags.offsets(self.noise(effects, level), departures, centres[level])

    def _acting(self, effects: Effects, level: int) -> dict[str, Term]:
        if not self.lags:
            return self._by_level[level]
        noise = self.noise(effects, level)
        return {key: self.lags.filtered(term, noise) for key, term in self._by_level[level].items()}

    def _variances(self, effects: Effects, natural: Floats, posterior: Floats) -> Floats:
        """(L, 1 or K, H, N)."""
        found, of_states = [], self.linear.centres(natural) if self.lags else ()
        for level, is_seen in enumerate(self.is_seen):
            total = np.zeros((1, len(is_seen)))
            for key, term in self._acting(effects, level).items():
                total = total + term.variances(effects[key]).T
            if self.lags:
                centres, spreads = (each[:, level] for each in of_states)
                doubts = spreads / np.maximum(self.family.n_observed(posterior) - 3, 0.5)
                noise, departures = self.noise(effects, level), self.departures(effects, level)
                total = total + self.lags.variances(noise, departures, centres, doubts)
            found.append(total * is_seen)
        return np.minimum(found, LARGEST_VARIANCE)[:, None]

    def _at(self, effects: Effects, centres: Floats) -> tuple[Floats, Hidden]:
        levels = range(len(self.channels))
        offsets = np.array([self.offsets(effects, centres, each).ravel() for each in levels]).T
        offsets = self.link.bounded(offsets)
        return offsets, self.link.hidden(self._tiled, offsets)

    def slopes(self, natural: Floats, at: tuple[Floats, Hidden], level: int) -> list[Floats]:
        """Return both as (K, H, N), with zeros for gaps."""
        shape, is_seen = (len(natural), len(at[0])), self.is_seen[level]
        found = self.link.slopes(natural, self._tiled, *at, level)
        by_history = (np.broadcast_to(e, shape).reshape(shape[0], -1, len(is_seen)) for e in found)
        return [each if is_seen.all() else np.where(is_seen, each, 0.0) for each in by_history]

    def all_slopes(self, effects: Effects, natural: Floats) -> list[list[Floats]]:
        at = self._at(effects, self._centres(natural))
        return [self.slopes(natural, at, level) for level in range(len(self.channels))]

    def weighed(self, effects: Effects, natural: Floats, posterior: Floats) -> Weighing:
        centres, lags = self._centres(natural), self.lags
        at, variances = self._at(effects, centres), self._variances(effects, natural, posterior)
        slopes = [self.slopes(natural, at, level) for level in range(len(self.channels))]
        offsets, hidden = at
        weights = hidden.log_weights(natural).reshape(slopes[0][0].shape)
        for level, (_, curvature) in enumerate(slopes):
            weights = weights - curvature * np.expm1(variances[level] / 2)
            if lags:
                weights += (
                    self.noise(effects, level).mean_log / 2 * (lags.is_fresh & self.is_seen[level])
                )

        def update(visits: Floats, rule: Rule) -> Updated:
            nonlocal hidden
            visits = (
                lags.to_slots(visits) if lags else visits.sum(1, keepdims=True)
            ) * self.is_scored
            found, moved = dict(effects), centres.copy()
            is_coupled = len(slopes) > 1 and not rule.responding  # they feel each other's steps
            coupling = self.linear.coupling(natural) if is_coupled else np.empty(0)
            steps = np.zeros((len(slopes) * is_coupled, len(offsets)))
            for level, (gradient, curvature) in enumerate(slopes):
                if is_coupled:
                    felt = (coupling[:, level, :level] @ steps[:level]).reshape(gradient.shape)
                    gradient = gradient - felt * self.is_seen[level]
                self._learn(
                    found, moved, level, visits, [visits * gradient, visits * curvature], rule
                )
                if is_coupled:
                    step = self.offsets(found, centres, level).ravel() - offsets[:, level]
                    steps[level] = (
                        step.reshape(-1, len(self.is_scored)) * self.is_seen[level]
                    ).ravel()
            blur = variances
            if not rule.responding:
                self._centre(found, moved, rule)
                del hidden  # it may hold a weight for each piece of each value, in each state
                hidden, blur = self._at(found, moved)[1], self._variances(found, natural, posterior)
            flat = visits.reshape(len(visits), -1)
            statistics = hidden.statistics(natural, flat)
            blur = np.vecdot(flat, blur.reshape(*blur.shape[:2], -1)).T / (
                flat.sum(axis=1)[:, None] + TINY
            )
            if lags:  # a mean also acts through the steps that follow
                shifts = (
                    (moved - centres).T
                    if rule.responding
                    else moved.T - self.linear.mean_of(statistics)
                )
                statistics, blur = self.linear.translated(statistics, shifts), blur + shifts**2
            changed = {key: each for key, each in found.items() if each is not effects[key]}
            return self.link.blurred(statistics, blur), changed

        return Weighing((lags.from_slots(weights) if lags else weights) * self.is_scored, update)

    def _learn(
        self,
        effects: dict[str, Floats],
        centres: Floats,
        level: int,
        visits: Floats,
        slopes: list[Floats],
        rule: Rule,
    ) -> None:
        """Improve one level's `effects` and `centres` in place, one after another."""
        (gradient, curvature), lags, held = slopes, self.lags, dict(effects)
        first, second = (each.sum(axis=(0, 1))[:, None] for each in slopes)
        change = np.zeros(first.shape)
        for key, term in self._acting(effects, level).items():
            before = effects[key]
            effects[key] = rule.improved(key, term, before, first - second * change, second)
            if not rule.responding:
                change += term.offsets(effects[key] - before)
        if not lags:
            return
        noise, gradient = self.noise(effects, level), gradient - curvature * change[:, 0]
        total, step = lags.of_centres(noise, gradient, curvature)
        departures, at = (
            self.departures(held if rule.responding else effects, level),
            centres[level].copy(),
        )
        if rule.responding:  # the part of the gradient that the statistics lack
            step = (total - gradient.sum(axis=(1, 2))) / (curvature.sum(axis=(1, 2)) + TINY)
        else:
            moved = lags.offsets(noise, np.zeros(len(departures)), step) + step[:, None, None]
            gradient, at = gradient - curvature * moved, at + step
        centres[level] += step
        n_fresh = float(visits.sum(axis=(0, 1)) @ (lags.is_fresh & self.is_seen[level]))
        noise = lags.improved(noise, departures, at, (gradient, curvature), n_fresh, rule)
        effects.update(zip(self.noise_keys(level), noise, strict=True))

    def _centre(self, effects: dict[str, Floats], centres: Floats, rule: Rule) -> None:
        for level, terms in enumerate(self._by_level):
            for key, term in terms.items():
                if (centre := rule.centre_of(term, effects[key])).any():
                    effects[key] = effects[key] - centre
                    centres[level] += centre[0, 0, 0]

    def parameters(self, effects: Effects, natural: Floats, table: Floats) -> dict[str, Floats]:
        found, centres, family = {}, self._centres(natural), self.family
        for level, name in enumerate(self.channels):
            link, own = self.link, table[:, None, None]
            if family.marginals[level] is not family:
                link, own = (
                    Linear(family.marginals[level]),
                    family.at_inputs(table, self.column, level)[:, None],
                )
            offsets, (shared, _) = (
                self.offsets(effects, centres, level),
                self.shared(effects, level),
            )
            variances = np.zeros(len(shared))
            for key, term in self._acting(effects, level).items():
                if term.owner is not None:  # other parameters are taken as known too
                    variances += term.variances(effects[key])[:, 0]
            if self.lags:
                assert isinstance(link, Linear)
                factors = np.where(self.lags.is_fresh, 1 / self.noise(effects, level).root, 1.0)
                own = link.stretched(own, centres[level][:, None, None], factors)
                offsets, variances = (
                    np.where(self.lags.is_fresh, shared, offsets),
                    variances * factors**2,
                )
            found[name] = link.displaced(own, offsets, variances)
        return found

    def log_densities(
        self, effects: Effects, natural: Floats, table: Floats, score: Score | None
    ) -> Floats:
        if self.family.marginals[0] is self.family:
            (parameters,) = self.parameters(effects, natural, table).values()
            return (score or _log_density)(self.family, parameters, self.column) * self.is_scored
        moved = self.linear.moved(self._tiled, self._at(effects, self._centres(natural))[0])
        found = self.family.log_likelihoods(table, moved).reshape(
            len(table), -1, len(self.is_scored)
        )
        if not self.lags:
            return found
        roots = np.log([self.noise(effects, level).root for level in range(len(self.channels))])
        return (
            self.lags.from_slots(found) + roots @ self.is_seen * self.lags.is_fresh
        ) * self.is_scored
