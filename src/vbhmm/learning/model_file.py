"""The JSON form of a fitted model. docs/library.md describes the format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vbhmm.common import checks
from vbhmm.common.errors import InputError
from vbhmm.data.readers.options import REMEMBERED, Options
from vbhmm.emissions.channels import Channels
from vbhmm.emissions.symbols import Symbols, as_json, from_json
from vbhmm.inference.layout import Counts
from vbhmm.learning.fixed import parse_fixed
from vbhmm.learning.priors import PRIOR_NAMES
from vbhmm.learning.result import Division, Result

FORMAT, FORMAT_VERSION = "vbhmm model", 3
_SCALARS = {"free_energy": float, "n_active_states": int, "converged": bool, "hit_max_states": bool}
_OF_GROUPS = ("shares", "start", "transition")


class Saved(NamedTuple):
    params: dict[str, Any]
    result: Result
    reading: dict[str, Any]  # how a file's text became symbols, for the commands that use the model


def locate(path: str | Path) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def dumps(saved: Saved) -> str:
    params, result = saved.params, saved.result
    if not isinstance(params["random_state"], Integral):
        params = params | {"random_state": None}
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "params": {name: np.asarray(value).tolist() for name, value in params.items()},
        **result.family.describe(),
        "posterior": {name: part.tolist() for name, part in result.posterior._asdict().items()},
        **{name: kind(getattr(result, name)) for name, kind in _SCALARS.items()},
        "free_energy_by_size": result.free_energy_by_size,
        "free_energy_by_search": result.free_energy_by_search,
        "priors": result.priors,
        "state_labels": list(map(as_json, result.state_labels)),
        "division": result.division and _described(result.division),
        "reading": saved.reading,
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


@contextmanager
def opened(path: Path) -> Iterator[Saved]:
    """The file's content. If the block cannot use it, the file is called damaged."""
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
        yield Saved(params, _result(document), reading)
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged: {error} is missing") from None
    except (TypeError, AttributeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: the model is damaged: {error}") from None


def _result(document: dict[str, Any]) -> Result:
    stored, by_size = document["posterior"], document["free_energy_by_size"]
    if document["format_version"] == 1:  # it had no "auto", and made one search
        added = {"priors": document["params"], "free_energy_by_search": [document["free_energy"]]}
        document = document | added
    priors, division = document["priors"], document.get("division")
    family = (Channels if "channels" in document else Symbols).from_description(document)
    posterior = Counts(*(checks.real_array(name, stored[name]) for name in Counts._fields))
    checks.model_shapes(list(Counts._fields), *posterior)
    if posterior.emission.shape[1] != family.width:
        raise InputError(
            f"{posterior.emission.shape[1]} emission columns, but {family.width} symbols"
        )
    result = Result(
        family,
        posterior,
        free_energy_by_size=_by_number(by_size),
        free_energy_by_search=[float(each) for each in document["free_energy_by_search"]],
        priors={name: priors.get(name, 1.0) for name in PRIOR_NAMES},
        fixed=parse_fixed(document["params"].get("fixed"), family, len(posterior.start)),
        state_labels=from_json(document.get("state_labels", [])),
        division=division and _division(division, len(posterior.start)),
        **{name: kind(document[name]) for name, kind in _SCALARS.items()},
    )
    _require_dirichlet("start", posterior.start)
    _require_dirichlet("transition", posterior.transition)
    for channel, own in result.channels():
        if channel.alphabet:
            _require_dirichlet("emission", own)
        elif not (np.isfinite(own).all() and (own[:, [0, -1]] > 0).all()):
            raise InputError(f"the posterior of {channel.name!r} is not valid")
    return result


def _require_dirichlet(name: str, rows: Any) -> Any:
    if not (rows := checks.non_negative_array(name, rows)).any(axis=-1).all():
        raise InputError(f"a row of {name} sums to 0")
    return rows


def _by_number(stored: dict[str, Any]) -> dict[int, float]:
    return {int(number): float(value) for number, value in stored.items()}


def _described(division: Division) -> dict[str, Any]:
    arrays = {name: getattr(division, name).tolist() for name in _OF_GROUPS}
    return division._asdict() | arrays | {"groups": list(map(as_json, division.groups))}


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
