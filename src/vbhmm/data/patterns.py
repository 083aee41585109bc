"""n short sequences as a count for each of the Mᵀ possible patterns."""

import math

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, normalise
from vbhmm.common.errors import InputError
from vbhmm.data.coded import Alphabet
from vbhmm.data.columns import CATEGORICAL, Column
from vbhmm.data.sequences import Sequences

MAX_PATTERNS = 2**20  # listing them takes about 100 MB
_MAX_LENGTH = 64  # it binds only with one symbol, where any length has one pattern


def all_patterns(alphabet: Alphabet, length: int) -> Sequences:
    """Return every sequence of that length, in the order of a dictionary."""
    return all_patterns_in([Column("", CATEGORICAL, alphabet, np.empty(0))], length)


def all_patterns_in(channels: list[Column], length: int) -> Sequences:
    """Return every sequence of that length in channels of these names and alphabets."""
    if numeric := [each.name for each in channels if each.kind != CATEGORICAL]:
        raise InputError(f"channel {numeric[0]!r} holds numbers, whose patterns cannot be listed")
    sizes = [len(each.alphabet) for each in channels]
    length, size = checks.whole_number("length", length, 1, _MAX_LENGTH), math.prod(sizes)
    if size**length > MAX_PATTERNS:
        raise InputError(
            f"{size}^{length} patterns are more than the {MAX_PATTERNS:,} that can be listed; "
            "sample sequences instead"
        )
    number, columns = np.arange(size**length, dtype=np.int32)[:, None], []
    digits = size ** np.arange(length, dtype=np.int32)[::-1]
    for column, n_symbols in zip(channels, sizes, strict=True):
        size //= n_symbols
        columns.append(column._replace(values=(number // (digits * size) % n_symbols).ravel()))
    return Sequences.from_columns(columns, np.full(len(number), length))


def coupled_multinomial(n: int, probabilities: Floats, rng: np.random.Generator) -> Floats:
    """A multinomial draw that uses the same uniforms for every n.

    The categories are halved again and again, and each count is divided between its two halves
    by the binomial inverse CDF.
    """
    from scipy.stats import binom  # slow to import, and only samplers need it

    depth = (len(probabilities) - 1).bit_length()
    padded = np.pad(probabilities, (0, 2**depth - len(probabilities)))
    counts = np.array([float(n)])
    for _ in range(depth):
        left_share = normalise(padded.reshape(len(counts), 2, -1).sum(axis=-1))[:, 0]
        left = np.clip(binom.ppf(rng.random(len(counts)), counts, left_share), 0, counts)
        counts = np.column_stack([left, counts - left]).ravel()
    return counts[: len(probabilities)]
