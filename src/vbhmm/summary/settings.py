"""From settings, which are named as the flags of `vbhmm fit` are, to a reader and an estimator."""

from dataclasses import fields, replace
from typing import Any

from vbhmm.common.errors import InputError, warn
from vbhmm.data.coded import OF_EMISSIONS
from vbhmm.data.columns import GAUSSIAN
from vbhmm.data.options import Options, as_list
from vbhmm.estimator import VBHMM, settings_of
from vbhmm.fitting.problem import checked_sizes
from vbhmm.inference.layout import Counts
from vbhmm.optimize.priors import PRIOR_NAMES
from vbhmm.posterior.model import Posterior
from vbhmm.summary.new_files import remembered_options

_MODEL_ARGUMENTS = {
    "states": "n_states",
    "seed": "random_state",
    "jobs": "n_jobs",
    "clusters": "n_clusters",
}
_READING = {field.name for field in fields(Options)}


def reading_options(
    settings: dict[str, Any], earlier: Posterior | None, remembered: dict[str, Any]
) -> tuple[Options, str | None]:
    """And the separator of a text. What is not given is as for the `earlier` model."""
    if earlier is None:
        options = Options(**{key: settings[key] for key in _READING & set(settings)})
        if exposure := settings.get("exposure"):
            others: dict[str, Any] = options.covariate_kinds().get(OF_EMISSIONS, {})
            options = replace(options, emission_covariates=others | {exposure: GAUSSIAN})
        return options, None
    return remembered_options(earlier, remembered, settings)


def require_only_reading(settings: dict[str, Any], earlier: Posterior | None) -> None:
    """As an update does."""
    if earlier is None:
        raise InputError("--update needs --init, the model that is to learn more")
    if others := set(settings) - _READING - {"jobs", "seed"}:
        raise InputError(
            f"--update keeps the model's settings, so it takes no --{min(others).replace('_', '-')}"
        )


def estimator(settings: dict[str, Any], earlier: Posterior | None) -> VBHMM:
    """What is not given is as in the `earlier` model."""
    given = {_MODEL_ARGUMENTS.get(k, k): v for k, v in settings.items() if k not in _READING}
    if "priors" in given:
        given = dict.fromkeys(PRIOR_NAMES, given.pop("priors")) | given
    if "fixed" in given:
        given["fixed"] = _held(given["fixed"], earlier)
    if earlier is not None:
        # Its size is in the model itself, and its processes were those of another day's machine.
        found = {"n_states": None, "n_clusters": earlier.n_clusters, "n_jobs": None}
        given = earlier.settings.arguments() | found | given
    model = VBHMM(**given)
    checked_sizes(settings_of(model))
    return model


def _held(parts: Any, earlier: Posterior | None) -> dict[str, Any] | None:
    """Return these parts of the earlier model, as `fixed` takes them."""
    names = [name.strip().lower() for name in as_list(parts)]
    if earlier is None or not set(names) <= set(Counts._fields):
        raise InputError(f"--fixed needs --init, and takes some of {', '.join(Counts._fields)}")
    differing, form = dict(earlier.differing_rows), earlier.parameters.form
    for name in (each for each in names if each != "emission"):
        if name in differing or not form.is_markov:
            warn(f"--fixed {name} keeps one table for all steps: its mean over the earlier data")
    found = {name: getattr(earlier.hmm, name) for name in names}
    if "emission" in found and earlier.channels:
        families = (each.name for each in earlier.parameters.emissions.families)
        found["emission"] = dict(zip(families, earlier.hmm.tables, strict=True))
    return found or None
