"""What it costs to use the paths of a model that gives the true distribution."""

import numpy as np

from vbhmm.common.arrays import TINY, Floats
from vbhmm.common.dirichlet import log_gamma_remainder
from vbhmm.inference.layout import Counts
from vbhmm.learning.search.moves import pad


def occupancy(model: Counts, length: int) -> Floats:
    """(length, K): P(state at a step), where `model` holds probabilities."""
    states = np.empty((length, len(model.start)))
    states[0], done, power = model.start, 1, model.transition
    while done < length:  # doubling, so that a million steps take twenty products
        more = min(done, length - done)
        states[done : done + more] = states[:more] @ power
        done, power = done + more, power @ power
    return states


def expected_counts(model: Counts, n: float, length: int) -> Counts:
    states = n * occupancy(model, length)
    leaving, visits = states[:-1].sum(axis=0), states.sum(axis=0)
    return Counts(states[0], leaving[:, None] * model.transition, visits[:, None] * model.emission)


def price(counts: Counts, prior: Counts) -> float:
    """Σ over rows of Σ N log(N / N₊) − log B(prior + N) + log B(prior).

    Take the model's own posterior over paths for q(Y), and the best r(θ) for that. Its entropy
    then cancels against log p₀, and this is left of F̄ + log p₀. So it bounds the minimum above.
    """
    total = 0.0
    for added, before in zip(counts, prior, strict=True):
        # The large terms of Stirling's formula are cancelled on paper, or they would swamp these.
        total += _entry(added, before).sum() - _entry(added.sum(-1), before.sum(-1)).sum()
    return float(total)


def _entry(added: Floats, before: Floats) -> Floats:
    """N log N − N − log Γ(a + N) + log Γ(a), or 0 for a forbidden entry."""
    a = np.where(before > 0, before, 1.0)
    remainders = log_gamma_remainder(a + added) - log_gamma_remainder(a)
    moved = added * np.log1p(a / np.maximum(added, TINY))
    return -moved - (a - 0.5) * np.log1p(added / a) - remainders


def padded_price(model: Counts, prior: Counts, n: float, length: int) -> float:
    """Of a model whose states are the prior's first."""
    return price(pad(expected_counts(model, n, length), len(prior.start)), prior)
