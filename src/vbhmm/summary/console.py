"""Messages during a fit. None may cost the fit."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from tqdm import tqdm

from vbhmm.common.signals import checkpoint
from vbhmm.search.settings import WORTHWHILE_GAIN

_PIECES_PER_LINE = 16  # of a table, between two lines of progress; they take a few seconds


def say(line: str) -> None:
    """To standard error, if anybody still reads it."""
    try:
        with tqdm.external_write_mode(sys.stderr, nolock=True):
            print(line, file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Drop what a broken stream holds, or Python would fail on it again when it exits."""
    with suppress(OSError, ValueError):  # it may have no file behind it
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Relay(logging.Handler):
    def __init__(self, tell: Callable[[str], None]) -> None:
        super().__init__()
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(record.getMessage())


class Progress:
    """A bar on a terminal, and lines in a log. Each step of progress is a moment to stop at."""

    def __init__(self, quiet: bool) -> None:
        self._began, self._lowest = time.monotonic(), dict[int, float]()
        self._has_bar = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self._has_lines = not quiet and not self._has_bar
        self._bar: Any = None

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Within this block, what the library logs becomes a `note`."""
        logger, relay = logging.getLogger("vbhmm"), _Relay(self.note)
        level = logger.level
        logger.setLevel(logging.INFO)
        logger.addHandler(relay)
        try:
            yield
        finally:
            logger.removeHandler(relay)
            logger.setLevel(level)
            self.close()

    def _line(self, text: str) -> None:
        if self._has_lines:
            say(f"{time.monotonic() - self._began:6.0f} s  {text}")

    def note(self, text: str) -> None:
        """A line that stays, also on a terminal."""
        if self._has_bar:
            say(text)
        self._line(text)

    def phase(self, text: str, total: int | None = None) -> None:
        checkpoint()
        self.close()
        self._line(text)
        if self._has_bar:
            layout = (
                "{desc}: {percentage:.0f}% {bar} {elapsed}<{remaining}"
                if total
                else "{desc}: {elapsed}{postfix}"
            )
            self._bar = tqdm(desc=text, total=total, leave=False, miniters=0, bar_format=layout)

    def tick(self, amount: int = 1, total: int | None = None) -> None:
        checkpoint()
        if self._bar is not None:
            if total and not self._bar.total:
                self.phase(self._bar.desc, total)
            self._bar.update(amount)

    def rows(self, text: str, tables: Iterable[Any], total: int | None) -> Iterator[Any]:
        self.phase(text, total)
        done = 0
        for number, table in enumerate(tables, start=1):
            yield table
            self.tick(len(table))
            done += len(table)
            if number % _PIECES_PER_LINE == 0:
                self._line(f"{text}, row {done:,}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def __call__(self, size: int, free_energy: float) -> None:
        """For the search, whose length is not known."""
        if free_energy < self._lowest.get(size, float("inf")) - WORTHWHILE_GAIN:
            self._lowest[size] = free_energy
            self._line(f"size {size:2}  free energy {free_energy:,.1f}")
        if self._bar is not None:
            best = min(self._lowest, key=self._lowest.__getitem__, default=size)
            lowest = self._lowest.get(best, free_energy)
            self._bar.set_postfix_str(f"at size {size}; lowest free energy {lowest:,.1f} at {best}")
