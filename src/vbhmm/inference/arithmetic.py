"""Two ways to carry the forward message: rescaled probabilities, or their logarithms.

A message has shape (..., K, S). `Scaled` is fast, and raises `Underflow` before it could lose
a state; the same pass is then run with `Logarithmic`.

A search may instead let it *prune*: lose the paths that at some step lie hundreds of nats behind.
That can only lower the sum over paths, so the free energy that it gives is still a true bound.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from vbhmm.common.arrays import (
    SAFE_MINIMUM,
    Floats,
    Ints,
    finite_or_zero,
    log,
    log_matmul,
    log_normalise,
)

WILD = 1e5  # nats; a log-weight beyond this rounds away too much of those that it is added to
_TINY = 1e-300  # stands in for a zero divisor, whose dividend is zero as well
_LOG_SAFE = np.log(SAFE_MINIMUM)
_MOST_UNSCALED_STEPS = 16  # rescaling then takes a negligible share of the time
_MOST_TABULATED = 2**14  # outcomes; with more, a pass may use only a few of them
Result = TypeVar("Result")


class Underflow(ArithmeticError):
    """A state is possible, but too improbable for a rescaled float."""


def span_of(log_weights: Floats) -> tuple[float, bool]:
    """The width of the range that holds 0 and all finite values, and whether any is −inf."""
    if forbids := (lowest := log_weights.min()) == -np.inf:
        lowest = finite_or_zero(log_weights).min()
    return max(log_weights.max(), 0.0) - min(lowest, 0.0), forbids


class Scaled:
    def __init__(self, log_transition: Floats, log_emission: Floats, prunes: bool = False) -> None:
        # One step can shrink an entry of the message by at most exp(−span) / K.
        spans, forbids = zip(*map(span_of, (log_transition, log_emission)), strict=True)
        span, self._has_zeros = sum(spans), any(forbids)
        # Spend half of a float's range between two rescalings, and leave half for the message.
        self.rescale_every = int(np.clip(-_LOG_SAFE / 2 // max(span, 1.0), 1, _MOST_UNSCALED_STEPS))
        self._log_floor = _LOG_SAFE + span * self.rescale_every
        if self._log_floor > 0:
            raise Underflow
        self._floor, self._prunes = np.exp(self._log_floor), prunes
        self._has_zeros |= prunes
        self._transition = np.exp(log_transition)
        self._incoming = self._transition.swapaxes(-1, -2)
        self._is_lazy = log_emission.shape[-1] > _MOST_TABULATED
        self._emission = log_emission if self._is_lazy else np.exp(log_emission)

    def from_log(self, log_message: Floats) -> Floats:
        if not self._prunes and finite_or_zero(log_message).min() < self._log_floor:
            raise Underflow
        message = np.exp(log_message)
        self._has_zeros |= not message.any(axis=-2).all()  # no state may start
        return message

    def to_log(self, message: Floats) -> Floats:
        return log(message)

    def to_probability(self, message: Floats) -> Floats:
        return message

    def predict(self, filtered: Floats) -> Floats:
        """Σᵢ α(i) a(i, j)."""
        return self._incoming @ filtered

    def observe(self, predicted: Floats, codes: Ints) -> tuple[Floats, Floats | None]:
        """α(j) b(j, outcome), and the log of any factor that was taken out of it."""
        emitted = self._emission.take(codes, axis=-1)
        if self._is_lazy:
            np.exp(emitted, out=emitted)
        out = emitted if emitted.shape == predicted.shape else None
        return np.multiply(predicted, emitted, out=out), None

    def rescale(self, message: Floats) -> tuple[Floats, Floats]:
        """Normalise in place. Also returns the log of the normaliser."""
        total = message.sum(axis=-2)
        message *= (1 / np.maximum(total, _TINY))[..., None, :]
        if self._prunes:
            if total.min() < SAFE_MINIMUM:  # all paths that are left may be forbidden
                raise Underflow
        elif message.min() < self._floor and message[message < self._floor].any():
            raise Underflow
        return message, log(total)

    def _divisor(self, filtered: Floats) -> Floats:
        predicted = self.predict(filtered)
        return np.maximum(predicted, _TINY, out=predicted) if self._has_zeros else predicted

    def smooth(self, filtered: Floats, later: Floats) -> tuple[Floats, Floats]:
        """Step back from state counts `later`: the counts of the state before, and of the moves."""
        ratio = self._divisor(filtered)
        np.divide(later, ratio, out=ratio)
        states = self._transition @ ratio
        states *= filtered
        return states, self._transition * (filtered @ ratio.swapaxes(-1, -2))

    def moves(self, filtered: Floats, later: Floats) -> Floats:
        """The counts of the moves lane by lane, as (..., i, j, S)."""
        moves = filtered[..., :, None, :] * (later / self._divisor(filtered))[..., None, :, :]
        moves *= self._transition[..., None]
        return moves

    def origins(self, filtered: Floats) -> Floats:
        """P(state before = i | state now = j, outcomes before), as (..., i, j, S)."""
        joint = filtered[..., :, None, :] * self._transition[..., None]
        return joint / self._divisor(filtered)[..., None, :, :]


class Logarithmic:
    rescale_every = _MOST_UNSCALED_STEPS

    def __init__(self, log_transition: Floats, log_emission: Floats) -> None:
        self._transition = log_transition
        self._emission = log_emission
        self._is_wild = span_of(log_emission)[0] > WILD

    def from_log(self, log_message: Floats) -> Floats:
        return log_message

    def to_log(self, message: Floats) -> Floats:
        return message

    def to_probability(self, message: Floats) -> Floats:
        return np.exp(message)

    def predict(self, filtered: Floats) -> Floats:
        return log_matmul(self._transition.swapaxes(-1, -2), filtered)

    def observe(self, predicted: Floats, codes: Ints) -> tuple[Floats, Floats | None]:
        emitted = self._emission.take(codes, axis=-1)
        if not self._is_wild:
            return predicted + emitted, None
        # The two terms of the best state are taken out apart, so that neither absorbs the other.
        both = np.broadcast_arrays(predicted, emitted)
        best = np.add(*both).argmax(axis=-2, keepdims=True)
        before, own = (finite_or_zero(np.take_along_axis(each, best, -2)) for each in both)
        return (predicted - before) + (emitted - own), (before + own)[..., 0, :]

    def rescale(self, message: Floats) -> tuple[Floats, Floats]:
        return log_normalise(message, axis=-2)

    def smooth(self, filtered: Floats, later: Floats) -> tuple[Floats, Floats]:
        moves = self.moves(filtered, later)
        return moves.sum(axis=-2), moves.sum(axis=-1)

    def moves(self, filtered: Floats, later: Floats) -> Floats:
        return self.origins(filtered) * later[..., None, :, :]

    def origins(self, filtered: Floats) -> Floats:
        joint = filtered[..., :, None, :] + self._transition[..., None]
        shares = np.exp(joint - finite_or_zero(joint.max(axis=-3, keepdims=True)))
        return shares / np.maximum(shares.sum(axis=-3, keepdims=True), _TINY)


Arithmetic = Scaled | Logarithmic


def without_underflow(
    run: Callable[[Arithmetic], Result],
    log_transition: Floats,
    log_emission: Floats,
    prunes: bool = False,
) -> Result:
    try:
        return run(Scaled(log_transition, log_emission, prunes))
    except Underflow:
        return run(Logarithmic(log_transition, log_emission))
