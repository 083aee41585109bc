"""One rule by which the HMM and all its rivals are scored.

A density can be made as high as one likes on a value that recurs, and as low as one likes on an
outlier. Either would decide a comparison that is meant to be about the order of the steps.
"""

import numpy as np

from vbhmm.common.arrays import Floats, unstack
from vbhmm.data.columns import Column
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.family import Family
from vbhmm.emissions.gaussian import Gaussian
from vbhmm.emissions.rounding import log_mean_normal
from vbhmm.emissions.units import standard_units


def before_rounding(deviation: Floats, resolution: float) -> Floats:
    """Apply Sheppard's correction, which fails for an sd below a quarter of the resolution."""
    least = np.minimum(deviation, resolution / 4)
    return np.sqrt(np.maximum(deviation**2 - resolution**2 / 12, least**2))


def log_mean_density(mean: Floats, deviation: Floats, values: Floats, resolution: float) -> Floats:
    """Return the log normal probability of the interval around each value, over its width."""
    deviation = before_rounding(deviation, resolution)
    return log_mean_normal((values - mean) / deviation, resolution / deviation) - np.log(deviation)


def log_score(channel: Family, parameters: Floats, column: Column) -> Floats:
    """Score as `Family.log_density` does, with zero for a gap."""
    if isinstance(channel, Gaussian) and not channel.is_coarse:
        mean, deviation = unstack(parameters)
        found = log_mean_density(mean, deviation, column.values, channel.resolution)
    else:
        found = channel.log_density(channel.for_scoring(parameters), column)
    return np.where(column.is_gap, 0.0, found)


def allowing_outliers(log_probs: Floats, data: Sequences, channels: list[Family]) -> Floats:
    """Where steps have numbers, one in all the data is expected from a heavy-tailed distribution.

    That costs every model at most a nat or so, and makes a wild value cost them all the same.
    """
    if all(channel.symbols for channel in channels):
        return log_probs
    wild = sum(np.where(each.is_gap, 0.0, _log_heavy_tailed(each)) for each in data.columns)
    share = 1 / (1 + data.n_steps)
    return np.logaddexp(np.log1p(-share) + log_probs, np.log(share) + wild)


def _log_heavy_tailed(column: Column) -> Floats | float:
    seen = column.values[~column.is_gap]
    if column.alphabet or not len(seen):
        return -float(np.log(max(len(column.alphabet), 1)))
    if column.is_whole:  # P(x or more) = median / (median + x)
        median, size = 1 + np.abs(seen).mean(), np.abs(column.values)
        return np.log(median / (median + size) / (median + size + 1))
    centre, scale, _ = standard_units(seen, np.ones(len(seen)))
    return -np.log(np.pi * scale) - np.log1p(((column.values - centre) / scale) ** 2)  # Cauchy's
