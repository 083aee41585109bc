"""The symbols of a fit's data, step by step."""

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.data.classes import columns_of
from vbhmm.data.outcomes import Labelled
from vbhmm.data.sequences import Sequences


def symbols_by_channel(data: Sequences) -> dict[int, tuple[Ints, int]]:
    """For each channel of symbols: that of each step, and how many there are."""
    if isinstance(pairs := data.alphabet, Labelled):
        data = data.recoded(pairs.plain_codes[data.codes], pairs.plain)
    return {
        place: (column.values.astype(np.min_scalar_type(size))[data.codes], size)
        for place, column in enumerate(columns_of(data))
        if (size := len(column.alphabet))
    }
