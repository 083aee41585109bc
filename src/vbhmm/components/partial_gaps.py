"""Steps at which only some of a joint normal's channels were seen. The others are integrated out.

With the missing entries m of w, exp(−½ wᵀQw) is a normal density in them: its covariance is
C = (Q_mm)⁻¹ and its mean −C Q_m· w. What is left is again a quadratic form, in the other entries.
So all the steps with one pattern of gaps share the algebra.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.components.hidden import Hidden
from vbhmm.components.products import (
    as_form,
    as_matrix,
    as_natural,
    as_statistics,
    diagonal,
    lower_root,
)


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


class PartialGaps(Hidden):
    """The channels are the last entries of w."""

    def __init__(self, is_missing: Flags, products: Floats, log_base: Floats) -> None:
        first = len(as_matrix(products[0])) - is_missing.shape[1]
        self._n_values = len(products)
        self._patterns = [
            _Pattern(first + np.flatnonzero(own), steps, products[steps], log_base[steps[0]])
            for own, steps in patterns(is_missing)
        ]

    def log_weights(self, natural: Floats) -> Floats:
        form, result = as_form(natural), np.zeros((*natural.shape[:-1], self._n_values))
        for missing, steps, products, log_base in self._patterns:
            own = natural
            if len(missing):
                root, rows = _whitened(form, missing)
                own = as_natural(form - rows.mT @ rows)
                own[..., 0] += np.log(diagonal(root)).sum(axis=-1)
            result[..., steps] = own @ products.T + log_base
        return result

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        form, total = as_form(natural), np.zeros(natural.shape)
        for missing, steps, products, _ in self._patterns:
            own = visits[..., steps] @ products
            if len(missing):
                root, rows = _whitened(form, missing)
                filling = np.broadcast_to(np.eye(form.shape[-1]), form.shape).copy()
                filling[..., missing, :] = -root.mT @ rows
                sums = filling @ as_matrix(own) @ filling.mT
                sums[..., missing[:, None], missing] += own[..., :1, None] * (root.mT @ root)
                own = as_statistics(sums)
            total += own
        return total


def _whitened(form: Floats, missing: Ints) -> tuple[Floats, Floats]:
    """R with RᵀR = C, and R Q_m·."""
    root: Any = np.linalg.inv(lower_root(form[..., missing[:, None], missing]))
    return root, root @ form[..., missing, :]
