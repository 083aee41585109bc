"""The part of the data that the checks work on, and its folds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, Ints
from vbhmm.data.clock import with_instants
from vbhmm.data.coded import COVARIATE_ROLES, step_positions, steps_of
from vbhmm.data.columns import CATEGORICAL, UNKNOWN
from vbhmm.data.labels import group_numbers
from vbhmm.data.sequences import Sequences
from vbhmm.posterior.model import Posterior

MOST_STEPS = 250_000  # the checks then take seconds; the errors of their figures say what it costs
N_FOLDS = 5
_UNITS = 20  # a sequence with more than one such part of the steps is held out in stretches


class Part(NamedTuple):
    data: Sequences
    is_whole: bool
    unit: Ints  # of each step: the sequence or stretch that is held out as one
    fold: Ints  # of each step

    @property
    def weights(self) -> Floats:
        return self.data.step_counts

    def without(self, fold: int) -> Sequences:
        """Turn a fold into gaps, so that all steps keep their time, group and covariates."""
        is_out = self.fold == fold
        known = None if self.data.known is None else np.where(is_out, UNKNOWN, self.data.known)
        return self.data.with_gaps(is_out).replace(known=known)


def part_of(model: Posterior, data: Sequences, rng: np.random.Generator) -> Part:
    """Draw a part, which has only the groups and covariates that the model uses."""
    is_repeated = _are_repeats(data.counts)
    copies = np.where(is_repeated, data.counts, data.counts > 0)
    total = float(copies @ data.lengths)
    if total > MOST_STEPS:  # a sequence that holds much of the data is always drawn
        chance = np.minimum(np.maximum(MOST_STEPS, _UNITS * data.lengths) / total, 1)
        copies = rng.binomial(copies.astype(np.int64), chance)
    chosen = np.repeat(np.arange(len(data)), copies.astype(int))
    lengths = _beginnings(data.lengths[chosen])
    steps = steps_of(data.offsets[chosen], lengths)
    counts = np.where(is_repeated, 1.0, data.counts)[chosen]
    part = data.take(steps, lengths, counts).replace(times=data.times)
    part = with_instants(part).replace(step_times=None)
    if model.groups and data.groups:
        part.groups = tuple(data.groups[sequence] for sequence in chosen)
    for role, coding in model.predictor.codings.items():
        setattr(part, role, tuple(c for c in getattr(part, role) if c.name in dict(coding)))
    return Part(part, len(steps) == total, *_units_and_folds(part, rng))


def _are_repeats(counts: Floats) -> Flags:
    """Whole counts stand for repeats, unless most counts are weights with fractions."""
    is_whole = counts == counts.round()
    return is_whole & (is_whole[counts > 0].mean() > 0.5)


def _beginnings(lengths: Ints) -> Ints:
    """Cut the longest sequences to one length, so that about `MOST_STEPS` are left."""
    ordered = np.sort(lengths)
    shorter = ordered.cumsum() - ordered
    longest = ((MOST_STEPS - shorter) // np.arange(len(ordered), 0, -1)).max()
    # A draw of many short sequences exceeds the bound only by chance, and must keep their ends.
    return np.minimum(lengths, max(longest, MOST_STEPS // _UNITS**2))


def _units_and_folds(data: Sequences, rng: np.random.Generator) -> tuple[Ints, Ints]:
    n_pieces = np.maximum(np.round(_UNITS * data.lengths / data.n_steps).astype(int), 1)
    # Held out whole, such a sequence could leave nothing from which to learn its level.
    n_pieces[_have_rare_levels(data) & (n_pieces < N_FOLDS)] = N_FOLDS
    n_pieces = np.minimum(n_pieces, data.lengths)
    order, first, shift = rng.permutation(len(data)), *np.empty((2, len(data)), int)
    first[order] = n_pieces[order].cumsum() - n_pieces[order]
    # After a whole number of rounds the folds shift, or one would get every sequence's beginning.
    is_round = n_pieces[order] % N_FOLDS == 0
    shift[order] = is_round.cumsum() - is_round
    by_sequence = [first, shift, n_pieces, data.lengths]
    first, shift, n_pieces, length = np.repeat(by_sequence, data.lengths, axis=1)
    unit = first + step_positions(data.lengths) * n_pieces // length
    return unit, (unit + shift) % N_FOLDS


def _have_rare_levels(data: Sequences) -> Flags:
    """Mark the sequences that share a group, or a label of a covariate, with few others."""
    sequence, found = np.repeat(np.arange(len(data)), data.lengths), np.zeros(len(data), bool)
    for levels in _labels(data):
        level, owner = np.divmod(np.unique(levels * len(data) + sequence), len(data))
        found[owner[np.bincount(level)[level] < N_FOLDS]] = True
    return found


def _labels(data: Sequences) -> Iterator[Ints]:
    if data.groups:
        yield np.repeat(group_numbers(data.groups, data)[0], data.lengths).astype(int)
    for role in COVARIATE_ROLES:
        yield from (c.values.astype(int) for c in getattr(data, role) if c.kind == CATEGORICAL)
