"""What a fit finds."""

from typing import Any, NamedTuple

from vbhmm.emissions.family import Family
from vbhmm.inference.layout import Counts


class Result(NamedTuple):
    family: Family
    posterior: Counts
    free_energy: float
    free_energy_by_size: dict[int, float]
    free_energy_by_search: list[float]  # at the end of each independent search
    n_active_states: int
    converged: bool
    hit_max_states: bool
    priors: dict[str, Any]  # as the arguments of `VBHMM`, with those that were "auto" chosen
