"""A job that fails ends its log with the cause, and the run then ends with the same words."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vbhmm.common.errors import InputError

_MARK = "\nerror: "


def add_cause(log: str | Path, cause: str, details: str = "") -> None:
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    with open(log, "a", encoding="utf-8", errors="replace") as file:
        print(details + _MARK + cause, file=file)


@contextmanager
def logged(log: str | Path) -> Iterator[None]:
    """Start a job's log, and end it with the cause if the job fails."""
    Path(log).write_text("")
    try:
        yield
    except InputError as error:
        add_cause(log, str(error))
        sys.exit(2)  # the user can mend it, and needs no traceback
    except Exception as error:
        add_cause(log, f"{type(error).__name__}: {error}", traceback.format_exc())
        raise


def causes(logs: Iterable[str], began: float) -> list[str]:
    """Return a message for each cause in the logs of one failed job, or of one group of jobs.

    A job that never started may still have a log from before this run `began`.
    """
    paths = sorted(map(Path, logs))
    recent = [path for path in paths if path.is_file() and path.stat().st_mtime >= began]
    texts = {path: path.read_text("utf-8", "replace") for path in recent}
    found = {
        path: text.rpartition(_MARK)[2].strip() for path, text in texts.items() if _MARK in text
    }
    unknown = "it left no cause, so it did not start or was killed, perhaps for want of memory"
    return [
        f"error in {path.stem} (log: {path.resolve()}): {cause}"
        for path, cause in (found or dict.fromkeys(paths[:1], unknown)).items()
    ]


def say_last(messages: Iterable[str], complete_logs: Iterable[Path]) -> None:
    text = "".join(f"{message}\n" for message in messages)
    for log in complete_logs:
        with open(log, "a", encoding="utf-8", errors="replace") as file:
            file.write(text)
    sys.stdout.flush()
    sys.stderr.write(text)
