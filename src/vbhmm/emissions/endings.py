"""Symbols that end every sequence that has them, such as death.

The data show no move after such a symbol, so a fit would take what follows it from the prior, or
from other steps of the same state. Instead, each gets a state that emits it alone and is never
left. The data only suggest this rule, so the fitted model leaves room for an exception: the other
states may emit the symbol too, as if it had been recorded by mistake.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Ints
from vbhmm.data.columns import UNKNOWN
from vbhmm.data.sequences import Sequences
from vbhmm.inference.layout import Counts

_FALSE_ALARMS = 1e-3  # the chance that any symbol in a random place always happens to come last
_LEAST_SHARE = 0.02  # of the sequences; a rarer ending, such as a word, is not worth a state
# The prior count of such a symbol in each other state. It is too small to show in the free energy.
EXCEPTIONS = 1e-6


class Endings(NamedTuple):
    states: tuple[int, ...] = ()  # negative ones count from the last
    symbols: tuple[int, ...] = ()  # as columns of the emissions
    channel: tuple[int, int] = (0, 0)  # the range of columns of the channel that has them

    @property
    def least_size(self) -> int:
        """That of a model with these states, and one other."""
        return max([len(self.states), *self.states]) + 1

    def others(self, n_states: int) -> Ints:
        return np.delete(np.arange(n_states), self.states)

    def moved_last(self) -> "Endings":
        return self._replace(states=tuple(range(-len(self.states), 0)))

    def among(self, before: list[int], widths: list[int]) -> "Endings":
        """For channels that had other widths `before`."""
        place = np.cumsum(before).searchsorted(self.channel[0], "right")
        shift = sum(widths[:place]) - sum(before[:place])
        first, last = (each + shift for each in self.channel)
        return Endings(self.states, tuple(each + shift for each in self.symbols), (first, last))

    def forbid(self, prior: Counts) -> None:
        """Put the zeros into this prior."""
        for state, symbol in zip(self.states, self.symbols, strict=True):
            stays, emits = prior.transition[state, state], prior.emission[state, symbol]
            prior.transition[state], prior.emission[state, slice(*self.channel)] = 0, 0
            prior.emission[:, symbol] = 0
            prior.transition[state, state], prior.emission[state, symbol] = stays, emits

    def with_exceptions(self, prior: Counts) -> Counts:
        """Return the prior of a fitted model, whose other states may emit these symbols too.

        The search runs without exceptions, or it could not tell a last step in such a state from
        one in any other.
        """
        if (size := len(prior.start)) < self.least_size or not self.states:
            return prior
        emission = prior.emission.copy()
        emission[np.ix_(self.others(size), np.array(self.symbols))] = EXCEPTIONS
        return prior._replace(emission=emission)

    def unused_exceptions(self, posterior: Counts) -> Flags:
        """Mark the emissions that only leave room for an exception, and so estimate nothing."""
        is_ending = np.isin(np.arange(posterior.emission.shape[1]), self.symbols)
        return is_ending & (posterior.emission <= EXCEPTIONS)


NO_ENDINGS = Endings()


def find_endings(
    data: Sequences, widths: list[int], n_known: int, largest: int, starts_in_first: bool
) -> Endings:
    """Of the channel that has the most. Their states come first, or after the known ones."""
    found, edges = NO_ENDINGS, np.cumsum([0, *widths]).tolist()
    for place, column in enumerate(data.columns):
        if not column.alphabet:
            continue
        values, size = column.values, len(column.alphabet)
        symbols = _clear_endings(values, size, data, starts_in_first)[: largest - 1]
        states = _states_of(symbols, values, data, n_known)
        pairs = [(k, edges[place] + m) for m, k in states.items() if k < largest]
        if len(pairs) > len(found.states):
            own, columns = zip(*pairs, strict=True)
            found = Endings(own, columns, (edges[place], edges[place + 1]))
    return found


def still_hold(endings: Endings, data: Sequences, widths: list[int]) -> bool:
    """Whether other data have these symbols only last, if at all."""
    first = endings.channel[0]
    column = data.columns[np.cumsum(widths).searchsorted(first, "right")]
    values, size = column.values, len(column.alphabet)
    return bool(_is_always_last(values, size, data)[np.subtract(endings.symbols, first)].all())


def _lasts(values: Ints, data: Sequences) -> tuple[Ints, Ints]:
    """Each sequence's last value and its length, without the steps at which nothing is seen."""
    is_seen = data.is_seen
    lengths = np.add.reduceat(is_seen, data.offsets, dtype=np.int32)
    return np.where(
        lengths > 0, values[is_seen][lengths.cumsum() - 1], values[data.offsets]
    ), lengths


def _is_always_last(values: Ints, size: int, data: Sequences) -> Flags:
    in_all = sum(np.bincount(each, None, size + 1) for each in np.array_split(values, 16))
    return np.bincount(_lasts(values, data)[0], None, size + 1) == in_all


def _clear_endings(values: Ints, size: int, data: Sequences, starts_in_first: bool) -> list[int]:
    """The commonest first."""
    lasts, lengths = _lasts(values, data)
    # In a random place of its sequence, a symbol comes last once in `length` times.
    surprise = np.bincount(lasts, data.counts * np.log(np.maximum(lengths, 1)), size + 1)
    ended = np.bincount(lasts, data.counts, size + 1)
    is_clear = (surprise > np.log(size / _FALSE_ALARMS)) & (ended >= _LEAST_SHARE * ended.sum())
    if starts_in_first:  # no sequence can then start with its end
        is_clear[values[data.offsets]] = False
    symbols = np.flatnonzero((is_clear & _is_always_last(values, size, data))[:size])
    return symbols[np.argsort(-ended[symbols], kind="stable")][: size - 1].tolist()


def _states_of(symbols: list[int], values: Ints, data: Sequences, n_known: int) -> dict[int, int]:
    """A known state serves if it is known for that symbol alone, and no other state is."""
    states: dict[int, int] = {}
    for symbol in symbols:
        own = others = set[int]()
        if (known := data.known) is not None:
            own, others = (
                set(np.unique(known[at]).tolist()) - {UNKNOWN}
                for at in (values == symbol, values != symbol)
            )
        if not own:
            states[symbol] = n_known + sum(state >= n_known for state in states.values())
        elif len(own) == 1 and own.isdisjoint(others):
            states[symbol] = own.pop()
    return states
