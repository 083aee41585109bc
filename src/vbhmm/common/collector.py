"""Python's collector of cycles, for a process that is ours alone."""

import atexit
import gc
from functools import cache

_NEW_OBJECTS = 200_000  # between two collections; as garbage they would take some 20 MB


@cache
def collect_seldom() -> None:
    """Imports and figures make millions of objects, and searching them takes a fifth of a short
    command's time. At the exit there is no need to."""
    gc.set_threshold(_NEW_OBJECTS)
    atexit.register(gc.freeze)
