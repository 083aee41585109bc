"""The probability of a sequence, averaged over the posterior r(θ).

Given a path y, the average has a closed form: each step draws from an urn that starts with the
posterior's parameters u, and gains a ball for each earlier use of an entry in this sequence. So

    ⟨p(x | θ)⟩ = p(x | mean θ) · ⟨w(y)⟩,    w(y) = Π steps (1 + uses / u) / (1 + row's uses / Σu),

with y drawn from the mean model's posterior over paths. Drawing θ instead would miss the rare
large values from which an entry with a small u gets its mean.
"""

import numpy as np

from vbhmm.common.arrays import Floats, Ints, cumulative, log_sum
from vbhmm.common.errors import InputError, warn
from vbhmm.data.sequences import Sequences
from vbhmm.inference.forward_backward import log_filtered
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.inference.weights import Weights

MAX_LENGTH = 100_000  # paths are drawn step by step
_DRAWS = 128  # in a round
_MOST_ROUNDS = 32
_FLOATS_AT_ONCE = 2**22
_NOTABLE_ERROR = 0.1  # nats


def log_gains(data: Sequences, posterior: Counts, mean: Weights) -> Floats:
    """log ⟨w⟩ of each sequence. It is finite even for one that the model forbids.

    A sequence gets further rounds of draws while its error is notable, as far as its length allows.
    """
    if data.lengths.max() > MAX_LENGTH:
        raise InputError(
            f"average=True takes sequences of up to {MAX_LENGTH:,} steps, "
            f"not {data.lengths.max():,}"
        )
    most_steps, rough = _FLOATS_AT_ONCE // _DRAWS, np.arange(len(data))
    sums, (gains, errors) = np.full((2, len(data)), -np.inf), np.empty((2, len(data)))
    for done in range(_MOST_ROUNDS):
        batches = data.subset(rough).batches(most_steps, most_steps // len(posterior.start))
        log_w = (_log_w(batch, _paths(batch, mean, done), posterior) for batch in batches)
        found = [(log_sum(each, axis=0), log_sum(2 * each, axis=0)) for each in log_w]
        sums[:, rough] = np.logaddexp(sums[:, rough], np.hstack(found))  # of w and of its square
        n_draws = (done + 1) * _DRAWS
        gains[rough], squares = sums[:, rough] - np.log(n_draws)
        errors[rough] = np.sqrt(np.expm1(squares - 2 * gains[rough]).clip(0) / (n_draws - 1))
        goes_on = (errors > _NOTABLE_ERROR) & ((done + 2) * data.lengths <= MAX_LENGTH)
        if not len(rough := np.flatnonzero(goes_on)):
            break
    if n_rough := int((errors > _NOTABLE_ERROR).sum()):
        warn(
            f"the average has a standard error of at least {errors.max():.1g} nats at worst, and "
            f"of over {_NOTABLE_ERROR} for {n_rough:,} of {len(data):,} sequences: they are long "
            "for the data that the model has seen"
        )
    return gains


def _paths(data: Sequences, mean: Weights, seed: int = 0) -> Ints:
    """(draws, steps), from the end backwards. Every sequence gets the same random numbers, so its
    result does not depend on the others."""
    filtered, rng = log_filtered(Trellis(data, share=False), mean)[0], np.random.default_rng(seed)
    paths, lasts = np.empty((_DRAWS, len(data.codes)), np.uint8), np.cumsum(data.lengths) - 1
    for back in range(data.lengths.max()):
        here = lasts[data.lengths > back] - back
        onward = mean.transition[0].T[paths[:, here + 1]] if back else 0.0
        strata = (rng.permutation(_DRAWS) + rng.random(_DRAWS)) / _DRAWS
        table = cumulative(filtered[here] + onward)[..., :-1]
        paths[:, here] = (table <= strata[:, None, None]).sum(axis=-1)
    return paths


def _log_w(data: Sequences, paths: Ints, posterior: Counts) -> Floats:
    """(draws, sequences). A start is used once, so it adds nothing."""
    owner = np.repeat(np.arange(len(data)), data.lengths)
    moving = np.flatnonzero(np.diff(owner) == 0)
    seen = np.flatnonzero(data.codes < len(data.alphabet))
    total = np.zeros((_DRAWS, len(data)))
    for steps, columns, urns in (
        (moving, paths[:, moving + 1], posterior.transition),
        (seen, data.codes[seen], posterior.emission),
    ):
        rows = paths[:, steps].astype(np.intp)
        by_step = _log_growth(owner[steps], rows * urns.shape[1] + columns, urns.ravel())
        by_step -= _log_growth(owner[steps], rows, urns.sum(axis=1))
        total += [np.bincount(owner[steps], each, len(data)) for each in by_step]
    return total


def _log_growth(owner: Ints, entries: Ints, balls: Floats) -> Floats:
    """log(1 + earlier uses / balls) for each use, in another order within each sequence."""
    keys, index = np.sort(owner * len(balls) + entries), np.arange(len(owner))
    uses = index - np.maximum.accumulate(index * (np.diff(keys, prepend=-1) != 0), axis=1)
    return np.log1p(uses / np.where(balls > 0, balls, np.inf)[keys % len(balls)])
