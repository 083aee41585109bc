"""Write a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vbhmm.common.signals import checkpoint

Pieces = Iterable[str] | Iterable[bytes] | bytes


def write_safely(path: Path, pieces: Pieces, like: Path | None = None) -> None:
    """Write the text beside its target, and then move it into place in one step.

    What the path stands for is kept: a link is followed, a pipe or device is written to, and a
    file keeps its mode and owner. It takes those of `like`, if it is to replace that later.
    """
    try:
        if path.exists() and not path.is_file():
            with open(path, "wb") as stream:
                _write(stream, pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces, like or path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _is_plain(path: Path) -> bool:
    """Whether it is a file that has no other name."""
    return path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1


def clear(path: Path) -> None:
    """Make way for a `move`. A link stays, and its file is emptied."""
    if _is_plain(path):
        path.unlink()
    else:
        write_safely(path, [])


def move(source: Path, target: Path) -> None:
    """As `write_safely`, this keeps a target that is a link, a pipe or a device."""
    is_on_one_disk = source.stat().st_dev == target.parent.stat().st_dev
    if is_on_one_disk and (_is_plain(target) or not os.path.lexists(target)):
        source.replace(target)
        return
    with open(source, "rb") as file:
        write_safely(target, iter(lambda: file.read(2**20), b""))
    source.unlink()


def _write(stream: BinaryIO, pieces: Pieces) -> None:
    for piece in [pieces] if isinstance(pieces, bytes) else pieces:
        # The bytes of a file name that is not UTF-8 cannot be encoded.
        stream.write(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        checkpoint()


def _replace(target: Path, pieces: Pieces, like: Path) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    old = like.stat() if like.is_file() else None
    try:
        with open(draft, "wb") as file:
            if old:  # before the text, so that a private file's is never open to others
                with suppress(PermissionError, AttributeError):  # not root, or Windows
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copymode(like, draft)
            _write(file, pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists() and not _is_plain(target):  # a move would part it from its other names
            shutil.copyfile(draft, target)
        else:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
