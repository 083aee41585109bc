"""What was asked of a fit, and how its search went."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from vbhmm.common.arrays import Seed
from vbhmm.optimize.agreement import n_agreeing
from vbhmm.optimize.priors import AUTO, PRIOR_NAMES

StructureLike = str | Sequence[str] | Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `VBHMM`, with their defaults."""

    n_states: int | None = None
    max_states: int = 12
    transition_prior: ArrayLike = AUTO
    emission_prior: ArrayLike | Mapping[str, ArrayLike] = AUTO
    start_prior: ArrayLike = AUTO
    channel_priors: Mapping[str, Mapping[str, float]] | None = None
    start: str = "learn"
    topology: str = "full"
    structure: StructureLike = AUTO
    n_clusters: int | str = 1
    covariance: str = AUTO
    lags: int = 0
    exposure: str | None = None
    fixed: Mapping[str, object] | None = None
    max_iter: int = 500
    tol: float = 1e-3
    effort: int = 1
    random_state: Seed = 0
    n_jobs: int | None = None

    def arguments(self) -> dict[str, Any]:
        return dict(vars(self))

    def priors(self) -> dict[str, ArrayLike]:
        return {name: getattr(self, name) for name in PRIOR_NAMES}


class SearchReport(NamedTuple):
    free_energy_by_size: dict[int, float]
    free_energy_by_clusters: dict[int, float]
    free_energy_by_search: tuple[float, ...]  # at the end of each independent search
    converged: bool
    hit_max_states: bool
    # If the size was chosen: the best other one that adds no inactive state, and its nats above.
    runner_up: tuple[int, float] | None
    free_energy_by_structure: Mapping[str, float] = {}  # empty if none could be chosen

    @classmethod
    def of_a_descent(
        cls, n_states: int, n_clusters: int, free_energy: float, converged: bool
    ) -> "SearchReport":
        by_size, by_clusters = {n_states: free_energy}, {n_clusters: free_energy}
        return cls(by_size, by_clusters, (free_energy,), converged, False, None)

    @property
    def n_agreeing(self) -> int:
        """How many of the searches reached the lowest free energy."""
        return n_agreeing(self.free_energy_by_search)

    @property
    def disagreement(self) -> str:
        """In words, if only one of several searches reached the lowest free energy."""
        ends = self.free_energy_by_search
        if len(ends) < 2 or self.n_agreeing != 1:
            return ""
        spread = max(ends) - min(ends)
        return f"{len(ends)} ended up to {spread:,.1f} nats apart, and only one at the lowest"

    @property
    def was_cut_short(self) -> bool:
        """Whether it was stopped before any search had compared sizes, clusters and groups."""
        return not self.free_energy_by_search
