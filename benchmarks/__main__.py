"""Measure the tables of docs/performance.md, which lists the files that --data must hold."""

import argparse
import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

import ablation
import checks
import limits
import optima
import pautomac
import peers
import real
import recovery
import speed

TABLES = {
    each.__name__.replace("_", "-"): each
    for module in (speed, recovery, optima, pautomac, peers, checks, limits, ablation)
    for each in module.TABLES
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("benchmarks", description=__doc__)
    parser.add_argument("table", choices=[*TABLES, "all"])
    parser.add_argument("rows", nargs="*", help="only the rows whose names start so")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of real data")
    parser.add_argument("--log", type=Path, help="lets a stopped ablation go on where it was")
    given = parser.parse_args()
    # Other processes inherit the environment.
    os.environ |= {real.FOLDER: str(given.data.resolve()), ablation.LOG: str(given.log or "")}
    warnings.simplefilter("ignore")
    packages = ", ".join(f"{name} {version(name)}" for name in ("vbhmm", "numpy", "hmmlearn"))
    print(f"{platform.machine()}, Python {platform.python_version()}, {packages}")
    for name in TABLES if given.table == "all" else [given.table]:
        TABLES[name](lambda rows: [r for r in rows if r.startswith(tuple(given.rows) or "")])
