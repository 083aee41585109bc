"""The two lines that F̄ + log p₀ follows: spare states emptied, or all in use as twins."""

from typing import NamedTuple

import numpy as np

from vbhmm.inference.layout import Counts
from vbhmm.learning.priors import Priors
from vbhmm.prediction.emptied import remainder
from vbhmm.prediction.price import padded_price
from vbhmm.prediction.twins import price_of_twins


class Lines(NamedTuple):
    pruned: float
    all_active: float  # infinite if there is no spare state to use


def lines(truth: Counts, priors: Priors, n_states: int, n: float, length: int) -> Lines:
    """`truth` holds probabilities."""
    prior, in_order = priors.of_size(n_states), not priors.topology.is_symmetric
    pruned = padded_price(truth, prior, n, length) + remainder(truth, prior, n, length)
    reachable = min(n_states, length) if in_order and priors.starts_in_first else n_states
    if (n_twins := reachable - len(truth.start)) <= 0:
        return Lines(pruned, np.inf)
    return Lines(pruned, price_of_twins(truth, prior, n_twins, in_order, n, length))
