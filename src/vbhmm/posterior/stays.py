"""A chain whose states are lines of stages, as users see it: by its states and their stays."""

import numpy as np

from vbhmm.common.arrays import TINY, Floats, log
from vbhmm.dynamics.durations import stay_moments
from vbhmm.dynamics.entries import START, TRANSITION, ByName
from vbhmm.dynamics.form import rows_of
from vbhmm.dynamics.rows import Rows
from vbhmm.emissions.fixed import by_cluster
from vbhmm.inference.cases import ONE_CASE
from vbhmm.optimize.priors import chain_prior
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.priors.variances import Variances

_NUDGE = 1e-5  # of a log-probability


def sub_state_table(parameters: Parameters) -> Floats:
    """Return the probabilities of the start and the moves, for all groups together."""
    rows, counts = rows_of(parameters.dynamics, parameters.chain)
    return np.exp(rows.mean(counts, ONE_CASE)[0])


def true_variances(parameters: Parameters, variances: Variances) -> Floats:
    """Return those of the logarithms of `stay_moments`, by the delta method.

    It is empty where the stays differ between groups or with covariates.
    """
    rows = parameters.dynamics
    if not (parameters.form.n_stages and isinstance(rows, Rows) and rows.size == len(rows.entries)):
        return np.empty((0, 0))

    def logs(values: Floats) -> Floats:
        table = rows.wiring.probabilities(values / rows.entries.totals(values))
        return np.nan_to_num(log(stay_moments(table, rows.state_of)), posinf=0.0)

    posterior = rows.posterior(parameters.chain)[-1]
    here, nudged = logs(posterior), posterior * (1 + _NUDGE * np.eye(rows.size))
    # An entry that is never used is known to be tiny, however uncertain its logarithm is.
    slopes = np.stack([logs(each) - here for each in nudged], axis=-1) / _NUDGE * (posterior > 1)
    return np.maximum(np.vecdot(slopes @ variances.true[: rows.size, : rows.size], slopes), 0.0)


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
