"""FASTA, and plain text with a sequence on each line."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from vbhmm.data.readers.options import Options, Records

FASTA = "FASTA"
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*.\-]")
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}


def looks_like_fasta(text: str) -> bool:
    """A header line near the top, followed by one unbroken word."""
    return bool(
        re.search(
            r"^ *>.*\n\s*[A-Za-z*.\-]+ *$", "\n".join(text[:5000].strip().split("\n")[:6]), re.M
        )
    )


def fasta(text: str) -> Records:
    names: list[str] = []
    pieces: list[list[str]] = []
    began: list[int] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line.startswith(">"):
            names.append((line[1:].split() or [str(len(names) + 1)])[0])
            pieces.append([])
            began.append(number)
        elif line and not line.startswith((";", "#")):
            residues = "".join(line.split())
            if not names:
                raise ValueError(f"line {number}: text comes before the first '>' header")
            if wrong := _NOT_A_RESIDUE.search(residues):
                raise ValueError(f"line {number}: {wrong[0]!r} cannot be part of a FASTA sequence")
            pieces[-1].append(residues)
    for name, number, record in zip(names, began, pieces, strict=True):
        if not record:
            raise ValueError(f"line {number}: the record {name!r} has no sequence")
    return Records(["".join(record) for record in pieces], names, FASTA)


def plain(text: str, options: Options) -> Records:
    """Sequences are named by their line numbers."""
    stripped = map(str.strip, text.split("\n"))
    lines = {str(number): line for number, line in enumerate(stripped, start=1) if line}
    tokens = options.tokens or _guess_tokens(
        list(lines.values()), may_be_table=options.format is None
    )
    splitters: dict[str, Callable[[str], Sequence[str]]] = {
        "words": str.split,
        "characters": str,
        "letters": _letters,
    }
    split = splitters[tokens]
    rows = {name: row for name, line in lines.items() if (row := split(line))}
    return Records(
        list(rows.values()),
        list(rows),
        f"text, a line of {tokens} for each sequence",
        tokens=tokens,
    )


def _letters(line: str) -> str:
    """Anything between letters becomes one space."""
    return " ".join("".join(c if unicodedata.category(c)[0] in "LM" else " " for c in line).split())


def _guess_tokens(lines: list[str], may_be_table: bool) -> str:
    first = lines[:200]
    for separator, name in _SEPARATORS.items():
        fields = [line.split(separator) for line in first]
        divided = [row for row in fields if len(row) > 1 and all(len(f.split()) <= 3 for f in row)]
        if may_be_table and len(divided) > len(first) / 2:
            raise ValueError(
                f"most lines are divided by {name}: pass --format wide or long for a table "
                "(with --no-header if it has none), or --tokens to read it as text"
            )
    spaced = sum(len(line.split()) > 1 for line in lines)
    if 0 < spaced < len(lines) / 2:
        number = next(i for i, line in enumerate(lines) if len(line.split()) > 1)
        raise ValueError(
            f"a few lines have spaces, such as {lines[number][:30]!r}, and most have none: "
            "remove any title, or pass --tokens words or --tokens characters"
        )
    return "words" if spaced else "characters"
