"""What transition covariates do, as changes of log-odds."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.data.coding import inputs_of
from vbhmm.posterior.logits import Logits
from vbhmm.posterior.parameters import Inflation
from vbhmm.posterior.tables import Tails, table

if TYPE_CHECKING:
    from pandas import DataFrame

INTERCEPT = "intercept"
_COLUMNS = ["parameter", "state", "outcome", "against", "covariate", "term", "mean", "sd"]


def covariance_of(logits: Logits, inflation: Inflation | None) -> Floats:
    """Of each row's coefficients."""
    return (
        logits.covariance() if not inflation or inflation.of_logits is None else inflation.of_logits
    )


def table_of(logits: Logits, covariance: Floats, tails: Tails) -> "DataFrame":
    """Each move is compared with staying. If there is no staying, the first state serves."""
    terms, rows = [(None, INTERCEPT), *inputs_of(logits.design.covariates)], []
    scales = np.append(1, logits.design.scales)
    for row, allowed in enumerate(logits.prior.allowed):
        state, units = row - 1 if row else None, np.eye(len(allowed))
        against = row - 1 if row and allowed[row - 1] else int(allowed.argmax())
        for outcome in np.setdiff1d(np.flatnonzero(allowed), against).tolist():
            contrast = np.kron(units[outcome] - units[against], logits.design.about_zero())
            means = contrast @ logits.means[row].ravel() / scales
            deviations = np.sqrt(np.vecdot(contrast @ covariance[row], contrast)) / scales
            entry = "transition" if row else "start", state, outcome, against
            rows += [(*entry, *t, *own) for t, *own in zip(terms, means, deviations, strict=True)]
    found = table(rows, columns=_COLUMNS).astype({"state": "Int64", "mean": float, "sd": float})
    deviations, n_tests = found.pop("sd"), found.groupby("covariate").term.transform("size")
    lower, upper = (found["mean"] + ndtri(tail) * deviations for tail in tails)
    is_clear = found["mean"].abs() > -ndtri(tails[0] / n_tests) * deviations
    return found.assign(lower=lower, upper=upper, is_clear=is_clear)
