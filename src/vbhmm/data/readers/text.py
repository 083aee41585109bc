"""Plain text, with a sequence on each line."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

import numpy as np

from vbhmm.common.errors import InputError, warn
from vbhmm.data.readers.options import Options
from vbhmm.data.readers.records import Numbering, Records, check_sequences, of_characters

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 2000  # enough to tell how a file is written
_COMPACT = re.compile(r"[^\W_]+([-/>|:+_])[^\W_]+(?:\1[^\W_]+)*\1?")  # such as EM-EM-JL


def records(text: str, options: Options) -> tuple[Records, str | None]:
    """Sequences are named by their line numbers. Also returns the kind of tokens, if any."""
    check_sequences(text.count("\n"), "lines")
    if options.tokens == "letters" and not options.separator:
        text = _letters(text)
    # A tab that separates is no padding: it stands for an empty cell.
    lines = [line.strip(" " if options.separator == "\t" else None) for line in text.split("\n")]
    names = [str(number) for number, line in enumerate(lines, start=1) if line.strip()]
    lines = [line for line in lines if line.strip()]
    if options.separator:
        description = f"text, a line for each sequence with {options.separator!r} between symbols"
        return _of_tokens(lines, options.separator, names, description), None
    tokens = options.tokens or _guess_tokens(lines, may_be_table=options.format is None)
    description = f"text, a line of {tokens} for each sequence"
    if tokens == "words":
        return _of_tokens(lines, None, names, description), tokens
    return of_characters(lines, names, description), tokens


def _of_tokens(
    lines: list[str], separator: str | None, names: list[str], description: str
) -> Records:
    numbering, lengths = Numbering(), []

    def rows() -> Iterator[list[str]]:
        for line in lines:
            row = line.split(None if separator == " " else separator)
            while len(row) > 1 and not row[-1].strip():  # as in a wide table
                row.pop()
            lengths.append(len(row))
            yield row

    codes = numbering.of(chain.from_iterable(rows()))
    return Records(list(map(str.strip, numbering)), codes, np.array(lengths), names, description)


def _letters(text: str) -> str:
    """Anything between letters on a line becomes one space."""
    others = {ord(c): " " for c in set(text) - {"\n"} if unicodedata.category(c)[0] not in "LM"}
    return re.sub("  +", " ", text.translate(others))


def _guess_tokens(lines: list[str], may_be_table: bool) -> str:
    first = [line[:_SAMPLED_CHARACTERS] for line in lines[:_SAMPLED_LINES]]
    for separator, name in _SEPARATORS.items():
        fields = [line.split(separator) for line in first]
        divided = [row for row in fields if len(row) > 1 and all(len(f.split()) <= 3 for f in row)]
        if may_be_table and len(divided) > len(first) / 2:
            raise InputError(
                f"most lines are divided by {name}: pass --format wide or long for a table "
                "(with --no-header if it has none), or --separator or --tokens to read it as text"
            )
    spaced = [line for line in lines if len(line.split(maxsplit=1)) > 1]
    if 0 < len(spaced) < len(lines) / 2:
        raise InputError(
            f"a few lines have spaces, such as {spaced[0][:30]!r}, and most have none: remove any "
            "title, or pass --tokens words, --tokens characters or --separator"
        )
    marks = [found[1] for line in first if (found := _COMPACT.fullmatch(line.replace(" ", "")))]
    if marks and marks.count(mark := max(marks, key=marks.count)) >= len(first) / 2:
        warn(f"{mark!r} is read as text; if it divides the symbols, pass --separator='{mark}'")
    return "words" if spaced else "characters"
