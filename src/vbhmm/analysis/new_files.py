"""Read files as a saved model's own were read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from vbhmm.common.errors import InputError, warn
from vbhmm.data.readers import Reading, read_files
from vbhmm.data.readers.options import REMEMBERED, Options
from vbhmm.data.sequences import UnknownSymbol
from vbhmm.learning.estimator import VBHMM, load_with_reading


@contextmanager
def naming(paths: list[Path]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None


def read_for(saved: Path, paths: list[Path], settings: dict[str, Any]) -> tuple[VBHMM, Reading]:
    """The model, and the data in its alphabet. Settings that are not for reading are ignored."""
    model, reading = load_with_reading(saved)
    remembered = {key: value for key, value in reading.items() if key in REMEMBERED}
    # It divided a text, and says nothing of a table. Tokens that are asked for come before it.
    separator = remembered.pop("separator", None)
    separator = None if "tokens" in settings else separator
    given = {f.name: settings[f.name] for f in fields(Options) if f.name in settings}
    if model.channels_:
        remembered["channels"] = model.channels_
    if given.get("group") and not model.groups_:
        raise InputError("--group: the model has no groups")
    try:
        found = read_files(paths, Options(**remembered | given), model.alphabet_, separator)
    except InputError as error:
        if "group" in given or "--group" not in str(error):
            raise
        advice = "The model has groups; pass --group '' to take them all together"
        raise InputError(f"{error}. {advice}") from None
    if model.groups_ and not found.data.groups:
        warn("without --group, every sequence gets the probabilities of all groups together")
    with naming(paths):
        try:
            return model, found._replace(data=model._coded(found.data))
        except UnknownSymbol as error:
            declare = "" if model.channels_ else "declare it with --alphabet at the fit, or "
            raise InputError(f"{error.fact}; {declare}pass --missing to read it as a gap") from None
