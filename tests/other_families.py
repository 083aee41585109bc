"""Counts and measurements, written against the emission interface alone, to show that it suffices.

They are plain, with none of the care for huge counts or for units that a shipped family needs.
"""

import numpy as np
from scipy.special import digamma, gammaln

from vbhmm.common.conjugate import Conjugate
from vbhmm.common.shares import random_shares
from vbhmm.emissions.family import Family


class PerState(Conjugate):
    """From the log normaliser A of a state's prior: ⟨η⟩ is its gradient, and Fisher its Hessian."""

    def __init__(self, prior):
        self.prior, self.size = prior, prior.size

    def by_state(self, counts):
        return np.moveaxis(counts.reshape(*counts.shape[:-1], *self.prior.shape), -1, 0)

    def joined(self, *parts):
        return np.stack(parts, axis=-1).reshape(*parts[0].shape[:-1], -1)

    def natural(self, counts):
        return self.joined(*self.gradient(*self.by_state(self.prior.ravel() + counts)))

    def mean_natural_and_kl(self, counts):
        after = self.log_normaliser(*self.by_state(self.prior.ravel() + counts)).sum(axis=-1)
        natural, before = self.natural(counts), self.log_normaliser(*self.prior.T).sum()
        return natural, (counts * natural).sum(axis=-1) - after + before

    def fisher_root(self, counts):
        hessian = self.natural(counts[..., None, :] + 1e-20j * np.eye(self.size)).imag / 1e-20
        values, vectors = np.linalg.eigh(hessian)
        return vectors * np.sqrt(np.abs(values))[..., None, :]


class Gamma(PerState):
    def log_normaliser(self, n, total):
        return gammaln(total) - total * np.log(n)

    def gradient(self, n, total):
        return -total / n, digamma(total) - np.log(n)

    def feasible(self, counts, n_steps):
        n, total = self.by_state(np.maximum(counts, 0))
        return self.joined(np.minimum(n, n_steps), total)


class NormalGamma(PerState):
    def log_normaliser(self, n, total, squares):
        shape, rate = (n + 1) / 2, (squares - total**2 / n) / 2
        return np.log(2 * np.pi / n) / 2 + gammaln(shape) - shape * np.log(rate)

    def gradient(self, n, total, squares):
        shape, rate, mean = (n + 1) / 2, (squares - total**2 / n) / 2, total / n
        constant = digamma(shape) - np.log(rate) - 1 / n - mean**2 * shape / rate
        return constant / 2, mean * shape / rate, -shape / rate / 2

    def unconstrained(self, counts):
        n, total, squares = self.by_state(counts)
        root = np.sqrt(np.maximum(n, 1e-12))
        return self.joined(root, total / root, np.sqrt(np.abs(squares - (total / root) ** 2)))

    def constrained(self, coordinates):
        root, centre, spread = self.by_state(coordinates)
        return self.joined(root**2, root * centre, centre**2 + spread**2)

    def feasible(self, counts, n_steps):
        n, total, squares = self.by_state(counts)
        n, total = np.clip(n, 1e-12, n_steps), np.where(n > 1e-12, total, 0)
        return self.joined(n, total, np.maximum(squares, total**2 / n))

    def shifted(self, counts, change):
        return counts + change


class Powers(Family):
    """T(x) = (1, x, …)."""

    def __init__(self, outcomes):
        super().__init__(outcomes)
        self.values = np.array(self.outcomes, dtype=float)
        powers = np.vander(self.values, self.width, increasing=True)
        self.statistics = np.vstack([powers, np.zeros(self.width)])

    def log_weights(self, natural):
        return natural @ self.statistics.T + np.append(self.log_base(), 0)

    def tally(self, visits, codes):
        return visits @ self.statistics[codes]

    def n_observed(self, statistics):
        return statistics[..., 0]

    def scatter(self, statistics, n_states, rng):
        parts = np.array([self.divide(statistics, 1.0, rng)[0] for _ in range(n_states)])
        return parts / parts[:, :1]

    def describe(self):
        return {"values": self.values.tolist()}

    @classmethod
    def from_description(cls, document):
        return cls(document["values"])


class Poisson(Powers):
    width, is_discrete = 2, True

    def log_base(self):
        return -gammaln(self.values + 1)

    def prior(self, strength):
        return strength

    def conjugate(self, prior):
        return Gamma(prior)

    def divide(self, statistics, contrast, rng):
        return statistics * random_shares(2, contrast / 4, rng)

    def sample(self, natural, size, rng):
        return rng.poisson(-natural[0], size)


class Gaussian(Powers):
    width, is_discrete = 3, False

    def log_base(self):
        return np.full(len(self.values), -np.log(2 * np.pi) / 2)

    def prior(self, strength):
        return strength * [1, 0, 1]

    def conjugate(self, prior):
        return NormalGamma(prior)

    def divide(self, statistics, contrast, rng):
        n, total, squares = statistics
        mean = total / max(n, 1e-12)
        moved = np.tanh(contrast * rng.normal()) * np.sqrt(abs(squares - total * mean) * n)
        return (statistics + np.outer([1, -1], [0, moved, 2 * mean * moved])) / 2

    def sample(self, natural, size, rng):
        return rng.normal(-natural[1] / natural[2] / 2, np.sqrt(-0.5 / natural[2]), size)
