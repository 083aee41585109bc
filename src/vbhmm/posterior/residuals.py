"""Pseudo-residuals: where each value lies in its forecast from the steps before it."""

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import Family
from vbhmm.posterior.predictor import Predictor

_RAREST = 1e-300  # so that the wildest value has a finite residual, of 37
_STRAY = 0.01  # a state emits one value if at most so much of it lies outside that value's cell


def residuals(
    predictor: Predictor, data: Sequences, rng: np.random.Generator, spreads_ties: bool = False
) -> dict[str, Floats]:
    """Return them for each channel of numbers, with NaN for a gap and where a lag is not known.

    With `spreads_ties`, a value that a state emits every time has a probability of its own too.
    """
    hmm, data = predictor.hmm, data.replace(known=None)
    if all(each.symbols for each in hmm.emissions.families):
        raise InputError("residuals need a channel of numbers, and this model has only symbols")
    parts = zip(hmm.emissions.marginals, data.columns, strict=True)
    numeric = [(family, column) for family, column in parts if not family.symbols]
    found = {family.name: rng.random(data.n_steps) for family, _ in numeric}
    cells = {
        f.name: _half_cells(c.values)
        for f, c in numeric
        if spreads_ties and not np.all(f.has_mass(c))
    }
    for steps, states, parameters_of, _ in predictor.expectations(data):
        for family, column in numeric:
            values, result = column.take(steps), found[family.name][steps]
            parameters, has_mass = parameters_of(family), family.has_mass(values)
            tails = family.tails(parameters, values)
            if family.name in cells:
                outside = _outside(family, parameters, values, cells[family.name][steps])
                is_tied = outside[0] + outside[1] < _STRAY
                tails = (
                    np.where(is_tied, outside[0], tails[0]),
                    np.where(is_tied, outside[1], tails[1]),
                )
                has_mass = np.logical_or(has_mass, is_tied.any(axis=0))
            chances = hmm.records.given(family.name, states)
            below, above = (np.vecdot(chances, tail.T) for tail in tails)
            # A value with a probability of its own gets a random place within that.
            mass = np.maximum(1 - below - above, 0.0) * has_mass
            below, above = below + result * mass, above + (1 - result) * mass
            size = -ndtri(np.clip(np.minimum(below, above), _RAREST, 0.5))
            result[:] = np.where(values.is_gap, np.nan, np.copysign(size, below - above))
    return found


def _half_cells(values: Floats) -> Floats:
    """Return half the distance from each value to the nearest other one."""
    distinct, rank = np.unique(values, return_inverse=True)
    gaps = np.diff(distinct, prepend=np.nan, append=np.nan)
    nearest = np.fmin(gaps[:-1], gaps[1:])[rank]
    return np.where(np.isnan(nearest), 1 + np.abs(values), nearest) / 2  # a constant has no other


def _outside(
    family: Family, parameters: Floats, column: Column, half_widths: Floats
) -> tuple[Floats, Floats]:
    """Return each state's probabilities below and above an interval around each value."""

    def tails(ends: Floats) -> tuple[Floats, Floats]:
        ends = np.where(family.support.holds(ends), ends, column.values / 2)
        return family.tails(parameters, column._replace(values=ends))

    return tails(column.values - half_widths)[0], tails(column.values + half_widths)[1]
