"""Hidden paths that end as the real sequences do, if a symbol such as death ends some of them.

Their lengths then depend on their paths, so a free draw of the same length would go on after death.
"""

import numpy as np

from vbhmm.common.arrays import Flags, Ints, draw_from_rows, normalise
from vbhmm.data.coded import step_positions
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.endings import EXCEPTIONS
from vbhmm.inference.passages import ending_sub_states
from vbhmm.inference.weights import Weights, moved
from vbhmm.posterior.model import Posterior


def paths_to_real_ends(
    ends: tuple[Flags, Flags],
    chain: Weights,
    data: Sequences,
    rng: np.random.Generator,
) -> Ints:
    """Draw a sub-state for each step, backwards from each sequence's last observed step.

    `ends` are the `last_states` of these data.
    """
    position, lasts, (goes_on, allowed) = step_positions(data.lengths), _lasts(data), ends
    forward = np.empty((len(position), len(goes_on)))
    forward[data.offsets] = np.exp(chain.start_at(data.offsets))
    for step in range(1, lasts.max() + 1):
        here = data.offsets[lasts >= step] + step
        forward[here] = normalise(
            moved(forward[here - 1] * goes_on, np.exp(chain.moves_into(here)))
        )
    states, weights = np.zeros(len(position), dtype=int), allowed.astype(float)
    for step in range(lasts.max(), -1, -1):
        here = data.offsets[running := lasts >= step] + step
        states[here] = draw_from_rows(forward[here] * weights[running], rng)
        drawn = np.eye(len(goes_on))[states[here]]
        weights[running] = moved(drawn, np.exp(chain.moves_into(here)).mT) * goes_on
    return states


def _lasts(data: Sequences) -> Ints:
    return np.maximum.reduceat(step_positions(data.lengths) * ~data.is_blank, data.offsets)


def last_states(model: Posterior, data: Sequences) -> tuple[Flags, Flags] | None:
    """Mark the sub-states that end nothing, and for each sequence those in which it may end.

    Return None if no sequence ends by its states.
    """
    parameters, lasts, state_of = (
        model.parameters,
        data.offsets + _lasts(data),
        model.predictor.state_of,
    )
    if not parameters.endings.symbols:
        if not (timing := model.predictor.timing) or not timing.is_exact:
            return None
        is_ending = ending_sub_states(model.predictor.sub_state_table()[1:] > 0, state_of)
        is_last = state_of == np.concatenate(model.predictor.viterbi(data))[lasts, None]
        return ~is_ending, np.where(
            (is_last & is_ending).any(axis=1, keepdims=True), is_last, ~is_ending
        )
    first, symbols = parameters.endings.channel[0], np.array(parameters.endings.symbols)
    edges = parameters.emissions.edges
    values = data.columns[edges.index(first)].values[lasts]
    emits = parameters.prior.emission[:, symbols][parameters.dynamics.state_of] > EXCEPTIONS
    goes_on, has = emits.sum(axis=1) == 0, values[:, None] == symbols - first
    return goes_on, np.where(has.any(axis=1, keepdims=True), has @ emits.T, goes_on)
