"""A joint normal at work on its vectors w, where a table of their products would be too large.

`partly_seen.py` has the algebra of gaps. Among many channels nearly every step may have a pattern
of its own, so steps are taken together by the number of their gaps.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, diagonal, lower_root, matvec
from vbhmm.common.signals import checkpoint
from vbhmm.emissions.hidden import Hidden
from vbhmm.emissions.products import as_form, as_statistics

_FLOATS_AT_ONCE = 2**19
_NO_VISIT = 1e-14  # most steps have no part in most states, and leaving them out saves their time


class _Gaps(NamedTuple):
    """Some steps with equally many gaps."""

    steps: Ints
    patterns: Ints  # (·, gaps): the missing entries of w
    pattern_of: Ints

    def filled(self, form: Floats, w: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the missing entries' means, each pattern's covariance, and the gain in weight."""
        root = lower_root(form[self.patterns[:, :, None], self.patterns[:, None]])
        inverse = np.linalg.inv(root)
        covariance, missing = inverse.mT @ inverse, self.patterns[self.pattern_of]
        slopes = np.take_along_axis(w[self.steps] @ form, missing, axis=1)
        means = -matvec(covariance[self.pattern_of], slopes)
        spread = np.log(diagonal(root)).sum(axis=1)[self.pattern_of]
        return means, covariance, -np.vecdot(means, slopes) / 2 - spread


class Vectors(Hidden):
    """`w` has NaN for a missing channel. `blur` is added to the squares of the last entries."""

    def __init__(self, w: Floats, blur: Floats, log_base: Floats) -> None:
        is_missing = np.isnan(w)
        self._n_missing = is_missing.sum(axis=1)
        self._is_seen = self._n_missing < blur.shape[1]
        self._is_missing, self._log_base = is_missing, log_base
        self._w = np.where(is_missing | ~self._is_seen[:, None], 0.0, w)
        self._blur, self._gaps = np.nan_to_num(blur), list(self._by_number())
        self._channels = np.arange(w.shape[1] - blur.shape[1], w.shape[1])

    def _by_number(self) -> Iterator[_Gaps]:
        numbers = self._n_missing * self._is_seen
        for number in np.setdiff1d(numbers, 0).tolist():
            steps = np.flatnonzero(numbers == number)
            floats = len(steps) * (number**2 + self._w.shape[1])
            for part in np.array_split(steps, min(1 + floats // _FLOATS_AT_ONCE, len(steps))):
                missing = np.nonzero(self._is_missing[part])[1].reshape(-1, number)
                patterns, pattern_of = np.unique(missing, axis=0, return_inverse=True)
                yield _Gaps(part, patterns, pattern_of.ravel())

    def _forms(self, natural: Floats) -> Floats:
        return as_form(natural.reshape(-1, natural.shape[-1]))

    def log_weights(self, natural: Floats) -> Floats:
        forms, size = self._forms(natural), _FLOATS_AT_ONCE // self._w.shape[1]
        found = diagonal(forms)[:, self._channels] @ self._blur.T
        for form, of_state in zip(forms, found, strict=True):
            checkpoint()
            for first in range(0, len(self._w), size):
                w = self._w[first : first + size]
                of_state[first : first + size] += np.vecdot(w @ form, w)
            for gaps in self._gaps:
                of_state[gaps.steps] -= 2 * gaps.filled(form, self._w)[2]
        return (self._log_base - found / 2).reshape(*natural.shape[:-1], -1)

    def _completed(self, form: Floats, steps: Ints, visits: Floats) -> tuple[Floats, Floats]:
        """Return w at these steps with its gaps' means, and the sum of their covariances."""
        w, spread, row = self._w[steps], np.zeros(form.shape), np.full(len(self._w), -1)
        row[steps] = np.arange(len(steps))
        for gaps in self._gaps:
            is_used = row[gaps.steps] >= 0
            used, pattern_of = np.unique(gaps.pattern_of[is_used], return_inverse=True)
            own = _Gaps(gaps.steps[is_used], gaps.patterns[used], pattern_of)
            means, covariance, _ = own.filled(form, self._w)
            w[row[own.steps, None], own.patterns[pattern_of]] = means
            covariance *= np.bincount(pattern_of, visits[own.steps])[:, None, None]
            np.add.at(spread, (own.patterns[:, :, None], own.patterns[:, None]), covariance)
        return w, spread

    def gradients(self, natural: Floats) -> Floats:
        """(K, W) → (K, channels, U): minus those of the log-weights by each channel."""
        steps, forms = np.arange(len(self._w)), self._forms(natural)
        each = (
            f[self._channels] @ self._completed(f, steps, np.zeros(len(steps)))[0].T for f in forms
        )
        return np.array(list(each))

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        found, flat = [], visits.reshape(-1, visits.shape[-1])
        for form, own in zip(self._forms(natural), flat, strict=True):
            checkpoint()
            steps = np.flatnonzero(own * self._is_seen > _NO_VISIT)
            w, sums = self._completed(form, steps, own)
            w *= np.sqrt(own[steps, None])
            sums += w.T @ w
            sums[self._channels, self._channels] += own[steps] @ self._blur[steps]
            found.append(as_statistics(sums))
        return np.reshape(found, natural.shape)
