"""A chain whose states are lines of stages, as users see it: by its states and their stays."""

import numpy as np

from vbhmm.common.arrays import TINY, Floats, log, normalise
from vbhmm.dynamics.durations import stay_moments
from vbhmm.dynamics.entries import START, TRANSITION, ByName
from vbhmm.dynamics.form import rows_of
from vbhmm.dynamics.logits import Logits
from vbhmm.dynamics.rows import Rows
from vbhmm.emissions.fixed import by_cluster
from vbhmm.inference.cases import ONE_CASE, Cases
from vbhmm.optimize.priors import chain_prior
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.priors.variances import Variances

_NUDGE = 1e-5  # of a log-probability


def sub_state_table(parameters: Parameters) -> Floats:
    """Return the probabilities of the start and the moves, for all groups together."""
    rows, counts = rows_of(parameters.dynamics, parameters.chain)
    return np.exp(rows.mean(counts, ONE_CASE)[0])


def true_variances(
    parameters: Parameters, variances: Variances, moves: Floats, cases: Cases
) -> Floats:
    """Return those of the logarithms of `stay_moments`, by the delta method.

    Each group counts by its share of a state's steps, and covariates by their means in those steps.
    """
    if not parameters.form.n_stages:
        return np.empty((0, 0))
    rows, counts = rows_of(chain := parameters.dynamics, parameters.chain)
    entries, posterior = rows.entries, rows.posterior(counts)

    def logs(values: Floats) -> Floats:
        table = rows.wiring.probabilities(entries.probabilities(values))
        return np.nan_to_num(log(stay_moments(table, rows.state_of)), posinf=0.0)

    steps = normalise(rows.wiring.between_states(moves).sum(axis=1).T + TINY)  # (K, cases)
    slopes = np.zeros((2, rows.n_states, len(variances.true)))
    for group, copies in enumerate(rows.of_group):
        own = steps * (cases.groups == group) if rows.groups else steps
        values, at, inputs = posterior[group], copies[:, None], np.ones((len(entries), 1))
        if isinstance(chain, Logits):  # an entry's logarithm is then a sum of coefficients
            inputs = (normalise(own + TINY) @ cases.inputs)[entries.state]
            cells = chain.layout.cells(copies)
            means = chain.split(parameters.chain)[1][*cells, 0]
            values = np.exp(np.vecdot(means, inputs)) * entries.is_free + TINY
            width = chain.design.width
            at = np.ravel_multi_index(cells, chain.layout.shape)[:, None] * width + np.arange(width)
        here, nudged = logs(values), values * (1 + _NUDGE * np.eye(len(entries)))
        # An entry that is never used is known to be tiny, however uncertain its logarithm is.
        for entry in np.flatnonzero(posterior[group] > 1):
            slope = own.sum(axis=1) * (logs(nudged[entry]) - here) / _NUDGE
            slopes[..., at[entry]] += slope[..., None] * inputs[entry]
    return np.maximum(np.vecdot(slopes @ variances.true, slopes), 0.0)


def stays(parameters: Parameters, inflation: Inflation | None) -> tuple[Floats, Floats]:
    """Return the mean and the sd of each state's stays, and the variances of their logarithms.

    Those are at least what they would be if the stays had been seen.
    """
    moments = stay_moments(sub_state_table(parameters), parameters.dynamics.state_of)
    moves = parameters.fit.counts.transition
    n_stays = np.maximum(moves.sum(axis=1) - moves.diagonal(), 1.0)
    with np.errstate(invalid="ignore"):
        squares = np.nan_to_num((moments[1] / moments[0]) ** 2)
    seen = np.array([squares, (1 + 3 * squares) / 2]) / n_stays  # as for a gamma distribution
    return moments, np.maximum(
        seen, inflation.stays
    ) if inflation and inflation.stays.size else seen


def as_states(
    parameters: Parameters, inflation: Inflation | None
) -> tuple[Rows, Floats, ByName | None]:
    """Return the rows that the tables list, with their counts and their inflation."""
    rows, counts = rows_of(parameters.dynamics, parameters.chain)
    if not parameters.form.n_stages:
        return rows, counts, inflation and inflation.chain
    form, sizes = parameters.form._replace(n_stages=0, design=None), rows.sizes
    priors = map(chain_prior, parameters.prior.clusters(sizes), by_cluster(parameters.fixed, sizes))
    pooled = form.pooled(list(priors))
    differing = {
        (START if name == START else TRANSITION, index)
        for (name, index), differs in zip(rows.row_names, rows.differs, strict=True)
        if differs
    }
    plain, _ = rows_of(
        form.dynamics(pooled, np.array([row in differing for row in pooled.row_names])), counts
    )
    ratios, ((means, _), (variances, _)) = plain.no_inflation(), stays(parameters, inflation)
    moves = rows.counts(counts)
    n_stays = (moves[:, 1:] * (1 - np.eye(len(means)))).sum(axis=(0, 2))
    ratios[TRANSITION] *= np.maximum(variances * n_stays / (1 - 1 / means + TINY), 1.0)[:, None]
    if inflation:
        ratios[START] = inflation.chain[START]
    return plain, plain.starting_from(moves, ONE_CASE), ratios
