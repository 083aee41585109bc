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
from vbhmm.emissions.symbols import Symbols
from vbhmm.inference.layout import Counts
from vbhmm.learning.priors import PRIOR_NAMES
from vbhmm.learning.result import Result

FORMAT, FORMAT_VERSION = "vbhmm model", 2
_SCALARS = {"free_energy": float, "n_active_states": int, "converged": bool, "hit_max_states": bool}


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
    priors = document["priors"]
    return Result(
        Symbols.from_description(document),
        Counts(*(checks.non_negative_array(name, stored[name]) for name in Counts._fields)),
        free_energy_by_size={int(size): float(value) for size, value in by_size.items()},
        free_energy_by_search=[float(each) for each in document["free_energy_by_search"]],
        priors={name: priors.get(name, 1.0) for name in PRIOR_NAMES},
        **{name: kind(document[name]) for name, kind in _SCALARS.items()},
    )
