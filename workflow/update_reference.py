"""Copy the tables of checked runs into results/reference, and the pages of the default one.

The arguments name the runs. The default run reads the large ones, so renew it after them. It also
renews the table in docs/findings.md.
"""

import re
import shutil
import sys

from vbhmm.cli import main
from vbhmm.replication.report.headlines import as_markdown
from vbhmm.replication.resources import PROJECT, REFERENCE
from vbhmm.replication.stored.tables import Run

TABLES = ("*.csv", "config.json")
READMES_FIGURE = "figures/figure-2.slope_by_K.png"
RUNS = {
    "default": (REFERENCE, (*TABLES, "report.*", "notebooks/*", READMES_FIGURE)),
    "open-questions": (REFERENCE / "open-questions", TABLES),
    "random-truths": (REFERENCE / "random-truths", TABLES),
}

names = set(sys.argv[1:])
if not names or names - set(RUNS) or ("default" in names and len(names) > 1):
    sys.exit("Name the large runs to renew, or else `default`.")
if any(main(["verify", str(PROJECT / "results" / name)]) for name in names):
    sys.exit("Only runs that pass the artifact check can become the reference.")
for name in names:
    (target, kept), run = RUNS[name], PROJECT / "results" / name
    for old in [path for pattern in kept for path in target.glob(pattern)]:
        old.unlink()
    for path in (path for pattern in kept for path in run.glob(pattern)):
        copy = target / path.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
if "default" in names:
    page, table = PROJECT / "docs" / "findings.md", as_markdown(Run(REFERENCE)["claims"])
    text = re.sub(r"\| claim \|.*(\n\|.*)+", lambda _: table, page.read_text("utf-8"), count=1)
    page.write_text(text, "utf-8")
