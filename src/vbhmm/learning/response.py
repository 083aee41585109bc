"""By how much VB understates each parameter's variance, from its linear response.

Tilt the prior by exp(t·g), for a function g of the parameters. The true posterior mean of g then
moves by t times its true variance. VB's means are good even where its variances are not, so the
move of VB's mean estimates that variance (Giordano, Broderick and Jordan, "Linear Response
Methods for Accurate Covariance Estimates from Mean Field Variational Bayes").

For g = δᵀη the tilt adds t·δ to the counts u, and the fixed point u = t·δ + N(u) moves by
(I − J)⁻¹ t·δ, where J = ∂N/∂u. With V = ∂⟨η⟩/∂u, the variance is δᵀV(I − J)⁻¹δ in place of δᵀVδ.
Differences of the E-step give J, so that clusters, groups and known states need nothing more.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, normalise
from vbhmm.common.errors import InputError
from vbhmm.common.intervals import the_rest
from vbhmm.data.labels import group_numbers, labelled
from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts
from vbhmm.inference.memory import batches
from vbhmm.learning.mixtures.landscape import Landscape
from vbhmm.learning.mixtures.objective import SHARE_PRIOR, Cluster, Mixture, MixtureObjective
from vbhmm.learning.mixtures.strategy import Population
from vbhmm.learning.objective import Objective
from vbhmm.learning.priors import Priors
from vbhmm.learning.result import Result
from vbhmm.learning.search import moves

MAX_PARAMETERS = 3000  # each costs a pass over the data, and the matrices 72 MB each
_STEP = 3e-7  # of a count, plus that of the root of the largest
_SAME_DATA = 1e-8, 0.01  # the relative and absolute gap in F̄ that rounding may leave
_UNBOUNDED = 1e12  # an inflation that leaves nothing of any counts
Tick = Callable[[int, int], None]  # is told of so many more passes, out of so many


class Inflation(NamedTuple):
    """The true variances over VB's. The first three have each group's, and last the pooled."""

    shares: Floats
    start: Floats
    transition: Floats
    emission: list[Floats]  # (K, P) for each channel


def inflation(
    result: Result,
    priors: Priors,
    data: Sequences,
    known: Ints | None,
    tick: Tick = lambda done, total: None,
) -> Inflation:
    """`data` must be those of the fit, coded by its model."""
    labels = result.division.groups if result.division else ()
    if labels and not data.groups:
        raise InputError("the model has groups, so pass them too")
    groups = group_numbers(data.groups, data, labels)[0] if labels else np.zeros(len(data), int)
    population = Population(
        data if known is None else labelled(data, known), groups, len(labels) or 1
    )
    if not population.sizes.all():
        raise _other_data()
    constraints = priors.constraints()._replace(obeys_known_states=known is not None)
    landscape = Landscape(population.apart, priors, partial(Objective, constraints=constraints))
    mixture = _as_mixture(result, priors, population.sizes)
    response = _Response(landscape.objective(mixture), mixture, result.free_energy, tick)

    size, n_groups = len(result.posterior.start), population.n_groups
    start, transition = np.ones((n_groups + 1, size)), np.ones((n_groups + 1, size, size))
    emission_places = []
    for cluster, (places, own) in enumerate(
        zip(response.places.clusters, mixture.clusters, strict=True)
    ):
        states, prior = np.flatnonzero(result.cluster_of_state == cluster), priors.of_size(own.size)
        where, counts = (Counts(*map(np.array, zip(*c.counts, strict=True))) for c in (places, own))
        start[:, states] = response.of_rows(where.start, counts.start, prior.start)
        for row, state in enumerate(states):
            transition[:, state, states] = response.of_rows(
                where.transition[:, row], counts.transition[:, row], prior.transition[row]
            )
        emission_places += list(where.emission[0])
    emission, first = [], 0
    for channel, posterior in result.channels():
        columns = slice(first, first := first + channel.width)
        tilts = map(_log_odds, posterior) if channel.alphabet else channel.tilts(posterior)
        pairs = zip(emission_places, tilts, strict=True)
        emission.append(np.array([response.along(at[columns], tilt) for at, tilt in pairs]))
    prior_shares = np.full(len(mixture.clusters), SHARE_PRIOR)
    shares = response.of_rows(response.places.shares, mixture.shares, prior_shares)
    return Inflation(shares, start, transition, emission)


def _other_data() -> InputError:
    return InputError(
        "corrected intervals need the data of the fit, with its counts, groups and known states"
    )


def _as_mixture(result: Result, priors: Priors, sizes: Floats) -> Mixture:
    """Only the sum of a shared row's counts matters, so the groups get equal parts."""
    division, clusters = result.division, []
    differing = division.differing if division else []
    for cluster in range(result.cluster_of_state.max() + 1):
        states = np.flatnonzero(result.cluster_of_state == cluster)
        rows = [("start", cluster), *(("transition", state) for state in states.tolist())]
        differs, prior = np.array([row in differing for row in rows]), priors.of_size(len(states))
        pooled = Counts(*map(np.subtract, moves.select(result.posterior, states), prior))
        counts = [pooled.times(1 / len(sizes))] * len(sizes)
        for group in range(len(sizes)) if division and differs.any() else ():
            assert division
            start = division.start[group, states] - prior.start
            transition = division.transition[group][np.ix_(states, states)] - prior.transition
            counts[group] = _where(
                differs, Counts(start, transition, pooled.emission), counts[group]
            )
        clusters.append(Cluster(counts, differs))
    return Mixture(division.shares - SHARE_PRIOR if division else sizes[:, None], clusters)


def _where(differs: np.ndarray, own: Counts, shared: Counts) -> Counts:
    return shared._replace(
        start=own.start if differs[0] else shared.start,
        transition=np.where(differs[1:, None], own.transition, shared.transition),
    )


def _log_odds(row: Floats) -> Floats:
    """For each entry of a Dirichlet, the δ that comes nearest to its log-odds."""
    tilts = -row / np.maximum(the_rest(row[None]).T, 1e-100)
    np.fill_diagonal(tilts, 1.0)
    return tilts


class _Response:
    """`places` is a mixture with each statistic's place in the matrices, or 0 if it has none."""

    def __init__(
        self, objective: MixtureObjective, mixture: Mixture, free_energy: float, tick: Tick
    ) -> None:
        each = objective.unpack(np.arange(1.0, objective.size + 1))
        joined = [
            Cluster([_where(c.differs, own, c.counts[0]) for own in c.counts], c.differs)
            for c in each.clusters
        ]
        firsts = objective.pack(Mixture(each.shares, joined)).astype(int) - 1
        firsts, place = np.unique(firsts, return_inverse=True)
        if len(firsts) > MAX_PARAMETERS:
            raise InputError(
                f"a correction takes up to {MAX_PARAMETERS:,} parameters, not {len(firsts):,}"
            )
        self.places = objective.unpack(place.astype(float) + 1)

        counts = objective.pack(mixture)[None]
        point, natural = objective.evaluate(counts), objective.natural(counts)
        if not np.isclose(point.free_energy[0], free_energy, *_SAME_DATA):
            raise _other_data()
        steps = _STEP * (np.abs(counts[0, firsts]) + np.sqrt(1 + np.abs(counts).max()))
        fisher, change = np.empty((2, len(firsts), len(firsts)))
        for batch in batches(len(firsts), max(objective.n_nodes, 4 * objective.size)):
            moved = np.repeat(counts, len(firsts[batch]), axis=0)
            moved[np.arange(len(moved)), firsts[batch]] += steps[batch]
            fisher[batch] = (objective.natural(moved) - natural)[:, firsts]
            gains = objective.evaluate(moved).expected - point.expected
            change[batch] = [np.bincount(place, gain) for gain in gains]
            tick(len(gains), len(firsts))
        fisher, change = fisher / steps[:, None], change / steps[:, None]  # both are transposed
        self._own = np.pad(fisher, (1, 0))
        self._true = np.pad(np.linalg.solve(np.eye(len(firsts)) - change, fisher), (1, 0))

    def along(self, places: Floats, tilts: Floats) -> Floats:
        chosen = np.ix_(*[places.astype(int)] * 2)
        own, true = (np.vecdot(tilts @ each[chosen], tilts) for each in (self._own, self._true))
        ratio = np.divide(true, own, out=np.ones(len(own)), where=own > TINY)
        # Negative only off a minimum, as between twins, where the data decide nothing.
        return np.where(ratio > 0, np.maximum(ratio, 1.0), _UNBOUNDED)

    def of_rows(self, places: Floats, counts: Floats, prior: Floats) -> Floats:
        """For one Dirichlet row in each group, and then for their weighted mean."""
        pooled = _log_odds(prior + counts.sum(axis=0))
        is_shared = (places == places[0]).all()
        if is_shared:
            return np.tile(self.along(places[0], pooled), (len(places) + 1, 1))
        each = [self.along(at, _log_odds(prior + n)) for at, n in zip(places, counts, strict=True)]
        mean = np.hstack([share * pooled for share in normalise(counts.sum(axis=1) + TINY)])
        return np.array([*each, self.along(places.ravel(), mean)])
