"""Messages and signals during a fit. Neither may cost the fit."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from vbhmm.learning.search.leaderboard import WORTHWHILE_GAIN


def say(line: str) -> None:
    """To standard error, if anybody still reads it."""
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Drop what a broken stream holds, or Python would fail on it again when it exits."""
    with suppress(OSError, ValueError):  # it may have no file behind it
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Progress:
    def __init__(self, quiet: bool) -> None:
        self._quiet, self._began = quiet, time.monotonic()
        self._lowest: dict[int, float] = {}

    def phase(self, text: str) -> None:
        if not self._quiet:
            say(f"{time.monotonic() - self._began:6.0f} s  {text}")

    def __call__(self, size: int, free_energy: float) -> None:
        if free_energy < self._lowest.get(size, float("inf")) - WORTHWHILE_GAIN:
            self._lowest[size] = free_energy
            self.phase(f"size {size:2}  free energy {free_energy:,.1f}")


class Signals:
    """Turns a request to stop into KeyboardInterrupt, unless it is `held` back."""

    def __init__(self) -> None:
        self.received: list[int] = []
        self.held = False

    def __call__(self, number: int, _: Any) -> None:
        self.received.append(number)
        if not self.held:
            self.held = True  # a second one must not break into the cleaning up
            raise KeyboardInterrupt

    @property
    def exit_code(self) -> int:
        return 128 + (self.received[-1] if self.received else signal.SIGINT)

    @contextmanager
    def caught(self) -> Iterator[None]:
        before = {}
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) not in (signal.SIG_IGN, None):  # as by nohup
                    before[number] = signal.signal(number, self)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
