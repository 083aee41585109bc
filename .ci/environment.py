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
pins = dict(each.split("==") for each in project["tool"]["uv"]["constraint-dependencies"])
text = HEAD.format(python=(ROOT / ".python-version").read_text().strip())
text += "".join(f"      - {name}=={pins[name]}\n" for name in names)
if (file := ROOT / "environment.yml").read_text() != text:
    file.write_text(text)
    sys.exit("environment.yml did not follow the pins, and has been written anew")
