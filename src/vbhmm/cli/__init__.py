"""The `vbhmm` command."""

from collections.abc import Sequence

from vbhmm.common.collector import collect_seldom
from vbhmm.common.signals import exit_on_signals


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # otherwise another program is calling
        exit_on_signals()
        collect_seldom()
    from vbhmm.cli.commands import run  # only now, as an import can swallow a Ctrl-C

    return run(arguments)
