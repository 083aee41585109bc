"""Copy the tables of three checked runs into results/reference, and the pages of the first."""

import shutil
import sys

from vbhmm.cli import main
from vbhmm.study.resources import PROJECT, REFERENCE

TABLES = ("*.csv", "config.json")
PAGES = (
    "report.html",
    "notebooks/*",
    "figures/figure-2.slope_by_K.png",
)  # the last is the README's
RUNS = {
    "default": (REFERENCE, TABLES + PAGES),
    "open-questions": (REFERENCE / "open-questions", TABLES),
    "random-truths": (REFERENCE / "random-truths", TABLES),
}

if any(main(["verify", str(PROJECT / "results" / name)]) for name in RUNS):
    sys.exit("Only runs that pass the artifact check can become the reference.")
shutil.rmtree(REFERENCE, ignore_errors=True)
for name, (target, kept) in RUNS.items():
    run = PROJECT / "results" / name
    for path in (path for pattern in kept for path in run.glob(pattern)):
        copy = target / path.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
