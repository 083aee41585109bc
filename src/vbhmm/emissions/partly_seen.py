"""Steps of a joint normal at which some channels are missing, or coarsely rounded.

With the missing entries m of w, exp(−½ wᵀQw) is a normal density in them: its covariance is
C = (Q_mm)⁻¹ and its mean −C Q_m· w. What is left is again a quadratic form, in the other entries.
So all the steps with one pattern of gaps share the algebra.

A coarse channel lay in one of the pieces of its interval, as in `rounding.py`. With several such
channels q is a product, whose factors are improved in turn until they rest.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints, diagonal, lower_root
from vbhmm.emissions.hidden import Hidden, remembering
from vbhmm.emissions.products import as_form, as_matrix, as_natural, as_statistics, triangle

_MOST_SWEEPS, _AT_REST = 30, 1e-4  # of an interval; F̄ is then off by about its square


def patterns(is_missing: Flags) -> Iterator[tuple[Flags, Ints]]:
    """Each distinct row in which not all is missing, and where it occurs."""
    keys = is_missing @ 2 ** np.arange(is_missing.shape[1])
    order = np.argsort(keys, kind="stable")
    for steps in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(steps) and not is_missing[steps[0]].all():
            yield is_missing[steps[0]], steps


class _Pattern(NamedTuple):
    missing: Ints  # entries of w
    steps: Ints
    products: Floats  # with zero in the place of what is missing
    log_base: float
    shifts: dict[int, Floats]  # from a value to the middles of its pieces, by the entry of w


class _Within(NamedTuple):
    """What the pieces change. The last two are (..., coarse channels, steps)."""

    gain: Floats  # of the log-weights
    means: Floats  # of the shifts
    variances: Floats


class PartlySeen(Hidden):
    """The channels are the last entries of w. `shifts` has those of the coarse channels."""

    def __init__(
        self, is_missing: Flags, products: Floats, log_base: Floats, shifts: dict[int, Floats]
    ) -> None:
        self._size, self._n_values = len(as_matrix(products[0])), len(products)
        first = self._size - is_missing.shape[1]
        self._patterns = [
            _Pattern(
                first + np.flatnonzero(own),
                steps,
                products[steps],
                log_base[steps[0]],
                {first + place: each for place, each in shifts.items() if not own[place]},
            )
            for own, steps in patterns(is_missing)
        ]

    @remembering
    def _weighed(self, natural: Floats) -> list[tuple[Floats, _Within | None]]:
        return [self._weigh(natural, each) for each in self._patterns]

    def _vectors(self, pattern: _Pattern) -> Floats:
        """Return w for each step. Its entries are their own products with its first."""
        return pattern.products[:, triangle(self._size)[1] == 0]

    def _weigh(self, natural: Floats, pattern: _Pattern) -> tuple[Floats, _Within | None]:
        """Return η without the missing entries, and what becomes of the rounded ones under it."""
        if len(pattern.missing):
            root, rows = _whitened(form := as_form(natural), pattern.missing)
            natural = as_natural(form - rows.mT @ rows)
            natural[..., 0] += np.log(diagonal(root)).sum(axis=-1)
        if not pattern.shifts:
            return natural, None
        return natural, _within(as_form(natural), self._vectors(pattern), pattern.shifts)

    def log_weights(self, natural: Floats) -> Floats:
        result = np.zeros((*natural.shape[:-1], self._n_values))
        for pattern, (own, within) in zip(self._patterns, self._weighed(natural), strict=True):
            rest = pattern.log_base + (within.gain if within else 0.0)
            result[..., pattern.steps] = own @ pattern.products.T + rest
        return result

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        form, total = as_form(natural), np.zeros(natural.shape)
        for pattern, (_, within) in zip(self._patterns, self._weighed(natural), strict=True):
            seen, missing = visits[..., pattern.steps], pattern.missing
            sums = as_matrix(seen @ pattern.products)
            if within:
                coarse, weighted = np.array([*pattern.shifts]), within.means * seen[..., None, :]
                sums[..., coarse, :] += (mixed := weighted @ self._vectors(pattern))
                sums[..., coarse] += mixed.mT
                sums[..., coarse[:, None], coarse] += weighted @ within.means.mT
                sums[..., coarse, coarse] += np.vecdot(within.variances, seen[..., None, :])
            if len(missing):
                root, rows = _whitened(form, missing)
                filling = np.broadcast_to(np.eye(form.shape[-1]), form.shape).copy()
                filling[..., missing, :] = -root.mT @ rows
                spread = sums[..., :1, :1] * (root.mT @ root)
                sums = filling @ sums @ filling.mT
                sums[..., missing[:, None], missing] += spread
            total += as_statistics(sums)
        return total


def _within(form: Floats, vectors: Floats, shifts: dict[int, Floats]) -> _Within:
    """A shift s of an entry adds −s · slope − ½ Q s² to the log-weight. The slope is that entry
    of Qw, with the other entries at their means. The gain is exact for the q that is reached."""
    coarse = np.array([*shifts])
    plain, among = form[..., coarse, :] @ vectors.T, form[..., coarse[:, None], coarse]
    coupling = among * (1 - np.eye(len(coarse)))
    means, squares, gains = np.zeros((3, *plain.shape))
    for _ in range(_MOST_SWEEPS if len(coarse) > 1 else 1):
        moved = 0.0
        for place, own in enumerate(shifts.values()):
            pull = (coupling[..., place, None, :] @ means)[..., 0, :]
            slope = plain[..., place, :] + pull
            weights = -own[:, None] * slope[..., None, :]
            weights -= (among[..., place, place, None] * own**2 / 2)[..., None]
            weights -= (peak := weights.max(axis=-2, keepdims=True))
            np.exp(weights.clip(-50, None, out=weights), out=weights)  # underflow is slow
            total, first, second = np.moveaxis(own ** np.arange(3)[:, None] @ weights, -2, 0)
            mean = first / total
            moved = max(moved, np.abs(mean - means[..., place, :]).max() / np.ptp(own))
            means[..., place, :], squares[..., place, :] = mean, second / total
            gains[..., place, :] = peak[..., 0, :] + np.log(total / len(own)) + pull * mean
        if moved < _AT_REST:
            break
    gain = (gains - means * (coupling @ means) / 2).sum(axis=-2)
    return _Within(gain, means, squares - means**2)


def _whitened(form: Floats, missing: Ints) -> tuple[Floats, Floats]:
    """R with RᵀR = C, and R Q_m·."""
    root: Any = np.linalg.inv(lower_root(form[..., missing[:, None], missing]))
    return root, root @ form[..., missing, :]
