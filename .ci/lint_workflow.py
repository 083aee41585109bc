"""`snakemake --lint`, without its demand for a conda environment in each rule.

All rules run in the one environment that runs Snakemake.
"""

import re
import subprocess
import sys

WAIVED = "Specify a conda environment or container"

command = [sys.executable, "-m", "snakemake", "--configfile", "config/smoke.yaml", "--lint"]
done = subprocess.run(command, capture_output=True, text=True)
if done.returncode and WAIVED not in done.stderr:  # the workflow could not be read
    sys.exit(done.stderr)
found = [
    f"{place} {title}"
    for place, lints in re.findall(r"^(Lints for .*)\n((?: .*\n)+)", done.stderr, re.MULTILINE)
    for title in re.findall(r"^ +\* (.*)", lints, re.MULTILINE)
    if not title.startswith(WAIVED)
]
sys.exit("\n".join(found) or 0)
