"""Which states have a value of a channel at all. Nothing is measured after a death, for one.

The emission of such a state is only its prior. So a prediction of that channel leaves the state
out, and says what to expect if there is a value.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.data.sequences import Sequences


class Records(NamedTuple):
    by_channel: Mapping[str, Flags]  # only those that some state lacks

    def of(self, states: Ints) -> "Records":
        return Records({name: each[states] for name, each in self.by_channel.items()})

    def at(self, channel: str, states: Ints) -> Flags:
        is_recorded = self.by_channel.get(channel)
        return np.ones(states.shape, bool) if is_recorded is None else is_recorded[states]

    def given(self, channel: str, chances: Floats) -> Floats:
        """(..., E), in which each state's emitters lie side by side. NaN if none has a value."""
        if (is_recorded := self.by_channel.get(channel)) is None:
            return chances
        kept = chances * is_recorded.repeat(chances.shape[-1] // len(is_recorded))
        with np.errstate(invalid="ignore"):
            return kept / kept.sum(axis=-1, keepdims=True)

    def with_gaps(self, sample: Sequences, states: Ints) -> Sequences:
        if not self.by_channel:
            return sample
        columns = (each.with_gaps(~self.at(each.name, states)) for each in sample.columns)
        return sample.replace(columns=tuple(columns))


ALL_RECORDED = Records({})
