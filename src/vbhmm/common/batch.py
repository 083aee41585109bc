"""Records whose arrays all have a row for each member of a batch."""

from collections.abc import Iterator
from typing import Self

import numpy as np


class Batch:
    """A base for dataclasses. They unpack as tuples do."""

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(vars(self).values())

    def take(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(part[chosen] for part in self))

    def put(self, chosen: np.ndarray | slice, other: Self) -> None:
        for part, values in zip(self, other, strict=True):
            part[chosen] = values
