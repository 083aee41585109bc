"""From a file's spellings to symbols and gaps, with a note on each likely mistake."""

from collections.abc import Callable

import numpy as np

from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import positions, spelling
from vbhmm.data.readers.options import Options, as_list
from vbhmm.data.readers.records import Records
from vbhmm.data.readers.table import is_number
from vbhmm.data.sequences import Sequences, as_alphabet

_OFTEN_MISSING = {"na", "n/a", "nan", "null", "#n/a", "<na>"}


def coded(
    records: Records, options: Options, fold: Callable[[str], str], default_gaps: list[str]
) -> Sequences:
    named = default_gaps if options.missing is None else options.missing
    named = [*named.split(","), named] if isinstance(named, str) else list(map(str, named))
    gaps = {"", *(fold(form) for text in named for form in (text, text.strip()))}
    symbols = list(map(fold, records.spellings))
    found = _in_order(set(symbols) - gaps)
    alphabet = as_alphabet(
        found if options.alphabet is None else _declared(options, fold, set(found))
    )
    code_of = dict(zip(found, positions(found, alphabet), strict=True))
    if undeclared := [symbol for symbol, code in code_of.items() if code < 0]:
        raise InputError(f"the symbol {undeclared[0]!r} is not in --alphabet")
    recoding = np.array([code_of.get(symbol, len(alphabet)) for symbol in symbols], np.int32)
    data = Sequences._from_codes(
        recoding[records.codes], records.lengths, records.weights, alphabet
    )
    data._name(records.names)
    if options.missing is None and (odd := [s for s in found if s.lower() in _OFTEN_MISSING]):
        warn(f"{odd[0]!r} is read as a symbol; if it is a gap, pass --missing {odd[0]}")
    return data


def mention_lookalikes(data: Sequences) -> None:
    for same, advice in ((str.lower, "--fold-case joins them"), (spelling, "symbols are text")):
        first_seen: dict[str, str] = {}
        for symbol in data.alphabet:
            if (other := first_seen.setdefault(same(symbol), symbol)) != symbol:
                warn(f"{other!r} and {symbol!r} are read as two symbols; {advice}")
                break


def _in_order(symbols: set[str]) -> list[str]:
    """Numbers go by their values."""
    if all(is_number(symbol) and "," not in symbol for symbol in symbols):
        return sorted(symbols, key=lambda symbol: (float(symbol), symbol))
    return sorted(symbols)


def _declared(options: Options, fold: Callable[[str], str], found: set[str]) -> list[str]:
    """Single characters need no commas: ACGT."""
    given = options.alphabet or ""
    if isinstance(given, str) and "," not in given and all(len(symbol) == 1 for symbol in found):
        given = list(given)
    listed = [fold(text) for text in as_list(given)]
    trimmed = (text if text in found else text.strip() or text for text in listed)
    return list(dict.fromkeys(filter(None, trimmed)))
