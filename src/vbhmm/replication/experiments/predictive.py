"""Two ways to predict that the study of priors compares with exact Bayes."""

from itertools import product

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import Descent, finish
from vbhmm.optimize.priors import Priors
from vbhmm.optimize.steps import extrapolated_step
from vbhmm.replication.experiments.lockstep import PausingObjective
from vbhmm.search import edits

_WEIGHT = 1e4  # the priors then weigh a ten-thousandth of one observation
_ML_TOLERANCE = 1e-3  # nats, as for a VB fit
_FINAL_STEPS = 100
_ZERO_COUNT = 1e-3  # ten times what the priors leave in an entry that EM would empty


def averaged_probabilities(posterior: Counts, length: int) -> Floats:
    """p(pattern) averaged over a Dirichlet posterior, exactly, for every pattern in order.

    Along a hidden path the average is a Pólya urn: each use of an entry adds one to its weight.
    """
    n_states, n_symbols = posterior.emission.shape
    paths = np.array(
        [path for path in product(range(n_states), repeat=length) if posterior.start[path[0]]]
    )
    patterns = np.array(list(product(range(n_symbols), repeat=length)))
    weight = posterior.start[paths[:, 0]] / posterior.start.sum()
    weight = weight * _urn(posterior.transition, paths[:, :-1], paths[:, 1:])
    return weight @ _urn(posterior.emission, paths[:, None, :], patterns[None, :, :])


def _urn(parameters: Floats, rows: np.ndarray, entries: np.ndarray) -> Floats:
    probability, totals = np.ones(()), parameters.sum(axis=1)
    for step in range(rows.shape[-1]):
        row, entry = rows[..., step], entries[..., step]
        same_row = rows[..., :step] == row[..., None]
        same_entry = same_row & (entries[..., :step] == entry[..., None])
        probability = (
            probability
            * (parameters[row, entry] + same_entry.sum(-1))
            / (totals[row] + same_row.sum(-1))
        )
    return probability


def maximum_likelihood(
    trellis: Trellis, priors: Priors, largest: int, rng: np.random.Generator
) -> list[Counts]:
    """Expected counts at the best maximum found for each size, from splits and random starts.

    VB on data counted ten thousand times over is EM: the priors no longer matter. A count that
    is on its way to zero is set to zero.
    """
    fits: list[Counts] = []
    emissions, kinds = priors.emissions, [*map(priors.topology.split_kind, ("emission", "context"))]
    for size in range(1, largest + 1):
        objective = PausingObjective.plain(trellis, emissions, priors.of_size(size))
        objective = objective.with_counts(trellis.counts * _WEIGHT)
        starts = [objective.prior]
        if fits:
            smaller, frequencies = fits[-1].times(_WEIGHT), fits[0].emission[0] * _WEIGHT
            starts = [
                edits.split(emissions, smaller, state, kind, 1.0, rng)
                for state in range(size - 1)
                for kind in kinds
            ]
            starts += [edits.random_counts(emissions, frequencies, size, rng) for _ in range(4)]
        packed = np.array([objective.pack(start) for start in starts])
        descent = Descent(objective, packed, extrapolated_step, _ML_TOLERANCE * _WEIGHT, patience=2)
        descent.advance(20)
        descent.running[np.argsort(descent.points.free_energy)[2:]] = False
        descent.advance(80)
        # EM crawls where states are alike, and at a large n stops many nats short.
        fit = finish(objective, descent.best().counts, _FINAL_STEPS, _ML_TOLERANCE * _WEIGHT)
        fits.append(fit.counts.times(1 / _WEIGHT))
    return [Counts(*(np.where(part < _ZERO_COUNT, 0.0, part) for part in fit)) for fit in fits]
