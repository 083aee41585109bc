"""Ragged sequences, stored as one flat array for each channel."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from vbhmm.common import checks
from vbhmm.common.arrays import Flags, Floats, Ints, Seed
from vbhmm.common.errors import InputError
from vbhmm.common.labels import listed, positions
from vbhmm.data.columns import CATEGORICAL, UNKNOWN, Column

COVARIATE_ROLES = OF_EMISSIONS, OF_TRANSITIONS = "emission_covariates", "transition_covariates"
Alphabet = tuple[Any, ...]
TimeLabels = Sequence[object] | None  # of the positions; a pandas Index serves too
_LISTED = 2**16  # steps that are turned into Python's objects at a time


class UnknownSymbol(InputError):
    def __init__(self, symbol: object, alphabet: Alphabet, where: str = "") -> None:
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
    places: Ints | None = None  # of those steps among all, if holes or sorting moved them
    time_title: str = ""  # of the column or the index that held the times


class Coded:
    """The content of `Sequences`, which adds the constructors. Those build on this class.

    Whatever has a value for each step holds the sequences end to end. Copies share those arrays,
    so change them only through `replace`.
    """

    columns: tuple[Column, ...]  # one for each channel; plain symbols are one without a name
    lengths: Ints
    counts: Floats
    memo: dict[str, Any]  # what higher layers have worked out from the columns and the inputs
    names: tuple[Hashable, ...] | None = None
    groups: tuple[Hashable, ...] | None = None  # a label for each sequence
    times: Any = None  # a label for each position, if all sequences share them
    step_times: np.ndarray | None = None  # or each step's own time
    instants: np.ndarray | None = None  # those as `clock.py` takes them, or whole positions
    elapsed: Floats | None = None  # usual steps since the step before, if that is in other data
    emission_covariates: tuple[Column, ...] = ()
    transition_covariates: tuple[Column, ...] = ()
    known: Ints | None = None  # the state of each step, or UNKNOWN
    known_labels: Alphabet | None = None  # if `known` counts these, and not yet a model's states
    inputs: Floats | None = None  # (steps, ·): the lags and covariates that `Regressors` attached
    given = Given()

    @classmethod
    def of(cls, other: "Coded") -> Self:
        """Return the same data as an object of this class."""
        same = cls.__new__(cls)
        vars(same).update(vars(other))
        return same

    @classmethod
    def from_columns(
        cls, columns: Iterable[Column], lengths: Ints, counts: ArrayLike | None = None
    ) -> Self:
        """Return sequences that hold a copy of these columns."""
        if not len(lengths):
            raise InputError("the data hold no sequence")
        if not lengths.all():
            raise InputError(f"sequence {np.argmin(lengths)} is empty")
        sequences = cls.__new__(cls)
        sequences.columns, sequences.memo = tuple(each.narrowed() for each in columns), {}
        sequences.lengths, sequences.counts = lengths, np.ones(len(lengths))
        if counts is not None:
            sequences.set_counts(counts)
        return sequences

    @classmethod
    def from_codes(
        cls, codes: Ints, lengths: Ints, counts: ArrayLike | None, alphabet: Alphabet
    ) -> Self:
        """Return plain symbols, from their positions in the alphabet. Its length marks a gap."""
        return cls.from_columns([Column("", CATEGORICAL, alphabet, codes.ravel())], lengths, counts)

    def replace(self, **fields: object) -> Self:
        """Return a copy with these fields changed. It shares all else, so it costs nothing."""
        other = self.of(self)
        vars(other).update(fields)
        same_columns = list(map(id, other.columns)) == list(map(id, self.columns))
        if not same_columns or other.inputs is not self.inputs:
            other.memo = {}
        return other

    def with_symbols(self, codes: Ints, alphabet: Alphabet) -> Self:
        """Return these steps with plain symbols in place of their columns."""
        symbols = Column("", CATEGORICAL, alphabet, codes).narrowed()
        return self.replace(columns=(symbols,), inputs=None)

    def with_gaps(self, is_gap: Flags) -> Self:
        """Return the data with nothing observed at these steps. Any known states stay."""
        return self.replace(columns=tuple(each.with_gaps(is_gap) for each in self.columns))

    @property
    def channels(self) -> dict[str, str]:
        """Return the kind of each channel, by name. Plain symbols have none."""
        return {column.name: column.kind for column in self.columns if column.name}

    @property
    def alphabet(self) -> Alphabet:
        """Return the plain symbols. With channels there are none; each column has an alphabet."""
        return () if self.channels else self.columns[0].alphabet

    @property
    def codes(self) -> Ints:
        """Return the position of each plain symbol in the alphabet, whose length marks a gap."""
        if self.channels:
            raise AttributeError("data with channels have no codes; their values are in `columns`")
        return self.columns[0].values

    @property
    def n_steps(self) -> int:
        """Return the number of steps in all sequences, whatever their counts."""
        return len(self.columns[0].values)

    @property
    def is_blank(self) -> Flags:
        """Return whether each step has a gap in every channel."""
        return reduce(np.logical_and, (each.is_gap for each in self.columns))

    @property
    def is_seen(self) -> Flags:
        """Return whether each step has any value, or a known state."""
        return ~self.is_blank if self.known is None else ~self.is_blank | (self.known != UNKNOWN)

    @property
    def step_counts(self) -> Floats:
        """Return the count of each step's sequence."""
        return np.repeat(self.counts, self.lengths)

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
        """A pandas object is matched to the sequences by these."""
        return self.names or (range(len(self)) if self.given.has_index else None)

    @property
    def given_lengths(self) -> Ints:
        """These are the lengths as the data were handed over, before holes were filled."""
        return self.lengths if self.given.lengths is None else self.given.lengths

    def batches(self, most_steps: int, most_sequences: int) -> Iterator[Self]:
        """Yield runs of whole sequences, within both bounds unless one sequence is longer."""
        ends, first, bounds = self.lengths.cumsum(), 0, (most_steps, most_sequences)
        # Runs keep their memos for the next call, but only under the last bounds, to save memory.
        if self.memo.get("bounds") != bounds:
            self.memo.update(bounds=bounds, runs={})
        memos = self.memo["runs"]
        while first < len(self):
            begin = ends[first] - self.lengths[first]
            stop = min(int(ends.searchsorted(begin + most_steps, "right")), first + most_sequences)
            chosen = slice(first, first := max(stop, first + 1))
            part = self._part(slice(begin, ends[first - 1]), chosen)
            if part.memo is not self.memo:
                part.memo = memos.setdefault((begin, part.n_steps), {})
            yield part

    def beginning(self, n_steps: int) -> Self:
        """Return the first sequences, with up to so many steps; or that much of a longer one."""
        part = next(self.batches(n_steps, n_steps))
        return part if part.n_steps <= n_steps else part.stretch(slice(n_steps))

    def subset(self, chosen: Ints) -> Self:
        """Return these sequences, which keep their names or numbers."""
        if np.array_equal(chosen, np.arange(len(self))):  # nothing need be copied or sorted again
            return self._part(slice(None), slice(None))
        return self._part(steps_of(self.offsets[chosen], self.lengths[chosen]), chosen)

    def _part(self, steps: slice | Ints, chosen: slice | Ints) -> Self:
        def of_chosen(labels: Sequence[Hashable]) -> tuple[Hashable, ...]:
            if isinstance(chosen, slice):
                return tuple(labels[chosen])
            return tuple(labels[sequence] for sequence in chosen.tolist())

        return self.take(steps, self.lengths[chosen], self.counts[chosen].copy()).replace(
            names=of_chosen(self.names or range(len(self))),
            groups=self.groups and of_chosen(self.groups),
            times=self.times,
        )

    def take(self, steps: slice | Ints, lengths: Ints, counts: Floats | None = None) -> Self:
        """Return new sequences made of these steps, with all that the data have at each step.

        They have no names, groups or shared times, as those belong to whole sequences.
        """
        part = self.from_columns([], lengths, counts)
        is_all = isinstance(steps, slice) and range(self.n_steps)[steps] == range(self.n_steps)
        for field in ("columns", *COVARIATE_ROLES):
            setattr(part, field, tuple(each.take(steps) for each in getattr(self, field)))
        for field in ("step_times", "instants", "elapsed", "known", "inputs"):
            if (values := getattr(self, field)) is not None:
                setattr(part, field, values if is_all else values[steps])
        part.known_labels, part.memo = self.known_labels, self.memo if is_all else {}
        return part

    def stretch(self, steps: slice) -> Self:
        """Return these steps of a single sequence."""
        part = self.take(steps, np.array([len(range(self.n_steps)[steps])]), self.counts.copy())
        times = None if self.times is None else self.times[steps]
        if part.instants is None and part.step_times is None and times is None:
            part.instants = np.arange(*steps.indices(self.n_steps))  # a cycle keeps its phase
        return part.replace(names=self.names, groups=self.groups, times=times)

    def times_at(self, steps: slice | Ints = slice(None)) -> np.ndarray | None:
        """Return the data's own time of some steps.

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
            steps = np.arange(*steps.indices(self.n_steps))
        offsets = self.offsets
        positions = steps - offsets[offsets.searchsorted(steps, "right") - 1]
        if hasattr(self.times, "take"):
            return np.asarray(self.times.take(positions))
        return np.fromiter(map(self.times.__getitem__, positions.tolist()), object, len(positions))

    @property
    def offsets(self) -> Ints:
        """Return the number of the first step of each sequence, among all steps end to end."""
        return np.cumsum(self.lengths) - self.lengths

    def name_of(self, sequence: int) -> str:
        return f"sequence {sequence if self.names is None else repr(self.names[sequence])}"

    def spelled_step(self, step: int) -> str:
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
        size = len(self) if len(self) > 1 else self.n_steps
        if not 0 < checks.number("share", share, -np.inf) < 1 or size < 2:
            raise InputError("share must lie between 0 and 1, and there must be two steps or more")
        n_kept = int(np.clip(round((1 - share) * size), 1, size - 1))
        if len(self) > 1:
            is_kept = checks.generator(random_state).permutation(size) < n_kept
            return self[is_kept], self[~is_kept]
        return self.stretch(slice(n_kept)), self.stretch(slice(n_kept, size))

    def __iter__(self) -> Iterator[list[Any]]:
        """Yield each sequence as a list of symbols, or of tuples, with None for a gap."""
        for part in self.batches(_LISTED, _LISTED):
            values = [column.objects().tolist() for column in part.columns]
            steps = list(zip(*values, strict=True)) if self.channels else values[0]
            edges = [0, *part.lengths.cumsum().tolist()]
            yield from map(steps.__getitem__, map(slice, edges, edges[1:]))

    def __repr__(self) -> str:
        what = f"channels {listed(list(self.channels))}"
        what = what if self.channels else f"{len(self.alphabet):,} symbols"
        return f"<Sequences: {len(self):,} sequences, {self.n_steps:,} steps, {what}>"


Data = TypeVar("Data", bound=Coded)


def steps_of(offsets: Ints, lengths: Ints) -> Ints:
    """Return the steps of these stretches, end to end."""
    shifts = np.repeat(offsets - np.cumsum(lengths) + lengths, lengths)
    return shifts + np.arange(len(shifts))


def step_positions(lengths: Ints) -> Ints:
    """Return the position of each step within its sequence."""
    return steps_of(np.zeros_like(lengths), lengths)


def split(per_step: np.ndarray, data: Coded) -> list[np.ndarray]:
    """Cut an array with a row per time step into one array per sequence."""
    return np.split(per_step, data.offsets[1:])


def in_alphabet(data: Data, alphabet: Alphabet) -> Data:
    """Return the data as symbols of this alphabet, or name the first one that it lacks."""
    if len(data.channels) > 1:
        raise InputError("the data have channels, but the model is one of plain symbols")
    data = as_symbols(data)
    return data.replace(columns=(respelled(data.columns[0], alphabet, data),))


def respelled(column: Column, alphabet: Alphabet, data: Coded) -> Column:
    """Return a categorical column of the data in this alphabet, or name a symbol that it lacks."""
    if alphabet == column.alphabet:
        return column
    codes = [*positions(column.alphabet, alphabet), len(alphabet)]
    values = np.array(codes, np.min_scalar_type(-1 - len(alphabet)))[column.values]
    if values.min() < 0:
        step, channel = int(values.argmin()), f"channel {column.name!r}, " * bool(column.name)
        where = f"{channel}{data.spelled_step(step)}: "
        raise UnknownSymbol(column.alphabet[column.values[step]], alphabet, where)
    return column._replace(alphabet=alphabet, values=values).narrowed()


def as_symbols(data: Data) -> Data:
    """Return the values of their only channel as plain symbols."""
    if not (column := data.columns[0]).name:
        return data
    if column.kind == CATEGORICAL:
        return data.with_symbols(column.values, column.alphabet)
    numbers = np.unique(column.values[~column.is_gap])
    symbols = numbers.astype(int) if column.is_whole else numbers
    return data.with_symbols(numbers.searchsorted(column.values), tuple(symbols.tolist()))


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


def joined(first: Data, second: Data) -> Data:
    """Return one sequence that goes on with another. It has no times but its `instants`."""

    def both(columns: tuple[Column, ...], later: tuple[Column, ...]) -> Iterator[Column]:
        for one in columns:
            other = next(each for each in later if each.name == one.name)
            alphabet = tuple(dict.fromkeys(one.alphabet + other.alphabet))
            parts = (
                np.append(positions(c.alphabet, alphabet), len(alphabet))[c.values]
                if alphabet
                else c.values
                for c in (one, other)
            )
            yield one._replace(alphabet=alphabet, values=np.concatenate(list(parts)))

    whole = first.from_columns(both(first.columns, second.columns), first.lengths + second.lengths)
    for role in COVARIATE_ROLES:
        setattr(whole, role, tuple(both(getattr(first, role), getattr(second, role))))
    if first.instants is not None and second.instants is not None:
        whole.instants = np.append(first.instants, second.instants)
    return whole.replace(groups=second.groups)


def resized(data: Data, lengths: Ints) -> Data:
    """Return the sequences cut to these lengths, or filled up to them with gaps."""
    if np.array_equal(lengths, data.lengths):
        return data
    kept = np.minimum(lengths, data.lengths)
    source = np.full(lengths.sum(), -1)
    source[steps_of(lengths.cumsum() - lengths, kept)] = steps_of(data.offsets, kept)
    columns = (each.take(source).with_gaps(source < 0) for each in data.columns)
    other = data.from_columns(columns, lengths, data.counts)
    return other.replace(names=data.names, groups=data.groups, times=data.times)


def is_gap(symbol: object) -> bool:
    # NaN differs from itself; comparing pandas' NA gives NA, which is not a bool.
    differs = symbol != symbol
    return symbol is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def in_order(symbols: list[Any]) -> list[Any]:
    try:
        return sorted(symbols)
    except TypeError:
        return sorted(symbols, key=lambda symbol: (type(symbol).__name__, repr(symbol)))
