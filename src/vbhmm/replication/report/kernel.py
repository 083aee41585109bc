"""ipykernel, without the TCP port on which it listens for the output of forked processes."""

from typing import Any

from ipykernel import kernelapp
from ipykernel.iostream import IOPubThread

from vbhmm.common.collector import collect_seldom


class _WithoutPipe(IOPubThread):
    def __init__(self, socket: Any, **options: Any) -> None:
        super().__init__(socket, **options | {"pipe": False})


if __name__ == "__main__":
    collect_seldom()
    kernelapp.IOPubThread = _WithoutPipe  # type: ignore[assignment, misc]
    kernelapp.launch_new_instance()
