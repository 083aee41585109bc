"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO


def write_safely(path: Path, pieces: Iterable[str] | bytes) -> None:
    """Write the text beside its target, and then move it into place in one step.

    What the path stands for is kept: a link is followed, a pipe or device is written to, and a
    file keeps its mode and owner.
    """
    try:
        if path.exists() and not path.is_file():
            with _opened(path) as stream:
                _write(stream, pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _write(stream: TextIO, pieces: Iterable[str] | bytes) -> None:
    if isinstance(pieces, bytes):
        stream.buffer.write(pieces)
    else:
        stream.writelines(pieces)


def _replace(target: Path, pieces: Iterable[str] | bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    old = target.stat() if target.exists() else None
    try:
        with _opened(draft) as file:
            if old:  # before the text, so that a private file's is never open to others
                with suppress(PermissionError, AttributeError):  # not root, or Windows
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copymode(target, draft)
            _write(file, pieces)
            file.flush()
            os.fsync(file.fileno())
        if old and old.st_nlink > 1:  # a move would part it from its other names
            shutil.copyfile(draft, target)
        else:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _opened(path: Path) -> TextIO:
    # The bytes of a file name that is not UTF-8 cannot be encoded.
    return open(path, "w", encoding="utf-8", errors="replace", newline="")
