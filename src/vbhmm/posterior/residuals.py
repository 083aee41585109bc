"""Pseudo-residuals: where each value lies in its forecast from the steps before it."""

import numpy as np
from scipy.special import ndtri

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.data.classes import columns_of
from vbhmm.data.sequences import Sequences
from vbhmm.models.channel_hmm import ChannelHMM
from vbhmm.models.stepwise import PREDICTED
from vbhmm.posterior.predictor import Predictor

_RAREST = 1e-300  # so that the wildest value has a finite residual, of 37


def residuals(predictor: Predictor, data: Sequences, rng: np.random.Generator) -> dict[str, Floats]:
    """For each channel of numbers, with NaN for a gap and where its lags are not known."""
    hmm = predictor.hmm
    if not isinstance(hmm, ChannelHMM) or all(each.symbols for each in hmm.emissions.families):
        raise InputError("residuals need a channel of numbers, and this model has only symbols")
    parts = zip(hmm.emissions.marginals, columns_of(data), strict=True)
    numeric = [(family, column) for family, column in parts if not family.symbols]
    found = {family.name: rng.random(len(data.codes)) for family, _ in numeric}
    inputs = hmm.emissions.regressors.inputs(data)
    for steps, states in predictor.state_windows(data, given=PREDICTED):
        for family, column in numeric:
            own, result = column.take(data.codes[steps]), found[family.name][steps]
            tails = family.tails(hmm.of_channel(family, inputs[steps]), own)
            below, above = (np.vecdot(states, tail.T) for tail in tails)
            # A value with a probability of its own gets a random place within that.
            mass = np.maximum(1 - below - above, 0.0) * family.has_mass(own)
            below, above = below + result * mass, above + (1 - result) * mass
            size = -ndtri(np.clip(np.minimum(below, above), _RAREST, 0.5))
            result[:] = np.where(own.is_gap, np.nan, np.copysign(size, below - above))
    return found
