"""A random part of large data, weighted to stand for the whole, on which starts can be ranked."""

from collections.abc import Iterator

import numpy as np

from vbhmm.data.coded import steps_of
from vbhmm.data.sequences import Sequences
from vbhmm.inference.trellis import Trellis
from vbhmm.search import settings


def draw(trellis: Trellis, may_cut: bool, rng: np.random.Generator) -> Trellis | None:
    """None if the data are better taken whole. Cutting suits a chain that can start anywhere."""
    sample = _draw(trellis, may_cut, rng, settings.ROOT_FACTOR, settings.STRETCHES)
    return None if sample is None else Trellis(sample)


def draw_whole(trellis: Trellis, rng: np.random.Generator) -> Sequences | None:
    """No sequence is cut, as a mixture needs."""
    return _draw(trellis, False, rng, settings.ROOT_FACTOR, settings.STRETCHES)


def draws_for_search(
    trellis: Trellis, may_cut: bool, rng: np.random.Generator
) -> Iterator[Trellis]:
    """Ever larger ones, each varied enough to find states in, and standing only for itself."""
    factor, n_steps = 2 * settings.ROOT_FACTOR, trellis.lengths.sum()
    while sample := _draw(trellis, may_cut, rng, factor, settings.STRETCHES_FOR_SEARCH):
        sample.counts *= sample.lengths.sum() / n_steps
        yield Trellis(sample)
        if (factor := factor * settings.PART_GROWTH) > settings.LARGEST_PART * np.sqrt(n_steps):
            return


def _draw(
    trellis: Trellis, may_cut: bool, rng: np.random.Generator, root_factor: int, n_stretches: int
) -> Sequences | None:
    offsets, lengths, counts = trellis.offsets, trellis.lengths, trellis.counts
    if trellis.n_nodes < settings.FEWEST_NODES or counts.mean() > settings.MOST_REPEATS:
        return None
    share = root_factor / np.sqrt(lengths.sum())
    if may_cut:
        parts = np.ceil(lengths * n_stretches / (share * lengths.sum())).astype(int)
        owner = np.repeat(np.arange(len(parts)), parts)
        rank = np.arange(len(owner)) - (np.cumsum(parts) - parts)[owner]
        begin, end = ((rank + side) * lengths[owner] // parts[owner] for side in (0, 1))
        offsets, lengths, counts = offsets[owner] + begin, end - begin, counts[owner]
    elif share * len(counts) < settings.FEWEST_WHOLE:
        return None
    # Evenly spaced, so that every region of the data has its part.
    chance = np.minimum(1.0, share * counts / counts.mean())
    chosen = np.diff(np.floor(np.cumsum(chance) + rng.random()), prepend=0) > 0
    if not chosen.any():
        return None
    weights, lengths = counts[chosen] / chance[chosen], lengths[chosen]
    return trellis.data.take(steps_of(offsets[chosen], lengths), lengths, weights)
