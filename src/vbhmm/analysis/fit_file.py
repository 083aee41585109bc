"""From a file to a folder of results: the job behind `vbhmm fit` and the workflow's data sets."""

import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from vbhmm.analysis import CLUSTERS, GROUPS, exports, fit_outputs, summary
from vbhmm.analysis.console import Progress, Signals, say
from vbhmm.analysis.folder import MODEL, Folder
from vbhmm.common.errors import InputError
from vbhmm.data.readers import Reading, read_files
from vbhmm.data.readers.options import Options, as_list
from vbhmm.inference.layout import Counts
from vbhmm.learning.estimator import VBHMM, as_json, load
from vbhmm.learning.priors import PRIOR_NAMES

_MODEL_ARGUMENTS = {
    "states": "n_states",
    "seed": "random_state",
    "jobs": "n_jobs",
    "clusters": "n_clusters",
}
_PIECES_PER_LINE = 16  # of a table, between two lines of progress; they take a few seconds


def split_settings(settings: dict[str, Any]) -> tuple[Options, VBHMM]:
    """Settings are named as the flags of `vbhmm fit` are."""
    reading = {field.name for field in fields(Options)}
    model = {_MODEL_ARGUMENTS.get(k, k): v for k, v in settings.items() if k not in reading}
    if "priors" in model:
        model = dict.fromkeys(PRIOR_NAMES, model.pop("priors")) | model
    return Options(**{k: v for k, v in settings.items() if k in reading}), VBHMM(**model)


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
    options, model = split_settings(settings)
    model._checked_size()
    beside = (Path(each) for each in (options.group_file, options.known_file) if each)
    folder = Folder(out, [*paths, *beside], fit_outputs(settings))
    progress, signals = Progress(quiet), Signals()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reading = read_files(paths, options)
    read_as, notes = summary.describe_data(reading), [f"note: {each.message}" for each in caught]
    for line in notes if quiet else [read_as, *notes]:
        say(line)

    lines, interrupted = [], False
    with signals.caught():
        try:
            search = partial(model.fit, reading.data, states=reading.states, init=earlier)
            interrupted = _fit_and_save(model, search, paths, reading, folder, progress, signals)
            lines += summary.account(model, interrupted, earlier is not None)
            # One Ctrl-C ends only the search. Any other signal ends all but the saving.
            if signals.received == [signal.SIGINT] * interrupted or not signals.received:
                signals.held = False
                lines += _write_results(
                    model, paths, reading, folder, progress, [read_as, *notes, *lines]
                )
        except KeyboardInterrupt:
            if not folder.written:
                return "Stopped before there was a model to save.", signals.exit_code
            interrupted = True
    lines.append(f"Wrote {', '.join(folder.written)} to {out}")
    code = signals.exit_code if interrupted or signals.received else 0
    return "\n".join([read_as] * quiet + lines), code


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
        with warnings.catch_warnings():
            # The account says so.
            warnings.filterwarnings("ignore", "the free energy is lowest at the bound")
            warnings.filterwarnings("ignore", "the searches disagree")
            search(progress=progress)
        signals.held = True
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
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


def _write_results(
    model: VBHMM,
    paths: list[Path],
    reading: Reading,
    folder: Folder,
    progress: Progress,
    lines: list[str],
) -> list[str]:
    """Returns a line on each state."""
    data = reading.data

    def shown(name: str, tables: exports.Tables) -> Iterator[str]:
        progress.phase(f"writing {name}")
        for number, piece in enumerate(exports.as_csv(tables), start=1):
            if number % _PIECES_PER_LINE == 0:
                progress.phase(f"writing {name}, row {number * exports.ROWS:,}")
            yield piece

    progress.phase(f"saved {MODEL}; decoding")
    states = exports.decoded(model, data, reading.states)
    folder.write("paths.csv", shown("paths.csv", exports.step_tables(data, states)))
    folder.write("segments.csv", shown("segments.csv", exports.segment_tables(data, states)))
    if model.n_clusters != 1:
        folder.write(CLUSTERS, shown(CLUSTERS, exports.cluster_tables(model, data)))
    if model.groups_:
        folder.write(GROUPS, shown(GROUPS, iter([model.group_differences()])))
    progress.phase("drawing summary.html")
    rows = summary.states_table(model, data, states)
    title = ", ".join(path.name for path in paths)
    folder.write("summary.html", [summary.render_summary(title, lines, model, data, states, rows)])
    return [summary.state_line(row) for row in rows]
