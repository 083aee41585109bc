"""Does a signal always stop `vbhmm fit`, and keep the earlier fit?

uv run python benchmarks/stopping.py [N_TRIALS]

Each trial refits the river into a folder that holds a fit, and sends one signal at a random moment
of one phase. The trials of a phase take SIGINT, SIGTERM and SIGHUP in turn. The phase "compiling"
starts with an empty cache. A trial is right if the command exits with the signal's code and the
earlier fit is untouched, or if the last result had already been written and the code is 0.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import table

RIVER = Path(__file__).parents[1] / "docs" / "examples" / "river.csv"
STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
# Each phase lasts from one line of progress to another, and None stands for the start or the end.
PHASES = {
    "importing and reading": (None, "searching"),
    "compiling": ("searching", "decoding"),
    "searching": ("searching", "decoding"),
    "writing tables": ("decoding", "checking"),
    "checking": ("checking", "drawing"),
    "drawing and finishing": ("drawing", None),
}
ENDS = "stopped", "finished", "lost", "failed", "harmed"


def start(out, cache, *options):
    def with_usual_signals():
        for number in STOPS:
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        [sys.executable, "-m", "vbhmm", "fit", RIVER, "--out", out, *options],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=with_usual_signals,
    )


def durations(out, cache):
    """Return the seconds of each phase in a fit that nobody stops."""
    began = time.monotonic()
    with start(out, cache, "--states", "2") as process:
        lines = [(line, time.monotonic()) for line in process.stderr]
    ended = time.monotonic()

    def at(word, default):
        return next(moment for line, moment in lines if word in line) if word else default

    return {phase: at(last, ended) - at(first, began) for phase, (first, last) in PHASES.items()}


def contents(folder):
    files = [*folder.glob("*"), *folder.glob("figures/*")]
    return {file.relative_to(folder): file.read_bytes() for file in files if file.is_file()}


def trial(earlier, cache, phase, delay, number):
    """Return how it ended, and the seconds that this took."""
    with tempfile.TemporaryDirectory() as folder:
        out = shutil.copytree(earlier, Path(folder, "out"))
        with start(
            out, Path(folder) if phase == "compiling" else cache, "--states", "3"
        ) as process:
            if first := PHASES[phase][0]:
                next(line for line in process.stderr if first in line)
            time.sleep(delay)
            process.send_signal(number)
            sent = time.time()
            try:
                process.communicate(timeout=120)
            except subprocess.TimeoutExpired:
                process.kill()
        code, seconds = process.returncode, time.time() - sent
        if code in (128 + number, -number):
            return "stopped" if contents(out) == contents(earlier) else "harmed", seconds
        if code == 0:
            return "finished" if (out / "summary.html").stat().st_mtime < sent else "lost", seconds
        return "failed", seconds


def rows(folder, n_trials):
    earlier, cache, rng = folder / "earlier", folder / "cache", np.random.default_rng(0)
    cold = durations(folder / "first", cache)
    lasts = durations(earlier, cache) | {"compiling": cold["compiling"]}
    for phase, longest in lasts.items():
        delays = enumerate(rng.uniform(0, longest, n_trials))
        found = [trial(earlier, cache, phase, delay, STOPS[place % 3]) for place, delay in delays]
        ends, seconds = zip(*found, strict=True)
        yield phase, *map(ends.count, ENDS), f"{np.median(seconds):.2f}", f"{max(seconds):.1f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = "phase", *ENDS, "median seconds to stop", "most"
        table("Signals", header, rows(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 30))
