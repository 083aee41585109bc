"""Run a program so that it and all its jobs end when we are told to."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

from vbhmm.common.signals import Signals
from vbhmm.summary.console import say

# It leads the process group, and kills that if its input ends, which it does when we are killed.
_WATCHDOG = "trap '' INT TERM TSTP; read line; kill -s KILL 0"


class _Relay(Signals):
    """Passes the first request to stop on as Ctrl-C. A second would break into the cleaning up."""

    def __init__(self, group: int) -> None:
        super().__init__()
        self._group, self.is_ready = group, False

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._group, number)

    def __call__(self, number: int, _: Any) -> None:
        self.received.append(number)
        if self.is_ready and len(self.received) == 1:
            self.send(signal.SIGINT)

    def suspend(self, *_: Any) -> None:
        """For Ctrl-Z, which the terminal sends only to our own group."""
        self.send(signal.SIGTSTP)
        os.kill(os.getpid(), signal.SIGSTOP)
        self.send(signal.SIGCONT)


def _accept_ctrl_c() -> None:
    """A program that was started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def supervised(command: list[str]) -> int:
    """The program's exit code, or 128 plus the number of the signal that stopped it.

    Snakemake cancels its jobs on Ctrl-C, whereas on SIGTERM it waits for them and on SIGHUP it
    abandons them. In a process group of its own, it hears only what we pass on.
    """
    with subprocess.Popen(["sh", "-c", _WATCHDOG], stdin=subprocess.PIPE, process_group=0) as dog:
        relay = _Relay(dog.pid)
        with relay.caught(SIGTSTP=relay.suspend):
            program = subprocess.Popen(command, process_group=dog.pid, preexec_fn=_accept_ctrl_c)
            relay.is_ready = True
            if relay.received:
                relay.send(signal.SIGINT)
            code = program.wait()
            if relay.received:
                relay.send(signal.SIGTERM)  # for jobs that were started in the background
            dog.kill()
    if relay.received:
        say("Stopped. The same command goes on from the jobs that had finished.")
        return relay.exit_code
    return code if code >= 0 else 128 - code
