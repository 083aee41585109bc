"""The name by which a test still draws what follows a sequence."""

from typing import Any


def continuations(hmm: Any, *arguments: Any) -> Any:
    return hmm.draws.after(*arguments)
