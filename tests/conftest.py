import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from signal import SIG_DFL, SIGINT, signal

import hypothesis
import pytest
from threadpoolctl import threadpool_limits

from vbhmm import HMM, VBHMM, read
from vbhmm.common.collector import collect_seldom
from vbhmm.replication.resources import PROJECT

# A folder's name that no shell or format string may be given as it stands.
AWKWARD = "Ann's R&D (v2) {a}; é"

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")
collect_seldom()
pytest.register_assert_rewrite("page_claims")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        if {"fresh", "awkward"} & set(item.fixturenames):
            item.add_marker("slow")
        if "smoke" in item.fixturenames:  # one worker makes the run, and has all of its tests
            item.add_marker(pytest.mark.xdist_group("smoke"))


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """On a busy machine, BLAS threads that wait for each other make small fits crawl."""
    with threadpool_limits(1):
        yield


@cache
def compile_kernels():
    """So that a copy of the source takes the compiled code along."""
    VBHMM(2, effort=0).fit([0.5, 1.5] * 40).decode([0.5] * 40)
    data = HMM([1], [[1]], [[0.5, 0.5]]).sample(1, 1000, random_state=0)
    VBHMM(2, topology="forward", effort=0).fit(data)


def output_of(process, succeeds=True):
    try:
        output = process.communicate(timeout=1800)[0]  # so that a hang is a failure
    finally:
        process.kill()
    assert (process.returncode == 0) == succeeds, output
    return output


class Checkout:
    """A private copy of the project, in which a test may edit code and run the workflow."""

    def __init__(self, folder):
        self.folder = folder
        self.run = folder / "results" / "smoke"
        self.python = folder / ".venv" / Path(sys.executable).relative_to(sys.prefix)
        self.environment = os.environ | {"PYTHONPATH": str(folder / "src")}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each job compiles the source
        self.site = None  # a SLURM, at which its commands then run

    def _popen(self, command, cwd, **options):
        command = self.site.inside(command, cwd) if self.site else command
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=cwd, env=self.environment, **output, **options)

    @classmethod
    def create(cls, folder):
        compile_kernels()
        for name in (
            "src",
            "workflow",
            "config",
            "docs",
            "profiles",
            "notebooks",
            "results/reference",
        ):
            shutil.copytree(PROJECT / name, folder / name)
        shutil.copy(PROJECT / "Snakefile", folder)
        (folder / ".venv").symlink_to(sys.prefix)
        return cls(folder)

    def copy(self, folder):
        return Checkout(shutil.copytree(self.folder, folder, symlinks=True))

    def start(self, *arguments, config="config/smoke.yaml", **options):
        command = [self.python, "-m", "snakemake", *arguments, "--configfile", config]
        return self._popen(command, self.folder, **options)

    def snakemake(self, *arguments, succeeds=True, **options):
        return output_of(self.start(*arguments, **options), succeeds)

    def start_shell(self, script):
        """The tests also run where there is no uv, so `uv run` stands for their own environment."""
        uv = f'uv() {{ [ "$1" = run ] && {shlex.quote(str(self.python))} -m "${{@:2}}"; }}\n'
        return self._popen(["bash", "-euc", uv + script], self.folder)

    def start_replicate(self, *arguments, cwd):
        command = [self.python, "-P", "-m", "vbhmm", "replicate", *arguments]
        # Tests that run in the background would hand on an ignored Ctrl-C.
        return self._popen(command, cwd, preexec_fn=partial(signal, SIGINT, SIG_DFL))

    def replicate(self, *arguments, cwd, succeeds=True):
        return output_of(self.start_replicate(*arguments, cwd=cwd), succeeds)

    def pending(self, *arguments, **options):
        """How many jobs of each rule a run would start."""
        output = self.snakemake("--dry-run", *arguments, **options)
        jobs = dict(re.findall(r"^(\w+) +(\d+)$", output, re.M)).items()
        return Counter(re.sub(r"_\d+$", "", rule) for rule, n in jobs for _ in range(int(n)))


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """A finished smoke run, made on two cores. Tests that change it work on a copy."""
    checkout = Checkout.create(tmp_path_factory.mktemp("smoke") / AWKWARD)
    checkout.snakemake("--cores", "2")
    return checkout


@pytest.fixture
def fresh(tmp_path):
    return Checkout.create(tmp_path)


@pytest.fixture
def awkward(tmp_path):
    return Checkout.create(tmp_path / AWKWARD)


@pytest.fixture
def parse(tmp_path):
    def write_and_read(name, content, **options):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read(tmp_path / name, **options)

    return write_and_read
