"""By how much VB understates each parameter's variance, from its linear response.

Tilt the prior by exp(t·g), for a function g of the parameters. The true posterior mean of g then
moves by t times its true variance. VB's means are good even where its variances are not, so the
move of VB's mean estimates that variance (Giordano, Broderick and Jordan, "Linear Response
Methods for Accurate Covariance Estimates from Mean Field Variational Bayes").

For g = δᵀη the tilt adds t·δ to the counts u, and the fixed point u = t·δ + N(u) moves by
(I − J)⁻¹ t·δ, where J = ∂N/∂u. With V = ∂⟨η⟩/∂u, the variance is δᵀV(I − J)⁻¹δ in place of δᵀVδ.
Differences of the E-step give J, so that clusters, groups and known states need nothing more.
They are taken in each state's own units, as states may differ in width by orders of magnitude.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats, Ints, normalise
from vbhmm.common.errors import InputError
from vbhmm.common.intervals import the_rest
from vbhmm.inference.layout import Counts
from vbhmm.inference.memory import batches
from vbhmm.posterior.parameters import Parameters
from vbhmm.search.mixtures.objective import Cluster, Mixture, MixtureObjective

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
_UNBOUNDED = 1e12  # an inflation that leaves nothing of any counts
Tick = Callable[[int, int], None]  # is told of so many more passes, out of so many


class TooLarge(InputError):
    """The model has more parameters than a correction may take."""


class OtherData(InputError):
    def __str__(self) -> str:
        return (
            "corrected intervals need the data of the fit, with its counts, groups and known states"
        )


def by_row(differs: np.ndarray, own: Counts, shared: Counts) -> Counts:
    return shared._replace(
        start=own.start if differs[0] else shared.start,
        transition=np.where(differs[1:, None], own.transition, shared.transition),
    )


def _log_odds(row: Floats) -> Floats:
    """For each entry of a Dirichlet, the δ that comes nearest to its log-odds."""
    tilts = -row / np.maximum(the_rest(row[None]).T, 1e-100)
    np.fill_diagonal(tilts, 1.0)
    return tilts


class Response:
    """`places` is a mixture with each statistic's place in the matrices, or 0 if it has none."""

    def __init__(
        self,
        objective: MixtureObjective,
        mixture: Mixture,
        parameters: Parameters,
        most: int,
        tick: Tick,
    ) -> None:
        self._objective, self._parameters, self._counts = (
            objective,
            parameters,
            objective.pack(mixture)[None],
        )
        each = objective.unpack(np.arange(1.0, objective.size + 1))
        self._in_vector = _emitted(each) - 1
        self._is_rare = self._rare_symbols()
        # A statistic that the groups share is moved in the first group's counts.
        joined = []
        for counts, differs in each.clusters:
            first = counts[0]._replace(emission=counts[0].emission * ~self._is_rare)
            joined.append(Cluster([by_row(differs, own, first) for own in counts], differs))
        firsts = np.append(0, objective.pack(each._replace(clusters=joined)).astype(int))
        firsts, place = np.unique(firsts, return_inverse=True)
        self._firsts, self._place = firsts[1:] - 1, place[1:]
        if len(self._firsts) > most:
            raise TooLarge(
                f"a correction takes up to {most:,} parameters, not {len(self._firsts):,}"
            )
        self.places = objective.unpack(self._place.astype(float))
        self._edges = parameters.emissions.edges[1:-1]
        self.of_channels = np.split(_emitted(self.places), self._edges, axis=1)

        self._point = objective.evaluate(self._counts)
        n_passes = len(self._firsts) + _COLOURS * len(self._in_vector) * int(self._is_rare.any())
        self._tick = lambda done: tick(done, n_passes)
        self._own, self._true = (np.pad(each, (1, 0)) for each in self._variances())

    def _rare_symbols(self) -> Flags:
        """For each column of the emissions."""
        posterior, is_symbol = self._parameters.posterior, self._parameters.emissions.is_symbol
        excess = np.count_nonzero(posterior.flat()) - _JOINTLY
        seen = np.where(
            is_symbol, (posterior.emission - self._parameters.prior.emission).sum(0), np.inf
        )
        rank = np.argsort(np.argsort(seen, kind="stable"))
        return is_symbol & (rank < excess / len(posterior.start))

    def _variances(self) -> tuple[Floats, Floats]:
        """V, and V(I − J)⁻¹."""
        from scipy.linalg import solve_triangular  # slow to import

        objective, counts, firsts, parameters = (
            self._objective,
            self._counts,
            self._firsts,
            self._parameters,
        )
        units, offset = self._units(parameters, len(firsts))
        to_own, natural = partial(solve_triangular, units, lower=True), objective.natural(counts)
        share = np.clip(_STEP_FOR_ROUNDING * np.sqrt(offset), _STEP, _LONGEST_STEP)
        rounding = np.clip(_ROUNDING * offset, _STEP, _LONGEST_STEP) - _STEP
        slack = _SAME_DATA[1] + rounding * objective.total_steps
        free_energy = self._point.free_energy[0] + parameters.price
        if not np.isclose(free_energy, parameters.free_energy, _SAME_DATA[0], slack):
            raise OtherData
        sizes = np.abs(to_own(counts[0, firsts]))
        steps = share * (sizes + np.sqrt(1 + sizes.max()))
        fisher, change = np.empty((2, len(firsts), len(firsts)))
        for batch in batches(len(firsts), max(objective.n_nodes, 4 * objective.size)):
            moved = np.repeat(counts, len(firsts[batch]), axis=0)
            moved[:, firsts] += steps[batch, None] * units.T[batch]
            fisher[batch] = (objective.natural(moved) - natural)[:, firsts] @ units
            gains = objective.evaluate(moved).expected - self._point.expected
            change[batch] = to_own(np.transpose([np.bincount(self._place, g)[1:] for g in gains])).T
            self._tick(len(gains))
        fisher, change = fisher / steps[:, None], change / steps[:, None]  # both are transposed
        return fisher, np.linalg.solve(np.eye(len(firsts)) - change, fisher)

    def of_emissions(self) -> list[Floats]:
        """(K, P) for each channel."""
        found = []
        parts = (
            np.split(each, self._edges, -1) for each in (self._is_rare, self._of_rare_symbols())
        )
        for (family, posterior, prior, _), places, is_rare, ratios in zip(
            self._parameters.components, self.of_channels, *parts, strict=True
        ):
            if not family.symbols:
                tilts = family.tilts(posterior - prior, prior)
                ratios = np.array(list(map(self.along, places, tilts)))
            for state, row in enumerate(posterior) if family.symbols else ():
                common = np.append(row[~is_rare], row[is_rare].sum())
                tilts = _log_odds(common)[:-1, :-1]
                ratios[state, ~is_rare] = self.along(places[state, ~is_rare], tilts)
            found.append(ratios)
        return found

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
            for state, gain in enumerate(gains):
                pooled = [each.pooled().emission for each in self._objective.unpack(gain).clusters]
                change[:, state] = (np.vstack(pooled)[:, columns] / (steps[state] + TINY)).T
            change *= (steps > 0).T[..., None]
            ratios[:, columns] = np.linalg.inv(np.eye(size) - change).diagonal(axis1=1, axis2=2).T
            self._tick(size)
        return _sensible(ratios)

    def _units(self, parameters: Parameters, size: int) -> tuple[Floats, float]:
        """From the states' own units to the statistics; and the largest (mean / sd)²."""
        units, offset = np.eye(size), 0.0
        for each, places in zip(parameters.components, self.of_channels, strict=True):
            if not each.family.symbols:
                blocks = each.family.own_units(each.statistics, each.prior)
                for at, own in zip(places - 1, blocks, strict=True):
                    units[np.ix_(at, at)] = own
                    offset = max(offset, (np.abs(own).max(axis=1) / own.diagonal()).max())
        return units, offset

    def covariance(self, places: Floats) -> Floats:
        """The true one of the ⟨η⟩ at these places."""
        return self._true[np.ix_(*[places.astype(int).ravel()] * 2)]

    def along(self, places: Floats, tilts: Floats) -> Floats:
        chosen = np.ix_(*[places.astype(int)] * 2)
        own, true = (np.vecdot(tilts @ each[chosen], tilts) for each in (self._own, self._true))
        return _sensible(np.divide(true, own, out=np.ones(len(own)), where=own > TINY))

    def of_rows(self, places: Floats, counts: Floats, prior: Floats) -> Floats:
        """For one Dirichlet row in each group, and then for their weighted mean."""
        pooled = _log_odds(prior + counts.sum(axis=0))
        is_shared = (places == places[0]).all()
        if is_shared:
            return np.tile(self.along(places[0], pooled), (len(places) + 1, 1))
        each = [self.along(at, _log_odds(prior + n)) for at, n in zip(places, counts, strict=True)]
        mean = np.hstack([share * pooled for share in normalise(counts.sum(axis=1) + TINY)])
        return np.array([*each, self.along(places.ravel(), mean)])


def _emitted(mixture: Mixture) -> Ints:
    return np.vstack([each.counts[0].emission for each in mixture.clusters]).astype(int)


def _sensible(ratios: Floats) -> Floats:
    """One is negative only off a minimum, as between twins, where the data decide nothing."""
    return np.where(ratios > 0, np.maximum(ratios, 1.0), _UNBOUNDED)
