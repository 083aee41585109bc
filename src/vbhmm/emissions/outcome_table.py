"""Emissions at work on the outcomes of some data. This is all that the kernels learn of them.

`inference/outcomes.py` says what the outcomes and the blank are.
"""

from functools import cached_property

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.columns import Column
from vbhmm.emissions.categorical import count_symbols, with_blank
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.family import Family
from vbhmm.emissions.hidden import Hidden
from vbhmm.inference.forward_backward import ToStatistics, by_outcome
from vbhmm.inference.outcomes import Outcomes

# Up to these, the symbols of all channels are counted by one product with a table of T(x).
_WIDEST_TABLE, _LARGEST_TABLE = 64, 2**24
_MANY_OUTCOMES = 64
# The kernels raise a tiny weight to e⁻⁶⁰ of the largest. Times a statistic above the first, that
# would show in a state that never sees the value. So visits below the second then count as none.
_HUGE, _NO_VISIT = 1e12, 1e-12
_SETTLING = 30  # steps of EM for what is hidden; with half of it missing, 10⁻⁹ of the guess is left


class OutcomeTable:
    """`known_as` is the known state that each row of the weights matches. None ignores them."""

    def __init__(
        self, emissions: Emissions, outcomes: Outcomes, known_as: Ints | None = None
    ) -> None:
        self._emissions, self._outcomes, self._known_as = emissions, outcomes, known_as
        self._are_symbols = self._outcomes.are_symbols  # then nothing is looked up

    def log_weights(self, natural: Floats) -> Floats:
        """(..., K, W) → (..., K, U + 1): return η · T(x) + log h(x) for each outcome, then 0."""
        if self._are_symbols:
            return with_blank(natural)
        if self._emissions.alphabet:
            total = with_blank(natural).take(self._channels[0][2].values, axis=-1)
        else:
            chosen, table = self._of_numbers
            ones = np.ones_like(natural[..., :1])
            total = np.concatenate([natural[..., chosen], ones], axis=-1) @ table.T
            for family, part, column in self._channels:
                if family.symbols:  # η may be −inf, which no product can take
                    total += with_blank(natural[..., part]).take(column.values, axis=-1)
            for number, hidden in self.hidden.items():
                total += hidden.log_weights(natural[..., self._emissions.slices[number]])
        if self._known_as is not None:
            self._outcomes.forbid_other_states(total, self._known_as)
        return total

    def sufficient_statistics(self, visits: Floats, codes: Ints) -> Floats:
        """(..., S) → (..., W): sum visits · T(x), for steps with these codes. A blank adds 0.

        What is `hidden` is only guessed. An E-step takes `counting`, and then `completed`.
        """
        total = self._tabled(visits, codes)
        for family, part, column in () if self._emissions.alphabet else self._channels:
            if family.is_wide:
                total[..., part] = family.summed(visits, column.take(codes))
        return total

    def _tabled(self, visits: Floats, codes: Ints) -> Floats:
        width = self._emissions.width
        if self._emissions.alphabet:
            symbols = codes if self._are_symbols else self._channels[0][2].values[codes]
            return count_symbols(width, visits, symbols)
        chosen, table = self._of_most
        tabled = (self._cleared(visits) @ table.take(codes, axis=0))[..., :-1]
        if len(chosen) == width:
            return tabled
        total = np.empty((*visits.shape[:-1], width))
        total[..., chosen] = tabled
        for family, part, column in self._channels:
            if family.symbols:
                total[..., part] = count_symbols(family.width, visits, column.values[codes])
        return total

    @cached_property
    def hidden(self) -> dict[int, Hidden]:
        """What the outcomes leave unobserved has the number of its family as its key."""
        if self._emissions.alphabet:
            return {}
        found = (family.hidden(column) for family, _, column in self._channels)
        return {number: each for number, each in enumerate(found) if each}

    @property
    def counting(self) -> ToStatistics:
        return by_outcome if self.hidden else self.sufficient_statistics

    def completed(self, counted: Floats, natural: Floats) -> Floats:
        """Return the sufficient statistics, from what a kernel has `counted` under this ⟨η⟩."""
        if not self.hidden:
            return counted
        codes = np.arange(counted.shape[-1])
        total = self._tabled(counted, codes)
        if len(codes) == len(self._outcomes):
            counted = with_blank(counted)
        for number, hidden in self.hidden.items():
            part = self._emissions.slices[number]
            total[..., part] = hidden.statistics(natural[..., part], self._cleared(counted))
        return total

    def _cleared(self, visits: Floats) -> Floats:
        return visits * (np.abs(visits) > _NO_VISIT) if self._has_huge else visits

    @cached_property
    def _has_huge(self) -> bool:
        return bool(self._of_most[1].max() > _HUGE)

    def settled(self, counted: Floats) -> Floats:
        """Return what `completed` does, under the ⟨η⟩ that these visits give themselves."""
        if not self.hidden:
            return counted
        statistics = self.sufficient_statistics(counted, np.arange(counted.shape[-1]))
        for _ in range(_SETTLING):
            statistics = self.completed(counted, self._emissions.natural_of_numbers(statistics))
        return statistics

    @cached_property
    def features(self) -> Floats | None:
        """Return T(x) and log h(x) as (U + 1, W + 1), if a kernel does better with them than with
        a table of log-weights. That is where the outcomes are many, as of measurements."""
        has_known = self._outcomes.known is not None
        if self._emissions.alphabet or has_known or len(self._outcomes) < _MANY_OUTCOMES:
            return None
        chosen, table = self._of_most
        is_whole = len(chosen) == self._emissions.width and not self.hidden
        return np.ascontiguousarray(table) if is_whole and not self._has_huge else None

    def factors(self, natural: Floats) -> Floats:
        """Return the factors of the `features`, or without any the log-weights themselves."""
        if self.features is None:
            return self.log_weights(natural)
        return np.concatenate([natural, np.ones((*natural.shape[:-1], 1))], axis=-1)

    def of_sums(self, sums: Floats, natural: Floats) -> Floats:
        """Return the sufficient statistics, from the expected sums that go with the `factors`."""
        if self.hidden:
            return self.completed(sums, natural)
        if self.features is None and not self._are_symbols:
            return self.sufficient_statistics(sums, np.arange(sums.shape[-1]))
        return sums[..., :-1]

    @cached_property
    def _channels(self) -> list[tuple[Family, slice, Column]]:
        """Each family has its slice of the statistics, and a value for each outcome and blank."""
        columns = self._emissions.by_family(self._outcomes.with_blank())
        return list(zip(self._emissions.families, self._emissions.slices, columns, strict=True))

    def _table(self, with_symbols: bool, with_hidden: bool) -> tuple[Ints, Floats]:
        """Return which statistics it has, and each outcome's T(x) with log h(x) at its end."""
        chosen: list[int] = []
        parts, log_base = [], np.zeros(len(self._outcomes) + 1)
        for number, (family, part, column) in enumerate(self._channels):
            is_left_out = number in self.hidden and (family.is_wide or not with_hidden)
            if (with_symbols or not family.symbols) and not is_left_out:
                statistics, base = family.observed_statistics(column)
                chosen += range(part.start, part.stop)
                parts.append(statistics)
                log_base += base
        return np.array(chosen, np.intp), np.column_stack([*parts, log_base])

    @cached_property
    def _of_numbers(self) -> tuple[Ints, Floats]:
        return self._table(with_symbols=False, with_hidden=False)

    @cached_property
    def _of_most(self) -> tuple[Ints, Floats]:
        width = self._emissions.width
        is_small = width <= _WIDEST_TABLE and width * len(self._outcomes) <= _LARGEST_TABLE
        with_symbols = bool(is_small and self._emissions.is_symbol.any())
        return self._table(with_symbols, True) if with_symbols or self.hidden else self._of_numbers
