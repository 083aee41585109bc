"""The JSON form of a fitted model. docs/library.md describes the format."""

import json
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from vbhmm.common import checks
from vbhmm.inference.weights import Counts

FORMAT, FORMAT_VERSION = "vbhmm model", 1
_SCALARS = {"free_energy": float, "n_active_states": int, "converged": bool, "hit_max_states": bool}


def locate(path: str | Path) -> Path:
    return Path(path, "model.json") if Path(path).is_dir() else Path(path)


def dumps(model: Any, reading: dict[str, Any] | None = None) -> str:
    """`reading` records how a file's text became symbols, for the commands that use the model."""
    params = model.get_params()
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "params": {name: np.asarray(value).tolist() for name, value in params.items()},
        "alphabet": [_saved_symbol(symbol) for symbol in model.alphabet_],
        "posterior": {
            name: getattr(model, f"{name}_posterior_").tolist() for name in Counts._fields
        },
        **{name: kind(getattr(model, f"{name}_")) for name, kind in _SCALARS.items()},
        "free_energy_by_size": model.free_energy_by_size_,
        "reading": reading or {},
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def parse(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"not a vbhmm model: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("not a vbhmm model")
    if (version := document.get("format_version")) != FORMAT_VERSION:
        raise ValueError(
            f"model format {version!r} needs a newer vbhmm; this one reads {FORMAT_VERSION}"
        )
    return document


def restore(model: Any, document: dict[str, Any]) -> None:
    try:
        stored = document["posterior"]
        model.set_params(**document["params"])._set_fit(
            Counts(*(checks.non_negative_array(name, stored[name]) for name in Counts._fields)),
            tuple(map(_loaded_symbol, document["alphabet"])),
            free_energy_by_size={
                int(k): float(v) for k, v in document["free_energy_by_size"].items()
            },
            **{name: kind(document[name]) for name, kind in _SCALARS.items()},
        )
    except KeyError as error:
        raise ValueError(f"the model is damaged: {error} is missing") from None
    except (TypeError, AttributeError, ValueError) as error:
        raise ValueError(f"the model is damaged: {error}") from None


def _saved_symbol(symbol: Any) -> Any:
    if isinstance(symbol, np.generic):
        symbol = symbol.item()
    if type(symbol) is tuple:
        return [_saved_symbol(part) for part in symbol]
    if type(symbol) not in (str, int, float, bool):
        raise ValueError(
            f"symbol {symbol!r} cannot be saved: use strings, numbers, booleans or tuples of them"
        )
    return symbol


def _loaded_symbol(saved: Any) -> Any:
    return tuple(map(_loaded_symbol, saved)) if isinstance(saved, list) else saved
