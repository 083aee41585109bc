"""Write files so that a failure leaves the old ones whole."""

import os
import uuid
from pathlib import Path


def write_atomically(texts: dict[Path, str]) -> None:
    """Write every text beside its target, and only then move them into place.

    Each move is one step, but they follow each other: a crash can leave old files beside new ones.
    """
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.partial") for path in texts}
    try:
        for path, text in texts.items():
            with open(drafts[path], "w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()
