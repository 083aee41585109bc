"""Which transitions a model may have, and what that means for the moves of the search."""

from abc import ABC, abstractmethod
from itertools import combinations, permutations

import numpy as np

from vbhmm.common.arrays import Flags, Ints


class Topology(ABC):
    # Any order of the states is the same model, so they may be swapped, and have equal twins.
    is_symmetric: bool

    @abstractmethod
    def allows(self, n_states: int) -> Flags:
        """(K, K), from row to column."""

    @abstractmethod
    def needed(self, active: Ints) -> Ints:
        """The states that a model with these active ones cannot do without."""

    @abstractmethod
    def mergeable(self, n_states: int) -> list[tuple[int, int]]:
        """The pairs of states that can become one."""

    @abstractmethod
    def split_kind(self, wanted: str) -> str:
        """The nearest of `moves.SPLITS` whose twins this topology can join."""


class Full(Topology):
    is_symmetric = True

    def allows(self, n_states: int) -> Flags:
        return np.ones((n_states, n_states), dtype=bool)

    def needed(self, active: Ints) -> Ints:
        return active

    def mergeable(self, n_states: int) -> list[tuple[int, int]]:
        return list(combinations(range(n_states), 2))

    def split_kind(self, wanted: str) -> str:
        return wanted


class LeftToRight(Topology):
    """A state stays, or moves to the next."""

    is_symmetric = False

    def allows(self, n_states: int) -> Flags:
        return np.eye(n_states, dtype=bool) | np.eye(n_states, k=1, dtype=bool)

    def needed(self, active: Ints) -> Ints:
        return np.arange(active[-1] + 1)

    def mergeable(self, n_states: int) -> list[tuple[int, int]]:
        return [(state, state + 1) for state in range(n_states - 1)]

    def split_kind(self, wanted: str) -> str:
        return "succession"


class Forward(Topology):
    """A state stays, or moves to any later one."""

    is_symmetric = False

    def allows(self, n_states: int) -> Flags:
        return np.triu(np.ones((n_states, n_states), dtype=bool))

    def needed(self, active: Ints) -> Ints:
        return active

    def mergeable(self, n_states: int) -> list[tuple[int, int]]:
        """The merged state may take the place of either."""
        return [(a, b) for a, b in permutations(range(n_states), 2) if a != b + 1]

    def split_kind(self, wanted: str) -> str:
        return "succession" if wanted == "time" else wanted


TOPOLOGIES: dict[str, Topology] = {
    "full": Full(),
    "left-to-right": LeftToRight(),
    "forward": Forward(),
}
