"""The `vbhmm` command. Each subcommand imports what it needs only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from vbhmm.cli import modelling, replication


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="vbhmm", description="Variational-Bayes hidden Markov models over symbols."
    )
    parser.add_argument("--version", action="version", version=f"vbhmm {version('vbhmm')}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    modelling.add_commands(commands)
    replication.add_commands(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files that we write
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                "note:", message, file=sys.stderr
            )
            return options.command(options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ValueError as error:
        problem = str(error)
    print("vbhmm: error:", " ".join(problem.splitlines()), file=sys.stderr)
    return 2
