"""What we do in place of Snakemake's SLURM plugin, which only submits the jobs.

The plugin waits for ever for a job that was preempted, that has left the queue before it looks, or
about which SLURM has failed to answer. It also knows nothing of jobs that an earlier, killed start
has left behind.
"""

import os
import re
import subprocess
from collections import Counter
from collections.abc import AsyncIterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from vbhmm.common.errors import InputError
from vbhmm.replication.failures import add_cause

if TYPE_CHECKING:  # the plugin is an extra
    from snakemake_executor_plugin_slurm import Executor
    from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

# Any other state is an end, so one that we do not know cannot make us wait.
_UNDER_WAY = {
    *("PENDING", "CONFIGURING", "POWER_UP_NODE", "RUNNING", "RESIZING", "SIGNALING", "SUSPENDED"),
    *("STOPPED", "COMPLETING", "STAGE_OUT", "UPDATE_DB", "RESV_DEL_HOLD"),
    *("REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD"),
}
# A job is lost if so many answers in a row leave it out. Accounting can lag behind the queue.
_LOOKS = 6
_LEAST_JOB_AGE, _PATIENCE = 60, 60  # seconds


def _answer(*command: str) -> str | None:
    """None if the command is absent or fails."""
    # A user's own filters would hide jobs.
    own = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE, env=own)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def _states(*command: str) -> dict[str, str] | None:
    """Return each job's state by its id. Of sacct's "CANCELLED by 1000", that is the first word."""
    answer = _answer(*command)
    return None if answer is None else dict(re.findall(r"^ *(\S+)\|(\w+)", answer, re.MULTILINE))


class Watch:
    """It tells Snakemake when and how each job of this executor has ended."""

    def __init__(self, executor: "Executor", interval: int) -> None:
        self._executor, self._name = executor, executor.run_uuid
        self._since = date.today() - timedelta(days=1)
        self._unseen: Counter[str] = Counter()
        self._is_waiting_for_slurm = False
        if (settings := _answer("scontrol", "show", "config")) is None:
            raise InputError(
                "SLURM does not answer `scontrol show config`. Start this on a login node of the "
                "cluster, or leave out --profile to run it on this machine"
            )
        self._has_accounting = self._accounted() is not None
        found = re.search(r"^MinJobAge\s*=\s*(\d+)", settings, re.MULTILINE)
        age, needed = int(found[1]) if found else 0, max(_LEAST_JOB_AGE, 3 * interval)
        # A site with a MinJobAge of 0 never forgets a job.
        if 0 < age < needed and not self._has_accounting:
            raise InputError(
                f"Snakemake could not learn how jobs end at this site: sacct does not work, and "
                f"squeue needs a MinJobAge of {needed} seconds or more, not {age}. Ask the "
                "administrators for either, or leave out --profile and run it all in one job, as "
                "in `srun --cpus-per-task 8 --mem 16G vbhmm replicate`"
            )
        executor.next_seconds_between_status_checks = interval
        executor.check_active_jobs = self.still_active

    def _queued(self) -> dict[str, str] | None:
        which = "--all", "--array", "--states=all", "--name", self._name
        return _states("squeue", "--format=%i|%T", "--noheader", *which)

    def _accounted(self) -> dict[str, str] | None:
        which = "--clusters", "all", "--starttime", str(self._since), "--name", self._name
        return _states("sacct", "-X", "--parsable2", "--noheader", "--format=JobID,State", *which)

    def _look(self, ids: set[str]) -> dict[str, str]:
        """Return the states that are certain. While SLURM does not answer, no job is lost."""
        queued = self._queued()
        is_needed = self._has_accounting and queued is not None and not ids <= queued.keys()
        accounted = self._accounted() if is_needed else {}
        # The queue has the last word, as accounting may still show a job before it was requeued.
        states = (accounted or {}) | (queued or {})
        is_unanswered = queued is None or accounted is None
        if is_unanswered and not self._is_waiting_for_slurm:
            command = "squeue" if queued is None else "sacct"
            self._executor.logger.warning(f"{command} fails. The run goes on once it answers.")
        self._is_waiting_for_slurm = is_unanswered
        if not is_unanswered:
            self._unseen = Counter({id: self._unseen[id] + 1 for id in ids - states.keys()})
        return {id: "LOST" for id, looks in self._unseen.items() if looks >= _LOOKS} | states

    async def still_active(
        self, jobs: list["SubmittedJobInfo"]
    ) -> AsyncIterator["SubmittedJobInfo"]:
        """Yield the jobs that are under way, and report the others."""
        executor = self._executor
        states = self._look({str(each.external_jobid) for each in jobs}) if jobs else {}
        for each in jobs:
            id, output = str(each.external_jobid), (each.aux or {})["slurm_logfile"]
            state = states.get(id, "PENDING")
            if state in _UNDER_WAY:
                yield each
            elif state == "COMPLETED":
                if not executor.workflow.executor_settings.keep_successful_logs:
                    output.unlink(missing_ok=True)
                executor.report_job_success(each)
            else:
                _answer("scancel", id)  # so that it cannot come back beside its next try
                cause = f"SLURM job {id} ended as {state}"
                if state != "FAILED":  # a job that fails writes its own cause
                    for log in each.job.log:
                        add_cause(log, cause)
                executor.report_job_error(each, msg=f"{cause}. ", aux_logs=[str(output)])


def require_none_left(name: str) -> None:
    """Of the jobs with this name. A second job would write the same files."""
    if name and (jobs := (_answer("squeue", "--noheader", "--name", name) or "").splitlines()):
        raise InputError(
            f"an earlier start of this run still has jobs in SLURM's queue ({len(jobs)}). Let them "
            f"end, or cancel them with `scancel --name {name}`, and then start again"
        )


def cancel(name: str) -> None:
    """The plugin misses the jobs that it is submitting or asking about when it is stopped."""
    _answer("scancel", "--name", name)
