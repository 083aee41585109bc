"""Read files as a saved model's own were read."""

from contextlib import AbstractContextManager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from vbhmm.common.errors import InputError, located, warn
from vbhmm.data.coded import UnknownSymbol
from vbhmm.data.columns import CATEGORICAL, GAUSSIAN
from vbhmm.data.header import GROUP, OUR_TITLES
from vbhmm.data.options import REMEMBERED, Options
from vbhmm.data.sequences import Sequences
from vbhmm.io.model_file import read_model
from vbhmm.io.readers import FileData, read_files
from vbhmm.io.readers.covariate_table import read_covariates
from vbhmm.posterior.model import Posterior
from vbhmm.summary.our_files import paths_header

_OF_COVARIATES = (
    *("id", "time", "group", "date_order"),
    *("missing", "fold_case", "decimal", "encoding", "sheet"),
)


def naming(paths: list[Path]) -> AbstractContextManager[None]:
    return located(", ".join(map(str, paths)))


def _covariate_kinds(model: Posterior) -> dict[str, dict[str, str]]:
    return {
        role: {name: CATEGORICAL if levels else GAUSSIAN for name, levels in coding}
        for role, coding in model.predictor.codings.items()
        if coding
    }


def remembered_options(
    model: Posterior, reading: dict[str, Any], settings: dict[str, Any]
) -> tuple[Options, str | None]:
    """And the separator of a text. Settings come first; those not for reading are ignored."""
    remembered = {key: value for key, value in reading.items() if key in REMEMBERED}
    # It divided a text, and says nothing of a table. Tokens that are asked for come before it.
    separator = remembered.pop("separator", None)
    given = {f.name: settings[f.name] for f in fields(Options) if f.name in settings}
    if model.channels:
        remembered["channels"] = model.channels
    remembered |= _covariate_kinds(model)
    return Options(**remembered | given), None if "tokens" in settings else separator


def read_as(
    model: Posterior, paths: list[Path], options: Options, separator: str | None, names_group: bool
) -> FileData:
    """The data in the model's alphabet. `names_group` says that the user gave the group."""
    remembered_group = options.group
    if model.groups and not names_group and (header := paths_header(paths[0])):
        options = replace(options, group=GROUP if header["group"] else None)
    if any(model.predictor.codings.values()) and not model.channels and paths_header(paths[0]):
        options = replace(options, symbol=OUR_TITLES[2])
    symbols = {f.name: f.symbols for f in model.parameters.emissions.families if f.symbols}
    try:
        found = read_files(paths, options, symbols if model.channels else model.alphabet, separator)
    except InputError as error:
        if names_group or not model.groups or "--group" not in str(error):
            raise
        advice = "The model has groups; pass --group '' to take them all together"
        raise InputError(f"{error}. {advice}") from None
    if remembered_group and found.data.groups and not options.group_file:
        found.remembered["group"] = remembered_group
    if model.groups and not found.data.groups and not names_group:
        warn("the data name no groups, so all the model's groups are taken together")
    with naming(paths):
        try:
            return found._replace(data=model.predictor.encode(found.data))
        except UnknownSymbol as error:
            declare = "" if model.channels else "declare it with --alphabet at the fit, or "
            raise InputError(f"{error.fact}; {declare}pass --missing to read it as a gap") from None


def covariates_for(
    model: Posterior, path: Path, settings: dict[str, Any], past: Sequences | None = None
) -> Sequences:
    """Read the table of `--covariates`, with the options of a file that these settings have."""
    if not (by_role := _covariate_kinds(model)):
        raise InputError("--covariates: the model has no covariates")
    kinds = {name: kind for each in by_role.values() for name, kind in each.items()}
    options = Options(**{key: settings[key] for key in _OF_COVARIATES if key in settings})
    return read_covariates(path, kinds, options, past)


def read_for(
    saved: Path, paths: list[Path], settings: dict[str, Any]
) -> tuple[Posterior, FileData]:
    """Return a saved model, and the files that it is to be applied to, with any known states."""
    model, reading = read_model(saved)
    if settings.get("group") and not model.groups:
        raise InputError("--group: the model has no groups")
    options, separator = remembered_options(model, reading, settings)
    found = read_as(model, paths, options, separator, "group" in settings)
    if found.states is None:
        return model, found
    with naming(paths):
        return model, found._replace(data=model.predictor.encode(found.data, states=found.states))
