"""Autoregressive noise around the states' means, as in Hamilton's model.

The noise of a step is its value less the mean μ of its state and less any shared effects. It is
Σ φ_l times the noise l steps before, plus an innovation from the state's distribution. So a value
depends on the last p states too, and each sub-state of the chain gets a copy for each such
*history*. The noise is then an offset that differs between the histories.

Noise counts back only as far as the last gap, or the beginning of the sequence. A step with no
such past is *fresh*, and its innovation is wider by a factor 1/√ρ that is learned. It has no use
for its history, so history number k·Kᵖ⁻¹ holds its value as state k sees it.

Each φ_l has a normal prior and posterior, and ρ gamma ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from vbhmm.common.arrays import Flags, Floats, Ints, matvec
from vbhmm.emissions import gamma
from vbhmm.structures.terms import FIRST_LOG_VARIANCE, Rule, Term

RESTART = "restart"  # in place of a structure's name, in the key of ρ
_FIRST_PRECISION, _LATER_PRECISION = 1.0, 4.0  # of the priors of φ
_DAMPING = 1.0  # of the means' step; the prior's precision is about that, in standard units


class Histories:
    """Number h has the last p states as its digits, with the latest as the highest."""

    def __init__(self, state_of: Ints, order: int) -> None:
        self.n_states = int(state_of[-1]) + 1
        self.size, self.state_of = self.n_states**order, state_of.repeat(self.n_states**order)
        self.states = np.arange(self.size)[:, None] // self.n_states ** np.arange(order)[::-1]
        self.states %= self.n_states
        self.slots = np.arange(self.n_states) * (self.size // self.n_states)
        after = (self.slots[state_of, None] + np.arange(self.size) // self.n_states).ravel()
        self._rows = np.arange(1 + len(self.state_of))[:, None]
        self._columns = np.append(0, after)[:, None] + self.size * np.arange(len(state_of))
        self._from = np.append(0, 1 + np.arange(len(state_of)).repeat(self.size))

    def tables(self, tables: Floats) -> Floats:
        """(T, 1 + S, S) → (T, 1 + S·H, S·H), in logarithms."""
        if self.size == 1:
            return tables
        found = np.full((len(tables), len(self._rows), len(self.state_of)), -np.inf)
        found[:, self._rows, self._columns] = tables[:, self._from]
        return found

    def moves(self, moves: Floats) -> Floats:
        """Add up the histories of expected moves in that shape."""
        if self.size == 1:
            return moves
        made = moves[:, self._rows, self._columns]
        later = made[:, 1:].reshape(len(moves), -1, self.size, made.shape[2]).sum(axis=2)
        return np.concatenate([made[:, :1], later], axis=1)


class Noise(NamedTuple):
    """The posterior of one channel's noise."""

    coefficients: Floats  # (2, p, 1), as those of a term
    restart: Floats  # (2, 1, 1): the logarithms of ⟨ρ⟩, and of one over its posterior's shape

    @classmethod
    def first(cls, order: int) -> "Noise":
        zeros = np.array([0.0, FIRST_LOG_VARIANCE]).repeat(order).reshape(2, order, 1)
        return cls(zeros, np.zeros((2, 1, 1)))

    @property
    def phi(self) -> Floats:
        return self.coefficients[0, :, 0]

    @property
    def root(self) -> float:
        """√⟨ρ⟩."""
        return float(np.exp(self.restart[0, 0, 0] / 2))

    @property
    def mean_log(self) -> float:
        log_mean, log_spread = self.restart.ravel()
        return float(digamma(np.exp(-log_spread)) + log_spread + log_mean)

    @property
    def precisions(self) -> Floats:
        return np.where(np.arange(len(self.phi)), _LATER_PRECISION, _FIRST_PRECISION)

    def kl(self) -> float:
        ratios = self.precisions * np.exp(self.coefficients[1, :, 0])
        shape, one = np.exp(-self.restart[1, 0]), np.ones(1)
        of_restart = gamma.mean_log_and_kl(shape, shape / self.root**2, one, one)[1]
        return float(
            (self.precisions * self.phi**2 + ratios - 1 - np.log(ratios)).sum() / 2 + of_restart[0]
        )


class Lags:
    """The past of each step of one family. Its methods take one channel, as arrays over N steps.

    Slopes and visits are (K, H, N), and `centres` the states' means.
    """

    def __init__(self, is_whole: Flags, position: Ints, histories: Histories) -> None:
        self.histories, order, steps = (
            histories,
            histories.states.shape[1],
            np.arange(len(position)),
        )
        self.is_fresh = (position == 0) | ~np.roll(is_whole, 1)
        self.n_known = np.minimum(steps - np.maximum.accumulate(steps * self.is_fresh), order)
        self.is_known = self.n_known > np.arange(order)[:, None]
        self._fresh = np.flatnonzero(self.is_fresh)
        self._before = np.maximum(steps - 1 - np.arange(order)[:, None], 0)
        self._classes = np.eye(order + 1)[self.n_known]

    def noise(self, departures: Floats, centres: Floats) -> Floats:
        """(H, p, N): the earlier noise, from the values less their effects."""
        return (
            departures[self._before] - centres[self.histories.states][..., None]
        ) * self.is_known

    def offsets(self, noise: Noise, departures: Floats, centres: Floats) -> Floats:
        found, latest = noise.phi @ self.noise(departures, centres), self.histories.states[:, :1]
        found[:, self._fresh] = (1 - noise.root) * (departures[self._fresh] - centres[latest])
        return found

    def variances(
        self, noise: Noise, departures: Floats, centres: Floats, doubts: Floats
    ) -> Floats:
        """Return at least those of the offsets, if the means have the variances `doubts`."""
        sizes = np.abs(noise.phi)
        factors = sizes * sizes.sum() + 2 * np.maximum(-noise.phi, 0.0)
        of_centres = (doubts[self.histories.states] * factors) @ self.is_known
        return (
            np.exp(noise.coefficients[1, :, 0]) @ self.noise(departures, centres) ** 2 + of_centres
        )

    def filtered(self, term: Term, noise: Noise) -> Term:
        """Return the term as it acts on the innovations."""
        earlier = np.einsum(
            "ln,lnd->nd", noise.phi[:, None] * self.is_known, term.values[self._before]
        )
        own = np.where(self.is_fresh, noise.root, 1.0)[:, None] * term.values
        return term._replace(values=own - earlier)

    def from_slots(self, log_weights: Floats) -> Floats:
        """Give all histories of a fresh step the weight of its slot, in place."""
        states, slots = np.arange(len(log_weights))[:, None], self.histories.slots[:, None]
        log_weights[..., self._fresh] = log_weights[states, slots, self._fresh][:, None]
        return log_weights

    def to_slots(self, visits: Floats) -> Floats:
        found, states = visits * ~self.is_fresh, np.arange(len(visits))[:, None]
        found[states, self.histories.slots[:, None], self._fresh] = visits[..., self._fresh].sum(1)
        return found

    def of_centres(
        self, noise: Noise, gradient: Floats, curvature: Floats
    ) -> tuple[Floats, Floats]:
        """Return the gradient by the states' means, and Newton's step."""
        size, order = self.histories.n_states, len(noise.phi)
        weights = np.tri(order + 1, order, -1) * noise.phi  # by the number of known lags
        own = np.eye(size)[:, None, None] * np.append(noise.root, np.ones(order))[:, None]
        rows = (own - weights @ np.eye(size)[self.histories.states]).reshape(-1, size)
        first, second = ((each @ self._classes).ravel() for each in (gradient, curvature))
        hessian = (rows.T * second) @ rows + _DAMPING * np.eye(size)
        return first @ rows, np.linalg.solve(hessian, first @ rows)

    def improved(
        self,
        noise: Noise,
        departures: Floats,
        centres: Floats,
        slopes: tuple[Floats, Floats],
        n_fresh: float,
        rule: Rule,
    ) -> Noise:
        earlier, (first, second) = self.noise(departures, centres), (s.sum(axis=0) for s in slopes)
        gradient = matvec(earlier, first).sum(axis=0) - noise.precisions * noise.phi
        if rule.precisions is not None:
            return noise._replace(coefficients=rule.nudged(noise.coefficients, gradient[:, None]))
        hessian = ((earlier * second[:, None]) @ earlier.mT).sum(axis=0) + np.diag(noise.precisions)
        means = noise.phi + np.linalg.solve(hessian, gradient)
        apart = departures[self._fresh] - centres[self.histories.states[:, :1]]
        # The log-weight is −pull·r − squares·r²/2 in r = √ρ. Correlated channels give the pull.
        squares, shape = np.vdot(second[:, self._fresh], apart**2), 1 + n_fresh / 2
        pull = np.vdot(first[:, self._fresh], apart) - squares * noise.root
        root = 4 * shape / (pull + np.sqrt(pull**2 + 8 * shape * (squares + 2)))
        restart = np.log([root**2, 1 / shape]).reshape(2, 1, 1)
        return Noise(np.array([means, -np.log(hessian.diagonal())])[..., None], restart)
