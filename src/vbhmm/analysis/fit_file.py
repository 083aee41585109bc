"""From a file to a folder of results: the job behind `vbhmm fit` and the workflow's data sets."""

import os
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from vbhmm.analysis import FIT_OUTPUTS, exports, summary
from vbhmm.common.files import write_atomically
from vbhmm.data.readers import read_file
from vbhmm.data.readers.options import Options
from vbhmm.learning.estimator import VBHMM, as_json
from vbhmm.learning.search.leaderboard import WORTHWHILE_GAIN

# These decide what a symbol is, so a saved model remembers them for the next file.
_REMEMBERED = ("tokens", "fold_case", "missing")
_MODEL_ARGUMENTS = {"states": "n_states", "seed": "random_state", "jobs": "n_jobs"}


def split_settings(settings: dict[str, Any]) -> tuple[Options, VBHMM]:
    """Settings are named as the flags of `vbhmm fit` are."""
    reading = {field.name for field in fields(Options)}
    model = {_MODEL_ARGUMENTS.get(k, k): v for k, v in settings.items() if k not in reading}
    return Options(**{k: v for k, v in settings.items() if k in reading}), VBHMM(**model)


def progress_printer() -> Callable[[int, float], None]:
    began = time.monotonic()
    lowest: dict[int, float] = {}

    def report(size: int, free_energy: float) -> None:
        if free_energy < lowest.get(size, float("inf")) - WORTHWHILE_GAIN:
            lowest[size] = free_energy
            seconds = time.monotonic() - began
            print(
                f"{seconds:6.0f} s  size {size:2}  free energy {free_energy:,.1f}", file=sys.stderr
            )

    return report


def fit_file(
    path: Path, folder: Path, settings: dict[str, Any], quiet: bool = False
) -> tuple[str, bool]:
    """Returns an account of the fit, and whether Ctrl-C cut it short."""
    options, model = split_settings(settings)
    targets = [folder / name for name in FIT_OUTPUTS]
    _require_writable(path, folder, targets)
    reading = read_file(path, options)
    lines, interrupted = [summary.describe_data(reading)], False
    if not quiet:
        print(lines[0], file=sys.stderr)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "the free energy is lowest at the bound"
            )  # see account
            model.fit(reading.data, progress=None if quiet else progress_printer())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except KeyboardInterrupt:
        if not hasattr(model, "hmm_"):
            raise
        interrupted = True

    paths = model.decode(reading.data)
    steps = exports.steps_table(reading.data, paths)
    segments = exports.segments_table(steps)
    states = summary.states_table(model, segments)
    lines += summary.account(model, interrupted)
    contents = [
        as_json(model, {name: getattr(reading.options, name) for name in _REMEMBERED}),
        exports.as_csv(steps),
        exports.as_csv(segments),
        summary.render_summary(path.name, lines, model, paths, states),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(dict(zip(targets, contents, strict=True)))
    lines += [
        f"  state {row['state']:>2} {row['share of steps']:>6}  {row['emits most']}"
        for row in states
    ]
    return "\n".join(
        [*lines[0 if quiet else 1 :], f"Wrote {', '.join(FIT_OUTPUTS)} to {folder}"]
    ), interrupted


def _require_writable(source: Path, folder: Path, targets: list[Path]) -> None:
    """Found now, and not after minutes of fitting."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"--out: {nearest} is not a folder that can be written to")
    for target in targets:
        if target.is_dir() or target.resolve() == source.resolve():
            raise ValueError(f"--out: {target} is a folder or the input, and cannot be replaced")
