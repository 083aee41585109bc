"""A channel of numbers on which each state has effects of its own."""

from collections.abc import Mapping

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.columns import Column
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.links import Link
from vbhmm.structures.covariates import OWN
from vbhmm.structures.targets import LARGEST_VARIANCE, Levels
from vbhmm.structures.terms import Effects, Rule, Term, key_of


class _Apart(Hidden):
    """Each state sees the values at its own offsets."""

    def __init__(self, parts: list[Hidden]) -> None:
        self.parts = parts

    def log_weights(self, natural: Floats) -> Floats:
        return np.vstack([each.log_weights(natural[[k]]) for k, each in enumerate(self.parts)])

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        parts = enumerate(self.parts)
        return np.vstack([each.statistics(natural[[k]], visits[[k]]) for k, each in parts])


class ByState(Levels):
    """Its own term has a level for each state. It takes one channel, and no noise."""

    def __init__(
        self,
        link: Link,
        column: Column,
        by_name: Mapping[str, Term],
        known: Floats | float,
        n_states: int,
    ) -> None:
        shared = {name: term for name, term in by_name.items() if name != OWN}
        super().__init__(link, column, shared, None, known)
        self._key, self._own = key_of(OWN, self.channels[0]), by_name[OWN]
        self.terms[self._key] = self._own, n_states

    def offsets(self, effects: Effects, centres: Floats, level: int) -> Floats:
        """(K, 1, N)."""
        own = self._own.offsets(effects[self._key]).T[:, None]
        return super().offsets(effects, centres, level) + own

    def _variances(self, effects: Effects, natural: Floats, posterior: Floats) -> Floats:
        own = self._own.variances(effects[self._key]).T[:, None] * self.is_seen[0]
        return np.minimum(super()._variances(effects, natural, posterior) + own, LARGEST_VARIANCE)

    def _at(self, effects: Effects, centres: Floats) -> tuple[Floats, Hidden]:
        offsets = self.link.bounded(self.offsets(effects, centres, 0).mT)
        return offsets, _Apart([self.link.hidden(self.column, each) for each in offsets])

    def slopes(self, natural: Floats, at: tuple[Floats, Hidden], level: int) -> list[Floats]:
        assert isinstance(at[1], _Apart)
        slopes, states = super().slopes, enumerate(zip(at[0], at[1].parts, strict=True))
        found = (slopes(natural[[k]], each, level) for k, each in states)
        return list(map(np.concatenate, zip(*found, strict=True)))

    def _learn(
        self,
        effects: dict[str, Floats],
        centres: Floats,
        level: int,
        visits: Floats,
        slopes: list[Floats],
        rule: Rule,
    ) -> None:
        (gradient, curvature), before = slopes, effects[self._key]
        effects[self._key] = q = rule.improved(
            self._key, self._own, before, gradient[:, 0].T, curvature[:, 0].T
        )
        if not rule.responding:
            gradient = gradient - curvature * self._own.offsets(q - before).T[:, None]
        super()._learn(effects, centres, level, visits, [gradient, curvature], rule)
