"""Pictures of a fitted `VBHMM` or its `Posterior`. Each function returns a matplotlib Figure."""

from vbhmm.plots.correlations import correlations
from vbhmm.plots.diagnostics import free_energy_by_size, simulation_check
from vbhmm.plots.distributions import residual_check, state_densities
from vbhmm.plots.effects import transition_effects
from vbhmm.plots.graph import transition_graph
from vbhmm.plots.parameters import emission_heatmap, start_probabilities
from vbhmm.plots.paths import decoded_paths, observed_and_decoded
from vbhmm.plots.series import forecast_band
from vbhmm.plots.shares import over_time
from vbhmm.plots.structures import structure

__all__ = [
    "correlations",
    "decoded_paths",
    "emission_heatmap",
    "forecast_band",
    "free_energy_by_size",
    "observed_and_decoded",
    "over_time",
    "residual_check",
    "simulation_check",
    "start_probabilities",
    "state_densities",
    "structure",
    "transition_effects",
    "transition_graph",
]
