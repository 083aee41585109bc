"""Values that leave a part of T unobserved: a gap in one of several channels, or a latent variable.

That part u is treated as the hidden path is. Given the state, its best posterior is proportional
to exp(⟨η⟩ · T(x, u)) h(x, u). The integral of that is the value's weight, and the mean of T under
it is what the value adds to the statistics. So F̄ stays a bound on the evidence.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from vbhmm.common.arrays import Floats

_Found = TypeVar("_Found")
_Own = TypeVar("_Own")


class Hidden(ABC):
    """A family at work on U such values. `natural` is ⟨η⟩, as (..., K, W)."""

    @abstractmethod
    def log_weights(self, natural: Floats) -> Floats:
        """(..., K, U), with zero for a gap."""

    @abstractmethod
    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        """(..., K, W), from each state's visits to each value, (..., K, U)."""


def remembering(work: Callable[[_Own, Floats], _Found]) -> Callable[[_Own, Floats], _Found]:
    """Keep a method's last result, as an E-step calls both methods of `Hidden` with the same ⟨η⟩.

    A bound method in its place would make a cycle, and keep the arrays until a full collection.
    """

    def remembered(own: _Own, natural: Floats) -> _Found:
        kept: tuple[Floats, _Found] | None = vars(own).get("_last")
        if not kept or not np.array_equal(kept[0], natural):
            vars(own)["_last"] = kept = natural.copy(), work(own, natural)
        return kept[1]

    return remembered
