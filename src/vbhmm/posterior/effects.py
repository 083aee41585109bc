"""What transition covariates do, as changes of log-odds."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.data.coding import inputs_of
from vbhmm.dynamics.base import Tails
from vbhmm.dynamics.entries import TRANSITION
from vbhmm.dynamics.logits import Logits
from vbhmm.dynamics.rates import RATE, Timing
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.plain_odds import PlainOdds
from vbhmm.posterior.rates import HAZARD_RATIOS
from vbhmm.posterior.tables import table

if TYPE_CHECKING:
    from pandas import DataFrame

INTERCEPT = "intercept"
_COLUMNS = ["parameter", "state", "outcome", "against", "group", "covariate", "term", "mean", "sd"]


def coefficients(
    parameters: Parameters, inflation: Inflation | None
) -> tuple[Logits, Floats, Floats]:
    """Return the logits, the means of their coefficients, and the covariance of each one's."""
    logits, chain = parameters.dynamics, parameters.chain
    assert isinstance(logits, Logits)
    if parameters.form.n_stages:
        plain = PlainOdds(parameters)
        return plain.logits, plain.means, plain.covariance(inflation)
    covariance = logits.covariance(chain, inflation.chain if inflation else None)
    return logits, logits.split(chain)[1][:, :, 0], covariance


def table_of(parameters: Parameters, tails: Tails, inflation: Inflation | None) -> "DataFrame":
    logits, all_means, covariance = coefficients(parameters, inflation)
    terms, rows = [(None, INTERCEPT), *inputs_of(logits.design.covariates)], []
    scales, units = np.append(1, logits.design.scales), np.eye(all_means.shape[1])
    for logit in logits.layout.labels():
        group = None if logit.group is None else logits.groups[logit.group]
        for outcome in np.setdiff1d(logit.outcomes, logit.against).tolist():
            contrast = np.kron(units[outcome] - units[logit.against], logits.design.about_zero())
            means = contrast @ all_means[logit.number].ravel() / scales
            deviations = np.sqrt(np.vecdot(contrast @ covariance[logit.number], contrast)) / scales
            entry = logit.parameter, logit.state, outcome, logit.against, group
            rows += [(*entry, *t, *both) for t, *both in zip(terms, means, deviations, strict=True)]
    found = table(rows, columns=_COLUMNS).astype({"state": "Int64", "mean": float, "sd": float})
    found["group"] = table({"group": [row[4] for row in rows]}, dtype=object)  # None stays None
    found = found if logits.groups else found.drop(columns="group")
    deviations, n_tests = found.pop("sd"), found.groupby("covariate").term.transform("size")
    lower, upper = (found["mean"] + ndtri(tail) * deviations for tail in tails)
    is_clear = found["mean"].abs() > -ndtri(tails[0] / n_tests) * deviations
    found = found.assign(lower=lower, upper=upper, is_clear=is_clear)
    return _of_rates(found, logits.timing) if logits.timing else found


def _of_rates(rows: "DataFrame", timing: Timing) -> "DataFrame":
    """The odds of a move at a tick, against staying, are its rate."""
    is_move, values = rows["parameter"] == TRANSITION, ["mean", "lower", "upper"]
    is_effect = rows["covariate"].notna()
    rows.loc[is_move & ~is_effect, values] += np.log(timing.ticks_in_a_unit)
    rows.loc[is_move, "parameter"] = RATE
    rows[HAZARD_RATIOS] = np.exp(rows.loc[is_move & is_effect, values].clip(upper=700))
    return rows
