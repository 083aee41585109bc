"""Ragged sequences of symbols, stored as one flat array of codes."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints

Alphabet = tuple[Any, ...]


class Sequences:
    """Sequences of any hashable symbols, each with a count.

    `data` is a list of sequences or a 2-D array with one per row. A flat list, a string or a
    Series is one sequence, unless `lengths` cuts it into several. None and NaN are gaps: a gap
    keeps its time step and says nothing about the state.

    `counts` are non-negative reals that weigh the sequences in a fit. `alphabet` declares the
    symbols and their order; by default it is the symbols that occur, sorted. `names` label the
    sequences in tables and messages.
    """

    alphabet: Alphabet
    codes: Ints  # positions in the alphabet, end to end; len(alphabet) marks a gap
    lengths: Ints
    counts: Floats
    names: tuple[Hashable, ...] | None = None

    def __init__(
        self,
        data: Any,
        counts: ArrayLike | None = None,
        alphabet: Iterable[Hashable] | None = None,
        *,
        lengths: ArrayLike | None = None,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        symbols, found_lengths = _flatten(data, lengths)
        try:
            seen = list(dict.fromkeys(symbols))
        except TypeError as error:
            raise ValueError(f"a symbol must be a label such as a string or int: {error}") from None
        if alphabet is None:
            alphabet = _in_order([symbol for symbol in seen if not _is_gap(symbol)])
        labels = as_alphabet(alphabet)
        code_of = dict(zip(seen, _encode(seen, labels), strict=True))
        codes = np.fromiter(map(code_of.__getitem__, symbols), np.int32, len(symbols))
        self._store(codes, found_lengths, counts, labels)
        if names is not None:
            self.names = tuple(names)
            if len(self.names) != len(self):
                raise ValueError(f"there are {len(self)} sequences but {len(self.names)} names")

    @classmethod
    def _from_codes(
        cls, codes: Ints, lengths: Ints, counts: ArrayLike | None, alphabet: Alphabet
    ) -> "Sequences":
        sequences = cls.__new__(cls)
        sequences._store(codes.ravel(), lengths, counts, alphabet)
        return sequences

    def _store(
        self, codes: Ints, lengths: Ints, counts: ArrayLike | None, alphabet: Alphabet
    ) -> None:
        if not len(lengths):
            raise ValueError("the data hold no sequence")
        if not lengths.all():
            raise ValueError(f"sequence {np.argmin(lengths)} is empty")
        weights = np.ones(len(lengths)) if counts is None else counts
        self.counts = checks.non_negative_array("counts", weights)
        if self.counts.shape != lengths.shape:
            raise ValueError(f"there are {len(lengths)} sequences but {self.counts.size} counts")
        self.codes = codes.astype(np.min_scalar_type(len(alphabet)))
        self.lengths = lengths
        self.alphabet = alphabet

    @property
    def offsets(self) -> Ints:
        """Where each sequence begins in `codes`."""
        return np.cumsum(self.lengths) - self.lengths

    def _describe(self, sequence: int) -> str:
        return f"sequence {sequence if self.names is None else repr(self.names[sequence])}"

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[list[Any]]:
        """Each sequence as a list of symbols, with None for a gap."""
        labels = (*self.alphabet, None)
        return ([labels[code] for code in codes.tolist()] for codes in split(self.codes, self))

    def __repr__(self) -> str:
        return (
            f"<Sequences: {len(self):,} sequences, {len(self.codes):,} steps, "
            f"{len(self.alphabet):,} symbols>"
        )


def split(per_step: np.ndarray, data: Sequences) -> list[Any]:
    """Cut an array with a row per time step into one array per sequence."""
    return np.split(per_step, data.offsets[1:])


def as_sequences(
    data: Any, alphabet: Alphabet | None = None, lengths: ArrayLike | None = None
) -> Sequences:
    """Accept whatever `Sequences` accepts, and code it in `alphabet` if one is given."""
    if not isinstance(data, Sequences):
        return Sequences(data, alphabet=alphabet, lengths=lengths)
    if lengths is not None:
        raise ValueError("a Sequences object has its lengths already")
    if alphabet is None or alphabet == data.alphabet:
        return data
    position = {symbol: code for code, symbol in enumerate(alphabet)}
    codes = np.array([*(position.get(s, -1) for s in data.alphabet), len(alphabet)])[data.codes]
    if codes.min() < 0:
        step = int(codes.argmin())
        sequence = int(np.searchsorted(data.offsets, step, "right")) - 1
        where = f"{data._describe(sequence)}, position {step - data.offsets[sequence]}"
        raise ValueError(f"{where}: {_unknown(data.alphabet[data.codes[step]], alphabet)}")
    recoded = Sequences._from_codes(codes, data.lengths, data.counts, alphabet)
    recoded.names = data.names
    return recoded


def as_alphabet(symbols: Iterable[Hashable]) -> Alphabet:
    labels = _in_order(list(symbols)) if isinstance(symbols, Set) else symbols
    alphabet = tuple(item.item() if isinstance(item, np.generic) else item for item in labels)
    if not alphabet:
        raise ValueError("the alphabet is empty: there is no symbol to model")
    if any(map(_is_gap, alphabet)):
        raise ValueError("None and NaN mark gaps and cannot be in the alphabet")
    if len(set(alphabet)) < len(alphabet):
        repeated = next(symbol for symbol in alphabet if alphabet.count(symbol) > 1)
        raise ValueError(f"the alphabet lists {repeated!r} twice")
    return alphabet


def _encode(symbols: list[Any], alphabet: Alphabet) -> list[int]:
    position = {symbol: code for code, symbol in enumerate(alphabet)}
    for symbol in symbols:
        if not _is_gap(symbol) and symbol not in position:
            raise ValueError(_unknown(symbol, alphabet))
    return [position.get(symbol, len(alphabet)) for symbol in symbols]


def _unknown(symbol: Any, alphabet: Alphabet) -> str:
    shown = ", ".join(map(repr, alphabet[:10])) + (", ..." if len(alphabet) > 10 else "")
    return f"symbol {symbol!r} is not in the alphabet ({shown})"


def _is_gap(symbol: Any) -> bool:
    # NaN differs from itself; comparing pandas' NA gives NA, which is not a bool.
    differs = symbol != symbol
    return symbol is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def _in_order(symbols: list[Any]) -> list[Any]:
    try:
        return sorted(symbols)
    except TypeError:
        return sorted(symbols, key=lambda symbol: (type(symbol).__name__, repr(symbol)))


def _is_sequence(item: Any) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


def _as_list(items: Any) -> list[Any]:
    if isinstance(items, Mapping | Set) or not isinstance(items, Iterable):
        raise ValueError(f"expected symbols or sequences in order, not {type(items).__name__}")
    if not hasattr(items, "shape"):
        return list(items)
    if len(items.shape) > 2:
        raise ValueError(f"an array of sequences has 1 or 2 dimensions, not {len(items.shape)}")
    # Series.tolist keeps the integers of a column that also has gaps; asarray would not.
    return items.tolist() if hasattr(items, "tolist") else np.asarray(items, object).tolist()


def _flatten(data: Any, lengths: ArrayLike | None) -> tuple[list[Any], Ints]:
    """All the symbols end to end, and the length of each sequence."""
    if tuple(getattr(data, "shape", ()))[1:] == (1,):
        if lengths is None:
            raise ValueError(
                "an (N, 1) array may be one sequence or N: pass lengths=[N] or flatten it"
            )
        data = np.asarray(data)[:, 0]
    items = _as_list(data)
    nested = {_is_sequence(item) for item in {type(item): item for item in items}.values()}
    if len(nested) > 1:
        raise ValueError("the data mix sequences with single symbols")
    rows = [_as_list(item) for item in items] if True in nested else [items]
    symbols = list(chain.from_iterable(rows))
    if not symbols:
        raise ValueError("the data hold no symbol")
    if lengths is None:
        return symbols, np.array([len(row) for row in rows])
    if len(symbols) != len(items):
        raise ValueError("lengths goes with one flat sequence, not with a list of sequences")
    sizes = np.array([checks.whole_number("each length", size) for size in np.ravel(lengths)])
    if sizes.sum() != len(symbols):
        raise ValueError(f"lengths add up to {sizes.sum()}, but there are {len(symbols)} symbols")
    return symbols, sizes
