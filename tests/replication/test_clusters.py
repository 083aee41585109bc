"""The cluster profiles, through Snakemake's plugins and on a real SLURM."""

import re
import shutil
import signal
from contextlib import ExitStack

import pytest
import slurm_site
from conftest import Checkout, output_of
from slurm_site import needs_plugin, wait_until
from test_docs import DOCS, blocks

from vbhmm.common.checks import MAX_BYTES

CONFIG = """
n: [1e2, 1e3, 1e4]
slope_from: 1e2
replicates: 2
drift_simulations: 0
experiments: {a: {truth: one-2, T: 3, K: 2, phi0: [1, 2]}}
"""
SLURM = "--profile", "slurm", "--", "--slurm-init-seconds-before-status-checks", "1"


@pytest.fixture
def site_for():
    """Starts a SLURM for a checkout, which then has a small config of its own."""
    with ExitStack() as stack:

        def start(checkout, accounting=False, **settings):
            if reason := slurm_site.obstacle(accounting):
                pytest.skip(reason)
            (checkout.folder / "my config.yaml").write_text(CONFIG)
            checkout.site = stack.enter_context(slurm_site.started(accounting, **settings))
            return checkout.site

        yield start


def start(checkout, *arguments, out="my run"):
    common = "--config", "my config.yaml", "--out", out
    return checkout.start_replicate(*common, *arguments, cwd=checkout.folder)


def arrays_of(run):
    return {file.relative_to(run): file.read_bytes() for file in run.glob("*/*.npz")}


def asked(site, rule):
    own = (job for job in site.jobs() if job["rule"].startswith(f"rule_{rule}"))
    return [(job["state"], job["cpus"], job["time"], job["memory"]) for job in own]


def test_the_smoke_run_without_accounting_gives_the_tables_of_a_local_one(smoke, awkward, site_for):
    site = site_for(awkward)
    ((_, commands),) = blocks(DOCS / "slurm.md")
    assert "verified" in output_of(awkward.start_shell(commands))
    tables = {file.name: file.read_bytes() for file in smoke.run.glob("*.csv")}
    assert len(tables) > 15
    assert tables == {file.name: file.read_bytes() for file in awkward.run.glob("*.csv")}
    assert {(job["state"], job["cpus"]) for job in site.jobs()} == {("COMPLETED", "1")}


def test_with_accounting_a_run_follows_its_jobs_though_the_queue_forgets_them(awkward, site_for):
    site = site_for(awkward, accounting=True, MinJobAge=2)
    account = "--default-resources", "slurm_account=lab", "slurm_partition=short"
    own = "--set-resources", "fit:runtime=30", "fit:mem_mb=4000"
    cores = "--cores", "64"  # `cores: all` becomes the number of the login node's
    output_of(start(awkward, *SLURM, *account, *own, *cores, "--until", "fit_1"))
    fields = "--format=State,Account,Partition,Timelimit,ReqMem,ReqCPUS"
    assert site.ask("sacct", "--allocations", "--noheader", "--parsable2", fields).split() == [
        "COMPLETED|lab|short|00:11:00|1000M|1",
        "COMPLETED|lab|short|00:30:00|4000M|1",
    ]
    output_of(start(awkward, "--", "--until", "fit_1", out="local run"))
    local = arrays_of(awkward.folder / "local run")
    assert len(local) == 3 and arrays_of(awkward.folder / "my run") == local


def test_a_site_that_tells_nothing_of_ended_jobs_is_refused_at_once(awkward, site_for):
    site = site_for(awkward, MinJobAge=30)
    output = output_of(start(awkward, *SLURM), succeeds=False)
    assert "MinJobAge of 60 seconds or more, not 30" in output and not site.jobs()


@needs_plugin
def test_a_machine_without_slurm_is_refused_at_once(fresh):
    fresh.environment["PATH"] = str(fresh.folder / "bin")
    (fresh.folder / "bin").mkdir()
    for name in ("which", "bash", "sh"):
        (fresh.folder / "bin" / name).symlink_to(shutil.which(name))
    output = fresh.snakemake("--profile", "profiles/slurm", succeeds=False)
    assert "SLURM does not answer" in output


def test_a_job_that_exceeds_its_time_gets_twice_as_much(awkward, site_for):
    site = site_for(awkward)
    (awkward.folder / "songs.txt").write_text("abab\n")
    (awkward.folder / "my config.yaml").write_text("datasets: {songs: {path: songs.txt}}")
    site.brake.touch()
    process = start(awkward, *SLURM)
    (job,) = wait_until(lambda: site.jobs("RUNNING"))
    site.ask("scontrol", "update", f"JobId={job['id']}", "TimeLimit=1")
    wait_until(lambda: site.jobs("TIMEOUT"))
    site.brake.unlink()
    output_of(process)
    megabytes = int(job["memory"].removesuffix("M"))
    assert job["time"] == "4:00:00" and megabytes * 2**20 > 1.25 * MAX_BYTES
    assert asked(site, "dataset")[1:] == [("COMPLETED", "1", "8:00:00", f"{2 * megabytes}M")]
    assert (awkward.folder / "my run" / "datasets" / "songs" / "summary.html").exists()


def test_a_job_that_is_preempted_and_one_that_somebody_cancels_are_tried_again(awkward, site_for):
    partitions = "main Nodes=node Default=YES\nPartitionName=short Nodes=node PriorityTier=2"
    preemption = {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"}
    site = site_for(awkward, accounting=True, MinJobAge=2, PartitionName=partitions, **preemption)
    site.brake.touch()
    process = start(awkward, *SLURM, "--until", "fit_1")
    wait_until(lambda: site.jobs("RUNNING"))
    urgent = "--partition=short", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true"
    site.ask("sbatch", *urgent)
    wait_until(lambda: [job for job in site.jobs("RUNNING") if job["partition"] == "short"])
    site.brake.unlink()
    (fit,) = wait_until(lambda: [job for job in site.jobs() if "fit" in job["rule"]])
    site.ask("scancel", fit["id"])
    output = output_of(process)
    assert "ended as PREEMPTED" in output and "ended as CANCELLED" in output
    assert len(arrays_of(awkward.folder / "my run")) == 3


def test_ctrl_c_cancels_running_and_pending_jobs(awkward, site_for):
    site = site_for(awkward)
    site.brake.touch()
    process = awkward.start_replicate("--config", "smoke", *SLURM, cwd=awkward.folder)
    wait_until(lambda: site.jobs("RUNNING") and site.jobs("PENDING"))
    process.send_signal(signal.SIGINT)
    assert "Stopped" in output_of(process, succeeds=False) and process.returncode == 130
    wait_until(lambda: not site.queued())
    assert {job["state"] for job in site.jobs()} == {"CANCELLED"}


def test_after_a_kill_the_run_goes_on_once_its_old_jobs_are_gone(awkward, site_for):
    site, arguments = site_for(awkward), (*SLURM, "--until", "fit_1")
    site.brake.touch()
    process = start(awkward, *arguments)
    wait_until(lambda: site.jobs("RUNNING"))
    process.kill()
    process.communicate()
    for way in (arguments, ()):  # nor may a local run write those files
        refusal = output_of(start(awkward, *way), succeeds=False)
        remedy = re.search("`(scancel .*)`", refusal)
        assert remedy, refusal
    assert len(site.jobs()) == 1
    site.ask(*remedy[1].split())
    wait_until(lambda: not site.queued())
    site.brake.unlink()
    output_of(start(awkward, *arguments))
    assert [job["state"] for job in site.jobs()] == ["CANCELLED", "COMPLETED", "COMPLETED"]
    assert len(arrays_of(awkward.folder / "my run")) == 3


def test_the_local_cluster_gives_the_results_of_a_local_run(awkward):
    (awkward.folder / "my config.yaml").write_text(CONFIG)
    output_of(start(awkward, "--", "--until", "fit_1", out="local run"))
    output_of(start(awkward, "--profile", "local-cluster", "--", "--until", "fit_1"))
    local = arrays_of(awkward.folder / "local run")
    assert len(local) == 3 and arrays_of(awkward.folder / "my run") == local


@pytest.mark.slow
def test_the_local_cluster_refuses_a_job_script_that_it_cannot_find(tmp_path):
    checkout = Checkout.create(tmp_path / "a$b")
    arguments = ("results/smoke/chain_fits.csv", "--profile", "profiles/local-cluster")
    assert "Error submitting jobscript" in checkout.snakemake(*arguments, succeeds=False)
