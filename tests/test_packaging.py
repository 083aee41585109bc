import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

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
    pins.write_text(re.sub('"scipy==.*"', '"scipy==9.9"', pins.read_text()))
    assert subprocess.call(command) == 1
    assert "- scipy==9.9\n" in (tmp_path / "environment.yml").read_text()


@pytest.mark.parametrize(
    "system", ["linux x86_64", "linux aarch64", "darwin x86_64", "darwin arm64"]
)
def test_each_platform_has_one_pin_of_numba_and_only_intel_macs_an_old_one(system):
    """.ci/wheels.py asks the index whether the pins have wheels, which a test may not."""
    environment = dict(zip(("sys_platform", "platform_machine"), system.split(), strict=True))
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][-1]["pip"]
    pins = [Requirement(each) for each in listed if each.startswith("numba")]
    (pin,) = [each for each in pins if each.marker.evaluate(environment)]
    assert pin.specifier.contains("0.62.1") == (system == "darwin x86_64")


def test_github_checks_out_the_history_that_an_install_from_git_needs():
    workflow = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())
    (checkout,) = [s for s in workflow["jobs"]["ci"]["steps"] if "checkout" in s.get("uses", "")]
    assert checkout["with"]["fetch-depth"] == 0


def test_one_version_is_in_the_package_its_models_and_the_changelog(tmp_path, capsys):
    vbhmm.VBHMM(1).fit("ab").save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["vbhmm_version"]
    newest = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1]
    assert vbhmm.__version__ == version("vbhmm") == saved == newest
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"vbhmm {saved}\n"
