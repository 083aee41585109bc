"""States that hold few steps: empty ones, those of outliers, and rare ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.data.sequences import Sequences
from vbhmm.diagnostics.scoring import log_score
from vbhmm.posterior.decoding import THOUSAND, Decoding
from vbhmm.posterior.model import Posterior

EMPTY, OF_OUTLIERS, RARE = "empty", "of outliers", "rare"
_SMALL_SHARE = 0.05  # outliers are at most such a share of all steps
_FEW = 5  # more outliers than this must come mostly alone, or they are a regime
_STRAY_VISITS = 3.0  # an emptied state keeps about one
_FAR = 4.5  # nats by which a state beats all others at a value; 3 deviations


class SmallState(NamedTuple):
    state: int
    kind: str
    visits: float
    steps: Ints  # at which it is likelier than not


def small_states(model: Posterior, data: Sequences, found: Decoding) -> Iterator[SmallState]:
    visits = found.shares * (data.counts @ data.lengths)
    is_inactive = visits.argsort().argsort() < model.n_states - model.parameters.n_active_states
    is_small = found.shares <= _SMALL_SHARE
    ends = data.lengths.cumsum()
    for state in np.flatnonzero(is_inactive | is_small).tolist():
        steps = np.flatnonzero((found.states == state) & (found.confidence > THOUSAND / 2))
        steps = steps[data.counts[ends.searchsorted(steps, "right")] > 0]
        are_strays = visits[state] < _FEW + 0.5 or 2 * (np.diff(steps) == 1).sum() < len(steps)
        if is_inactive[state] and not len(steps) and visits[state] < _STRAY_VISITS:
            kind = EMPTY
        elif is_small[state] and are_strays and _lie_apart(model, data, state, steps, ~is_small):
            kind = OF_OUTLIERS
        elif is_inactive[state]:
            kind = RARE
        else:
            continue
        yield SmallState(state, kind, float(visits[state]), steps)


def _lie_apart(model: Posterior, data: Sequences, state: int, steps: Ints, is_usual: Flags) -> bool:
    """Whether the numbers at these steps are far from those of every usual state."""
    if not len(steps) or not is_usual.any() or not model.channels:
        return False
    scores = np.zeros((model.n_states, len(steps)))
    emissions = model.parameters.emissions
    parts = (
        emissions.families,
        model.hmm.tables,
        emissions.by_family(data.take(steps, np.array([len(steps)]))),
    )
    for channel, own, column in zip(*parts, strict=True):
        if not channel.symbols:
            scores += log_score(channel, own[:, None], column)
    return bool(np.median(scores[state] - scores[is_usual].max(axis=0)) > _FAR)
