"""Priors that the data choose.

For a fixed q(Y) with expected counts N, the best r(θ) leaves F̄ = −log p(N | prior) − the entropy
of q. So the best prior for q maximises that evidence less its price, which takes no pass over the
data. The objective makes that choice for every posterior that it evaluates. A step of VB-EM then
updates r(θ) and the prior together, and still never raises F̄.
"""

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Choices
from vbhmm.inference.layout import Counts
from vbhmm.priors import hyperpriors

_OF_THE_CHAIN = {"start": hyperpriors.for_one_row, "transition": hyperpriors.for_transitions}


class Tuning(Choices):
    def chosen(
        self, emissions: Emissions, given: Counts, is_held: Counts | None, counts: Counts
    ) -> tuple[Counts, Floats]:
        """The best prior for each member of a batch, and its price.

        `given` has the parts that are not tuned, and the zeros of those that are.
        """
        is_free = [part > 0 for part in given]
        if is_held:
            is_free = [free & (held == 0) for free, held in zip(is_free, is_held, strict=True)]
            counts = Counts(*(own * (held == 0) for own, held in zip(counts, is_held, strict=True)))
        emission, price = emissions.tuned(counts.emission, given.emission, is_free[2], self)
        prior = [given.start, given.transition, emission]
        for place, (name, choose) in enumerate(_OF_THE_CHAIN.items()):
            if name in self.parts and is_free[place].sum(axis=-1).max() > 1:  # else all are equal
                values, cost = choose(counts[place], is_free[place], self.floor)
                prior[place], price = np.where(is_free[place], values, given[place]), price + cost
        spread = Counts(*(np.empty(own.shape) for own in counts))
        spread.start[:], spread.transition[:], spread.emission[:] = prior
        return spread, price + self.paid
