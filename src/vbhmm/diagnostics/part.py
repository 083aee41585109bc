"""The part of the data that the checks work on, and its folds."""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats, Ints
from vbhmm.data.outcomes import UNKNOWN, compacted
from vbhmm.data.sequences import Sequences, steps_of

MOST_STEPS = 250_000  # the checks then take seconds; the errors of their figures say what it costs
N_FOLDS = 5
_FEWEST_SEQUENCES, _STRETCHES = 20, 20  # with fewer sequences, stretches of them are held out


class Part(NamedTuple):
    data: Sequences
    known: Ints | None
    is_whole: bool
    unit: Ints  # of each step: the sequence or stretch that is held out as one
    fold: Ints  # of each step
    holds_sequences: bool

    @property
    def weights(self) -> Floats:
        return np.repeat(self.data.counts, self.data.lengths)

    def without(self, fold: int) -> tuple[Sequences, Ints | None]:
        """Stretches become gaps, so that the steps after them keep their time."""
        data, is_kept = self.data, self.fold != fold
        if self.holds_sequences:
            return data[is_kept[data.offsets]], None if self.known is None else self.known[is_kept]
        codes = np.where(is_kept, data.codes, len(data.alphabet))
        known = None if self.known is None else np.where(is_kept, self.known, UNKNOWN)
        return data.recoded(codes, data.alphabet), known


def part_of(data: Sequences, known: Ints | None, rng: np.random.Generator) -> Part:
    """Whole counts stand for repeats, which are taken apart. Other counts stay weights."""
    are_repeats = bool((data.counts == data.counts.round()).all())
    copies = data.counts if are_repeats else (data.counts > 0).astype(float)
    share = MOST_STEPS / (copies @ data.lengths)
    if not (is_whole := share >= 1):
        drawn = rng.binomial(copies.astype(np.int64), max(share, min(1, 20 / copies.sum())))
        copies = drawn if drawn.any() else copies
    chosen = np.repeat(np.arange(len(data)), copies.astype(int))
    lengths = data.lengths[chosen]
    if lengths.sum() > 2 * MOST_STEPS or (not is_whole and len(chosen) <= 2 * _FEWEST_SEQUENCES):
        lengths = np.minimum(lengths, max(2, MOST_STEPS // len(chosen)))  # their beginnings
    steps = steps_of(data.offsets[chosen], lengths)
    codes, alphabet = compacted(data.codes[steps], data.alphabet)
    part = Sequences.from_codes(
        codes, lengths, None if are_repeats else data.counts[chosen], alphabet
    )
    part.groups, part.times = data.groups and tuple(data.groups[s] for s in chosen), data.times
    part.take_covariates(data, steps)

    holds_sequences = len(part) >= _FEWEST_SEQUENCES
    if holds_sequences:
        unit = np.repeat(np.arange(len(part)), lengths)
        fold = rng.permutation(len(part))[unit] % N_FOLDS
    else:
        unit = np.arange(len(steps)) * min(_STRETCHES, len(steps)) // len(steps)
        fold = unit % N_FOLDS
    own = None if known is None else known[steps]
    return Part(part, own, bool(is_whole), unit, fold, holds_sequences)
