"""From a file to a folder of results: the job behind `vbhmm fit` and the workflow's data sets."""

import signal
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import fields
from pathlib import Path
from typing import Any

from vbhmm.analysis import exports, summary
from vbhmm.analysis.console import Progress, Signals, say
from vbhmm.analysis.folder import MODEL, Folder
from vbhmm.common.errors import InputError
from vbhmm.data.readers import Reading, read_file
from vbhmm.data.readers.options import Options
from vbhmm.learning.estimator import VBHMM, as_json
from vbhmm.learning.priors import PRIOR_NAMES

_MODEL_ARGUMENTS = {"states": "n_states", "seed": "random_state", "jobs": "n_jobs"}
_PIECES_PER_LINE = 16  # of a table, between two lines of progress; they take a few seconds


def split_settings(settings: dict[str, Any]) -> tuple[Options, VBHMM]:
    """Settings are named as the flags of `vbhmm fit` are."""
    reading = {field.name for field in fields(Options)}
    model = {_MODEL_ARGUMENTS.get(k, k): v for k, v in settings.items() if k not in reading}
    if "priors" in model:
        model = dict.fromkeys(PRIOR_NAMES, model.pop("priors")) | model
    return Options(**{k: v for k, v in settings.items() if k in reading}), VBHMM(**model)


def fit_file(
    path: Path, out: Path, settings: dict[str, Any], quiet: bool = False
) -> tuple[str, int]:
    """Returns an account of the fit, and an exit code: 0, or that of the signal that stopped it."""
    options, model = split_settings(settings)
    model._checked_size()
    folder, progress, signals = Folder(out, path), Progress(quiet), Signals()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reading = read_file(path, options)
    read_as, notes = summary.describe_data(reading), [f"note: {each.message}" for each in caught]
    for line in notes if quiet else [read_as, *notes]:
        say(line)

    lines, interrupted = [], False
    with signals.caught():
        try:
            interrupted = _fit_and_save(model, path, reading, folder, progress, signals)
            lines += summary.account(model, interrupted)
            # One Ctrl-C ends only the search. Any other signal ends all but the saving.
            if signals.received == [signal.SIGINT] * interrupted or not signals.received:
                signals.held = False
                lines += _write_results(
                    model, path, reading, folder, progress, [read_as, *notes, *lines]
                )
        except KeyboardInterrupt:
            if not folder.written:
                return "Stopped before there was a model to save.", signals.exit_code
            interrupted = True
    lines.append(f"Wrote {', '.join(folder.written)} to {out}")
    code = signals.exit_code if interrupted or signals.received else 0
    return "\n".join([read_as] * quiet + lines), code


def _fit_and_save(
    model: VBHMM, path: Path, reading: Reading, folder: Folder, progress: Progress, signals: Signals
) -> bool:
    """True if the search was cut short."""
    try:
        with warnings.catch_warnings():
            # The account says so.
            warnings.filterwarnings("ignore", "the free energy is lowest at the bound")
            warnings.filterwarnings("ignore", "the searches disagree")
            model.fit(reading.data, progress=progress)
        signals.held = True
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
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
    model: VBHMM, path: Path, reading: Reading, folder: Folder, progress: Progress, lines: list[str]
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
    states = exports.decoded(model, data)
    folder.write("paths.csv", shown("paths.csv", exports.step_tables(data, states)))
    folder.write("segments.csv", shown("segments.csv", exports.segment_tables(data, states)))
    progress.phase("drawing summary.html")
    rows = summary.states_table(model, data, states)
    folder.write(
        "summary.html", [summary.render_summary(path.name, lines, model, data, states, rows)]
    )
    return [
        f"  state {row['state']:>2} {row['share of steps']:>6}  {row['emits most']}" for row in rows
    ]
