"""Ragged sequences, stored as one flat array of codes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Floats, Ints, Seed
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed, positions
from vbhmm.data.outcomes import CATEGORICAL, Column, Outcomes, compacted

COVARIATE_ROLES = OF_EMISSIONS, OF_TRANSITIONS = "emission_covariates", "transition_covariates"
Alphabet = tuple[Any, ...]
TimeLabels = Sequence[object] | None  # of the positions; a pandas Index serves too


class UnknownSymbol(InputError):
    def __init__(self, symbol: Any, alphabet: Alphabet, where: str = "") -> None:
        super().__init__(symbol, alphabet, where)
        self.fact = f"{where}symbol {symbol!r} is not in the alphabet ({listed(alphabet)})"

    def __str__(self) -> str:
        return f"{self.fact}; declare it in `alphabet` before the fit, or make it a gap"


class Given(NamedTuple):
    """How the data were handed over, so that what comes beside them can be matched to them."""

    has_index: bool = False  # pandas labelled the sequences, if only from 0
    steps: Any = None  # the labels that it gave the steps
    padded_lengths: Ints | None = None
    lengths: Ints | None = None  # without padding, and without the holes of a grid
    places: Ints | None = None  # of those steps in `codes`, if holes or sorting moved them
    time_title: str = ""  # of the column or the index that held the times


class Coded:
    """The content of `Sequences`, which adds the constructors. Those build on this class."""

    alphabet: Any  # a tuple of symbols, or the `Outcomes` of channels
    codes: Ints  # positions in the alphabet, end to end; len(alphabet) marks a gap
    lengths: Ints
    counts: Floats
    names: tuple[Hashable, ...] | None = None
    groups: tuple[Hashable, ...] | None = None  # a label for each sequence, if a file gave them
    times: Any = None  # a label for each position, if all sequences share them
    step_times: np.ndarray | None = None  # or each step's own time, end to end like `codes`
    emission_covariates: tuple[Column, ...] = ()  # each with a value for every step
    transition_covariates: tuple[Column, ...] = ()
    given = Given()

    @classmethod
    def of(cls, other: "Coded") -> Self:
        """Return the same data as an object of this class."""
        same = cls.__new__(cls)
        vars(same).update(vars(other))
        return same

    @property
    def channels(self) -> dict[str, str]:
        """The kind of each channel, by name. Plain symbols have none."""
        columns = self.alphabet.columns if isinstance(self.alphabet, Outcomes) else []
        return {column.name: column.kind for column in columns}

    @classmethod
    def from_codes(
        cls, codes: Ints, lengths: Ints, counts: ArrayLike | None, alphabet: Any
    ) -> Self:
        if not len(lengths):
            raise InputError("the data hold no sequence")
        if not lengths.all():
            raise InputError(f"sequence {np.argmin(lengths)} is empty")
        sequences = cls.__new__(cls)
        sequences.codes = codes.ravel().astype(np.min_scalar_type(len(alphabet)))
        sequences.lengths, sequences.alphabet = lengths, alphabet
        sequences.counts = np.ones(len(lengths))
        if counts is not None:
            sequences.set_counts(counts)
        return sequences

    def set_counts(self, counts: ArrayLike) -> None:
        self.counts = checks.non_negative_array("counts", counts)
        if self.counts.shape != self.lengths.shape:
            raise InputError(f"there are {len(self)} sequences but {self.counts.size} counts")

    def set_names(self, names: Iterable[Hashable]) -> None:
        self.names = tuple(names)
        if len(self.names) != len(self):
            raise InputError(f"there are {len(self)} sequences but {len(self.names)} names")

    @property
    def labels(self) -> Sequence[Hashable] | None:
        """Those by which a pandas object is matched to the sequences."""
        return self.names or (range(len(self)) if self.given.has_index else None)

    @property
    def given_lengths(self) -> Ints:
        """The lengths as the data were handed over, before holes were filled."""
        return self.lengths if self.given.lengths is None else self.given.lengths

    def batches(self, most_steps: int, most_sequences: int) -> Iterator[Self]:
        """Runs of whole sequences, within both bounds unless one sequence is longer."""
        ends, first = self.lengths.cumsum(), 0
        while first < len(self):
            begin = ends[first] - self.lengths[first]
            stop = min(int(ends.searchsorted(begin + most_steps, "right")), first + most_sequences)
            chosen = slice(first, first := max(stop, first + 1))
            yield self._part(slice(begin, ends[first - 1]), chosen)

    def beginning(self, n_steps: int) -> Self:
        """The first sequences, with up to so many steps; or that much of a longer one."""
        part = next(self.batches(n_steps, n_steps))
        if len(part.codes) <= n_steps:
            return part
        return part._stretch(slice(n_steps)).subset(np.array([0]))  # noqa: SLF001

    def subset(self, chosen: Ints) -> Self:
        return self._part(steps_of(self.offsets[chosen], self.lengths[chosen]), chosen)

    def _part(self, steps: slice | Ints, chosen: slice | Ints) -> Self:
        """Its sequences keep their names or numbers."""

        def own(labels: Any) -> tuple[Any, ...]:
            if isinstance(chosen, slice):
                return tuple(labels[chosen])
            return tuple(labels[place] for place in chosen.tolist())

        codes, alphabet = compacted(self.codes[steps], self.alphabet)
        part = self.from_codes(codes, self.lengths[chosen], self.counts[chosen], alphabet)
        part.names, part.groups = (
            own(self.names or range(len(self))),
            self.groups and own(self.groups),
        )
        part.times = self.times
        part.step_times = None if self.step_times is None else self.step_times[steps]
        part.take_covariates(self, steps)
        return part

    def recoded(self, codes: Ints, alphabet: Any) -> Self:
        other = self.from_codes(codes, self.lengths, self.counts, alphabet)
        other.names, other.groups, other.given = self.names, self.groups, self.given
        other.times, other.step_times = self.times, self.step_times
        other.take_covariates(self)
        return other

    def take_covariates(self, other: "Coded", steps: slice | Ints = slice(None)) -> None:
        """Those that other data have at these steps become its own."""
        for role in COVARIATE_ROLES:
            setattr(self, role, tuple(each.take(steps) for each in getattr(other, role)))

    def times_at(self, steps: slice | Ints = slice(None)) -> np.ndarray | None:
        """The data's own time of some steps.

        Parameters
        ----------
        steps : slice or array of int, optional
            They count through all sequences, end to end. By default all are taken.

        Returns
        -------
        ndarray or None
            None if the data have no times.

        Examples
        --------
        >>> import pandas as pd
        >>> from vbhmm import Sequences
        >>> Sequences(pd.Series(["a", "b"], [1999, 2000])).times_at().tolist()
        [1999, 2000]
        """
        if self.step_times is not None:
            return self.step_times[steps]
        if self.times is None or len(self.times) < self.lengths.max():
            return None
        if isinstance(steps, slice):
            steps = np.arange(*steps.indices(len(self.codes)))
        offsets = self.offsets
        positions = steps - offsets[offsets.searchsorted(steps, "right") - 1]
        if hasattr(self.times, "take"):
            return np.asarray(self.times.take(positions))
        return np.fromiter(map(self.times.__getitem__, positions.tolist()), object, len(positions))

    @property
    def offsets(self) -> Ints:
        """Where each sequence begins in `codes`."""
        return np.cumsum(self.lengths) - self.lengths

    def name_of(self, sequence: int) -> str:
        return f"sequence {sequence if self.names is None else repr(self.names[sequence])}"

    def place_of(self, step: int) -> str:
        sequence = int(np.searchsorted(self.offsets, step, "right")) - 1
        return f"{self.name_of(sequence)}, position {step - self.offsets[sequence]}"

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def shape(self) -> tuple[int]:
        """With it, scikit-learn takes its folds by indexing, which keeps the alphabet."""
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        """A slice, indices or a mask give `Sequences`. One index gives that sequence as a list."""
        chosen = np.arange(len(self))[key]
        if chosen.ndim > 1:
            raise IndexError("sequences are chosen along one axis")
        part = self.subset(np.atleast_1d(chosen))
        return part if chosen.ndim else next(iter(part))

    def split(self, share: float = 0.2, random_state: Seed = 0) -> tuple[Self, Self]:
        """Hold out a part of the data.

        Parameters
        ----------
        share : float, default 0.2
            So many of the sequences are drawn at random. Of a single sequence, its end is taken.
        random_state : int or numpy.random.Generator, default 0
            Seeds the draw.

        Returns
        -------
        Sequences, Sequences
            The rest, and the part that is held out.

        Examples
        --------
        >>> from vbhmm import Sequences
        >>> [list(part) for part in Sequences("abcde").split()]
        [[['a', 'b', 'c', 'd']], [['e']]]
        """
        size = len(self) if len(self) > 1 else len(self.codes)
        if not 0 < checks.number("share", share, -np.inf) < 1 or size < 2:
            raise InputError("share must lie between 0 and 1, and there must be two steps or more")
        n_kept = int(np.clip(round((1 - share) * size), 1, size - 1))
        if len(self) > 1:
            is_kept = checks.generator(random_state).permutation(size) < n_kept
            return self[is_kept], self[~is_kept]
        return self._stretch(slice(n_kept)), self._stretch(slice(n_kept, size))

    def _stretch(self, steps: slice) -> Self:
        """Of a single sequence."""
        part, codes = self.recoded(self.codes, self.alphabet), self.codes[steps]
        part.codes, part.lengths, part.given = codes, np.array([len(codes)]), Given()
        part.times = None if self.times is None else self.times[steps]
        part.step_times = None if self.step_times is None else self.step_times[steps]
        part.take_covariates(self, steps)
        return part

    def __iter__(self) -> Iterator[list[Any]]:
        """Each sequence as a list of symbols, with None for a gap."""
        labels = (*self.alphabet, (None,) * len(self.channels) or None)
        return ([labels[code] for code in codes.tolist()] for codes in split(self.codes, self))

    def __repr__(self) -> str:
        what = f"channels {listed(list(self.channels))}"
        what = what if self.channels else f"{len(self.alphabet):,} symbols"
        return f"<Sequences: {len(self):,} sequences, {len(self.codes):,} steps, {what}>"


Data = TypeVar("Data", bound=Coded)


def steps_of(offsets: Ints, lengths: Ints) -> Ints:
    """Those of these stretches, end to end."""
    shifts = np.repeat(offsets - np.cumsum(lengths) + lengths, lengths)
    return shifts + np.arange(len(shifts))


def step_positions(lengths: Ints) -> Ints:
    """The position of each step within its sequence."""
    return steps_of(np.zeros_like(lengths), lengths)


def split(per_step: np.ndarray, data: Coded) -> list[Any]:
    """Cut an array with a row per time step into one array per sequence."""
    return np.split(per_step, data.offsets[1:])


def in_alphabet(data: Data, alphabet: Alphabet) -> Data:
    """Return the data as symbols of this alphabet, or name the first one that it lacks."""
    if alphabet == data.alphabet:
        return data
    if len(data.channels) > 1:
        raise InputError("the data have channels, but the model is one of plain symbols")
    if data.channels:
        data = as_symbols(data)
    places = [*positions(data.alphabet, alphabet), len(alphabet)]
    codes = np.array(places, np.min_scalar_type(-1 - len(alphabet)))[data.codes]
    if codes.min() < 0:
        step = int(codes.argmin())
        raise UnknownSymbol(data.alphabet[data.codes[step]], alphabet, f"{data.place_of(step)}: ")
    return data.recoded(codes, alphabet)


def as_symbols(data: Data) -> Data:
    """The values of its only channel as plain symbols."""
    column = data.alphabet.columns[0].with_blank()
    if column.kind == CATEGORICAL:
        return data.recoded(column.values[data.codes], column.alphabet)
    numbers = np.unique(column.values[~column.is_gap])
    symbols = numbers.astype(int) if column.is_whole else numbers
    return data.recoded(numbers.searchsorted(column.values)[data.codes], tuple(symbols.tolist()))


def as_alphabet(symbols: Iterable[Hashable]) -> Alphabet:
    labels = in_order(list(symbols)) if isinstance(symbols, Set) else symbols
    alphabet = tuple(item.item() if isinstance(item, np.generic) else item for item in labels)
    if not alphabet:
        raise InputError("the alphabet is empty: there is no symbol to model")
    if any(map(is_gap, alphabet)):
        raise InputError("None and NaN mark gaps and cannot be in the alphabet")
    if len(set(alphabet)) < len(alphabet):
        repeated = Counter(alphabet).most_common(1)[0][0]
        raise InputError(f"the alphabet lists {repeated!r} twice")
    return alphabet


def resized(data: Data, lengths: Ints) -> Data:
    """Return the sequences cut to these lengths, or filled up to them with gaps."""
    if np.array_equal(lengths, data.lengths):
        return data
    kept = np.minimum(lengths, data.lengths)
    codes = np.full(lengths.sum(), len(data.alphabet), data.codes.dtype)
    codes[steps_of(lengths.cumsum() - lengths, kept)] = data.codes[steps_of(data.offsets, kept)]
    other = data.from_codes(codes, lengths, data.counts, data.alphabet)
    other.names, other.groups, other.times = data.names, data.groups, data.times
    return other


def is_gap(symbol: Any) -> bool:
    # NaN differs from itself; comparing pandas' NA gives NA, which is not a bool.
    differs = symbol != symbol
    return symbol is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def in_order(symbols: list[Any]) -> list[Any]:
    try:
        return sorted(symbols)
    except TypeError:
        return sorted(symbols, key=lambda symbol: (type(symbol).__name__, repr(symbol)))
