"""By how much VB understates each parameter's variance, from its linear response.

Tilt the prior by exp(t·g), for a function g of the parameters. The true posterior mean of g then
moves by t times its true variance. VB's means are good even where its variances are not, so the
move of VB's mean estimates that variance (Giordano, Broderick and Jordan, "Linear Response
Methods for Accurate Covariance Estimates from Mean Field Variational Bayes").

For g = δᵀη the tilt adds t·δ to the counts u, and the fixed point u = t·δ + N(u) moves by
(I − J)⁻¹ t·δ, where J = ∂N/∂u. With V = ∂⟨η⟩/∂u, the variance is δᵀV(I − J)⁻¹δ in place of δᵀVδ.
Differences of the E-step give J, so that no kind of chain needs anything more.
They are taken in each state's own units, as states may differ in width by orders of magnitude.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats
from vbhmm.common.errors import InputError
from vbhmm.inference.memory import batches
from vbhmm.optimize.objective import Objective
from vbhmm.optimize.structured import responding_keys
from vbhmm.posterior.covariates import shared_gaussians, to_zero
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.plain_odds import PlainOdds
from vbhmm.posterior.stays import true_variances
from vbhmm.priors.variances import Variances, log_odds, sensible
from vbhmm.structures.covariates import SHARED
from vbhmm.structures.terms import key_of

# Statistics whose responses to each other are all measured, at a pass over the data each. Beyond
# so many, the rarer symbols are taken one at a time, with only their own statistics responding.
_JOINTLY = 1000
_COLOURS = 32  # sets of those symbols; each set is moved at once, as they hardly affect each other
# A step is this share of a count, plus that of the root of the largest. The statistics of a narrow
# state far from the centre have fewer digits, and call for a longer one: the error of a difference
# is least if the step is about the root of the rounding.
_STEP, _STEP_FOR_ROUNDING, _LONGEST_STEP = 3e-7, 5e-8, 1e-2
_ROUNDING = 1e-13  # of F̄, for each step of the data and each unit of (mean / sd)²
_SAME_DATA = 1e-8, 0.01  # the relative and absolute gap in F̄ that rounding may leave
Tick = Callable[[int, int], None]  # is told of so many more passes, out of so many


class TooLarge(InputError):
    """The model has more parameters than a correction may take."""


class OtherData(InputError):
    def __str__(self) -> str:
        return (
            "corrected intervals need the data of the fit, with its counts, groups and known states"
        )


def by_response(objective: Objective, parameters: Parameters, most: int, tick: Tick) -> Inflation:
    """The prior stays as it was chosen: a tilt is too slight to change the choice."""
    response = _Response(*objective.responding(parameters.fit), parameters, most, tick)
    moves, cases = objective.by_stratum(parameters.fit).moves, objective.trellis.cases
    chain = parameters.dynamics.inflation(parameters.chain, response.variances, moves, cases)
    effects = response.variances.true[-1 - response.n_effects : -1, -1 - response.n_effects : -1]
    of_stays = true_variances(parameters, response.variances, moves, cases)
    found = Inflation(chain, response.of_emissions(), effects, of_stays, response.of_intercepts())
    if parameters.form.n_stages and parameters.form.design:
        return found._replace(odds=PlainOdds(parameters).inflation(response.variances))
    return found


class _Response:
    """The matrices have the chain's numbers, the emissions that are not rare, and any effects."""

    def __init__(
        self, objective: Objective, vector: Floats, parameters: Parameters, most: int, tick: Tick
    ) -> None:
        self._objective, self._parameters, self._counts = objective, parameters, vector[None]
        numbers = objective.dynamics.size + np.arange(float(objective.emission_prior.size))
        self.n_effects = objective.size - objective.dynamics.size - len(numbers)
        self._in_vector = objective.emission_prior.unpack(numbers, -1.0).astype(int)
        self._is_rare = self._rare_symbols()
        families = parameters.emissions.families
        is_held = self._is_rare | np.repeat(
            [f.has_many_channels for f in families], [f.width for f in families]
        )
        self._moved = np.setdiff1d(np.arange(objective.size), self._in_vector[:, is_held])
        if len(self._moved) > most:
            raise TooLarge(
                f"a correction takes up to {most:,} parameters, not {len(self._moved):,}"
            )
        in_matrices = np.full(objective.size + 1, -1)
        in_matrices[self._moved] = np.arange(len(self._moved))
        self._edges = parameters.emissions.edges[1:-1]
        self._of_families = np.split(in_matrices[self._in_vector], self._edges, axis=1)

        self._point = objective.evaluate(self._counts)
        n_passes = len(self._moved) + _COLOURS * len(self._in_vector) * int(self._is_rare.any())
        self._tick = lambda done: tick(done, n_passes)
        self.variances = Variances(*(np.pad(each, (0, 1)) for each in self._variances()))

    def _natural(self, counts: Floats) -> Floats:
        return self._objective.conjugate.mean_natural_and_kl(counts)[0][:, self._moved]

    def _rare_symbols(self) -> Flags:
        """For each column of the emissions."""
        posterior, is_symbol = self._parameters.posterior, self._parameters.emissions.is_symbol
        held = sum(
            c.posterior.size for c in self._parameters.components if c.family.has_many_channels
        )
        excess = np.count_nonzero(posterior.flat()) - held - _JOINTLY
        seen = np.where(
            is_symbol, (posterior.emission - self._parameters.prior.emission).sum(0), np.inf
        )
        rank = np.argsort(np.argsort(seen, kind="stable"))
        return is_symbol & (rank < excess / len(posterior.start))

    def _variances(self) -> tuple[Floats, Floats]:
        """V, and V(I − J)⁻¹."""
        from scipy.linalg import solve_triangular  # slow to import

        objective, counts, chosen = self._objective, self._counts, self._moved
        (units, offset), parameters = self._units(), self._parameters
        to_own, natural = partial(solve_triangular, units, lower=True), self._natural(counts)
        share = np.clip(_STEP_FOR_ROUNDING * np.sqrt(offset), _STEP, _LONGEST_STEP)
        rounding = np.clip(_ROUNDING * offset, _STEP, _LONGEST_STEP) - _STEP
        slack = _SAME_DATA[1] + rounding * objective.total_steps
        free_energy = self._point.free_energy[0] + parameters.price
        if not np.isclose(free_energy, parameters.free_energy, _SAME_DATA[0], slack):
            raise OtherData
        sizes = np.abs(to_own(counts[0, chosen]))
        steps = share * (sizes + np.sqrt(1 + sizes.max()))
        fisher, change = np.empty((2, len(chosen), len(chosen)))
        for batch in batches(len(chosen), max(objective.n_nodes, 4 * objective.size)):
            moved = np.repeat(counts, len(chosen[batch]), axis=0)
            moved[:, chosen] += steps[batch, None] * units.T[batch]
            fisher[batch] = (self._natural(moved) - natural) @ units
            gains = objective.evaluate(moved).expected - self._point.expected
            change[batch] = to_own(gains[:, chosen].T).T
            self._tick(len(gains))
        fisher, change = fisher / steps[:, None], change / steps[:, None]  # both are transposed
        return fisher, np.linalg.solve(np.eye(len(chosen)) - change, fisher)

    def of_emissions(self) -> list[Floats]:
        """(K, P) for each channel."""
        found = []
        parts = (
            np.split(each, self._edges, -1) for each in (self._is_rare, self._of_rare_symbols())
        )
        for component, entries, is_rare, ratios in zip(
            self._parameters.components, self._of_families, *parts, strict=True
        ):
            if component.family.has_many_channels:
                ratios = np.ones(component.fixed.shape)
            elif not component.family.symbols:
                ratios = np.array(list(map(self.variances.along, entries, component.tilts())))
            for state, row in enumerate(component.posterior) if component.family.symbols else ():
                common = np.append(row[~is_rare], row[is_rare].sum())
                tilts = log_odds(common)[:-1, :-1]
                ratios[state, ~is_rare] = self.variances.along(entries[state, ~is_rare], tilts)
            found.append(ratios)
        return found

    def of_intercepts(self) -> Floats:
        parameters, true = self._parameters, self.variances.true
        keys, names = responding_keys(parameters.effects), shared_gaussians(parameters)
        if not (names and self.n_effects):
            return np.empty((0, 0))
        sizes = [parameters.effects[key][0].size for key in keys]
        firsts = len(self._moved) - self.n_effects + np.cumsum([0, *sizes])
        found, shift = np.zeros((len(names), parameters.dynamics.n_states)), to_zero(parameters)
        for component, entries in zip(parameters.components, self._of_families, strict=True):
            own = [each.name for each in component.family.marginals if each.name in names]
            for name in () if component.family.has_many_channels else own:
                tilts = component.tilts()[:, component.family.slice_of(name).start or 0]
                effects = firsts[keys.index(key_of(SHARED, name))] + np.arange(len(shift))
                for state, (at, tilt) in enumerate(zip(entries, tilts, strict=True)):
                    both = np.zeros((2, len(true)))
                    both[0, at], both[1, effects] = tilt, shift
                    (one, across), (_, other) = both @ true @ both.T
                    found[names.index(name), state] = across / np.sqrt(abs(one * other) + TINY)
        return found.clip(-1, 1)

    def _of_rare_symbols(self) -> Floats:
        """(K, W). For a rare symbol V is diagonal, so the ratios are the diagonal of (I − J)⁻¹."""
        posterior = self._parameters.posterior.emission
        size, ratios, rare = len(posterior), np.ones(posterior.shape), np.flatnonzero(self._is_rare)
        for columns in (rare[colour::_COLOURS] for colour in range(min(_COLOURS, len(rare)))):
            at, steps = self._in_vector[:, columns], 10 * _STEP * posterior[:, columns]
            moved, change = (
                np.repeat(self._counts, size, axis=0),
                np.empty((len(columns), size, size)),
            )
            np.add.at(moved, (np.arange(size)[:, None], at), steps)  # a forbidden entry's is 0
            gains = self._objective.evaluate(moved).expected - self._point.expected
            for state, gain in enumerate(self._objective.unpack(gains).emission):
                change[:, state] = (gain[:, columns] / (steps[state] + TINY)).T
            change *= (steps > 0).T[..., None]
            ratios[:, columns] = np.linalg.inv(np.eye(size) - change).diagonal(axis1=1, axis2=2).T
            self._tick(size)
        return sensible(ratios)

    def _units(self) -> tuple[Floats, float]:
        """From the states' own units to the statistics; and the largest (mean / sd)²."""
        units, offset = np.eye(len(self._moved)), 0.0
        for each, entries in zip(self._parameters.components, self._of_families, strict=True):
            if not each.family.has_many_channels and not each.family.symbols:
                for at, own in zip(entries, each.own_units(), strict=True):
                    units[np.ix_(at, at)] = own
                    offset = max(offset, (np.abs(own).max(axis=1) / own.diagonal()).max())
        return units, offset
