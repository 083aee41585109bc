import os
import re
import shutil
import subprocess
import sys

import pytest

from vbhmm.resources import PROJECT


class Checkout:
    """A private copy of the project, in which a test may edit code and run the workflow."""

    def __init__(self, folder):
        self.folder = folder
        self.run = folder / "results" / "smoke"

    @classmethod
    def create(cls, folder):
        skipped = shutil.ignore_patterns("__pycache__")
        for name in ("src", "workflow", "config", "profiles", "notebooks", "results/reference"):
            shutil.copytree(PROJECT / name, folder / name, ignore=skipped)
        shutil.copy(PROJECT / "Snakefile", folder)
        return cls(folder)

    def copy(self, folder):
        return Checkout(shutil.copytree(self.folder, folder))

    def start(self, *arguments, config="config/smoke.yaml", **options):
        command = [sys.executable, "-m", "snakemake", *arguments, "--configfile", config]
        environment = os.environ | {"PYTHONPATH": str(self.folder / "src")}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **output, **options)

    def snakemake(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def pending(self, *arguments, **options):
        """How many jobs of each rule a run would start."""
        output = self.snakemake("--dry-run", *arguments, **options)
        return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.M)}


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """A finished smoke run, made on two cores. Tests that change it work on a copy."""
    checkout = Checkout.create(tmp_path_factory.mktemp("smoke"))
    checkout.snakemake("--cores", "2")
    return checkout


@pytest.fixture
def fresh(tmp_path):
    return Checkout.create(tmp_path)
