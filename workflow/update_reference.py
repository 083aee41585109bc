"""Copy the tables, figures and pages of two checked runs into results/reference."""

import shutil
import sys

from vbhmm.cli import main
from vbhmm.study.resources import PROJECT, REFERENCE

RUNS = {"default": REFERENCE, "open-questions": REFERENCE / "open-questions"}
KEPT = ("*.csv", "config.json", "report.html", "figures/*", "notebooks/*")

if any(main(["verify", str(PROJECT / "results" / name)]) for name in RUNS):
    sys.exit("Only runs that pass the artifact check can become the reference.")
shutil.rmtree(REFERENCE, ignore_errors=True)
for name, target in RUNS.items():
    run = PROJECT / "results" / name
    for path in (path for pattern in KEPT for path in run.glob(pattern)):
        copy = target / path.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
