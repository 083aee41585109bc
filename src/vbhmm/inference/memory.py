"""How much the kernel works on at once, and how it asks numpy and the allocator to behave."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

STORED_FLOATS = 2**22  # a batch is split so that its stored messages stay near 32 MB
FLOATS_IN_CACHE = 2**15  # and so that the arrays of one step, 256 kB each, stay in the cache
HELD_FLOATS = 2**22 - 2**14  # of one sequence; filtering twice costs less than fresh pages do
BATCH_FLOATS = 2**21  # the same for the models that share registers, whose rows stay in the cache
MODELS_AT_ONCE, STATES_AT_ONCE = 4, 4  # in the registers of the compiled kernel
_SHORTEST_BUFFER = 128  # rows at least this long are then used in place


def batches(n_models: int, floats_per_model: int) -> list[slice]:
    size = max(1, STORED_FLOATS // floats_per_model)
    return [slice(first, first + size) for first in range(0, n_models, size)]


@contextmanager
def tuned() -> Iterator[None]:
    """By default numpy copies a sliced or broadcast operand into a buffer to lengthen its inner
    loop. Our rows are long enough without, and the copy would triple the cost of an addition."""
    keep_freed_arrays()
    with np.errstate():  # restores the buffer size on leaving
        np.setbufsize(_SHORTEST_BUFFER)
        yield


@cache
def keep_freed_arrays() -> None:
    """glibc hands freed arrays back to the system, and pays a page fault per 4 kB to get them
    again, until it has once seen a larger block freed. That makes the kernel a third slower.
    It learns only from blocks below 32 MB."""
    np.empty(STORED_FLOATS - 2**12)
