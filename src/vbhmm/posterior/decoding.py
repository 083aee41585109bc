"""A state for each step, with how sure the model is of it."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, normalise
from vbhmm.data.sequences import Sequences
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import VITERBI, in_batches, require_method

THOUSAND = 1000  # a confidence is kept in thousandths, to spare the memory


class Decoding(NamedTuple):
    """The first two have a value for each step, end to end. The rest weigh each sequence."""

    states: Ints
    confidence: Ints  # the posterior probability of that state, in thousandths
    method: str
    shares: Floats  # of the steps, by the posterior
    viterbi_shares: Floats
    disagreement: float  # the share of steps at which the two methods differ
    overlap: Floats  # (K, K): the cosine between two states' probabilities over all steps


def decoding(model: Posterior, data: Sequences, method: str = VITERBI) -> Decoding:
    require_method(method)
    size = model.n_states
    small, seen = np.min_scalar_type(size), np.zeros((2, size))
    states = np.concatenate(
        [np.concatenate(model.predictor.viterbi(each)).astype(small) for each in in_batches(data)]
    )
    confidence, products = np.empty(len(states), np.uint16), np.zeros((size, size))
    ends, differing = data.lengths.cumsum(), 0.0
    for steps, rows in model.predictor.state_windows(data):
        weights = data.counts[ends.searchsorted(np.arange(steps.start, steps.stop), "right")]
        likeliest = rows.argmax(axis=1)
        differing += weights @ (likeliest != states[steps])
        seen += weights @ rows, np.bincount(states[steps], weights, size)
        products += (rows.T * weights) @ rows
        if method != VITERBI:
            states[steps] = likeliest
        confidence[steps] = (THOUSAND * rows[np.arange(len(rows)), states[steps]]).round()
    norms = np.sqrt(products.diagonal()) + 1e-100
    overlap = products / np.outer(norms, norms)
    disagreement = float(differing / max(seen[1].sum(), 1e-100))
    shares, by_viterbi = normalise(seen)
    return Decoding(states, confidence, method, shares, by_viterbi, disagreement, overlap)


def segment_edges(data: Sequences, states: Ints) -> Ints:
    """The step at which each run of one value begins, and then the number of steps."""
    begins = np.concatenate([[True], states[1:] != states[:-1], [True]])
    begins[data.offsets] = True
    return np.flatnonzero(begins)
