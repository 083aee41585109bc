"""Hidden paths that end as the real sequences do, if a symbol such as death ends some of them.

Their lengths then depend on their paths, so a free draw of the same length would go on after death.
"""

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, cumulative, log, normalise
from vbhmm.data.classes import columns_of
from vbhmm.data.sequences import Sequences, step_positions
from vbhmm.posterior.parameters import Parameters


def paths_to_real_ends(
    parameters: Parameters,
    start: Floats,
    transition: Floats,
    data: Sequences,
    rng: np.random.Generator,
) -> Ints:
    """A state for each step, drawn backwards from each sequence's last observed step."""
    position = step_positions(data.lengths)
    lasts = np.maximum.reduceat(position * (data.codes < len(data.alphabet)), data.offsets)
    goes_on, allowed = _last_states(parameters, data, data.offsets + lasts)
    forward = [start]
    for _ in range(lasts.max()):
        forward.append(normalise((forward[-1] * goes_on) @ transition))
    states, weights = np.zeros(len(position), dtype=int), allowed.astype(float)
    for step in range(lasts.max(), -1, -1):
        running = np.flatnonzero(lasts >= step)
        below = cumulative(log(forward[step] * weights[running]))
        drawn = (below <= rng.random((len(running), 1))).sum(axis=1)
        states[data.offsets[running] + step] = drawn
        weights[running] = transition.T[drawn] * goes_on
    return states


def _last_states(parameters: Parameters, data: Sequences, lasts: Ints) -> tuple[Flags, Flags]:
    """The states that end nothing, and for each sequence those in which it may end."""
    first, symbols = parameters.endings.channel[0], np.array(parameters.endings.symbols)
    edges = parameters.emissions.edges
    values = columns_of(data)[edges.index(first)].values[data.codes[lasts]]
    emits = parameters.prior.emission[:, symbols] > 0
    goes_on, has = emits.sum(axis=1) == 0, values[:, None] == symbols - first
    return goes_on, np.where(has.any(axis=1, keepdims=True), has @ emits.T, goes_on)
