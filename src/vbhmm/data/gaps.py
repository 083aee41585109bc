"""Which spellings stand for a missing value."""

from collections.abc import Callable, Collection
from contextlib import suppress

from vbhmm.common.errors import warn
from vbhmm.common.labels import listed, spelling
from vbhmm.data.numerals import is_number
from vbhmm.data.options import Options, as_list

# As R, pandas, spreadsheets and databases write them. Case counts, for "na" and "Na" are words.
_AMONG_SYMBOLS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", r"\N"}
_AMONG_NUMBERS = {"", "none", ".", "..", "-nan", *map(str.lower, _AMONG_SYMBOLS)}
_AMONG_NUMBERS |= {"#div/0!", "#value!", "#num!", "#ref!"}  # as a workbook's errors are saved


def is_no_value(text: str) -> bool:
    """Where numbers are expected."""
    return text.strip().lower() in _AMONG_NUMBERS


def named(options: Options) -> set[str]:
    """By --missing. A whole number is named with and without its .0."""
    given = () if options.missing is None else options.missing
    texts = [*given.split(","), given] if isinstance(given, str) else list(map(str, given))
    bare = {spelling(text.strip()) for text in texts}
    return {*texts, *bare, *(f"{text}.0" for text in bare if text.lstrip("-").isdecimal())}


def named_values(options: Options) -> list[float]:
    values = []
    for text in named(options):
        with suppress(ValueError):
            values.append(float(text.replace("−", "-")))
    return values


def usual(spellings: list[str]) -> set[str]:
    """Those that are gaps by default among these symbols."""
    others = (text for text in spellings if not is_no_value(text))
    if is_number(next(others, "")) and all(map(is_number, others)):
        return set(filter(is_no_value, spellings))
    return {text for text in spellings if text.strip() in _AMONG_SYMBOLS}


def by_default(
    found: set[str], options: Options, fold: Callable[[str], str], known: Collection[object]
) -> set[str]:
    """Of these usual gaps, the ones that neither the options nor a model's `known` symbols keep.

    An empty entry in --missing keeps them all.
    """
    if options.verbatim or (options.missing is not None and "" in (named(options) or {""})):
        return set()
    declared = as_list(options.alphabet or [])
    if len(declared) == 1 and all(len(text) == 1 for text in found):  # as in ACGTN
        declared = list(declared[0])
    kept = {*known, *(fold(text.strip()) for text in [*declared, *named(options)])}
    gaps = {text for text in found if text.strip() and fold(text.strip()) not in kept}
    if said := sorted(gaps - {"N"}):
        warn(f"these are read as gaps: {listed(said)}; --missing '' keeps them as symbols")
    return gaps
