import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import vbhmm
from vbhmm.cli import main

ROOT = Path(__file__).parents[1]


def test_importing_the_library_loads_no_heavy_package():
    code = "import sys, vbhmm; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"seaborn", "matplotlib", "pandas", "snakemake", "vbhmm.replication"} & set(loaded)


def test_the_conda_environment_follows_the_pins(tmp_path):
    for name in ("pyproject.toml", "environment.yml", ".python-version", ".ci/environment.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    command, pins = [sys.executable, tmp_path / ".ci/environment.py"], tmp_path / "pyproject.toml"
    assert subprocess.call(command) == 0
    pins.write_text(re.sub('"numpy==.*"', '"numpy==9.9"', pins.read_text()))
    assert subprocess.call(command) == 1
    assert "- numpy==9.9\n" in (tmp_path / "environment.yml").read_text()


def test_one_version_is_in_the_package_its_models_and_the_changelog(tmp_path, capsys):
    vbhmm.VBHMM(1).fit("ab").save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["vbhmm_version"]
    newest = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1]
    assert vbhmm.__version__ == version("vbhmm") == saved == newest
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"vbhmm {saved}\n"
