"""Put a chain together: a kind for each cluster, then the groups, and then the covariates."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from vbhmm.common.arrays import Flags
from vbhmm.data.design import Design
from vbhmm.dynamics.base import Dynamics
from vbhmm.dynamics.blocks import Blocks
from vbhmm.dynamics.durations import in_stages
from vbhmm.dynamics.groups import Groups
from vbhmm.dynamics.logits import Logits
from vbhmm.dynamics.markov import ChainPrior, Markov
from vbhmm.dynamics.rates import Timing
from vbhmm.dynamics.rows import Rows

PLAIN = "plain"
STRUCTURES: dict[str, Callable[[ChainPrior], Rows]] = {PLAIN: Markov}
_Kind = TypeVar("_Kind", bound=Callable[[ChainPrior], Rows])


def register(name: str) -> Callable[[_Kind], _Kind]:
    """Make a kind of chain known to `VBHMM(structure=name)`, and to saved models."""

    def registered(kind: _Kind) -> _Kind:
        STRUCTURES[name] = kind
        return kind

    return registered


class Form(NamedTuple):
    """All that a chain is made of, apart from its sizes and its priors."""

    structure: str = PLAIN
    groups: tuple[Hashable, ...] = ()
    design: Design | None = None  # of any transition covariates
    n_stages: int = 0  # of each state, if its stays are not geometric
    timing: Timing | None = None  # if time is continuous

    @property
    def is_markov(self) -> bool:
        """Whether each cluster has the plain rows, whose priors can be chosen."""
        return self.structure == PLAIN and not (self.design or self.n_stages or self.timing)

    def pooled(self, priors: list[ChainPrior]) -> Rows:
        """Return the rows of clusters with these priors. Those that share one share their chain."""
        kind = STRUCTURES[self.structure]
        if self.n_stages:
            kind = partial(in_stages, n_stages=self.n_stages)
        chains = {each: kind(each) for each in set(priors)}
        if self.timing:
            chains = {each: rows.timed(self.timing) for each, rows in chains.items()}
        found = [chains[each] for each in priors]
        return Blocks(found) if len(found) > 1 else found[0]

    def dynamics(self, pooled: Rows, differs: Flags | None = None) -> Dynamics:
        """By default the groups share every row."""
        rows = pooled
        if self.groups:
            rows = Groups(pooled, self.groups, pooled.differs if differs is None else differs)
        return Logits(rows, self.design) if self.design else rows


def rows_of(dynamics: Dynamics, q: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Return the Dirichlet rows that give a chain's averages, and their counts."""
    if isinstance(dynamics, Logits):
        return dynamics.rows, dynamics.split(q)[0]
    assert isinstance(dynamics, Rows)
    return dynamics, q
