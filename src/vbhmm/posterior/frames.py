"""Predictions as tables that carry the data's own names and times."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.coded import steps_of
from vbhmm.data.sequences import Sequences
from vbhmm.posterior.tables import labels, table

if TYPE_CHECKING:
    from pandas import DataFrame, Index


def outcome_index(outcomes: list[Hashable], has_channels: bool) -> "Index":
    from pandas import MultiIndex

    if has_channels:
        return MultiIndex.from_tuples(outcomes, names=["channel", "outcome"])
    return labels(outcomes, "symbol")


def sequence_index(data: Sequences) -> "Index":
    return labels(np.arange(len(data)) if data.names is None else data.names, "sequence")


def by_step(
    data: Sequences, rows: list[Floats], columns: "Index", first: Ints | int = 0
) -> "DataFrame":
    """`first` is the position at which each sequence begins."""
    position = steps_of(np.full(len(data), first), data.lengths)
    levels = [sequence_index(data).repeat(data.lengths), labels(position, "position")]
    if (times := data.times_at()) is not None:
        levels.append(labels(times, "time"))
    return table(np.concatenate(rows), columns=columns, copy=False).set_index(levels)


def by_step_ahead(
    data: Sequences, ahead: Floats, columns: "Index", times: ArrayLike | None
) -> "DataFrame":
    found = table(ahead.reshape(-1, ahead.shape[2]), columns=columns, copy=False)
    n_ahead = ahead.shape[1]
    levels = [sequence_index(data).repeat(n_ahead)] if len(ahead) > 1 else []
    levels.append(labels(np.tile(np.arange(n_ahead) + 1, len(ahead)), "step"))
    return found.set_index(levels if times is None else [*levels, labels(times, "time")])
