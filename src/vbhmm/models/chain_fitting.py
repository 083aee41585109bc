"""Maximum likelihood for a Boltzmann chain, by L-BFGS in its energies.

The log-likelihood is the log-weight of the data less that of blank sequences of the same lengths.
So its gradient is a difference of expected counts, each from one pass of the kernel.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from vbhmm.common.arrays import Floats, log_normalise
from vbhmm.data.sequences import Sequences
from vbhmm.emissions.categorical import count_symbols
from vbhmm.inference.forward_backward import expected_counts
from vbhmm.inference.layout import Counts, Layout
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

_REMEMBERED = 30  # steps of L-BFGS; a pass over the data costs far more than using them
_SETTLED = 1e-13  # of the log-likelihood, in a step; hidden states make long flat valleys


class ChainLikelihood:
    """Models are flat log-weights, which are negated energies, with one batch axis."""

    def __init__(self, data: Sequences, n_states: int, end_state: int | None) -> None:
        self.layout = Layout(n_states, len(data.alphabet))
        lengths, which = np.unique(data.lengths, return_inverse=True)
        blanks = np.full(lengths.sum(), len(data.alphabet))
        of_each = np.bincount(which, data.counts)
        self.data = Trellis(data)
        self.blanks = Trellis(Sequences.from_codes(blanks, lengths, of_each, data.alphabet))
        self.end_state = end_state

    def counts(
        self, trellis: Trellis, models: Floats, end_state: int | None, seen: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The summed log-weight and the flat expected counts. A blank emits as its state would."""
        start, transition, emission = self.layout.split(models)
        shares, blank = log_normalise(emission)
        end = np.where(np.arange(self.layout.n_states) == end_state, 0.0, -np.inf) + 0 * blank
        weights = Weights(
            start, transition, np.dstack([emission, blank]), None if end_state is None else end
        )
        seen = trellis.counts if seen is None else seen
        total, counts = expected_counts(
            trellis, weights, seen, partial(count_symbols, self.layout.width)
        )
        unseen = np.maximum(counts.visits() - counts.emission.sum(axis=-1), 0.0)
        emitted = counts.emission + unseen[..., None] * np.exp(shares)
        return total, counts._replace(emission=emitted).flat()

    def with_gradient(self, model: Floats) -> tuple[float, Floats]:
        (weight, clamped), (normaliser, free) = (
            self.counts(each, model[None], self.end_state) for each in (self.data, self.blanks)
        )
        return float(weight[0] - normaliser[0]), clamped[0] - free[0]

    def random_start(self, rng: np.random.Generator) -> Floats:
        """Near the frequencies of the symbols, with states that last or do not."""
        size, width = self.layout
        pooled = np.log(np.bincount(self.data.codes, minlength=width + 1)[:width] + 0.5)
        start, transition, emission = self.layout.split(rng.normal(size=self.layout.size))
        transition += rng.uniform(0, 3) * np.eye(size)
        parts = start, transition, emission + pooled
        return Counts(*(log_normalise(part)[0] for part in parts)).flat()


def ascend(
    with_gradient: Callable[[Floats], tuple[float, Floats]], start: Floats, most_passes: int
) -> tuple[Floats, list[float], bool]:
    """The maximum, the value after each pass, and whether it converged."""
    from scipy.optimize import minimize  # slow to import

    trace: list[float] = []

    def negated(model: Floats) -> tuple[float, Floats]:
        value, gradient = with_gradient(model)
        trace.append(value)
        return -value, -gradient

    limits = {"maxfun": most_passes, "maxiter": most_passes}
    options = limits | {"maxcor": _REMEMBERED, "ftol": _SETTLED, "gtol": 1e-9}
    found = minimize(negated, start, jac=True, method="L-BFGS-B", options=options)
    return found.x, trace, found.status != 1
