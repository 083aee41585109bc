"""Plain text, with a sequence on each line."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from vbhmm.common.errors import InputError
from vbhmm.data.cells import Numbering, Texts
from vbhmm.data.gaps import is_no_value
from vbhmm.data.long import check_sequences
from vbhmm.data.numerals import Hints, is_number
from vbhmm.data.options import Options
from vbhmm.io.readers.records import Records, of_characters

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 2000  # enough to tell how a file is written
_COMPACT = re.compile(r"[^\W_]+([-/>|:+_])[^\W_]+(?:\1[^\W_]+)*\1?")  # such as EM-EM-JL
_FRACTION = re.compile(r"\.\d|\d[eE]-")


def records(text: str, options: Options, may_be_numbers: bool) -> tuple[Records, str | None]:
    """Sequences are named by their line numbers. Also returns the kind of tokens, if any."""
    check_sequences(text.count("\n"), "lines")
    if options.tokens == "letters" and not options.separator:
        text = _letters(text)
    # A tab that separates is no padding: it stands for an empty cell.
    lines = [line.strip(" " if options.separator == "\t" else None) for line in text.split("\n")]
    are_numbers = (
        may_be_numbers and options.tokens in (None, "words") and _are_fractions(lines, options)
    )
    if are_numbers:
        lines = ["" if line.startswith("#") else line for line in lines]  # as numpy writes titles
    names = [str(number) for number, line in enumerate(lines, start=1) if line.strip()]
    lines = [line for line in lines if line.strip()]
    hints = Hints(options.decimal, options.separator)
    if options.separator:
        description = f"text, a line for each sequence with {options.separator!r} between symbols"
        return _of_tokens(lines, options.separator, names, description, hints), None
    tokens = options.tokens or ("words" if are_numbers else None)
    tokens = tokens or _guess_tokens(lines, may_be_table=options.format is None)
    description = f"text, a line of {tokens} for each sequence"
    if tokens != "words":
        return of_characters(lines, names, description), tokens
    return _of_tokens(lines, None, names, description, hints), tokens


def as_numbers(found: Records) -> Records:
    """With one number on each line, the lines are the steps of one sequence."""
    if (found.lengths > 1).any():
        return found._replace(description="text, a line of numbers for each sequence")
    lengths = np.array([len(found.cells)])
    return found._replace(lengths=lengths, names=["1"], description="text, a number on each line")


def _are_fractions(lines: list[str], options: Options) -> bool:
    """Whether the words at the top are mostly numbers, some of them with a decimal point."""
    top = islice((line for line in lines if line and not line.startswith("#")), _SAMPLED_LINES)
    first = (line[:_SAMPLED_CHARACTERS].split(options.separator) for line in top)
    words = [word for word in chain.from_iterable(first) if not is_no_value(word)]
    numbers = list(filter(is_number, words))
    if any(re.match(r"0\d", each) for each in numbers):  # a row of digits, such as 01.10
        return False
    return len(numbers) > len(words) / 2 and any(map(_FRACTION.search, numbers))


def _of_tokens(
    lines: list[str], separator: str | None, names: list[str], description: str, hints: Hints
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
    spelled = list(map(str, numbering))
    cells = Texts(spelled, codes, hints).respelled(map(str.strip, spelled))
    return Records(cells, np.array(lengths), names, description)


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
        raise InputError(
            f"most lines are divided by {mark!r}: pass --separator='{mark}' if it stands between "
            "the symbols, or else --tokens characters or --tokens words"
        )
    return "words" if spaced else "characters"
