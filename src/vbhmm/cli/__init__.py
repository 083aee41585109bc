"""The `vbhmm` command. Each subcommand imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from vbhmm.cli import replication


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="vbhmm", description="Variational-Bayes hidden Markov models over symbols."
    )
    parser.add_argument("--version", action="version", version=f"vbhmm {version('vbhmm')}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    replication.add_commands(commands)
    options = parser.parse_args(arguments)
    try:
        return options.command(options)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ValueError as error:
        problem = str(error)
    print("vbhmm: error:", " ".join(problem.split()), file=sys.stderr)
    return 2
