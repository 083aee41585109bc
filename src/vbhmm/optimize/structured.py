"""The free energy of a model whose states share effects. Its vector ends with their posterior."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from vbhmm.common.arrays import Floats, matvec
from vbhmm.common.signals import checkpoint
from vbhmm.dynamics.base import Dynamics, Weighed
from vbhmm.emissions.prior import EmissionPrior
from vbhmm.inference.e_step import Expected
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.objective import Fit, Objective, Points
from vbhmm.priors.conjugate import Unbounded
from vbhmm.structures import seating
from vbhmm.structures.autocorrelation import RESTART
from vbhmm.structures.shared import Given, Shared, Stepped
from vbhmm.structures.structure import SUBJECTS, Structure
from vbhmm.structures.terms import LEAST_LOG_VARIANCE, Effects, Rule

_ROOM = 1e6  # times the steps; an effect on counts makes their exposure differ from their number
_HIGHEST_LOG_VARIANCE, _FARTHEST = 5.0, 1e3
_SCALES = np.array([10.0, 1.0])[
    :, None, None
]  # of means and log-variances, so that both jump alike


class StructuredObjective(Objective):
    def __init__(
        self,
        trellis: Trellis,
        dynamics: Dynamics,
        emission_prior: EmissionPrior,
        structure: Structure,
        rule: Rule,
    ) -> None:
        super().__init__(trellis, dynamics, emission_prior)
        self.shared = Shared(
            structure, self.emissions, dynamics, trellis.data, emission_prior.known_as
        )
        self.rule, self.is_conjugate = rule, False
        self._of_states, self._n_of_states = self.conjugate, self.size
        self._with_effects(sum(each.size for each in self.shared.first.values()))

    def _with_effects(self, size: int, scale: float = 1.0) -> None:
        self.size = self._n_of_states + size
        self.conjugate = self._of_states.beside(Unbounded(size, scale)) if size else self._of_states

    def _packed(self, effects: Effects) -> Floats:
        """An effect that is lacking, or is for other subjects or states, begins at zero."""
        parts = [np.empty(0)]
        for key, first in self.shared.first.items():
            given, q = effects.get(key, first), first.copy()
            if given.shape[2] == q.shape[2] and (
                given.shape == q.shape or key not in self.shared.of_subjects
            ):
                q[:, : given.shape[1]] = given[:, : q.shape[1]]
            parts.append((q * _SCALES).ravel())
        return np.concatenate(parts)

    def _unpacked(self, vector: Floats) -> dict[str, Floats]:
        found, at = {}, self._n_of_states
        for key, first in self.shared.first.items():
            found[key] = q = vector[at : (at := at + first.size)].reshape(first.shape) / _SCALES
            reach = _HIGHEST_LOG_VARIANCE * 4 if key.startswith(RESTART) else _FARTHEST
            q[0], q[1] = (
                q[0].clip(-reach, reach),
                q[1].clip(LEAST_LOG_VARIANCE, _HIGHEST_LOG_VARIANCE),
            )
        return found

    def pack(self, start: Counts | Fit) -> Floats:
        return np.append(super().pack(start), self._packed(getattr(start, "effects", {})))

    def as_fit(self, vector: Floats, free_energy: float = np.inf, converged: bool = False) -> Fit:
        return replace(
            super().as_fit(vector, free_energy, converged), effects=self._unpacked(vector)
        )

    def given(self, vector: Floats, natural: Floats | None = None) -> tuple[Given, Weighed]:
        """Return the chain and the emissions at this one posterior."""
        if natural is None:
            natural = self.conjugate.mean_natural_and_kl(vector[None])[0][0]
        dynamics, emitting, cases = self.dynamics, self.emission_prior, self.trellis.cases
        chain = dynamics.weights(natural[None][self._chain], cases)
        prior, means = self._joined(dynamics.prior, emitting.prior), None
        if self.shared.moves or self.emissions.is_symbol.any():
            prior = self._chosen(vector)[0]
        if self.shared.moves:
            means = np.exp(
                dynamics.mean(vector[self._chain] + prior[self._chain] - dynamics.prior, cases)
            )
        emission = emitting.unpack(natural[self._emission], -np.inf)
        posterior = emitting.unpack(vector[self._emission] + prior[self._emission])
        return Given(chain.tables[0], means, emission, posterior), chain

    def stepped(self, fit: Fit) -> tuple[Stepped, Given, Effects]:
        """Return an E-step from this fit, and what it was taken at."""
        given, effects = self.given(vector := self.pack(fit))[0], self._unpacked(vector)
        return self.shared.step(effects, given, self.rule), given, effects

    def _step(self, vector: Floats, given: Given) -> tuple[Stepped, Floats]:
        found = self.shared.step(self._unpacked(vector), given, self.rule)
        return found, self._packed(found.effects)

    def _evaluate(self, counts: Floats) -> Points:
        counts = self.conjugate.feasible(counts, np.array([_ROOM * self.total_steps]))
        natural, free_energy = self.conjugate.mean_natural_and_kl(counts)
        expected = np.full(counts.shape, np.nan)
        for member, vector in enumerate(counts):
            checkpoint()
            # A wild jump may overflow, and then only fails.
            with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
                given, chain = self.given(vector, natural[member])
                found, effects = self._step(vector, given)
                free_energy[member] += np.sum(chain.divergence) - found.log_weight
                states = self._joined(chain.update(found.moves[None])[0], found.statistics)
                expected[member] = np.append(states, effects)
        is_lost = ~np.isfinite(free_energy + expected.sum(axis=1))
        free_energy[is_lost], expected[is_lost] = np.inf, counts[is_lost]
        if self._earlier:
            earlier, constant = self._earlier
            return Points(counts, free_energy + constant - natural @ earlier, expected + earlier)
        return Points(counts, free_energy, expected)

    def carrying(self, earlier: Floats, at: Floats, free_energy: float, n_steps: float) -> Self:
        earlier = earlier * (np.arange(self.size) < self._n_of_states)
        return super().carrying(earlier, at, free_energy, n_steps)

    def by_stratum(self, start: Fit) -> Expected:
        found = self.stepped(start)[0]
        return Expected(np.array(found.log_weight), found.moves, found.statistics[None])

    def reseated(self, fit: Fit) -> Fit:
        if not self.shared.of_subjects:
            return fit
        given, effects = self.given(vector := self.pack(fit))[0], self._unpacked(vector)
        precisions = self.rule.precisions or self.shared.precisions(effects)
        return replace(fit, effects=seating.seated(self.shared, effects, given, precisions))

    def responding(self, fit: Fit) -> tuple[Objective, Floats]:
        of_states, vector = super().responding(replace(fit, effects={}))
        other = _Responding(self, of_states, fit)
        return other, np.append(vector[: other._n_of_states], other.means)  # noqa: SLF001


class _Responding(StructuredObjective):
    """Its vector ends with the means of the effects that are not subjects', times the steps.

    Variances and spreads are held. Subjects follow at once, by their own linear response.
    """

    def __init__(self, fitted: StructuredObjective, of_states: Objective, fit: Fit) -> None:
        vars(self).update(vars(of_states))
        self._n_of_states = self.dynamics.size + self.emission_prior.size
        self._of_states = getattr(of_states, "_of_states", of_states.conjugate)
        self.shared, self._effects = fitted.shared, dict(fit.effects)
        self._at_the_fit = fitted.given(fitted.pack(fit))[0]
        self._precisions = fitted.rule.precisions or self.shared.precisions(fit.effects)
        n_steps, self._is_later = float(self.total_steps), fitted.rule.precisions is not None
        self.rule = Rule(self._precisions, responding=n_steps)
        self.keys = [] if self._is_later else responding_keys(fit.effects)
        self.means = self._means(fit.effects)
        self._with_effects(len(self.means), 1 / n_steps)
        if self._earlier:
            earlier, constant = self._earlier
            self._earlier = np.append(earlier[: self._n_of_states], 0 * self.means), constant
        self._kl = self.shared.kl(fit.effects, fitted.rule)

    def _means(self, effects: Effects) -> Floats:
        return np.hstack([[], *(effects[key][0].ravel() for key in self.keys)]) * self.total_steps

    @cached_property
    def _subjects(self) -> tuple[Floats, Floats]:
        """Their response, and where a step takes them at the fit itself."""
        given = self._effects, self._at_the_fit
        return seating.response(self.shared, *given, self._precisions), self._of_subjects(
            self.shared.step(*given, self.rule)
        )

    def _of_subjects(self, found: Stepped) -> Floats:
        return np.hstack([found.effects[key][0] for key in self.shared.of_subjects])

    def _step(self, vector: Floats, given: Given) -> tuple[Stepped, Floats]:
        effects, at = {key: copy(q) for key, q in self._effects.items()}, self._n_of_states
        for q in map(effects.__getitem__, self.keys):
            q[0] = vector[at : (at := at + q[0].size)].reshape(q[0].shape) / self.total_steps
        found = self.shared.step(effects, given, self.rule)
        if keys := self.shared.of_subjects:
            moved = matvec(self._subjects[0], self._of_subjects(found) - self._subjects[1])
            edges = np.cumsum([effects[key].shape[2] for key in keys])
            for key, change in zip(keys, np.split(moved, edges[:-1], axis=1), strict=True):
                effects[key][0] += change
            found = self.shared.step(effects, given, self.rule)
        log_weight = found.log_weight + self.shared.kl(effects, self.rule) - self._kl
        return found._replace(log_weight=log_weight), self._means(found.effects)


def responding_keys(effects: Effects) -> list[str]:
    """Name the effects whose coefficients get a corrected covariance, in its order."""
    return [key for key in sorted(effects) if not key.startswith((SUBJECTS, RESTART))]
