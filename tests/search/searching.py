"""For tests that drive a search by hand."""

import numpy as np

from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.priors import Priors
from vbhmm.search.search import Search


def search_of(data, prior="auto"):
    """Of symbols, with this prior for the start, the moves and the emissions."""
    given = dict.fromkeys(("start_prior", "transition_prior", "emission_prior"), prior)
    emissions = Emissions.of_symbols(data.alphabet)
    priors = Priors.parse(emissions, start="learn", topology="full", **given)
    return Search(Trellis(data), priors, np.random.default_rng(0))
