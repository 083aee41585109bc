"""Tables of parameters for maximum-likelihood EM, in coordinates in which any jump is valid.

`best` is the M-step: from expected statistics and the old parameters, to new coordinates.
"""

from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Flags, Floats, normalise
from vbhmm.dynamics.logit import information, newton, softmax
from vbhmm.emissions.family import Family
from vbhmm.emissions.fixed import left_over
from vbhmm.posterior.parameters import Parameters

_LEAST = 1e-30  # of a free probability or rate, so that EM can still bring it back
_RIDGE, _HALVINGS = 1e-10, 20  # adding the same to all of a row's coefficients changes nothing


class Held(NamedTuple):
    """The parameters that stay as they are, marked in the shapes of their tables."""

    start: Flags
    transition: Flags
    emission: list[Flags]  # for each family

    @classmethod
    def of(cls, parameters: Parameters, states: Flags) -> "Held":
        """Hold what the model has fixed, and all that concerns these states."""
        start, transition, emission = parameters.held
        is_held = parameters.endings.unused_exceptions(parameters.posterior) | states[:, None]
        parts = zip(
            parameters.emissions.families, parameters.emissions.places, emission, strict=True
        )
        return cls(
            ~np.isnan(start) | states,
            ~np.isnan(transition) | states | states[:, None],
            [
                ~np.isnan(fixed) | (is_held[:, own] if f.symbols else states[:, None])
                for f, own, fixed in parts
            ],
        )


class Probabilities:
    """A table of rows that sum to 1, whose coordinates are square roots."""

    def __init__(self, values: Floats, is_held: Flags | bool = False) -> None:
        self.values, held = values, np.where(is_held, values, np.nan)
        self._is_free = np.isnan(held) & (values > 0)
        self._fixed, self._left = np.nan_to_num(held), left_over(held)

    def nudged(self, nudge: float) -> Floats:
        return self.coordinates(self.values + nudge / self.values.shape[-1])

    def coordinates(self, values: Floats) -> Floats:
        return np.sqrt(normalise(values * self._is_free))

    def parameters(self, coordinates: Floats) -> Floats:
        free = np.maximum(coordinates**2, _LEAST) * self._is_free
        return self._fixed + normalise(free) * self._left

    def best(self, counts: Floats, old: Floats) -> Floats:
        return self.coordinates(counts + _LEAST * old)


class Coefficients:
    """Of logits. Their coordinates are their shifts, and `best` takes one step of Newton's."""

    def __init__(self, values: Floats, allowed: Flags) -> None:
        self.values, self._allowed = values, allowed

    def nudged(self, nudge: float) -> Floats:
        return np.zeros(self.values.shape)

    def parameters(self, coordinates: Floats) -> Floats:
        return self.values + coordinates

    def best(self, counted: Floats, old: Floats) -> Floats:
        """`counted` has a row for each input: the input itself, and then the moves at it."""
        width = old.shape[-1]
        inputs, moves = counted[:, :width], counted[:, width:].T.reshape(*old.shape[:2], -1)

        def at(coefficients: Floats) -> tuple[Floats, Floats]:
            shares, log_total = softmax(scores := coefficients @ inputs.T, self._allowed)
            return shares, np.vecdot(moves, scores - log_total).sum(axis=1)

        (shares, before), visits = at(old), moves.sum(axis=1)
        matrix = information(shares, visits, inputs)
        matrix += _RIDGE * (1 + visits.sum()) * np.eye(matrix.shape[-1])
        step = newton(matrix, (moves - visits[:, None] * shares) @ inputs)
        for _ in range(_HALVINGS):
            if not (is_worse := at(old + step)[1] < before).any():
                break
            step[is_worse] /= 2
        return old + step - self.values


class Numbers:
    """A location's coordinate is its shift, and any other parameter's the root of its growth."""

    def __init__(self, family: Family, values: Floats, is_held: Flags) -> None:
        self._family, self.values, self._is_free = family, values, ~is_held
        self._is_location = np.isinf(family.lowest)
        self._highest = family.highest * (1 - 1e-15)  # so that a probability leaves room
        self._lowest = np.maximum(
            family.lowest, np.where(self._is_location, -self._highest, _LEAST)
        )
        largest = np.maximum(values, self._lowest).max(axis=0)
        self._unit = np.where(
            self._is_location, max(largest[~self._is_location], default=1), largest
        )

    def nudged(self, nudge: float) -> Floats:
        return self.coordinates(self.values)

    def coordinates(self, values: Floats) -> Floats:
        roots = np.sqrt(np.abs(values) / self._unit)
        return np.where(self._is_location, (values - self.values) / self._unit, roots)

    def parameters(self, coordinates: Floats) -> Floats:
        moved = self._unit * coordinates
        found = np.where(self._is_location, self.values + moved, moved * coordinates)
        return np.where(self._is_free, np.clip(found, self._lowest, self._highest), self.values)

    def best(self, statistics: Floats, old: Floats) -> Floats:
        found = np.maximum(self._family.maximum_likelihood(statistics), self._lowest)
        return self.coordinates(np.where(self._is_free & (statistics[:, :1] > _LEAST), found, old))
