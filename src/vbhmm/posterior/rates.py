"""A chain in continuous time as users see it: by its rates, in the data's own units of time."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtri

from vbhmm.common.arrays import Floats
from vbhmm.dynamics.base import Tails
from vbhmm.dynamics.entries import TRANSITION, ByName
from vbhmm.dynamics.groups import Groups
from vbhmm.dynamics.rates import RATE, Timing
from vbhmm.inference.exponentials import Exponentials

if TYPE_CHECKING:
    from pandas import DataFrame

HAZARD_RATIOS = ["hazard_ratio", "hazard_ratio_lower", "hazard_ratio_upper"]


def rate_matrix(at_a_tick: Floats, timing: Timing) -> Floats:
    """Turn the probabilities of one tick into rates. Each row sums to zero."""
    rates = timing.ticks_in_a_unit * at_a_tick * (1 - np.eye(len(at_a_tick)))
    return rates - np.diag(rates.sum(axis=1))


def after_times(rates: Floats, times: Floats) -> Floats:
    """Return the probabilities of going from each state to each other, as (times, S, S)."""
    return Exponentials(rates[None], np.zeros(len(times), np.intp), times).values


def as_rates(rows: "DataFrame", timing: Timing | None) -> "DataFrame":
    """In a table of estimates, put the rates in the place of the probabilities of a tick."""
    if timing is None:
        return rows
    is_move = (rows["parameter"] == TRANSITION).to_numpy()
    is_stay = is_move & (rows["state"].astype(float) == rows["outcome"].where(is_move)).to_numpy()
    numbers = [name for name in rows if name.endswith(("mean", "lower", "upper", "difference"))]
    rows.loc[is_move, numbers] *= timing.ticks_in_a_unit
    rows.loc[is_move, "parameter"] = RATE
    return rows[~is_stay].reset_index(drop=True)


def with_hazard_ratios(
    rows: "DataFrame", groups: Groups, q: Floats, inflation: ByName | None, tails: Tails
) -> "DataFrame":
    """Add each group's rate over the first group's. A ratio of gammas has an F distribution."""
    entries, posterior = groups.entries, groups.posterior(q)
    shapes = groups.gamma_shapes(q, inflation)
    shapes, means = (
        entries.as_tables(each, groups.n_states, 1.0)[TRANSITION]
        for each in (shapes, posterior / entries.totals(posterior))
    )
    found = np.full((len(rows), 3), np.nan)
    for number, row in enumerate(rows.itertuples()):
        if row.parameter == RATE and (group := groups.groups.index(row.group)):
            at = [group, 0], row.state, row.outcome
            ends = fdtri(*(2 * shapes[at]), np.array(tails))
            found[number] = np.divide(*means[at]) * np.append(1.0, ends)
    return rows.assign(**dict(zip(HAZARD_RATIOS, found.T, strict=True)))
