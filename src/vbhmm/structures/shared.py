"""All the effects that the states of a model share, at work on the steps of some data.

Every step has weights of its own here, so none is shared with another. An E-step is followed by
the effects' own step, and the states' statistics are taken at the new effects. So each part of
the posterior improves in turn.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, finite_or_zero, log
from vbhmm.data.coded import step_positions
from vbhmm.data.columns import GAUSSIAN, UNKNOWN, Column
from vbhmm.data.sequences import Sequences, only_gaps
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.form import rows_of
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Family
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.emissions.links import link_of
from vbhmm.inference.cases import ONE_CASE
from vbhmm.inference.forward_backward import by_outcome, expected_counts, log_weights
from vbhmm.inference.outcomes import Outcomes
from vbhmm.inference.passages import Passages
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights
from vbhmm.structures.autocorrelation import Histories, Lags, Noise
from vbhmm.structures.by_state import ByState
from vbhmm.structures.covariates import OWN, SHARED, Covariates
from vbhmm.structures.cycle import arrival_marks, in_phases, of_cycle
from vbhmm.structures.structure import BOTH, CYCLE, LEVELS, PACE, SUBJECTS, TREND, Structure
from vbhmm.structures.subjects import of_subjects, pace_marks
from vbhmm.structures.targets import Levels, Symbols, Target, Untouched
from vbhmm.structures.terms import Effects, Rule, Term, key_of, parts_of_key, spread_of
from vbhmm.structures.tilts import Tilts, Update, distinct
from vbhmm.structures.trend import of_trend

MOVES = ""  # the target in the keys of the chain's effects; plain symbols are `SYMBOLS`
SYMBOLS = "symbols"
MOST_SYMBOLS = 16  # in a channel whose levels have effects, as each symbol is a level
MOST_SUB_STATES = 256
_LOWEST = -150.0  # of a log-weight below a step's largest; the kernel then needs no logarithms
_NO_VISIT = 1e-30  # a wild value would show in a state that has only such a share of it
_SHORT = 32  # steps; numpy takes such sequences, so that they need no compiling
_ARRAYS = 12  # of the size of the visits, in an E-step


class Given(NamedTuple):
    """The rest of one posterior."""

    tables: Floats  # (T, 1 + S, S): the chain's ⟨log θ⟩
    means: Floats | None  # and its ⟨θ⟩, if effects act on it
    natural: Floats  # (K, W)
    posterior: Floats  # (K, W): the prior plus the statistics


class Stepped(NamedTuple):
    log_weight: float  # Σ seen · log Z, less the effects' KL term
    moves: Floats
    statistics: Floats
    effects: dict[str, Floats]
    visits: Floats  # (K, H, N)


def has_levels(family: Family, emissions: Emissions) -> bool:
    """Whether shared effects act on it. Lags would carry them on, and so take their place."""
    if family.symbols:
        return 1 < family.width <= MOST_SYMBOLS
    is_lagged = isinstance(family, LinearGaussian) and emissions.regressors.lags > 0
    return link_of(family) is not None and not is_lagged


def has_noise(family: Family) -> bool:
    link, has_inputs = link_of(family), isinstance(family, LinearGaussian) and bool(family.inputs)
    return link is not None and link.is_linear and not has_inputs


def of_states(effects: Effects, states: Ints, n_states: int) -> Effects:
    """Return them for a model that has these of the so many states, in this order."""
    found = dict(effects)
    for key, q in effects.items():
        if key == key_of(CYCLE, MOVES) or parts_of_key(key)[0] == OWN:
            found[key] = (
                q.reshape(*q.shape[:2], n_states, -1).take(states, axis=2).reshape(*q.shape[:2], -1)
            )
    return found


def as_gaps(like: Sequences, emissions: Emissions) -> Sequences:
    """Return these steps with the channels of these emissions, in which nothing is seen."""
    empty = (each.column(np.zeros(like.n_steps, np.intp)) for each in emissions.marginals)
    columns = tuple(each.with_gaps(np.ones(1, bool)) for each in empty)
    inputs = np.zeros((like.n_steps, len(emissions.regressors.labels)))
    gaps = like.replace(columns=columns, known=None, inputs=inputs)
    return (
        emissions.regressors.attached(gaps)
        if like.emission_covariates or not emissions.regressors.covariates
        else gaps
    )


def effects_of(
    structure: Structure, emissions: Emissions, dynamics: Dynamics
) -> dict[str, tuple[int, ...]]:
    """Return the shape of each effect that such a model has, for one subject."""
    if not structure.has_effects:
        return {}
    step, rows = (
        as_gaps(only_gaps(np.ones(1, int)), emissions),
        rows_of(dynamics, np.empty(dynamics.size))[0],
    )
    return {key: q.shape for key, q in Shared(structure, emissions, rows, step).first.items()}


def by_step(data: Sequences) -> Sequences:
    """Return the data with an outcome for each step, and with no known states."""
    found = data.replace(known=None)
    found.memo = {"outcomes": _BySteps(np.arange(data.n_steps), data.columns, data.inputs)}
    return found


def _as_they_are(moves: Floats, rule: Rule) -> tuple[Floats, dict[str, Floats]]:
    return moves, {}


class _BySteps(Outcomes):
    are_symbols = False


class Shared:
    """By default each sequence is a subject, and the clock gives the `readings`."""

    def __init__(
        self,
        structure: Structure,
        emissions: Emissions,
        dynamics: Dynamics,
        data: Sequences,
        known_as: Ints | None = None,
        owner: Ints | None = None,
        readings: Floats | None = None,
        is_needed: bool | None = None,
    ) -> None:
        self.structure, self.emissions, self.data = structure, emissions, data
        self.histories = Histories(dynamics.state_of, structure.autocorrelation)
        self.state_of, self.n_states = self.histories.state_of, dynamics.n_states
        self._firsts = dynamics.state_of.searchsorted(np.arange(self.n_states))
        self._of_chain, self._known_as = dynamics.state_of, known_as
        self.owner = np.repeat(np.arange(len(data)), data.lengths) if owner is None else owner
        self.counts = data.counts if owner is None else np.ones(owner.max() + 1)
        if readings is None and (structure.trend or structure.cycle):
            readings = structure.clock.readings(data)
        self.readings = np.zeros(data.n_steps) if readings is None else readings
        self.cases = dynamics.cases(data, is_needed)
        self.table_of, self._passages = self.cases.at_steps(data.lengths), self.cases.passages
        self.moves = self._of_moves()
        if self.moves and self._passages:  # the effects act on the ticks
            assert self.table_of is not None
            firsts, tilted = distinct(self.moves.case_of_step, self.table_of)
            parts = (each[self.table_of[firsts]] for each in self._passages[1:])
            self._passages = Passages(self.moves.case_of_step[firsts], *parts)
            self.table_of = tilted
        elif self.moves:
            self.table_of = self.moves.case_of_step
        n_tables = 1 if self.table_of is None else int(self.table_of.max()) + 1
        size = len(self.state_of)
        floats = _ARRAYS * size * (data.n_steps * len(data.columns) + n_tables * size / 2)
        checks.memory(8 * floats, f"the structure {structure.label}", "Use fewer states or steps")
        columns, self._covariates = emissions.by_family(data), None
        if structure.covariates:
            given = structure.inputs, structure.covariates, emissions.regressors.covariates
            self._covariates = Covariates(*given, data, is_needed)
        self.targets: list[Target] = list(map(self._target, emissions.families, columns))
        self.terms = {key: each for target in self.targets for key, each in target.terms.items()}
        for key, (term, marks) in self.moves.terms.items() if self.moves else ():
            self.terms[key] = term, len(marks)
        self.noisy = [t for t in self.targets if isinstance(t, Levels) and t.lags]

    # What acts on what.

    def _of_levels(self, steps: Ints | slice) -> dict[str, Term]:
        structure, readings, found = self.structure, self.readings[steps], {}
        if structure.subjects in (LEVELS, BOTH):
            found[SUBJECTS] = of_subjects(self.owner[steps], self.counts)
        if structure.trend:
            found[TREND] = of_trend(readings, structure.clock.span, structure.trend)
        if n_harmonics := structure.harmonics[0]:
            found[CYCLE] = of_cycle(readings, structure.cycle, n_harmonics)
        return found

    def _target(self, family: Family, column: Column) -> Target:
        terms = self._of_levels(slice(None)) if has_levels(family, self.emissions) else {}
        is_linked = family.marginals[0].name in self.structure.inputs.channels
        covariates, known = self._covariates if is_linked else None, np.zeros(1)
        if family.symbols:
            is_tilted = terms or (covariates and covariates.terms(slice(0)))
            return (
                self._of_symbols(family, column, covariates)
                if is_tilted
                else Untouched(family, column)
            )
        if covariates:
            terms |= covariates.terms(slice(None))
            known = covariates.log_exposure if family.support.is_whole else known
        link, lags = link_of(family), None
        if family.marginals[0].kind == GAUSSIAN:
            terms.pop(OWN, None)
        if link and OWN in terms:
            return ByState(link, column, terms, known, self.n_states)
        if self.structure.autocorrelation and has_noise(family):
            is_whole = ~np.isnan(column.values.reshape(len(column.values), -1)).any(axis=1)
            lags = Lags(is_whole, step_positions(self.data.lengths), self.histories)
        if link and (terms or lags or known.any()):
            found = Levels(link, column, terms, lags, known)
            if lags and self.structure.given_lags:
                found.is_scored &= lags.is_known[-1]
            return found
        return Untouched(family, column)

    def _of_symbols(self, family: Family, column: Column, covariates: Covariates | None) -> Symbols:
        """Covariates act on the odds against the first symbol."""
        names, size = self._of_levels(slice(0)).keys(), family.width
        firsts, cases = distinct(
            self.owner * (SUBJECTS in names),
            self.readings * bool(names - {SUBJECTS}),
            *(covariates.standard.T if covariates else ()),
        )
        marks = np.repeat(np.eye(size)[:, None], self.n_states, axis=1)
        own = (np.eye(self.n_states)[:, None, :, None] * marks[1:]).reshape(-1, *marks.shape[1:])
        terms = self._of_levels(firsts) | (covariates.terms(firsts, size - 1) if covariates else {})
        keyed = {
            key_of(name, family.name or SYMBOLS): (
                term,
                {SHARED: marks[1:], OWN: own}.get(name, marks),
            )
            for name, term in terms.items()
        }
        return Symbols(family, column, Tilts(keyed, 0 * firsts, cases))

    def _of_moves(self) -> Tilts | None:
        structure, n_harmonics = self.structure, self.structure.harmonics[1]
        if not (has_pace := structure.subjects in (PACE, BOTH)) and not n_harmonics:
            return None
        tables = 0 * self.owner if self.table_of is None else self.table_of
        tables = self._passages.case[tables] if self._passages else tables
        phases = in_phases(self.readings, structure.cycle) if n_harmonics else 0 * self.readings
        firsts, cases = distinct(tables, self.owner * has_pace, phases)
        terms = {}
        if has_pace:
            marks = pace_marks(len(self._of_chain))
            terms[key_of(SUBJECTS, MOVES)] = of_subjects(self.owner[firsts], self.counts), marks
        if n_harmonics:
            term = of_cycle(phases[firsts], structure.cycle, n_harmonics)
            terms[key_of(CYCLE, MOVES)] = term, arrival_marks(self._of_chain)
        return Tilts(terms, tables[firsts], cases)

    @cached_property
    def first(self) -> dict[str, Floats]:
        """The posterior of a start, in which the effects do nothing."""
        found = {key: term.first(n_levels) for key, (term, n_levels) in self.terms.items()}
        for target in self.noisy:
            for level in range(len(target.channels)):
                noise = Noise.first(self.structure.autocorrelation)
                found.update(zip(target.noise_keys(level), noise, strict=True))
        return found

    @property
    def of_subjects(self) -> list[str]:
        return [key for key, (term, _) in self.terms.items() if term.owner is not None]

    def precisions(self, effects: Effects) -> dict[str, float]:
        """Return ⟨1/σ²⟩ of each term."""
        terms = self.terms.items()
        return {key: np.divide(*spread_of(effects[key], term.counts)) for key, (term, _) in terms}

    # Passes.

    @cached_property
    def steps(self) -> Sequences:
        return by_step(self.data)

    @cached_property
    def _table_of(self) -> Ints | None:
        is_short = self.data.lengths.max() <= _SHORT
        return 0 * self.owner if self.table_of is None and not is_short else self.table_of

    @property
    def case_of_step(self) -> Ints:
        """The number of each step's table."""
        return 0 * self.owner if self._table_of is None else self._table_of

    def mean_tables(self, effects: Effects, given: Given, as_drawn: bool) -> Floats:
        """Return the tables of the steps, as `Cases.of_steps` does, from log-probabilities."""
        tables = given.tables
        if self.moves:
            tables = log(self.moves.probabilities(effects, np.exp(tables)))
        cases = self.cases._replace(passages=self._passages)
        return cases.of_steps(tables, self._of_chain, as_drawn)

    def without_noise(self) -> "Shared":
        other = copy(self)
        other.targets = [
            each.without_noise() if each in self.noisy else each for each in self.targets
        ]
        return other

    @cached_property
    def _trellis(self) -> Trellis:
        return Trellis(self.steps, False, ONE_CASE._replace(of_step=self._table_of))

    def weights(self, tables: Floats, emitted: list[Floats], lowest: float = -np.inf) -> Weights:
        """Join the chain's log-weights and those of each target, and obey any known states."""
        total = np.zeros((self.n_states, self.histories.size, self.data.n_steps + 1))
        for each in emitted:
            total[..., :-1] += each
        if (known := self.data.known) is not None and self._known_as is not None:
            is_other = (known != UNKNOWN) & (known != self._known_as[:, None, None])
            total[..., :-1] = np.where(is_other, -np.inf, total[..., :-1])
        floor = finite_or_zero(total.max(axis=(0, 1))) + lowest
        np.maximum(total, floor, out=total, where=total > -np.inf)
        emission = total[self._of_chain].reshape(1, len(self.state_of), -1)
        tables = self.histories.tables(tables)[None]
        if self._table_of is None:
            return Weights(tables[:, 0, 0], tables[:, 0, 1:], emission)
        return Weights.of_tables(tables, self._table_of, emission)

    def _weighed(self, effects: Effects, given: Given) -> tuple[Weights, list[Callable], Update]:
        """Also return each target's update, and that of the chain from the moves of the steps."""
        tables = given.tables[None]
        improved: Update = _as_they_are
        back: Callable[[Floats], Floats] = np.asarray
        if self.moves:
            assert given.means is not None
            tilted, improved = self.moves.weighed(effects, given.tables, given.means)
            tables = np.ascontiguousarray(tilted)[None]
        if self._passages:
            tables, back = self._passages.weighed(tables, self._of_chain)
        found = [
            target.weighed(effects, given.natural[:, at], given.posterior[:, at])
            for target, at in zip(self.targets, self.emissions.slices, strict=True)
        ]
        weights = self.weights(tables[0], [each.log_weights for each in found], _LOWEST)
        return (
            weights,
            [each.update for each in found],
            lambda moves, rule: improved(back(moves[None])[0], rule),
        )

    def log_weights(self, effects: Effects, given: Given) -> Floats:
        """Return log Z of each sequence."""
        return log_weights(self._trellis, self._weighed(effects, given)[0])[0]

    def kl(self, effects: Effects, rule: Rule) -> float:
        total = sum(rule.kl(key, term, effects[key]) for key, (term, _) in self.terms.items())
        if rule.precisions is None or rule.responding:
            total += sum(
                t.noise(effects, c).kl() for t in self.noisy for c in range(len(t.channels))
            )
        return total

    def step(self, effects: Effects, given: Given, rule: Rule) -> Stepped:
        weights, updates, update_moves = self._weighed(effects, given)
        total, counts = expected_counts(self._trellis, weights, self._trellis.counts, by_outcome)
        moves = self.histories.moves(
            counts.chain().reshape(-1, 1 + len(self.state_of), len(self.state_of))
        )
        moves, changed = update_moves(moves, rule)
        visits = counts.emission[0, :, : self.data.n_steps]
        visits = visits.reshape(len(self._of_chain), self.histories.size, -1)
        if len(visits) > self.n_states:
            visits = np.add.reduceat(visits, self._firsts, axis=0)
        visits, found, statistics = visits * (visits > _NO_VISIT), {**effects, **changed}, []
        for update in updates:
            own, changed = update(visits, rule)
            statistics.append(own)
            found |= changed
        log_weight = float(total[0]) - self.kl(effects, rule)
        return Stepped(log_weight, moves, np.hstack(statistics), found, visits)
