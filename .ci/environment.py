"""Write environment.yml from the pins in pyproject.toml. Exits with 1 if that changed it."""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEAD = """\
# micromamba create -f environment.yml, from the top of the checkout.
# .ci/environment.py writes this file from the pins in pyproject.toml, so edit those.
# Snakemake is not on conda-forge, which is why pip installs the packages.
name: vbhmm
channels:
  - conda-forge
dependencies:
  - python={python}
  - pip
  - pip:
      - -e .[jupyter]
"""

project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
own, groups = project["project"], project["dependency-groups"]
wanted = [*own["dependencies"], *own["optional-dependencies"]["cluster"], *groups["test"]]
names = sorted({re.split(r"[^\w-]", each)[0] for each in wanted} - {own["name"]})
pins = project["tool"]["uv"]["constraint-dependencies"]
if unpinned := set(names) - {pin.partition("==")[0] for pin in pins}:
    sys.exit(f"pyproject.toml has no pin for {', '.join(sorted(unpinned))}")
text = HEAD.format(python=(ROOT / ".python-version").read_text().strip())
text += "".join(f"      - {pin}\n" for pin in pins if pin.partition("==")[0] in names)
if (file := ROOT / "environment.yml").read_text() != text:
    file.write_text(text)
    sys.exit("environment.yml did not follow the pins, and has been written anew")
