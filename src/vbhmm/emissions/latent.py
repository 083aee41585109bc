"""A family that is conjugate only with a latent variable for each value; see `hidden.py`."""

from abc import abstractmethod

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.data.columns import Column
from vbhmm.emissions.family import Family
from vbhmm.emissions.hidden import Hidden


class Latent(Family):
    """Its `statistics` are only a first guess. Below, ⟨η⟩ as (..., W) broadcasts against the
    values, none of which is a gap."""

    @abstractmethod
    def log_weight(self, natural: Floats, values: Floats) -> Floats: ...

    @abstractmethod
    def completed(self, natural: Floats, values: Floats) -> list[Floats]:
        """The mean of each entry of T."""

    def hidden(self, column: Column) -> Hidden | None:
        return _ForEachValue(self, column)


class _ForEachValue(Hidden):
    def __init__(self, family: Latent, column: Column) -> None:
        self._family, self._is_seen = family, ~column.is_gap
        self._values = np.where(self._is_seen, column.values, 0.0)

    def log_weights(self, natural: Floats) -> Floats:
        return self._family.log_weight(natural[..., None, :], self._values) * self._is_seen

    def statistics(self, natural: Floats, visits: Floats) -> Floats:
        seen = visits * self._is_seen
        parts = self._family.completed(natural[..., None, :], self._values)
        return np.stack([np.vecdot(seen, part) for part in parts], axis=-1)
