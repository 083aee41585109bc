"""Turn the prior and structure arguments into Dirichlet parameters for a given size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.inference.weights import Counts

TOPOLOGIES = ("full", "left-to-right")
STARTS = ("learn", "first")
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-8, 1e8


@dataclass(frozen=True)
class Priors:
    start: Floats  # each is one number, or has the shape of what it is a prior for
    transition: Floats
    emission: Floats
    n_symbols: int
    starts_in_first: bool
    left_to_right: bool

    @classmethod
    def parse(
        cls,
        n_symbols: int,
        *,
        start_prior: Any,
        transition_prior: Any,
        emission_prior: Any,
        start: str,
        topology: str,
    ) -> "Priors":
        for name, value, options in (("start", start, STARTS), ("topology", topology, TOPOLOGIES)):
            if not isinstance(value, str) or value not in options:
                raise ValueError(f"{name} must be {options[0]!r} or {options[1]!r}, not {value!r}")
        return cls(
            _concentration("start_prior", start_prior),
            _concentration("transition_prior", transition_prior),
            _concentration("emission_prior", emission_prior),
            n_symbols,
            starts_in_first=start == "first",
            left_to_right=topology == "left-to-right",
        )

    @property
    def names_states(self) -> bool:
        """Whether a prior is an array, which fixes the size and gives each index a meaning."""
        return any(part.ndim for part in (self.start, self.transition, self.emission))

    def of_size(self, n_states: int) -> Counts:
        """The parameters for that many states, with zeros where an entry is forbidden."""
        prior = Counts(
            _spread("start_prior", self.start, (n_states,)),
            _spread("transition_prior", self.transition, (n_states, n_states)),
            _spread("emission_prior", self.emission, (n_states, self.n_symbols)),
        )
        if self.starts_in_first:
            prior.start[1:] = 0
        if self.left_to_right:
            prior.transition[np.eye(n_states) + np.eye(n_states, k=1) == 0] = 0
        for name, part in prior._asdict().items():
            if not part.any(axis=-1).all():
                row = "" if part.ndim == 1 else f" in row {np.argmin(part.any(axis=-1))}"
                raise ValueError(f"{name}_prior forbids every entry{row} that the structure allows")
        return prior


def _concentration(name: str, value: Any) -> Floats:
    prior = checks.non_negative_array(name, value)
    used = prior[prior > 0]
    if not used.size or used.min() < SMALLEST_PRIOR or used.max() > LARGEST_PRIOR:
        raise ValueError(
            f"{name} must lie between {SMALLEST_PRIOR:g} and {LARGEST_PRIOR:g}; "
            "an array may also hold zeros, which forbid their entries"
        )
    return prior


def _spread(name: str, prior: Floats, shape: tuple[int, ...]) -> Floats:
    if prior.ndim and prior.shape != shape:
        raise ValueError(f"{name} must be one number or have shape {shape}, not {prior.shape}")
    return np.full(shape, prior)
