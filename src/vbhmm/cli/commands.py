"""Run the subcommand that the arguments name, and turn what stops it into an exit code."""

import argparse
import io
import sys
import traceback
import warnings
from collections.abc import Sequence

from vbhmm.cli import applying, fitting, replication
from vbhmm.common.errors import InputError
from vbhmm.common.signals import Terminated
from vbhmm.common.version import __version__
from vbhmm.summary.console import say, silence

BAD_INPUT, OUR_FAULT, NO_MEMORY = 2, 70, 71  # the last two as in sysexits.h


def run(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="vbhmm", description="Variational-Bayes hidden Markov models."
    )
    parser.add_argument("--version", action="version", version=f"vbhmm {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    fitting.add_commands(commands)
    applying.add_commands(commands)
    replication.add_commands(commands)
    options = parser.parse_args(arguments)
    _prepare_output()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
            code = options.command(options)
        print(end="", flush=True)
        return code
    except Terminated as stop:
        return 128 + stop.args[0]
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        silence(sys.stdout)
        return 141
    except OSError as error:
        if not error.filename:
            silence(sys.stdout)
        return _failed(f"{error.filename or 'writing the output'}: {error.strerror or error}")
    except InputError as error:
        return _failed(str(error))
    except MemoryError:
        return _failed("the memory ran out, or a worker was killed", NO_MEMORY)
    except Exception:
        say(traceback.format_exc())
        return _failed("this is a bug in vbhmm, not in your input; please report it", OUR_FAULT)


def _failed(problem: str, code: int = BAD_INPUT) -> int:
    say(f"vbhmm: error: {' '.join(problem.splitlines())}")
    return code


def _prepare_output() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    # With no buffer, as under PYTHONUNBUFFERED, a write that a full disk cuts short passes unseen.
    if isinstance(sys.stdout.buffer, io.FileIO):
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")
