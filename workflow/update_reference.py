"""Copy the tables of checked runs into results/reference, and the pages of the default one.

The arguments name the runs; without any, it takes all three.
"""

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

chosen = {name: RUNS[name] for name in sys.argv[1:] or RUNS}
if any(main(["verify", str(PROJECT / "results" / name)]) for name in chosen):
    sys.exit("Only runs that pass the artifact check can become the reference.")
for name, (target, kept) in chosen.items():
    for old in [path for pattern in kept for path in target.glob(pattern)]:
        old.unlink()
    run = PROJECT / "results" / name
    for path in (path for pattern in kept for path in run.glob(pattern)):
        copy = target / path.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
