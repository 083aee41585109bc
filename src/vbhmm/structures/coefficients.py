"""A channel's effects of covariates as one table, whichever of them the states share."""

import numpy as np
from scipy.special import ndtr

from vbhmm.common.arrays import Floats
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.linear_gaussian import LinearGaussian
from vbhmm.structures.covariates import OWN, SHARED, have_mode
from vbhmm.structures.shared import SYMBOLS
from vbhmm.structures.structure import Structure
from vbhmm.structures.terms import FIRST_LOG_VARIANCE, Effects, key_of


def as_tables(
    structure: Structure, emissions: Emissions, effects: Effects, statistics: Floats, prior: Floats
) -> dict[str, Floats]:
    """Return the means and the log-variances in standard units, as (2, inputs, K, levels)."""
    regressors, scales, found = emissions.regressors, structure.inputs.scales, {}
    for channel in (m for m in emissions.marginals if m.name in structure.inputs.channels):
        n_levels = max(len(channel.symbols) - 1, 1)
        found[channel.name] = table = np.zeros((2, len(scales), len(statistics), n_levels))
        table[1] = FIRST_LOG_VARIANCE
        for mode in (OWN, SHARED):
            if (q := effects.get(key_of(mode, channel.name or SYMBOLS))) is not None:
                rows = have_mode(regressors.covariates, structure.covariates, mode)
                table[:, rows] = q.reshape(*q.shape[:2], -1, n_levels)
    for family, at in zip(emissions.families, emissions.slices, strict=True):
        if not isinstance(family, LinearGaussian) or family.marginals[0].name not in found:
            continue
        fitted, taken = (statistics[:, at], prior[:, at]), emissions.inputs_of(family)
        means, above = family.estimate(*fitted), family.quantile(*fitted, float(ndtr(1.0)))
        for normal in family.marginals:
            units = np.take(scales, taken)[:, None] / normal.scale
            mean, sd = (
                e[:, family.slice_of(normal.name)].T[1:-1] * units for e in (means, above - means)
            )
            found[normal.name][..., 0][:, taken] = mean, 2 * np.log(sd)
    return found


def pooled(table: Floats) -> Floats:
    """Return what the states' effects come to if they are shared, as (2, inputs, levels)."""
    precision = (weights := np.exp(-table[1])).sum(axis=1)
    return np.array([(weights * table[0]).sum(axis=1) / precision, -np.log(precision)])


def as_effects(structure: Structure, emissions: Emissions, tables: dict[str, Floats]) -> Effects:
    """Undo `as_tables`, for any other modes."""
    found, given = {}, (emissions.regressors.covariates, structure.covariates)
    for channel, table in tables.items():
        for mode, q in ((OWN, table.reshape(*table.shape[:2], -1)), (SHARED, pooled(table))):
            if (rows := have_mode(*given, mode)).any():
                found[key_of(mode, channel or SYMBOLS)] = q[:, rows]
    return found
