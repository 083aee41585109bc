"""However a SLURM job ends, the run learns of it. Shell scripts stand in for SLURM's commands."""

import asyncio
import os
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from slurm_site import needs_plugin

from vbhmm.replication.failures import causes
from vbhmm.replication.slurm import Watch


class Commands:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.write("scontrol", "echo 'MinJobAge = 300 sec'")
        self.write("scancel", 'echo "$@" >> cancelled')
        self.answer(squeue="", sacct=None, sacctmgr=None, sshare=None)

    def write(self, name, script):
        (self.folder / name).write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\n{script}\n')
        (self.folder / name).chmod(0o755)

    def answer(self, **answers):
        """A command whose answer is None fails."""
        for name, text in answers.items():
            self.write(name, "exit 1" if text is None else f"echo '{text}'")


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return Commands(tmp_path / "bin")


@pytest.fixture
def watched(slurm, tmp_path):
    """Starts to watch job 7, and returns a function that says how it stands after some looks."""

    def start():
        executor = Mock(run_uuid="run")
        Watch(executor, interval=10)
        own = SimpleNamespace(log=[tmp_path / "fit_1.log"])
        job = SimpleNamespace(external_jobid="7", job=own, aux={"slurm_logfile": tmp_path / "7"})

        async def after(looks):
            for _ in range(looks):
                if not [each async for each in executor.check_active_jobs([job])]:
                    assert executor.report_job_success.called != executor.report_job_error.called
                    return "done" if executor.report_job_success.called else "failed"
            return "waiting"

        return lambda looks=1: asyncio.run(after(looks))

    return start


ENDS = "PREEMPTED TIMEOUT NODE_FAIL OUT_OF_MEMORY CANCELLED BOOT_FAIL DEADLINE SPECIAL_EXIT NEWER"


@pytest.mark.parametrize("state", ENDS.split())
def test_every_end_but_completion_is_a_failure_that_names_the_state(
    slurm, watched, tmp_path, state
):
    slurm.answer(squeue=f"6|RUNNING\n7|{state}")
    assert watched()() == "failed" and (slurm.folder / "cancelled").read_text() == "7\n"
    assert causes([tmp_path / "fit_1.log"], began=0)[0].endswith(f"job 7 ended as {state}")


@pytest.mark.parametrize("state", ["PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "REQUEUED"])
def test_a_job_in_the_queue_is_waited_for_whatever_accounting_says(slurm, watched, state):
    slurm.answer(squeue=f"7|{state}", sacct="7|PREEMPTED")
    assert watched()(10) == "waiting"


@pytest.mark.parametrize(
    ("state", "outcome"), [("COMPLETED", "done"), ("CANCELLED by 0", "failed")]
)
def test_accounting_tells_of_a_job_that_the_queue_has_forgotten(slurm, watched, state, outcome):
    slurm.answer(sacct=f"7|{state}")
    assert watched()() == outcome


@pytest.mark.parametrize("sacct", [None, ""], ids=["without accounting", "with accounting"])
def test_a_job_that_slurm_has_forgotten_fails_but_not_at_the_first_look(slurm, watched, sacct):
    slurm.answer(sacct=sacct)
    after = watched()
    assert (after(3), after(10)) == ("waiting", "failed")


@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_a_job_outlasts_any_number_of_failed_queries(slurm, watched, command):
    slurm.answer(sacct="")
    after = watched()
    slurm.answer(**{command: None})
    assert after(20) == "waiting"
    slurm.answer(**{command: "7|COMPLETED"})
    assert after() == "done"


def test_a_user_s_filter_hides_no_job(slurm, watched, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    slurm.write("squeue", '[ -n "$SQUEUE_PARTITION" ] || echo "7|RUNNING"')
    assert watched()(10) == "waiting"


@needs_plugin
def test_snakemake_submits_a_preempted_job_again_and_ends_with_the_state(slurm, fresh):
    slurm.write("sbatch", "cat >/dev/null; echo $$; echo $$'|PREEMPTED' >> queue")
    slurm.write("squeue", "cat queue 2>/dev/null; true")
    slurm.answer(sinfo="main*")
    arguments = "--profile", "profiles/slurm", "--slurm-init-seconds-before-status-checks", "1"
    output = fresh.snakemake("results/smoke/crossing.csv", *arguments, succeeds=False)
    assert len((slurm.folder / "queue").read_text().splitlines()) == 2
    assert output.splitlines()[-1].endswith("ended as PREEMPTED")
