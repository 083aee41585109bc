"""A spreadsheet runs a cell that starts with =, +, - or @, unless an apostrophe comes first."""

import re

_FORMULA = re.compile(r"\s*(=|[+\-@].)|[\t\r]", re.S)
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def _needs_guard(text: str) -> bool:
    """So does a text that only looks guarded, or it could not be told from one that is."""
    bare = text.lstrip("'")
    return bool(_FORMULA.match(bare)) and not _NUMBER.fullmatch(bare)


def guarded(text: str) -> str:
    return f"'{text}" if _needs_guard(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _needs_guard(text) else text
