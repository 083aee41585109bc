"""From a file's spellings to symbols and gaps, with a note on each likely mistake."""

from collections.abc import Callable

import numpy as np

from vbhmm.common.arrays import Ints
from vbhmm.common.errors import InputError, warn
from vbhmm.common.labels import positions, spelling
from vbhmm.data.outcomes import CATEGORICAL
from vbhmm.data.readers.options import Options, as_list
from vbhmm.data.readers.records import Records
from vbhmm.data.readers.table import as_number, is_number
from vbhmm.data.sequences import Alphabet, Sequences, as_alphabet

_OFTEN_MISSING = {"na", "n/a", "nan", "null", "#n/a", "<na>"}


def of_kind(kind: str, records: Records, options: Options, may_be_empty: bool) -> Sequences:
    if kind == CATEGORICAL:
        return coded(records, options, str.lower if options.fold_case else str, [], may_be_empty)
    gaps = _gaps(options, str.lower, []) | _OFTEN_MISSING  # these are no numbers anyway
    texts = [text.strip().replace("−", "-") for text in records.spellings]
    recoding = np.where([text.lower() in gaps for text in texts], len(texts), range(len(texts)))
    # What is no number stays text, for the channel to name with its place.
    values = (float(as_number(text)) if is_number(text) else text for text in texts)
    return _sequences(records, recoding, tuple(values))


def _sequences(records: Records, recoding: Ints, alphabet: Alphabet) -> Sequences:
    codes = recoding[records.codes]
    data = Sequences._from_codes(codes, records.lengths, records.weights, alphabet)
    data._name(records.names)
    data.groups, data.times = records.groups, records.times
    return data


def _gaps(options: Options, fold: Callable[[str], str], default_gaps: list[str]) -> set[str]:
    named = default_gaps if options.missing is None else options.missing
    named = [*named.split(","), named] if isinstance(named, str) else list(map(str, named))
    return {"", *(fold(form) for text in named for form in (text, text.strip()))}


def coded(
    records: Records,
    options: Options,
    fold: Callable[[str], str],
    default_gaps: list[str],
    may_be_empty: bool = False,
) -> Sequences:
    symbols = list(map(fold, records.spellings))
    found = _in_order(set(symbols) - _gaps(options, fold, default_gaps))
    declared = found if options.alphabet is None else _declared(options, fold, set(found))
    alphabet = as_alphabet(declared) if declared or not may_be_empty else ()
    code_of = dict(zip(found, positions(found, alphabet), strict=True))
    if undeclared := [symbol for symbol, code in code_of.items() if code < 0]:
        raise InputError(f"the symbol {undeclared[0]!r} is not in --alphabet")
    recoding = np.array([code_of.get(symbol, len(alphabet)) for symbol in symbols], np.int32)
    if options.missing is None and (odd := [s for s in found if s.lower() in _OFTEN_MISSING]):
        warn(f"{odd[0]!r} is read as a symbol; if it is a gap, pass --missing {odd[0]}")
    return _sequences(records, recoding, alphabet)


def mention_lookalikes(data: Sequences) -> None:
    for same, advice in ((str.lower, "--fold-case joins them"), (spelling, "symbols are text")):
        first_seen: dict[str, str] = {}
        for symbol in (each for each in data.alphabet if isinstance(each, str)):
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
