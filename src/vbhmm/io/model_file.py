"""The JSON form of a fitted model. docs/model-file.md describes the format."""

import json
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import aligned, as_json_or_text, from_json
from vbhmm.common.version import __version__
from vbhmm.data.design import Design
from vbhmm.data.options import REMEMBERED, Options
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import Endings
from vbhmm.emissions.fixed import parse_fixed
from vbhmm.inference.layout import Counts
from vbhmm.io.migrations import migrated
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.logits import Logits
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Division, Inflation, Parameters
from vbhmm.posterior.settings import SearchReport, Settings

FORMAT, FORMAT_VERSION = "vbhmm model", 5
_OF_GROUPS = ("shares", "start", "transition")


class Saved(NamedTuple):
    model: Posterior
    reading: dict[str, Any]  # how a file's text became symbols, for the commands that use the model


def locate(path: str | Path) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def dumps(model: Posterior, reading: dict[str, Any] | None = None) -> str:
    own, search, inflation = model.parameters, model.search, model.correction.inflation
    params = model.settings.arguments() | aligned(model.settings.priors(), model.alphabet or None)
    params["fixed"] = own.fixed and own.fixed.as_argument(own.emissions)
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "vbhmm_version": __version__,
        "params": {name: np.asarray(value).tolist() for name, value in params.items()},
        **own.emissions.describe(),
        "posterior": _listed(own.posterior),
        "prior": _listed(own.prior),
        "free_energy": float(own.free_energy),
        "n_active_states": int(own.n_active_states),
        "converged": bool(search.converged),
        "hit_max_states": bool(search.hit_max_states),
        "price": float(own.price),
        "free_energy_by_size": search.free_energy_by_size,
        "free_energy_by_search": search.free_energy_by_search,
        "tuned": own.tuned,
        "runner_up": search.runner_up,
        "state_labels": list(map(as_json_or_text, model.state_labels)),
        "endings": own.endings._asdict(),
        "inflation": inflation and _listed(inflation),
        "division": own.division and _described(own.division),
        "logits": own.logits
        and own.logits.design.describe() | {"tables": own.logits.tables.tolist()},
        "reading": reading or {},
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _listed(arrays: Counts | Inflation) -> dict[str, Any]:
    return {
        name: [each.tolist() for each in part] if isinstance(part, list) else part.tolist()
        for name, part in arrays._asdict().items()
        if part is not None
    }


def read_model(path: str | Path) -> Saved:
    """From a model's file, or from the folder of a fit."""
    path = locate(path)
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a vbhmm model: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: not a vbhmm model")
    if (version := document.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path}: model format {version!r} needs a newer vbhmm; this one reads up to "
            f"{FORMAT_VERSION}"
        )
    try:
        params, reading = document["params"], document.get("reading", {})
        for name, value in (("params", params), ("reading", reading)):
            if not isinstance(value, dict):
                raise InputError(f"{name!r} must hold keys and values, not {json.dumps(value)}")
        Options(**{key: value for key, value in reading.items() if key in REMEMBERED})
        if unknown := set(params) - set(Settings().arguments()):
            raise InputError(f"VBHMM has no parameter {min(unknown)!r}")
        return Saved(_posterior(migrated(document)), reading)
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged: {error} is missing") from None
    except (TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: the model is damaged: {error}") from None


def _posterior(document: dict[str, Any]) -> Posterior:
    parameters, runner_up = _parameters(document), document["runner_up"]
    search = SearchReport(
        free_energy_by_size=_by_number(document["free_energy_by_size"]),
        free_energy_by_search=tuple(map(float, document["free_energy_by_search"])),
        converged=bool(document["converged"]),
        hit_max_states=bool(document["hit_max_states"]),
        runner_up=runner_up and (int(runner_up[0]), float(runner_up[1])),
    )
    stored, labels = document["inflation"], from_json(document["state_labels"])
    inflation = _inflation(stored, parameters) if stored else None
    correction = Correction(parameters, inflation=inflation)
    return Posterior(parameters, labels, Settings(**document["params"]), search, correction)


def _parameters(document: dict[str, Any]) -> Parameters:
    emissions, division = Emissions.from_description(document), document["division"]
    posterior, prior = (_counts(document[key], emissions.width) for key in ("posterior", "prior"))
    if prior.layout != posterior.layout:
        raise InputError("the prior and the posterior have different shapes")
    size = len(posterior.start)
    parameters = Parameters(
        emissions,
        posterior,
        prior,
        tuned=tuple(map(str, document["tuned"])),
        price=float(document["price"]),
        free_energy=float(document["free_energy"]),
        n_active_states=int(document["n_active_states"]),
        fixed=parse_fixed(document["params"].get("fixed"), emissions, size),
        division=division and _division(division, size),
        endings=Endings._make(tuple(map(int, document["endings"][k])) for k in Endings._fields),
    )
    for each in (parameters, replace(parameters, posterior=prior)):
        _require_valid(each)
    stored = document.get("logits")
    return replace(parameters, logits=stored and _logits(stored, prior))


def _counts(stored: dict[str, Any], width: int) -> Counts:
    counts = Counts(*(checks.real_array(name, stored[name]) for name in Counts._fields))
    checks.model_shapes(list(Counts._fields), *counts)
    if counts.emission.shape[1] != width:
        raise InputError(f"{counts.emission.shape[1]} emission columns, but {width} symbols")
    return counts


def _require_valid(parameters: Parameters) -> None:
    _require_dirichlet("start", parameters.posterior.start)
    _require_dirichlet("transition", parameters.posterior.transition)
    for channel, own in parameters.emissions.each(parameters.posterior.emission):
        if channel.symbols:
            _require_dirichlet("emission", own)
            continue
        is_positive = channel.usual_prior > 0
        is_positive[list(channel.signed)] = False
        if not (np.isfinite(own).all() and (own[:, is_positive] > 0).all()):
            raise InputError(f"the posterior of {channel.name!r} is not valid")


def _logits(stored: dict[str, Any], prior: Counts) -> Logits:
    design, size = Design.from_description(stored), len(prior.start)
    tables = checks.real_array("logits", stored["tables"])
    shape = 1 + size, size, 1 + design.width, design.width
    if tables.shape != shape or not np.isfinite(tables).all():
        raise InputError("the logits do not match the states and the covariates")
    return Logits.under(prior, design, tables)


def _inflation(stored: dict[str, Any], parameters: Parameters) -> Inflation:
    def checked(values: Any, like: Floats) -> Floats:
        if (array := checks.non_negative_array("inflation", values)).shape != like.shape:
            raise InputError("the inflation does not match the states")
        return np.maximum(array, 1.0)

    like, of_logits = parameters.no_inflation(), None
    if parameters.logits and "of_logits" in stored:
        of_logits = checks.real_array("inflation", stored["of_logits"])
        np.linalg.cholesky(of_logits.reshape(parameters.logits.covariance().shape))  # or it is none
    shares, start, transition = (checked(stored[n], getattr(like, n)) for n in _OF_GROUPS)
    pairs = zip(stored["emission"], like.emission, strict=True)
    return Inflation(shares, start, transition, [checked(*pair) for pair in pairs], of_logits)


def _require_dirichlet(name: str, rows: Any) -> Any:
    if not (rows := checks.non_negative_array(name, rows)).any(axis=-1).all():
        raise InputError(f"a row of {name} sums to 0")
    return rows


def _by_number(stored: dict[str, Any]) -> dict[int, float]:
    return {int(number): float(value) for number, value in stored.items()}


def _described(division: Division) -> dict[str, Any]:
    arrays = {name: getattr(division, name).tolist() for name in _OF_GROUPS}
    return division._asdict() | arrays | {"groups": list(map(as_json_or_text, division.groups))}


def _division(stored: dict[str, Any], n_states: int) -> Division:
    sizes = tuple(checks.whole_number("a cluster's size", size) for size in stored["sizes"])
    shares, start, transition = (_require_dirichlet(name, stored[name]) for name in _OF_GROUPS)
    groups = from_json(stored["groups"])
    shape = max(1, len(groups)), n_states, n_states
    wanted = n_states, (shape[0], len(sizes)), shape[:2], shape
    if (sum(sizes), shares.shape, start.shape, transition.shape) != wanted:
        raise InputError("the clusters and groups do not match the states")
    differing = [(kind, int(index)) for kind, index in stored["differing"]]
    bounds = {"start": len(sizes), "transition": n_states}
    if any(index not in range(bounds[kind]) for kind, index in differing):
        raise InputError("a row that differs is not one of the model's")
    by_clusters = _by_number(stored["free_energy_by_clusters"])
    return Division(sizes, groups, shares, start, transition, differing, by_clusters)
