"""The E-step of any chain, taken apart into passes over plain chains.

A chain may have four things that the kernels do not know.

- *Sub-states* emit as their state does, and their visits are added up.
- *Blocks* are sets of sub-states with no move between them. Then Z = Σ Z_block, and each block has
  a pass of its own, in which a sequence counts by its share of Z. That costs Σ k², not (Σ k)².
- *Cases* that last a whole sequence divide the data into strata, each with one table. Cases that
  differ only in how likely each block is need no division.
- *Passages* of time lie between its steps, and its tables are those of one tick.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from vbhmm.common.arrays import TINY, Floats, Ints, finite_or_zero, log, log_sum, normalise, sum_by
from vbhmm.common.threads import Threads
from vbhmm.inference.forward_backward import (
    Emitted,
    Emitter,
    HalfwayPass,
    chain_counts,
    log_weights,
)
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis

_IN_CACHE = 3  # the kept messages of a batch then take 11 MB; larger batches were slower


class Shape(Protocol):
    """What an E-step must know of a chain, beside its tables."""

    state_of: Ints  # of each sub-state
    blocks: list[slice]  # of the sub-states
    only_shares_differ: bool  # between the cases of sequences


class Expected(NamedTuple):
    log_weight: Floats  # (B,): Σ seen · log Z
    moves: Floats  # in the shape of the tables
    statistics: Floats  # (B, K, W)


class EStep:
    """Its methods take `tables` (B, T, 1 + S, S) and the emissions' ⟨η⟩, (B, K, W)."""

    def __init__(
        self,
        trellis: Trellis,
        emitter: Emitter,
        emitter_for: Callable[[Trellis], Emitter],  # the same for a part of the data
        shape: Shape,
        threads: Threads,
    ) -> None:
        self._trellis, self._emitter_for, self._threads = trellis, emitter_for, threads
        self._shape, self._blocks, self.emitter = shape, shape.blocks, emitter
        self._n_states = int(shape.state_of[-1]) + 1
        self._state_of = None if len(shape.state_of) == self._n_states else shape.state_of
        self._is_divided = trellis.cases.of_sequence is not None and not shape.only_shares_differ

    @property
    def is_plain(self) -> bool:
        """Whether it is one pass over the states, with one table."""
        has_one_table = len(self._trellis.cases.groups) == 1 and self._trellis.cases.of_step is None
        return has_one_table and len(self._blocks) == 1 and self._state_of is None

    @property
    def floats_for_blocks(self) -> int:
        """The memberships and the messages that one model's pass keeps."""
        if len(self._blocks) == 1:
            return 0
        kept = HalfwayPass.floats(self._trellis, self._blocks)
        return max(4 * len(self._blocks) * len(self._trellis.pairs.seen), _IN_CACHE * kept)

    def expected(self, tables: Floats, natural: Floats, seen: Floats, may_prune: bool) -> Expected:
        """`seen` takes the place of the trellis's counts, where its sequences have no cases."""
        if self._is_divided:
            total, moves, statistics = self.by_stratum(tables, natural, may_prune)
            return Expected(total, moves, statistics.sum(axis=1))
        emitted = Emitted(self.emitter, natural, self._state_of, may_prune)
        if (passages := self._trellis.cases.passages) is None:
            return self._on(self._trellis, tables, emitted, seen)
        tables, back = passages.weighed(tables, self._shape.state_of)
        found = self._on(self._trellis, tables, emitted, seen)
        return found._replace(moves=back(found.moves))

    def by_stratum(self, tables: Floats, natural: Floats, may_prune: bool) -> Expected:
        """Give each case its own moves, even if their tables are equal.

        The statistics have a second axis, for the strata.
        """
        if self._trellis.cases.of_sequence is None:
            found = self.expected(tables, natural, self._trellis.counts, may_prune)
            return found._replace(statistics=found.statistics[:, None])
        total, moves, statistics = np.zeros(len(tables)), np.zeros(tables.shape), []
        for case, stratum, emitter in self._strata:
            emitted, at = (
                Emitted(emitter, natural, self._state_of, may_prune),
                slice(case, case + 1),
            )
            found = self._on(stratum, tables[:, at], emitted, stratum.counts)
            total, moves[:, at] = total + found.log_weight, found.moves
            statistics.append(found.statistics)
        return Expected(total, moves, np.stack(statistics, axis=1))

    def memberships(
        self, tables: Floats, natural: Floats, may_prune: bool
    ) -> tuple[Floats, Floats]:
        """Return q(block) as (C, B, pairs), and log Z as (B, pairs), for the trellis's `pairs`."""
        assert not self._is_divided
        emitted, trellis = Emitted(self.emitter, natural, self._state_of, may_prune), self._trellis
        if passages := trellis.cases.passages:
            tables = passages.weighed(tables, self._shape.state_of)[0]
        chains = self._chains(trellis, tables)
        within = [log_weights(trellis, emitted.weights(trellis, *each)) for each in chains]
        return self._shared_out(trellis, tables, np.array(within))

    @cached_property
    def _strata(self) -> list[tuple[int, Trellis, Emitter]]:
        return [(case, each, self._emitter_for(each)) for case, each in self._trellis.strata]

    def _chains(self, trellis: Trellis, tables: Floats) -> Iterator[tuple[Floats, Floats, slice]]:
        """Yield the start and the transitions of each block, and its sub-states."""
        tables = tables[:, 0] if trellis.cases.of_step is None else tables
        return ((tables[..., 0, at], tables[..., 1:, at][..., at, :], at) for at in self._blocks)

    def _on(self, trellis: Trellis, tables: Floats, emitted: Emitted, seen: Floats) -> Expected:
        moves = np.zeros(tables.shape)
        if len(self._blocks) > 1:
            total, counted = self._in_blocks(trellis, tables, emitted, moves)
        else:
            case = 0 if trellis.cases.of_step is None else slice(None)
            chain = tables[:, case, 0], tables[:, case, 1:], self._blocks[0]
            total, counts = chain_counts(trellis, emitted, chain, seen, self._threads)
            moves[:, case, 0], moves[:, case, 1:], counted = counts
        if self._state_of is not None:
            counted = sum_by(counted.mT, self._state_of, self._n_states).mT
        return Expected(total, moves, emitted.emitter.completed(counted, emitted.natural))

    def _in_blocks(
        self, trellis: Trellis, tables: Floats, emitted: Emitted, moves: Floats
    ) -> tuple[Floats, Floats]:
        """Fill in the `moves`. Return Σ seen · log Z, and what the kernels counted as emitted."""
        chains, pairs, halfway = list(self._chains(trellis, tables)), trellis.pairs, None
        weights = [emitted.weights(trellis, *each) for each in chains]
        if HalfwayPass.floats(trellis, self._blocks):
            within = (halfway := HalfwayPass(trellis, weights)).log_weights
        else:
            within = np.array([log_weights(trellis, each) for each in weights])
        memberships, log_weight = self._shared_out(trellis, tables, within)
        seen = trellis.by_distinct(members := pairs.seen * memberships)
        if halfway:
            found = halfway.counts(seen, emitted.emitter.counting)
        else:
            both = zip(chains, seen, strict=True)
            found = [chain_counts(trellis, emitted, *each, self._threads)[1] for each in both]
        for (start, transition, _), counts in zip(self._chains(trellis, moves), found, strict=True):
            start[:], transition[:] = counts[:2]
        if trellis.cases.of_sequence is not None:
            by_case = sum_by(members, pairs.case, tables.shape[1])
            for block, counts, sequences in zip(self._blocks, found, by_case, strict=True):
                moves[:, :, 0, block] = sequences[..., None] * normalise(counts.start)[:, None]
        return np.where(pairs.seen > 0, log_weight, 0.0) @ pairs.seen, _stacked(found)

    def _shared_out(
        self, trellis: Trellis, tables: Floats, within: Floats
    ) -> tuple[Floats, Floats]:
        """`within` is (C, B, distinct): each block's log Z, under the first case's start."""
        if trellis.cases.of_sequence is not None:
            shares = np.array([log_sum(tables[:, :, 0, block]) for block in self._blocks])
            within = within.take(trellis.pairs.distinct, -1)
            within += (shares - shares[..., :1]).take(trellis.pairs.case, -1)
        if len(within) == 1:
            return np.ones(within.shape), within[0]
        memberships = np.exp(within - (peak := finite_or_zero(within.max(axis=0))))
        total = memberships.sum(axis=0)
        return memberships / np.maximum(total, TINY), log(total) + peak


def _stacked(blocks: list[Counts]) -> Floats:
    """Join what they emitted. One kernel counts the visits to the blank, and another has none."""
    width = min(each.emission.shape[-1] for each in blocks)
    return np.concatenate([each.emission[..., :width] for each in blocks], axis=1)
