"""What `vbhmm replicate` hands to Snakemake, and how it stops it."""

import os
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from slurm_site import needs_plugin

from vbhmm import load
from vbhmm.cli.replication import _is_ours
from vbhmm.replication.stored.tables import Run


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


@pytest.mark.parametrize("name", ["default/notes.txt", "profiles/default/config.yaml", "yaml.py"])
def test_what_the_working_folder_holds_is_ignored(fresh, here, name):
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    (here / name).write_text("another project's file")
    assert "render_report" in fresh.replicate("--config", "smoke", "--", "--dry-run", cwd=here)


@pytest.mark.parametrize("way", [("--profile", "slurm", "--"), ("--", "--profile", "slurm")])
def test_a_profile_of_the_user_comes_before_the_shipped_one(fresh, here, way):
    (here / "slurm").mkdir()
    (here / "slurm" / "config.yaml").write_text("until: [quadrature]")
    output = fresh.replicate("--config", "smoke", *way, "--dry-run", cwd=here)
    assert "quadrature" in output and "render_report" not in output


@needs_plugin
def test_a_folder_that_is_no_profile_does_not_hide_the_shipped_one(fresh, here):
    (here / "slurm").mkdir()
    output = fresh.replicate("--config", "smoke", "--profile", "slurm", "--", "-n", cwd=here)
    assert str(fresh.folder / "profiles" / "slurm") in output


def test_a_setting_after_the_dashes_reaches_the_run(fresh, here):
    fresh.replicate("--config", "smoke", "--", "config.json", "--config", "seed=77", cwd=here)
    assert Run(here / "results" / "smoke").plan.settings["seed"] == 77


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "SIGTERM", "SIGKILL"],
)
def test_the_jobs_end_with_the_command(fresh, here, send, number):
    rows = np.random.default_rng(0).choice(list("abcd"), (200, 200))
    (here / "x.txt").write_text("\n".join(map("".join, rows)))
    (here / "mine.yaml").write_text("datasets: {x: {path: x.txt, states: 2, effort: 0}}")
    with subprocess.Popen(
        [fresh.python, "-m", "vbhmm", "replicate", "--config", "mine.yaml", "--out", "run"],
        cwd=here,
        env=fresh.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for((saved := here / "run/logs/dataset.x.unfinished/model.json").exists)
        started = psutil.Process(process.pid).children(recursive=True)
        send(process.pid, number)
        output = process.communicate(timeout=120)[0]
    wait_for(lambda: not [p for p in started if p.is_running() and p.status() != "zombie"])
    assert load(saved).n_states_ == 2 and not (here / "run/datasets/x/summary.html").exists()
    assert _is_ours(here / "run")
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number and "Complete log" in output
