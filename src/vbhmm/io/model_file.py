"""The JSON form of a fitted model. docs/model-file.md describes the format."""

import json
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.common.labels import as_json_or_text, from_json
from vbhmm.common.version import __version__
from vbhmm.data.options import REMEMBERED, Options
from vbhmm.dynamics.logits import COVARIANCE, Logits
from vbhmm.emissions.emissions import Emissions
from vbhmm.emissions.endings import Endings
from vbhmm.emissions.fixed import parse_fixed
from vbhmm.inference.layout import Counts
from vbhmm.io import stored_chain, stored_structure
from vbhmm.io.migrations import migrated
from vbhmm.optimize.priors import in_order
from vbhmm.posterior.correction import Correction
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.parameters import Inflation, Parameters
from vbhmm.posterior.settings import SearchReport, Settings
from vbhmm.structures.structure import Asked, Structure

FORMAT, FORMAT_VERSION = "vbhmm model", 6


class Saved(NamedTuple):
    model: Posterior
    reading: dict[str, Any]  # how a file's text became symbols, for the commands that use the model


def locate(path: str | Path) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def dumps(model: Posterior, reading: dict[str, Any] | None = None) -> str:
    own, search, inflation = model.parameters, model.search, model.correction.inflation
    params = model.settings.arguments() | in_order(model.settings.priors(), own.emissions)
    params["fixed"] = own.fixed and own.fixed.as_argument(own.emissions)
    if not isinstance(params["structure"], str):
        params["structure"] = Asked.of(params["structure"]).as_argument()
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "vbhmm_version": __version__,
        "params": {name: np.asarray(value).tolist() for name, value in params.items()},
        "structure": stored_structure.listed(own, search, inflation),
        **own.emissions.describe(),
        "posterior": stored_chain.listed(
            own.posterior._asdict() | stored_chain.further_tables(own)
        ),
        "prior": stored_chain.listed(own.prior._asdict()),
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
        "inflation": inflation
        and stored_chain.listed(inflation.chain)
        | {"emission": [e.tolist() for e in inflation.emission]},
        "division": stored_chain.division(own, search.free_energy_by_clusters),
        "logits": stored_chain.logits(own),
        "reading": reading or {},
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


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
        free_energy_by_clusters=_by_number(division["free_energy_by_clusters"])
        if (division := document["division"])
        else {1: parameters.free_energy},
        free_energy_by_search=tuple(map(float, document["free_energy_by_search"])),
        converged=bool(document["converged"]),
        hit_max_states=bool(document["hit_max_states"]),
        runner_up=runner_up and (int(runner_up[0]), float(runner_up[1])),
        free_energy_by_structure=stored_structure.free_energies(document["structure"]),
    )
    stored, labels = document["inflation"], from_json(document["state_labels"])
    inflation = _inflation(stored, parameters) if stored else None
    if inflation:
        inflation = stored_structure.with_variances(inflation, document["structure"], parameters)
    correction = Correction(parameters, inflation=inflation)
    return Posterior(parameters, labels, Settings(**document["params"]), search, correction)


def _parameters(document: dict[str, Any]) -> Parameters:
    emissions, division = Emissions.from_description(document), document["division"]
    posterior, prior = (_counts(document[key], emissions.width) for key in ("posterior", "prior"))
    if prior.layout != posterior.layout:
        raise InputError("the prior and the posterior have different shapes")
    for each in (posterior, prior):
        _require_valid(emissions, each)
    sizes = stored_chain.sizes(division, len(posterior.start))
    fixed = parse_fixed(document["params"].get("fixed"), emissions, sizes)
    structure = Structure.from_description(document["structure"])
    parameters = Parameters(
        emissions,
        *stored_chain.read(document, prior.clusters(sizes), fixed, structure),
        posterior.emission,
        prior,
        tuned=tuple(map(str, document["tuned"])),
        price=float(document["price"]),
        free_energy=float(document["free_energy"]),
        n_active_states=int(document["n_active_states"]),
        fixed=fixed,
        endings=Endings._make(tuple(map(int, document["endings"][k])) for k in Endings._fields),
        numbers_on=not division or bool(division["numbers_on"]),
        structure=structure,
    )
    return stored_structure.with_effects(parameters, document["structure"])


def _counts(stored: dict[str, Any], width: int) -> Counts:
    counts = Counts(*(checks.real_array(name, stored[name]) for name in Counts._fields))
    checks.model_shapes(list(Counts._fields), *counts)
    if counts.emission.shape[1] != width:
        raise InputError(f"{counts.emission.shape[1]} emission columns, but {width} symbols")
    return counts


def _require_valid(emissions: Emissions, counts: Counts) -> None:
    _require_dirichlet("start", counts.start)
    _require_dirichlet("transition", counts.transition)
    for channel, own in emissions.each(counts.emission):
        if channel.symbols:
            _require_dirichlet("emission", own)
            continue
        is_positive = channel.usual_prior > 0
        is_positive[list(channel.signed)] = False
        if not (np.isfinite(own).all() and (own[:, is_positive] > 0).all()):
            raise InputError(f"the posterior of {channel.name!r} is not valid")


def _inflation(stored: dict[str, Any], parameters: Parameters) -> Inflation:
    def checked(values: Any, like: Floats) -> Floats:
        if (array := checks.non_negative_array("inflation", values)).shape != like.shape:
            raise InputError("the inflation does not match the states")
        return np.maximum(array, 1.0)

    like, tables = parameters.no_inflation(), stored_chain.by_parameter(stored)
    chain = {name: checked(tables[name], each) for name, each in like.chain.items()}
    if isinstance(logits := parameters.dynamics, Logits) and COVARIANCE in stored:
        shape = logits.covariance(parameters.chain).shape
        chain[COVARIANCE] = checks.real_array("inflation", stored[COVARIANCE]).reshape(shape)
        np.linalg.cholesky(chain[COVARIANCE])  # or it is none
    pairs = zip(stored["emission"], like.emission, strict=True)
    return Inflation(chain, [checked(*pair) for pair in pairs])


def _require_dirichlet(name: str, rows: Floats) -> None:
    if not checks.non_negative_array(name, rows).any(axis=-1).all():
        raise InputError(f"a row of {name} sums to 0")


def _by_number(stored: dict[str, Any]) -> dict[int, float]:
    return {int(number): float(value) for number, value in stored.items()}
