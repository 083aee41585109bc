"""Emission covariates as offsets on the scale of a family's link, or on the log-odds of symbols.

A covariate's effect is each state's *own*, or *shared* by all. An *exposure* has no coefficient:
its logarithm is added to that of the mean of a count. The own effects on a Gaussian channel are
not here, as its regression has them in closed form.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common.arrays import TINY, Flags, Floats
from vbhmm.common.errors import InputError
from vbhmm.data.coded import OF_EMISSIONS
from vbhmm.data.coding import Coding, input_values, inputs_of
from vbhmm.data.sequences import Sequences
from vbhmm.priors.logit import EFFECT_SD
from vbhmm.structures.terms import Term

MODES = OWN, SHARED, EXPOSURE = "own", "shared", "exposure"
Modes = tuple[tuple[str, str], ...]  # each covariate with one of those


class Inputs(NamedTuple):
    """What the covariates act on, and the units in which their inputs are standard."""

    channels: tuple[str, ...] = ()
    centres: tuple[float, ...] = ()  # their means in the fit
    scales: tuple[float, ...] = ()  # their sds, or 1 for the mark of a level

    @classmethod
    def for_data(cls, data: Sequences, coding: Coding, channels: tuple[str, ...]) -> "Inputs":
        is_seen = are_needed(data, channels)
        weights = data.step_counts[is_seen] + TINY
        values = input_values(coding, data, OF_EMISSIONS, is_seen)[is_seen]
        if not len(values):
            return cls()
        centres = np.average(values, axis=0, weights=weights)
        spans = np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), np.inf)
        sds = np.sqrt(np.average(((values - centres) / spans) ** 2, axis=0, weights=weights))
        is_number = [not dict(coding)[name] for name, _ in inputs_of(coding)] & (sds > 0)
        scales = np.where(is_number, sds * np.nan_to_num(spans), 1.0)
        return cls(channels, tuple(centres.tolist()), tuple(scales.tolist()))

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> "Inputs":
        centres, scales = (tuple(map(float, stored[name])) for name in cls._fields[1:])
        if len(centres) != len(scales) or min(scales, default=1) <= 0:
            raise InputError("the scales of the emission covariates are not valid")
        return cls(tuple(map(str, stored["channels"])), centres, scales)


def are_needed(data: Sequences, channels: tuple[str, ...]) -> Flags:
    """Mark the steps at which any of these channels has a value."""
    is_seen = [~each.is_gap for each in data.columns if each.name in channels]
    return np.any([np.zeros(data.n_steps, bool), *is_seen], axis=0)


def have_mode(coding: Coding, modes: Modes, mode: str) -> Flags:
    """Mark the inputs of the covariates that have this one."""
    return np.array([dict(modes).get(name) == mode for name, _ in inputs_of(coding)], bool)


class Covariates:
    """Their values at the steps of some data."""

    def __init__(
        self, inputs: Inputs, modes: Modes, coding: Coding, data: Sequences, is_needed: bool | None
    ) -> None:
        values = np.tile(inputs.centres, (data.n_steps, 1))
        where = np.full(data.n_steps, True) if is_needed else are_needed(data, inputs.channels)
        if data.emission_covariates or where.any():
            given = input_values(coding, data, OF_EMISSIONS, where)
            values = np.where(np.isnan(given), values, given)
        self.standard: Floats = (values - inputs.centres) / inputs.scales
        self._columns = {mode: have_mode(coding, modes, mode) for mode in MODES}
        exposure = values[:, self._columns[EXPOSURE]].prod(axis=1)
        if (is_wrong := where & (exposure <= 0)).any():
            raise InputError(
                f"the exposure is {exposure[is_wrong][0]:g} in "
                f"{data.spelled_step(int(is_wrong.argmax()))}, but a count needs one above 0"
            )
        usual = np.prod(inputs.centres, where=self._columns[EXPOSURE])
        self.log_exposure: Floats = np.log(np.where(exposure > 0, exposure / usual, 1.0))

    def terms(self, steps: np.ndarray | slice, n_levels: int = 1) -> dict[str, Term]:
        """Return those of the two modes that have any input, by their mode."""
        rest = EFFECT_SD**-2, n_levels == 1
        return {
            mode: Term(self.standard[steps][:, self._columns[mode]], None, np.ones(1), *rest)
            for mode in (SHARED, OWN)
            if self._columns[mode].any()
        }
