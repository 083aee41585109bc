"""Requests to stop: Ctrl-C, SIGTERM and SIGHUP.

Python raises KeyboardInterrupt wherever it happens to be. In a callback or a finaliser the
exception is lost, an extension may turn it into another, and it leaves an import or a compilation
half done. So a signal is first of all recorded, and the record decides. The exception is raised at
once where that is safe, and again at every `checkpoint` until it has ended the work.
"""

import atexit
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import ClassVar

Handler = Callable[[int, FrameType | None], None]
_STOPS = ("SIGINT", "SIGTERM", "SIGHUP")
# An exception in these modules and methods can leave a lock held, or a table half filled.
_FRAGILE = {"importlib", "numba", "llvmlite", "threading", "concurrent", __name__}
_FRAGILE |= {"__enter__", "__exit__"}


class Terminated(KeyboardInterrupt):
    """The interrupt of SIGTERM or SIGHUP. Its argument is the signal's number."""


class Signals:
    """This handler turns requests to stop into KeyboardInterrupt, within the block of `caught`."""

    active: ClassVar[list["Signals"]] = []

    def __init__(self) -> None:
        self.received: list[int] = []
        self.is_committed = False
        self._held, self._n_heard, self._n_raised, self._n_answered = False, 0, 0, 0
        self._raised: KeyboardInterrupt | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self.is_committed:
            self.received.append(number)
            self._n_heard += 1
            if not any(_is_fragile(each) for each, _ in traceback.walk_stack(frame)):
                self.raise_if_due()

    @property
    def held(self) -> bool:
        """Held signals are only recorded. Letting go answers those that have been raised."""
        return self._held

    @held.setter
    def held(self, value: bool) -> None:
        if not value:
            self._n_answered = self._n_raised
        self._held = value

    @property
    def was_one_ctrl_c(self) -> bool:
        return self.received == [signal.SIGINT]

    @property
    def exit_code(self) -> int:
        return 128 + (self.received[-1] if self.received else signal.SIGINT)

    def interrupt(self) -> KeyboardInterrupt:
        self._n_raised, number = self._n_heard, self.received[-1]
        self._raised = KeyboardInterrupt() if number == signal.SIGINT else Terminated(number)
        return self._raised

    def raise_if_due(self) -> None:
        if self._n_heard > self._n_answered and not (self._held or self._is_cleaning_up()):
            raise self.interrupt()

    def _is_cleaning_up(self) -> bool:
        error = sys.exception()
        while error is not None and error is not self._raised:
            error = error.__context__
        return error is not None

    @contextmanager
    def caught(self, names: Iterable[str] = _STOPS, **more: Handler) -> Iterator[None]:
        """Handle the signals of these names. `more` are the handlers of others, by name."""
        if not _is_main_thread():
            yield
            return
        before, report = _handle({**dict.fromkeys(names, self), **more}), sys.unraisablehook
        sys.unraisablehook = lambda lost: lost.exc_value is self._raised or report(lost)
        self.active.append(self)
        try:
            yield
        except Exception:
            if self._held or self._n_raised == self._n_answered:
                raise
            raise self.interrupt() from None  # an extension has made an error of it
        finally:
            self.active.remove(self)
            sys.unraisablehook = report
            for number, earlier in before.items():
                signal.signal(number, earlier)
        if self._n_heard > self._n_raised and not self._held:
            raise self.interrupt()


def checkpoint() -> None:
    """Stop here if a signal has asked for it. Long work calls this between its steps."""
    if Signals.active and _is_main_thread():
        Signals.active[-1].raise_if_due()


def commit() -> None:
    """Stop here if any signal has come, even a held one. Later ones come too late to count."""
    if _is_main_thread():
        for signals in reversed(Signals.active):
            signals.is_committed = True
            if signals.received:
                raise signals.interrupt()


@contextmanager
def reliable_ctrl_c() -> Iterator[None]:
    """Let no Ctrl-C be lost in this block. A program's own handler stays in charge."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    with Signals().caught(["SIGINT"]):
        yield
        checkpoint()


def exit_on_signals() -> None:
    """Let a signal end this process at once, outside the blocks that have something to save.

    The exit code is 0 if the work has been committed, so that it always tells what is on disk.
    """
    Signals.active.append(process := Signals())

    def leave(number: int, _: FrameType | None) -> None:
        os._exit(0 if process.is_committed else 128 + number)

    _handle(dict.fromkeys(_STOPS, leave))
    atexit.register(_handle, dict.fromkeys(_STOPS, signal.SIG_IGN))


def _is_fragile(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    names = module, module.partition(".")[0], frame.f_code.co_name
    return not _FRAGILE.isdisjoint(names)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _handle(handlers: dict[str, Handler | int]) -> dict[int, Handler | int | None]:
    """Return the earlier handlers. A signal that is ignored, as under nohup, stays so."""
    return {
        number: signal.signal(number, handler)
        for name, handler in handlers.items()
        if (number := getattr(signal, name, None))
        and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
