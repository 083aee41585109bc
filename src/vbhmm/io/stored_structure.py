"""The part of a model file that holds its structures, and the effects that its states share."""

from dataclasses import replace
from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.optimize.structured import responding_keys
from vbhmm.posterior.covariates import shared_gaussians
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.plain_odds import plain_logits
from vbhmm.posterior.settings import SearchReport
from vbhmm.structures.shared import effects_of
from vbhmm.structures.structure import NO_STRUCTURE, SUBJECTS

Document = dict[str, Any]  # as JSON has it
NOTHING: Document = NO_STRUCTURE.describe() | {
    "effects": {},
    "spreads": {},
    "free_energies": {},
    "covariance_of_effects": [],
    "variances_of_stays": [],
    "correlations_of_intercepts": [],
}


def listed(parameters: Parameters, search: SearchReport, inflation: Inflation | None) -> Document:
    return parameters.structure.describe() | {
        "effects": {key: q.tolist() for key, q in parameters.effects.items()},
        "spreads": {key: list(map(float, each)) for key, each in parameters.spreads.items()},
        "free_energies": dict(search.free_energy_by_structure),
        "covariance_of_effects": inflation.effects.tolist() if inflation else [],
        "variances_of_stays": inflation.stays.tolist() if inflation else [],
        "correlations_of_intercepts": inflation.intercepts.tolist() if inflation else [],
        "inflation_of_odds": inflation.odds.tolist() if inflation else [],
    }


def free_energies(stored: Document) -> dict[str, float]:
    return {str(label): float(each) for label, each in stored["free_energies"].items()}


def _like(name: str, values: object, shape: tuple[int, ...]) -> Floats:
    if (array := checks.real_array(name, values)).shape != shape or not np.isfinite(array).all():
        raise InputError(f"the {name} do not match the structure")
    return array


def with_effects(parameters: Parameters, stored: Document) -> Parameters:
    effects, spreads = {}, {}
    for key, shape in effects_of(
        parameters.structure, parameters.emissions, parameters.dynamics
    ).items():
        given = stored["effects"][key]
        if key.startswith(SUBJECTS):
            shape = 2, len(given[0]), shape[2]
            of_spread, rate = (
                checks.number("a spread", each, 1e-300) for each in stored["spreads"][key]
            )
            spreads[key] = of_spread, rate
        effects[key] = _like("effects", given, shape)
    return replace(parameters, effects=effects, spreads=spreads)


def with_variances(inflation: Inflation, stored: Document, parameters: Parameters) -> Inflation:
    size = sum(parameters.effects[key][0].size for key in responding_keys(parameters.effects))
    if given := stored["covariance_of_effects"]:
        inflation = inflation._replace(effects=_like("covariances", given, (size, size)))
    if given := stored["variances_of_stays"]:
        inflation = inflation._replace(
            stays=_like("variances", given, (2, parameters.dynamics.n_states))
        )
    if given := stored["correlations_of_intercepts"]:
        shape = len(shared_gaussians(parameters)), parameters.dynamics.n_states
        inflation = inflation._replace(intercepts=_like("correlations", given, shape).clip(-1, 1))
    if parameters.form.n_stages and parameters.form.design:
        n_logits, n_outcomes, _, width = plain_logits(parameters).shape
        odds = _like("inflations", stored["inflation_of_odds"], (n_logits, n_outcomes * width))
        inflation = inflation._replace(odds=np.maximum(odds, 1.0))
    return inflation
