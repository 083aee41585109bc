"""From a file to a folder of results: the job behind `vbhmm fit` and the workflow's data sets."""

import signal
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from vbhmm.analysis import fit_outputs, summary
from vbhmm.analysis.console import Progress, Signals, say
from vbhmm.analysis.folder import MODEL, Folder
from vbhmm.analysis.new_files import naming, read_for
from vbhmm.analysis.results import Presentation, write_results
from vbhmm.common.errors import InputError
from vbhmm.data.readers import Reading, read_files
from vbhmm.data.readers.options import Options, as_list
from vbhmm.inference.layout import Counts
from vbhmm.learning import limits
from vbhmm.learning.estimator import VBHMM, as_json, load
from vbhmm.learning.model_file import locate
from vbhmm.learning.priors import PRIOR_NAMES

_MODEL_ARGUMENTS = {
    "states": "n_states",
    "seed": "random_state",
    "jobs": "n_jobs",
    "clusters": "n_clusters",
}


def split_settings(settings: dict[str, Any]) -> tuple[Options, VBHMM]:
    """Settings are named as the flags of `vbhmm fit` are."""
    reading = {field.name for field in fields(Options)}
    model = {_MODEL_ARGUMENTS.get(k, k): v for k, v in settings.items() if k not in reading}
    if "priors" in model:
        model = dict.fromkeys(PRIOR_NAMES, model.pop("priors")) | model
    return Options(**{k: v for k, v in settings.items() if k in reading}), VBHMM(**model)


def _presentation(settings: dict[str, Any]) -> Presentation:
    """It takes its own out of the settings."""
    return Presentation(
        **{f.name: settings.pop(f.name) for f in fields(Presentation) if f.name in settings}
    )


def _folder(out: Path, paths: list[Path], settings: dict[str, Any]) -> Folder:
    beside = (Path(settings[key]) for key in ("group_file", "known_file") if settings.get(key))
    return Folder(out, [*paths, *beside], fit_outputs(settings))


def _announced(read: Callable[[], Reading], quiet: bool) -> tuple[Reading, list[str]]:
    """With a line on what was read, and the reader's notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reading = read()
    lines = [summary.describe_data(reading), *(f"note: {each.message}" for each in caught)]
    for line in lines[quiet:]:
        say(line)
    return reading, lines


def _title(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths)


def _held(parts: Any, earlier: VBHMM | None) -> dict[str, Any]:
    """These parts of the earlier model, as `fixed` takes them."""
    names = [name.strip().lower() for name in as_list(parts)]
    if earlier is None or not set(names) <= set(Counts._fields):
        raise InputError(f"--fixed needs --init, and takes some of {', '.join(Counts._fields)}")
    return {name: getattr(earlier.hmm_, name) for name in names}


def fit_file(
    paths: list[Path], out: Path, settings: dict[str, Any], quiet: bool = False
) -> tuple[str, int]:
    """Returns an account of the fit, and an exit code: 0, or that of the signal that stopped it."""
    settings, init = dict(settings), settings.get("init")
    earlier = None if settings.pop("init", None) is None else load(str(init))
    if earlier:
        settings.setdefault("clusters", earlier.n_clusters_)
        if earlier.channels_:
            settings.setdefault("channels", earlier.channels_)
    if "fixed" in settings:
        settings["fixed"] = _held(settings["fixed"], earlier)
    how = _presentation(settings)
    options, model = split_settings(settings)
    model._checked_size()
    folder = _folder(out, paths, settings)
    reading, heading = _announced(partial(read_files, paths, options), quiet)
    progress, signals, lines, interrupted = Progress(quiet), Signals(), [], False
    with signals.caught(), closing(progress):
        try:
            search = partial(model.fit, reading.data, states=reading.states, init=earlier)
            interrupted = _fit_and_save(model, search, paths, reading, folder, progress, signals)
            lines += summary.account(model, interrupted, earlier is not None)
            # One Ctrl-C ends only the search. Any other signal ends all but the saving.
            if signals.received == [signal.SIGINT] * interrupted or not signals.received:
                signals.held = False
                how = replace(how, checks=False) if interrupted else how
                page = _title(paths), heading + lines
                lines += write_results(model, reading, folder, how, progress, *page)
        except KeyboardInterrupt:
            if not folder.written:
                return "Stopped before there was a model to save.", signals.exit_code
            interrupted = True
    lines.append(f"Wrote {', '.join(folder.written)} to {out}")
    code = signals.exit_code if interrupted or signals.received else 0
    return "\n".join(heading[:quiet] + lines), code


def summarise_file(
    paths: list[Path], out: Path, settings: dict[str, Any], quiet: bool = False
) -> tuple[str, int]:
    """As `fit_file`, with the saved model `settings["model"]` in place of a fit."""
    settings, saved = dict(settings), locate(settings["model"])
    model, how = load(saved), _presentation(settings)
    folder = _folder(out, paths, settings | {"clusters": model.n_clusters, "group": model.groups_})
    reading, heading = _announced(lambda: read_for(saved, paths, settings)[1], quiet)
    progress, signals, lines = Progress(quiet), Signals(), summary.account(model, False)
    with naming(paths):  # before any earlier result is replaced
        limits.check_data(reading.data)
        known = model._known(reading.states, reading.data)
        for batch in model._in_batches(reading.data, known):
            model._paths(*batch)
    with signals.caught(), closing(progress):
        try:
            folder.save_model(saved.read_text(encoding="utf-8-sig"))
            page = _title(paths), heading + lines
            lines += write_results(model, reading, folder, how, progress, *page)
        except KeyboardInterrupt:
            return f"Stopped after writing {', '.join(folder.written)}", signals.exit_code
    return "\n".join([*heading[:quiet], *lines, f"Wrote {', '.join(folder.written)} to {out}"]), 0


def _fit_and_save(
    model: VBHMM,
    search: Callable[..., VBHMM],
    paths: list[Path],
    reading: Reading,
    folder: Folder,
    progress: Progress,
    signals: Signals,
) -> bool:
    """True if the search was cut short."""
    try:
        progress.phase("searching")
        with warnings.catch_warnings(), naming(paths):
            # The account says so.
            warnings.filterwarnings("ignore", "the free energy is lowest at the bound")
            warnings.filterwarnings("ignore", "the searches disagree")
            search(progress=progress)
        signals.held = True
    except (KeyboardInterrupt, MemoryError, BrokenExecutor) as error:
        signals.held = True
        if hasattr(model, "hmm_"):
            folder.save_model(as_json(model, reading.remembered))
            if isinstance(error, KeyboardInterrupt):
                return True
            say(f"The best model so far is in {folder.path / MODEL}")
        raise
    folder.save_model(as_json(model, reading.remembered))
    return False
