"""exp(G·t) for many times t, and its derivative, where G has no negative entry off its diagonal.

With μ the largest of −G's diagonal, A = I + G/μ has no negative entry at all, and

    exp(G·t) = Σ_k Poisson(k; μt) · Aᵏ.

Nothing cancels in that sum, so even a tiny entry keeps its digits. It needs no eigenvectors, of
which G may have too few. A long time is halved until the sum is short, and the result is squared.
"""

import numpy as np

from vbhmm.common.arrays import Floats, Ints

_MOST_EVENTS = 4.0  # μt in one sum
_LONGEST_WAY = 16  # of the moves between two states, for which the sum has further terms
_LEAST_RATE = 1e-30  # μ, if nothing moves


class Exponentials:
    """`values[u]` is that of `generators[which[u]]` times `times[u]`."""

    def __init__(self, generators: Floats, which: Ints, times: Floats) -> None:
        from scipy.sparse import csr_array  # slow to import

        size = generators.shape[-1]
        self._rates = np.maximum(-generators.diagonal(0, 1, 2).min(axis=1), _LEAST_RATE)
        events = self._rates[which] * times
        halvings = np.frexp(events / _MOST_EVENTS)[1].clip(0)
        events = np.ldexp(events, -halvings)
        n_terms = min(size, _LONGEST_WAY) + int(8 + 10 * np.sqrt(events.max()))

        self._powers = powers = np.empty((len(generators), n_terms, size, size))
        powers[:, 0] = np.eye(size)
        powers[:, 1] = np.maximum(powers[:, 0] + generators / self._rates[:, None, None], 0.0)
        for done, new in self._doublings():
            powers[:, done + 1 : done + 1 + new] = powers[:, 1 : 1 + new] @ powers[:, done, None]

        factors = events[:, None] / np.maximum(np.arange(n_terms), 1)
        factors[:, 0] = np.exp(-events)
        columns = (n_terms * which[:, None] + np.arange(n_terms)).ravel()
        self._poisson = csr_array(
            (factors.cumprod(axis=1).ravel(), columns, n_terms * np.arange(len(times) + 1)),
            (len(times), len(generators) * n_terms),
        )
        self.values: Floats = (self._poisson @ powers.reshape(-1, size**2)).reshape(-1, size, size)

        self._squared: list[tuple[Ints, Floats]] = []
        for done in range(halvings.max()):
            halves = self.values[chosen := np.flatnonzero(halvings > done)]
            self.values[chosen] = halves @ halves
            self._squared.append((chosen, halves))

    def _doublings(self) -> list[tuple[int, int]]:
        """Return the highest power so far, and how many more it gives."""
        highest = self._powers.shape[1] - 1
        return [(2**n, min(2**n, highest - 2**n)) for n in range((highest - 1).bit_length())]

    def gradient(self, by_values: Floats) -> Floats:
        """Turn a gradient by the `values`, which it overwrites, into that by the generators."""
        for chosen, halves in reversed(self._squared):
            by_values[chosen] = by_values[chosen] @ halves.mT + halves.mT @ by_values[chosen]
        powers = self._powers
        by_powers = (self._poisson.T @ by_values.reshape(len(by_values), -1)).reshape(powers.shape)
        for done, new in reversed(self._doublings()):
            later = by_powers[:, done + 1 : done + 1 + new]
            by_powers[:, done] += (powers[:, 1 : 1 + new].mT @ later).sum(axis=1)
            by_powers[:, 1 : 1 + new] += later @ powers[:, done, None].mT
        return by_powers[:, 1] / self._rates[:, None, None]
