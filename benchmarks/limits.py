"""The largest inputs that are accepted, each run under a cap on memory; and the first refused.

A whole search of these sizes takes hours. So the files are fitted with one state, which reads,
decodes and writes them in full, and the largest models make one E-step, or one step of a race.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import table

from vbhmm import VBHMM, Sequences
from vbhmm.common.checks import MAX_BYTES
from vbhmm.emissions.emissions import Emissions
from vbhmm.inference.layout import Counts
from vbhmm.inference.trellis import Trellis
from vbhmm.optimize.descent import Descent, choose_step
from vbhmm.optimize.halving import screen
from vbhmm.optimize.objective import Objective
from vbhmm.search import limits

RNG = np.random.default_rng(0)


def grid(n_rows, n_steps, between=b"", letters=b"ACGT"):
    cell = 1 + len(between)
    cells = np.full((n_rows, n_steps * cell + (not between)), ord(between or b"\n"), np.uint8)
    drawn = RNG.integers(len(letters), size=(n_rows, n_steps), dtype=np.uint8)
    cells[:, : n_steps * cell : cell] = np.frombuffer(letters, np.uint8)[drawn]
    cells[:, -1] = ord("\n")
    return cells.tobytes()


def log(n_rows):
    times = np.datetime64("2020-01-01") + RNG.integers(10**8, size=n_rows).astype("m8[s]")
    rows = zip(RNG.integers(10**5, size=n_rows).tolist(), times.astype(str).tolist(), strict=True)
    return ("id,time,symbol\n" + "".join(f"{id},{at},{id % 7}\n" for id, at in rows)).encode()


def words(n_lines, n_words):
    return "".join(f"w{i % n_words} w{i * 7 % n_words}\n" for i in range(n_lines)).encode()


FIT = "fit {file} --states 1 --quiet --out {folder}/out"
COMMANDS = {
    "genome": ("FASTA, 5·10⁷ bases", "x.fa", lambda: b">x\n" + grid(625_000, 80), FIT),
    "lines": ("text, 10⁷ lines of 3", "x.txt", lambda: grid(10**7, 3), FIT),
    "wide": (
        "a wide table, 10⁸ characters",
        "x.csv",
        lambda: grid(10**6, 50, b","),
        f"{FIT} --no-header --columns 1:50",
    ),
    "column": ("one column, 4.9·10⁷ rows", "x.csv", lambda: b"state\n" + grid(49 * 10**6, 1), FIT),
    "log": ("an event log, 3.5·10⁶ dates", "x.csv", lambda: log(3_500_000), FIT),
    "sample": (
        "`sample`, 10⁸ steps",
        "x.txt",
        lambda: words(10, 3),
        "sample {model} --sequences 100000 --length 1000",
    ),
    "forecast": (
        "`forecast`, 10⁵ lines over 3,000 words",
        "x.txt",
        lambda: words(10**5, 3000),
        "forecast {model} {file}",
    ),
    "too-long": ("FASTA, 9.8·10⁷ bases", "x.fa", lambda: b">x\n" + grid(1_225_000, 80), FIT),
    "too-large": ("a file of 2·10⁸ characters", "x.txt", lambda: grid(2 * 10**6, 99), FIT),
}
# Sequences, their length, and symbols.
SHAPES = {"long": (1, 5 * 10**7, 4), "short": (10**5, 25, 4), "symbols": (100, 1000, 10**5)}
STREAMED_BYTES = 2 * 10**8  # of standard output, after which its reader goes away


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))

    began, environment = time.monotonic(), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=cap, env=environment)
    for _ in range(STREAMED_BYTES // 2**20):
        process.stdout.read(2**20)
    process.stdout.close()
    _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    outcome = {0: "done", 141: "streams", 2: "refused"}.get(code, f"FAILED with {code}")
    return outcome, f"{usage.ru_maxrss / 2**20:.1f}", f"{time.monotonic() - began:.0f}"


def run_command(name):
    label, file_name, content, line = COMMANDS[name]
    with tempfile.TemporaryDirectory() as folder:
        file, model = Path(folder, file_name), Path(folder, "model.json")
        file.write_bytes(content())
        if "{model}" in line:
            VBHMM(2).fit(sorted(set(file.read_text().split()))).save(model)
        arguments = [part.format(file=file, folder=folder, model=model) for part in line.split()]
        return label, *capped("-m", "vbhmm", *arguments)


def largest_model(name):
    n, length, width = SHAPES[name]
    codes = RNG.integers(width, size=n * length, dtype=np.int32)
    data = Sequences.from_codes(codes, np.full(n, length), None, tuple(range(width)))
    sizes, symbols = range(1, limits.MAX_STATES + 1), Emissions.of_symbols(range(width))
    return data, max(k for k in sizes if limits.estimated_bytes(data, k, symbols) <= MAX_BYTES)


def step_of_a_race(name):
    """With sticky states, and the one more that is explored."""
    data, size = largest_model(name)
    size, width = size + 1, len(data.alphabet)
    prior = Counts(np.ones(size), np.ones((size, size)), np.ones((size, width)))
    objective = Objective.plain(Trellis(data), Emissions.of_symbols(data.alphabet), prior)

    def starts(number):
        emissions = RNG.random((number, size, width))
        return [prior._replace(transition=1e6 * np.eye(size), emission=each) for each in emissions]

    def packed(number):
        return np.array([objective.pack(start) for start in starts(number)])

    if name != "symbols":  # long data go through the kernel one model at a time
        objective.evaluate(packed(1))
        return
    screen(objective, starts(size * (size + 1) // 2))
    Descent(objective, packed(33), choose_step(objective), 0.01, 1).advance(1)


def run_model(name):
    n, length, width = SHAPES[name]
    label = f"{n:,} × {length:,} steps, M={width:,}, K={largest_model(name)[1]}"
    return label, *capped(__file__, name)


def largest_inputs(chosen):
    rows = ((run_command if n in COMMANDS else run_model)(n) for n in chosen([*COMMANDS, *SHAPES]))
    table("Under a cap of 4 GB", ["input", "outcome", "peak, GB", "seconds"], rows)


TABLES = (largest_inputs,)

if __name__ == "__main__":  # in the process that has the cap
    step_of_a_race(sys.argv[1])
