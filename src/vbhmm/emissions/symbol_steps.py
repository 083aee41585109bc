"""The symbols of a fit's data, step by step."""

from vbhmm.common.arrays import Ints
from vbhmm.data.sequences import Sequences


def symbols_by_channel(data: Sequences) -> dict[int, tuple[Ints, int]]:
    """For each channel of symbols: that of each step, and how many there are."""
    return {i: (c.values, len(c.alphabet)) for i, c in enumerate(data.columns) if c.alphabet}
