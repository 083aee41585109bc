"""From a file to a folder of results: the job behind `vbhmm fit` and the workflow's data sets."""

import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from vbhmm.common.signals import Signals
from vbhmm.estimator import VBHMM
from vbhmm.fitting.update import updated
from vbhmm.io.model_file import dumps, locate, read_model
from vbhmm.io.readers import FileData, read_files
from vbhmm.posterior.model import Posterior
from vbhmm.posterior.predictor import in_batches
from vbhmm.search import limits
from vbhmm.summary import MODEL, fit_outputs, summary
from vbhmm.summary.console import Progress, say
from vbhmm.summary.folder import Folder
from vbhmm.summary.new_files import naming, read_as, read_for
from vbhmm.summary.results import Presentation, write_results
from vbhmm.summary.settings import estimator, reading_options, require_only_reading


def _presentation(settings: dict[str, Any]) -> Presentation:
    """It takes its own out of the settings."""
    return Presentation(
        **{f.name: settings.pop(f.name) for f in fields(Presentation) if f.name in settings}
    )


def _inputs(paths: list[Path], settings: dict[str, Any]) -> list[Path]:
    beside = (Path(settings[key]) for key in ("group_file", "known_file") if settings.get(key))
    return [*paths, *beside]


def _announced(read: Callable[[], FileData], quiet: bool) -> tuple[FileData, list[str]]:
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


@contextmanager
def _until_stopped(folder: Folder, progress: Progress, signals: Signals) -> Iterator[None]:
    """A signal ends the block. After a failure, say what there is."""
    with signals.caught(), progress.shown():
        try:
            yield
        except KeyboardInterrupt:
            signals.received = signals.received or [signal.SIGINT]
        except Exception:
            if folder.written:
                say(folder.report())
            raise


def _ending(lines: list[str], folder: Folder, signals: Signals) -> tuple[str, int]:
    if not folder.written:
        return "Stopped before there was a model to save.", signals.exit_code
    return "\n".join([*lines, folder.report()]), signals.exit_code if signals.received else 0


def fit_file(
    paths: list[Path],
    out: Path,
    settings: dict[str, Any],
    quiet: bool = False,
    drafts: Path | None = None,
) -> tuple[str, int]:
    """Returns an account of the fit, and an exit code: 0, or that of the signal that stopped it.

    `drafts` is for a job that nobody watches. Its results stay there until they are whole, and
    any signal ends all but the saving of the model.
    """
    settings = dict(settings)
    init, how = settings.pop("init", None), _presentation(settings)
    earlier, remembered = (None, {}) if init is None else read_model(init)
    if is_update := settings.pop("update", False):
        require_only_reading(settings, earlier)
        how = replace(how, checks=False)  # they would refit the model to the new data alone
    model = estimator(settings, earlier)
    options, separator = reading_options(settings, earlier, remembered)
    required = fit_outputs({"clusters": model.n_clusters, **vars(options)})
    folder = Folder(out, _inputs(paths, settings), required, drafts)
    read: Callable[[], FileData] = partial(read_files, paths, options)
    if earlier is not None:
        read = partial(read_as, earlier, paths, options, separator, "group" in settings)
    reading, heading = _announced(read, quiet)
    progress, signals, lines = Progress(quiet), Signals(), list[str]()
    with _until_stopped(folder, progress, signals):
        search: Callable[..., VBHMM] = partial(
            model.fit, reading.data, states=reading.states, init=earlier
        )
        if is_update and earlier:
            search = partial(_update, model, earlier, reading)
        interrupted = _fit_and_save(model, search, paths, reading, folder, progress, signals)
        lines += summary.account(model.posterior_, interrupted, earlier is not None)
        # One Ctrl-C ends only the search. Any other signal ends all but the saving.
        if not signals.received or (interrupted and signals.was_one_ctrl_c and not drafts):
            signals.held = False
            how = replace(how, checks=False) if interrupted else how
            page = _title(paths), heading + lines
            lines += write_results(model.posterior_, reading, folder, how, progress, *page)
            signals.held = True
            if not interrupted:
                folder.finish()
    return _ending(heading[:quiet] + lines, folder, signals)


def _update(model: VBHMM, earlier: Posterior, reading: FileData, progress: Progress) -> VBHMM:
    model.posterior_ = updated(
        earlier, earlier.predictor.encode(reading.data, states=reading.states)
    )
    return model


def summarise_file(
    paths: list[Path], out: Path, settings: dict[str, Any], quiet: bool = False
) -> tuple[str, int]:
    """As `fit_file`, with the saved model `settings["model"]` in place of a fit."""
    settings, saved = dict(settings), locate(settings["model"])
    (model, remembered), how = read_model(saved), _presentation(settings)
    required = fit_outputs(
        {"clusters": model.settings.n_clusters, "group": model.groups, **model.predictor.codings}
    )
    folder = Folder(out, _inputs(paths, settings), required)
    reading, heading = _announced(lambda: read_for(saved, paths, settings)[1], quiet)
    reading = reading._replace(remembered=remembered)
    progress, signals, lines = Progress(quiet), Signals(), summary.account(model, False)
    with naming(paths):  # before anything is written
        limits.check_data(reading.data)
        for batch in in_batches(reading.data):
            model.predictor.viterbi(batch)
    with _until_stopped(folder, progress, signals):
        folder.save_model(saved.read_text(encoding="utf-8-sig"))
        page = _title(paths), heading + lines
        lines += write_results(model, reading, folder, how, progress, *page)
        signals.held = True
        folder.finish()
    return _ending(heading[:quiet] + lines, folder, signals)


def _fit_and_save(
    model: VBHMM,
    search: Callable[..., VBHMM],
    paths: list[Path],
    reading: FileData,
    folder: Folder,
    progress: Progress,
    signals: Signals,
) -> bool:
    """True if the search was cut short. Signals are held back afterwards."""
    interrupted = False
    try:
        progress.phase("searching")
        with warnings.catch_warnings(), naming(paths):
            # The remarks say so.
            warnings.filterwarnings("ignore", "the free energy is lowest at the bound")
            warnings.filterwarnings("ignore", "the searches disagree")
            warnings.filterwarnings("ignore", r"at most \d+ clusters")
            search(progress=progress)
        signals.held = True
    except (KeyboardInterrupt, MemoryError) as error:
        signals.held = True
        if not hasattr(model, "posterior_"):
            raise
        if not isinstance(error, KeyboardInterrupt):
            folder.save_model(dumps(model.posterior_, reading.remembered))
            raise
        interrupted, signals.received = True, signals.received or [signal.SIGINT]
    folder.save_model(dumps(model.posterior_, reading.remembered))
    if folder.is_apart:  # a kill would leave no time to say so
        progress.note(f"the model is {folder.place / MODEL} until its results are complete")
    return interrupted
