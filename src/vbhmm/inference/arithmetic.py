"""Two ways to carry the forward message: rescaled probabilities, or their logarithms.

A message has shape (..., K, S). `Scaled` is fast, and raises `Underflow` before it could lose
a state; the same pass is then run with `Logarithmic`.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from vbhmm.arrays import SAFE_MINIMUM, Floats, Ints, finite_or_zero, log, log_matmul, log_normalise

_TINY = 1e-300  # stands in for a zero divisor, whose dividend is zero as well
Result = TypeVar("Result")


class Underflow(ArithmeticError):
    """A state is possible, but too improbable for a rescaled float."""


class Scaled:
    def __init__(self, log_transition: Floats, log_emission: Floats) -> None:
        # One step can shrink an entry of the message by at most exp(−span) / K.
        span = sum(np.ptp(np.append(finite_or_zero(w), 0)) for w in (log_transition, log_emission))
        self._log_floor = np.log(SAFE_MINIMUM) + span
        if self._log_floor > 0:
            raise Underflow
        self._floor = np.exp(self._log_floor)
        self._transition = np.exp(log_transition)
        self._incoming = self._transition.swapaxes(-1, -2)
        self._emission = np.exp(log_emission)

    def from_log(self, log_message: Floats) -> Floats:
        if finite_or_zero(log_message).min() < self._log_floor:
            raise Underflow
        return np.exp(log_message)

    def to_log(self, message: Floats) -> Floats:
        return log(message)

    def to_probability(self, message: Floats) -> Floats:
        return message

    def predict(self, filtered: Floats) -> Floats:
        """Σᵢ α(i) a(i, j)."""
        return self._incoming @ filtered

    def observe(self, predicted: Floats, symbols: Ints) -> tuple[Floats, Floats]:
        """Weigh by the emissions and normalise. Also returns the log of the normaliser."""
        filtered = predicted * self._emission.take(symbols, axis=-1)
        total = filtered.sum(axis=-2)
        filtered *= (1 / np.maximum(total, _TINY))[..., None, :]
        if filtered.min() < self._floor and filtered[filtered < self._floor].any():
            raise Underflow
        return filtered, log(total)

    def smooth(self, filtered: Floats, later: Floats) -> tuple[Floats, Floats]:
        """Step back from state counts `later`: the counts of the state before, and of the moves."""
        ratio = later / np.maximum(self.predict(filtered), _TINY)
        moves = self._transition * (filtered @ ratio.swapaxes(-1, -2))
        return filtered * (self._transition @ ratio), moves

    def origins(self, filtered: Floats) -> Floats:
        """P(state before = i | state now = j, symbols before), as (..., i, j, S)."""
        joint = filtered[..., :, None, :] * self._transition[..., None]
        return joint / np.maximum(self.predict(filtered), _TINY)[..., None, :, :]


class Logarithmic:
    def __init__(self, log_transition: Floats, log_emission: Floats) -> None:
        self._transition = log_transition
        self._emission = log_emission

    def from_log(self, log_message: Floats) -> Floats:
        return log_message

    def to_log(self, message: Floats) -> Floats:
        return message

    def to_probability(self, message: Floats) -> Floats:
        return np.exp(message)

    def predict(self, filtered: Floats) -> Floats:
        return log_matmul(self._transition.swapaxes(-1, -2), filtered)

    def observe(self, predicted: Floats, symbols: Ints) -> tuple[Floats, Floats]:
        return log_normalise(predicted + self._emission.take(symbols, axis=-1), axis=-2)

    def smooth(self, filtered: Floats, later: Floats) -> tuple[Floats, Floats]:
        moves = self.origins(filtered) * later[..., None, :, :]
        return moves.sum(axis=-2), moves.sum(axis=-1)

    def origins(self, filtered: Floats) -> Floats:
        joint = filtered[..., :, None, :] + self._transition[..., None]
        return np.exp(log_normalise(joint, axis=-3)[0])


Arithmetic = Scaled | Logarithmic


def without_underflow(
    run: Callable[[Arithmetic], Result], log_transition: Floats, log_emission: Floats
) -> Result:
    try:
        return run(Scaled(log_transition, log_emission))
    except Underflow:
        return run(Logarithmic(log_transition, log_emission))
