"""Tell what the user can mend from what we must."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sys import _getframe

_PACKAGE = str(Path(__file__).parents[1])


class InputError(ValueError):
    """Something is wrong with an argument, a file or a config. Any other error is our bug."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put this place before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def warn(message: str) -> None:
    """Warn at the user's line, however deep in the package we are."""
    frame, level = _getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
