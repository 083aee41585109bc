"""Arrange the distinct sequences for the kernels.

Many run side by side as lanes, so that one time step is one array operation. They go longest
first, so the lanes still running are a prefix and nothing is padded. Lanes with a common prefix
share its nodes. Sequences with too few others beside them are loners, for the compiled recursion.
"""

from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints, sum_by
from vbhmm.data.coded import steps_of
from vbhmm.data.sequences import Sequences
from vbhmm.inference.cases import ONE_CASE, Cases
from vbhmm.inference.memory import HELD_FLOATS
from vbhmm.inference.outcomes import outcomes_of
from vbhmm.inference.patterns import AllPatterns
from vbhmm.inference.weights import Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_LANES = 4096  # at K = 8, one step's message then fills the cache and no more
_BLOCK_STEPS = 2**21  # the messages that the backward pass needs take 16 MB for each state
_FEWEST_LANES = 32  # with fewer, Python's overhead is nearly all of a step's time
# So few steps take less than a millisecond in numpy; and no more than so many are run in it.
_ALWAYS_IN_LANES, _NEVER_IN_LANES = 32, 16384
_MOST_FEW = 2048  # sequences; with more, numpy's arrays are long enough to hide Python's overhead
# The compiled kernel is several times as fast as numpy, but shares no prefix and is slow to load.
_MOST_SHARED, _NODES_FOR_COMPILING = 2, 5000
_STEPS_OF_A_SHARE = 40_000  # they take far longer than handing them to another thread does
_MOST_LEVELS_ALONE = 512  # up to this, numpy can afford loners in lanes too
_PATTERNS_PER_SEQUENCE = 4  # with no more than these, listing every pattern is the faster way


class Level(NamedTuple):
    """The nodes of one time step."""

    codes: Ints
    parents: Ints | None  # each node's number one level up; None if that is the same
    ending_lanes: slice
    ending_nodes: Ints | slice


class Block(NamedTuple):
    """Lanes that go through the kernel together."""

    sequences: Ints  # which distinct sequence each lane holds
    levels: list[Level]

    @property
    def n_nodes(self) -> int:
        return sum(len(level.codes) for level in self.levels)


class Pairs(NamedTuple):
    """The distinct pairs of a sequence and its case."""

    case: Ints
    distinct: Ints
    seen: Floats


class Trellis:
    """The distinct sequences: most in `blocks` of lanes, and the `loners`.

    With `share=False` each time step of the data has a node of its own, as marginals need.
    If the `cases` vary from step to step, no sequences are shared, and all are loners.
    """

    def __init__(self, data: Sequences, share: bool = True, cases: Cases = ONE_CASE) -> None:
        self.data, self.cases, vary = data, cases, cases.of_step is not None
        share = share and not vary
        self.outcomes = outcomes = outcomes_of(data)
        self.codes, self.n_outcomes, self.n_steps = outcomes.codes, len(outcomes), data.n_steps
        # distinct_of[s] is the distinct sequence that sequence s equals.
        self.distinct_of = _number_distinct(data, self.codes) if share else np.arange(len(data))
        self.counts: Floats = np.bincount(self.distinct_of, data.counts).astype(float)
        first_seen = np.unique(self.distinct_of, return_index=True)[1]
        self.offsets, self.lengths = data.offsets[first_seen], data.lengths[first_seen]
        self._shares, self.longest = share, int(self.lengths.max())
        self.tables: dict[object, Any] = {}  # what higher layers have worked out from the outcomes

        is_loner = self.lengths > (0 if vary else _longest_in_lanes(self.lengths))
        self.loners: Ints = np.flatnonzero(is_loner)
        self.has_long = bool((self.lengths[is_loner] > _MOST_LEVELS_ALONE).any())
        self.blocks = self._blocks(np.flatnonzero(~is_loner))
        sizes = [block.n_nodes for block in self.blocks]
        self.n_nodes = sum(sizes) + int(self.lengths[is_loner].sum())
        self.largest = max(*sizes, 0, int(self.lengths[is_loner].sum()))  # in one kernel's pass
        self.most_lanes = max((len(block.sequences) for block in self.blocks), default=0)
        self.n_levels = sum(len(block.levels) for block in self.blocks)
        self.is_few = self.longest > _ALWAYS_IN_LANES and len(self.lengths) <= _MOST_FEW
        # If so, the compiled recursion takes them all where it can take several models at once.
        self.suits_batch = self.is_few or (
            self.n_nodes > _NODES_FOR_COMPILING and _MOST_SHARED * self.n_nodes > self.lengths.sum()
        )

    @classmethod
    def under(cls, weights: Weights, data: Sequences, share: bool = True) -> "Trellis":
        return cls(data, share, ONE_CASE._replace(of_step=weights.table_of))

    def with_cases(self, cases: Cases) -> "Trellis":
        if cases.of_step is not None:
            return Trellis(self.data, cases=cases)
        other = copy(self)
        other.cases = cases
        vars(other).pop("pairs", None)
        return other

    @cached_property
    def pairs(self) -> Pairs:
        size, cases = len(self.counts), self.cases.of_sequence
        if cases is None:
            return Pairs(np.zeros(size, np.intp), np.arange(size), self.counts)
        keys, which = np.unique(cases * size + self.distinct_of, return_inverse=True)
        case, distinct = np.divmod(keys, size)
        return Pairs(case, distinct, np.bincount(which, self.data.counts).astype(float))

    def by_distinct(self, by_pair: Floats) -> Floats:
        """Add up the `pairs` of each distinct sequence, along the last axis."""
        if self.cases.of_sequence is None:
            return by_pair
        return sum_by(by_pair, self.pairs.distinct, len(self.counts))

    @cached_property
    def strata(self) -> list[tuple[int, "Trellis"]]:
        """Return each case that some sequences have throughout, with a trellis of those seen."""
        assert self.cases.of_sequence is not None
        cases = np.where(self.data.counts > 0, self.cases.of_sequence, -1)
        found = np.setdiff1d(cases, -1).tolist()
        return [(case, Trellis(self.data.subset(np.flatnonzero(cases == case)))) for case in found]

    def with_codes(self, codes: Ints) -> "Trellis":
        """Return these sequences with other `wide_codes`, all for the compiled recursion."""
        other = copy(self)
        other.wide_codes, other.blocks, other.loners = codes, [], np.arange(len(self.counts))
        return other

    @cached_property
    def all_in_lanes(self) -> list[Block]:
        """Return blocks that hold the loners too, for what only the numpy kernel computes."""
        if self.has_long:
            raise ValueError("these sequences are too few and too long for the numpy kernel")
        return self.blocks + self._blocks(self.loners)

    @cached_property
    def table(self) -> AllPatterns | None:
        """List all patterns of one length, if the sequences have no gap and are many of them."""
        offsets, lengths = self.offsets, self.lengths
        most = np.log(_PATTERNS_PER_SEQUENCE * len(lengths))
        if min(self.n_outcomes, lengths[0]) < 2 or np.ptp(lengths):
            return None
        if lengths[0] * np.log(self.n_outcomes) > most:
            return None
        codes = self.codes_of(offsets, lengths).reshape(len(lengths), -1).astype(np.intp)
        if codes.max() == self.n_outcomes:
            return None
        table = AllPatterns(codes, self.n_outcomes)
        return table if len(np.unique(table.numbers)) == len(lengths) else None

    @cached_property
    def wide_codes(self) -> Ints:
        """The codes get one type for every alphabet, so the recursion is compiled only once."""
        return self.codes.astype(np.uint32)

    @cached_property
    def spans(self) -> Ints:
        return spans_of(self.offsets, self.lengths)

    @cached_property
    def shares(self) -> list[slice]:
        """Divide the distinct sequences into one, two or four runs of about equal work."""
        ends = self.lengths.cumsum()
        number = 1 << min(int(ends[-1] // _STEPS_OF_A_SHARE).bit_length(), 2)
        firsts = np.unique(ends.searchsorted(np.arange(number) * ends[-1] / number, "right"))
        return list(map(slice, firsts.tolist(), [*firsts[1:].tolist(), None]))

    def codes_of(self, offsets: Ints, lengths: Ints) -> Ints:
        """Return the codes of these stretches, end to end."""
        return self.codes[steps_of(offsets, lengths)]

    @cached_property
    def outcome_counts(self) -> "csr_array":
        """Count how often each distinct sequence has each outcome, and the blank."""
        from scipy.sparse import csr_array  # slow to import

        codes, edges = (
            self.codes_of(self.offsets, self.lengths),
            np.append(0, self.lengths.cumsum()),
        )
        shape = len(self.counts), self.n_outcomes + 1
        matrix = csr_array((np.ones(len(codes)), codes.astype(np.int32), edges), shape)
        matrix.sum_duplicates()
        return matrix

    def by_lane(self, seen: Floats, block: Block) -> Floats:
        """Turn a number for each distinct sequence, (S,) or (B, S), into (1 or B, lanes)."""
        return np.atleast_2d(seen)[:, block.sequences]

    def counted_steps(self, seen: Floats) -> Floats:
        """Count the steps of the data, if each distinct sequence is seen so often."""
        return np.vecdot(seen, self.lengths)

    def _blocks(self, chosen: Ints) -> list[Block]:
        chosen = chosen[np.argsort(-self.lengths[chosen], kind="stable")]
        blocks = []
        while len(chosen):
            n_lanes = min(_BLOCK_LANES, _BLOCK_STEPS // self.lengths[chosen[0]])
            lanes, chosen = chosen[:n_lanes], chosen[n_lanes:]
            levels = _levels(self.codes, self.offsets[lanes], self.lengths[lanes], self._shares)
            blocks.append(Block(lanes, levels))
        return blocks


def spans_of(offsets: Ints, lengths: Ints) -> Ints:
    """Return the first and the last step of each stretch."""
    return np.column_stack([offsets, offsets + lengths - 1]).astype(np.int64)


def stored_floats(lengths: Ints, n_states: int) -> float:
    """Estimate the floats that one model's pass holds, without arranging the sequences."""
    in_lanes = n_states * min(int(lengths.sum()), _BLOCK_STEPS)
    return float(max(in_lanes, min(n_states * int(lengths.max()), HELD_FLOATS)))


def _number_distinct(data: Sequences, codes: Ints) -> Ints:
    packed, width = codes.tobytes(), codes.itemsize
    edges = (np.append(data.offsets, len(codes)) * width).tolist()
    numbers: dict[bytes, int] = {}
    keys = map(packed.__getitem__, map(slice, edges, edges[1:]))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _longest_in_lanes(lengths: Ints) -> int:
    crowded = np.sort(lengths)[-_FEWEST_LANES] if len(lengths) >= _FEWEST_LANES else 0
    return int(np.clip(2 * crowded, _ALWAYS_IN_LANES, _NEVER_IN_LANES))


def _levels(codes: Ints, offsets: Ints, lengths: Ints, share: bool) -> list[Level]:
    running = np.searchsorted(-lengths, -np.arange(lengths[0] + 1)).tolist()
    node_of_lane = np.zeros(len(lengths), dtype=np.intp) if share else None
    levels = []
    for step in range(lengths[0]):
        n_lanes = running[step]
        here = codes[offsets[:n_lanes] + step].astype(np.intp)
        ending = slice(running[step + 1], n_lanes)
        if node_of_lane is None:
            levels.append(Level(here, None, ending, ending))
            continue
        parents = node_of_lane[:n_lanes]
        prefixes = parents * (here.max() + 1) + here
        _, first, node_of_lane = np.unique(prefixes, return_index=True, return_inverse=True)
        if 2 * len(first) <= n_lanes:
            levels.append(Level(here[first], parents[first], ending, node_of_lane[ending]))
        else:  # too little is shared to pay for the indexing
            levels.append(Level(here, parents, ending, ending))
            node_of_lane = None
    return levels
